"""The built-in trackers: networks, tracking logic, kernels, training and starter weights."""
