"""Taking delivery of what a tracker's step returned."""

import reprlib
from typing import Any, NamedTuple

import numpy as np

from harness.arrays import Floats
from harness.running.interface import Deferred


class MalformedBoxError(Exception):
    """A tracker returned something that is not one region for each slot."""


def as_regions(result: Any, count: int, widths: tuple[int, ...] = (4,)) -> Floats:
    """A checked copy of a step's result, as (count, width). NaN and empty boxes pass: the scoring rules cover them."""
    if isinstance(result, Deferred):
        result = result.wait()
    try:
        # tolist() brings a tensor home from any library and device.
        regions = np.array(result.tolist() if hasattr(result, "cpu") else result)
    except (ValueError, TypeError, RuntimeError):
        regions = np.array(None)
    if regions.dtype.kind not in "iuf" or regions.shape not in [(count, width) for width in widths]:
        raise MalformedBoxError(
            f"Expected four numbers (x, y, width, height) for each of {count} slot(s), but got {reprlib.repr(result)}."
        )
    return regions.astype(np.float64, copy=False)


class Answer:
    """The result of one step. Unless it is `Deferred` it is copied at once, since trackers reuse their arrays."""

    def __init__(self, result: Any, count: int, widths: tuple[int, ...]) -> None:
        self._result, self._count, self._widths = result, count, widths
        self._regions: Floats | None = None
        if not isinstance(result, Deferred):
            self.regions()

    @property
    def pending(self) -> bool:
        """Whether asking for the regions may mean waiting for a device."""
        return self._regions is None

    def regions(self) -> Floats:
        if self._regions is None:
            self._regions, self._result = as_regions(self._result, self._count, self._widths), None
        return self._regions


class Reply(NamedTuple):
    """One sequence's part in a call to the tracker."""

    answer: Answer | None
    row: int
    seconds: float | None
    """The call's duration, if the sequence had the tracker to itself."""

    @property
    def pending(self) -> bool:
        return self.answer is not None and self.answer.pending

    def region(self) -> Floats:
        """The reported region. Waits for the tracker's device if it has to."""
        assert self.answer is not None, "only steps are answered"
        return self.answer.regions()[self.row]
