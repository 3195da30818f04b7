"""The built-in trackers: networks, tracking logic, kernels, training and starter weights."""

import os

# By default torch's idle threads spin, which makes it several times slower as soon as anything else needs a core.
# OpenMP reads this once, when torch is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
