"""Text results: a box on each line or, in VOT's supervised protocol, a region or a code."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from harness.arrays import Floats, Ints
from harness.errors import InputError
from harness.suites import text
from harness.suites.model import Protocol
from harness.trajectory import Status, Trajectory

_CODES = (Status.SKIPPED, Status.INITIALISED, Status.FAILED)


def table(rows: Iterable[Iterable[float]]) -> str:
    """Comma-separated lines, with the fewest digits that read back as the same numbers."""
    lines = "".join([",".join(map(repr, row)) + "\n" for row in rows])
    return lines.replace(".0,", ",").replace(".0\n", "\n")


def dumps(trajectory: Trajectory) -> str:
    rows = trajectory.regions.tolist()
    if trajectory.status is not None:
        for frame in np.flatnonzero(np.isnan(trajectory.regions[:, 4:]).all(axis=1)) if len(rows[0]) > 4 else ():
            rows[frame] = rows[frame][:4]
        for frame in np.flatnonzero(trajectory.status != Status.TRACKED):
            rows[frame] = [int(trajectory.status[frame])]
    return table(rows)


def read(path: Path, protocol: Protocol, length: int) -> Trajectory:
    """Read a file that should have `length` rows. The caller checks that it does."""
    if protocol == "one-pass":
        return Trajectory(text.read_boxes(path, length))
    rows = text.read_rows(path, (1, 4, 8), length)
    return supervised(rows.values, rows.widths, rows.lines, path)


def supervised(values: Floats, widths: Ints, lines: Ints, path: Path) -> Trajectory:
    """A trajectory from (N, W) rows, each with a width of 1 for a code, 4 for a box or 8 for a polygon."""
    coded = widths == 1
    if not coded[0]:
        raise InputError(
            f"{path}, line {lines[0]}: expected the code 1, which begins every result of the supervised protocol, but "
            "found a box. One-pass results have no resets, so this suite cannot score them: run the tracker here."
        )
    if (unknown := coded & ~np.isin(values[:, 0], _CODES)).any():
        row = unknown.argmax()
        raise InputError(
            f"{path}, line {lines[row]}: expected a region or the code 0, 1 or 2, but found {values[row, 0]:g}."
        )
    regions = np.full((len(values), max(4, widths.max())), np.nan)
    regions[~coded, : values.shape[1]] = values[~coded]
    return Trajectory(regions, np.where(coded, values[:, 0], Status.TRACKED).astype(np.int64))
