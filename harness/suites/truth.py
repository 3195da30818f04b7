"""The checks that all ground truth goes through."""

import numpy as np

from harness.arrays import Floats
from harness.errors import InputError
from harness.suites.model import Fact


def checked(truth: Floats, fact: Fact, source: object) -> Floats:
    """The (N, 4) or (N, 8) rows that are scored, if there are as many as `fact` says and a tracker can start."""
    if fact.frames is not None:
        if len(truth) not in (fact.frames, fact.frames + fact.skipped):
            raise InputError(
                f"{source} has {len(truth)} rows, but {fact.name} has {fact.frames + fact.skipped}. "
                "Check that --data is this suite's folder, or restore the file from the dataset's download."
            )
        truth = truth[-fact.frames :]
    if (infinite := np.isinf(truth).any(axis=1)).any():
        raise InputError(f"{source}, row {infinite.argmax() + 1} is infinite. Write NaN where the target is hidden.")
    first = truth[0]
    polygon = len(first) == 8 and np.isfinite(first).all()
    if not (polygon or (np.isfinite(first[:4]).all() and (first[2:4] > 0).all())):
        raise InputError(
            f"{source}: the first box has no area, so a tracker cannot start from it. "
            "Begin the sequence where the target is visible."
        )
    return truth
