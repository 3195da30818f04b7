"""Reading one sequence of someone's raw results, and lining it up with the annotations."""

import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.arrays import Floats
from harness.errors import InputError
from harness.metrics import vot
from harness.store.finding import Found
from harness.store.formats import binary, otb, text
from harness.suites.model import Sequence, Suite
from harness.suites.text import read_rows
from harness.trajectory import Status, Trajectory

log = logging.getLogger(__name__)

_TIGER1_ROWS, _TIGER1_SCORED = 354, 349
"""OTB starts Tiger1 on its sixth frame and TC128 on its first. Results for both come in both lengths."""


@dataclass(frozen=True, eq=False)
class Result:
    """All repetitions of one sequence."""

    sequence: Sequence
    trajectories: list[Trajectory]
    affine: bool
    notes: list[str]
    """What was done to line it up."""


def read(found: Found, sequence: Sequence, suite: Suite) -> Result:
    loaded = [_read(path, suite, len(sequence.truth)) for path in found.repetitions]
    raw = [trajectory for trajectory, _ in loaded]
    if found.times:
        raw = _timed(raw, found.times)
    aligned = [_aligned(each, path, sequence, suite) for each, path in zip(raw, found.repetitions, strict=True)]
    trajectories = [trajectory for trajectory, _ in aligned]
    if len({len(trajectory.regions) for trajectory in trajectories}) > 1:
        raise InputError(f"{sequence.name}: the repetitions beside {found.repetitions[0]} differ in length.")
    notes = [f"{sequence.name}: {note}" for note in dict.fromkeys(note for _, note in aligned) if note]
    return Result(sequence, trajectories, any(affine for _, affine in loaded), notes)


def refuse_unsupervised(results: list[Result]) -> None:
    """VOT's runs without resets also begin with the code 1, and would score as a tracker that never fails."""
    if any(
        (each.status == Status.FAILED).any()
        for result in results
        for each in result.trajectories
        if each.status is not None
    ):
        return
    for result in results:
        failed = vot.failure_test(result.sequence.truth, result.sequence.size)
        first = result.trajectories[0]
        streak = 0
        for frame in np.flatnonzero(first.status == Status.TRACKED).tolist():
            streak = streak + 1 if failed(frame, first.regions[frame]) else 0
            # Toolkits can disagree about a box that just touches the target, but not for long.
            if streak > vot.BURN_IN:
                raise InputError(
                    f"{result.sequence.name}: the boxes miss the target from line {frame - streak + 2} on, yet no "
                    "failure is marked. These are one-pass results, and this suite needs the supervised protocol: "
                    "give the `baseline` experiment's results, or run the tracker here."
                )


def _read(path: Path, suite: Suite, length: int) -> tuple[Trajectory, bool]:
    """A file's trajectory, and whether it was stored as affine parameters."""
    suffix = path.suffix.lower()
    if suffix not in (".mat", ".json", ".bin"):
        return text.read(path, suite.protocol, length), False
    protocol = "supervised" if suffix == ".bin" else "one-pass"
    if protocol != suite.protocol:
        raise InputError(f"{path} holds {protocol} results, but {suite.title} needs the {suite.protocol} protocol.")
    return (binary.read(path), False) if suffix == ".bin" else otb.read(path)


def _timed(trajectories: list[Trajectory], path: Path) -> list[Trajectory]:
    """Add the seconds from a file with a column for each repetition. Boxes are worth having even if it is unusable."""
    try:
        columns = list(read_rows(path).values.T)
    except InputError as error:
        log.warning("Times are left out: %s", error)
        return trajectories
    timed = [
        dataclasses.replace(trajectory, seconds=seconds) if len(seconds) == len(trajectory.regions) else trajectory
        for trajectory, seconds in zip(trajectories, columns, strict=False)
    ]
    return timed + trajectories[len(timed) :]


def _aligned(trajectory: Trajectory, path: Path, sequence: Sequence, suite: Suite) -> tuple[Trajectory, str]:
    """The trajectory as it is scored, and what that took. Only quirks of the official toolkits are allowed for."""
    rows, frames = len(trajectory.regions), len(sequence.truth)
    if rows == frames:
        return trajectory, ""
    if sequence.name == "Tiger1" and {rows, frames} == {_TIGER1_ROWS, _TIGER1_SCORED}:
        if rows > frames:
            return _rows(
                trajectory, rows - frames, rows
            ), "dropped the first 5 of 354 rows, as scoring starts on frame 6"
        return trajectory, "has 349 rows, as on OTB, so it is scored on frames 6 to 354"
    if suite.scoring == "lasot" and rows > frames:
        return _rows(trajectory, 0, frames), f"cut {rows} rows to {frames}, as LaSOT's toolkit does"
    if suite.scoring in ("otb", "lasot") and rows < frames and not (sequence.truth[rows:] > 0).all(axis=1).any():
        return _rows(trajectory, 0, frames), f"has {rows} rows for {frames} frames, but the rest have no valid truth"
    raise InputError(
        f"{sequence.name}: {path} has {rows} rows, but the sequence has {frames} frames. "
        "Get the whole file, or check that it is a result for this suite."
    )


def _rows(trajectory: Trajectory, start: int, stop: int) -> Trajectory:
    """Rows `start` to `stop` of a one-pass trajectory, with its last row repeated if it ends sooner."""

    def pick(values: Floats) -> Floats:
        return values.take(np.arange(start, stop), axis=0, mode="clip")

    return Trajectory(
        pick(trajectory.regions), seconds=None if trajectory.seconds is None else pick(trajectory.seconds)
    )
