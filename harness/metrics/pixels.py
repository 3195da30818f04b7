"""VOT's overlap, which counts the pixels that its toolkit's scanline fill would set.

A quadrilateral covers at most two spans of a row, so no mask is drawn: the spans of all rows of many frames are found
at once. Corners are (2, 4, N) arrays: x or y, vertex, frame.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from harness.arrays import Floats
from harness.metrics.boxes import is_rectangle

Corners: TypeAlias = NDArray[np.float32]
Whole: TypeAlias = NDArray[np.int32]
Span: TypeAlias = tuple[Whole, Whole]
"""The first column and the one after the last, each (rows, N). It is empty unless the second is the greater."""

FAR = 2**28
"""Coordinates are held within this, so that their differences fit in 32 bits."""
NO_CROSSING = np.int32(2**30)
BATCH = 24_000
"""(row, frame) pairs filled at a time: few enough to stay in the processor's cache."""


def corners(regions: Floats, shrink: int = 0) -> Corners:
    """The corners of (N, 4) or (N, 8) regions. A rectangle reaches from x to x + width - `shrink`."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = regions.T.astype(np.float32, order="C")
        x, y = values[:2]
        right, bottom = values[:2] + values[2:4] - np.float32(shrink)
    rectangles = np.array([[x, right, right, x], [y, y, bottom, bottom]])
    if len(values) == 4:
        return rectangles
    return np.where(is_rectangle(regions), rectangles, np.array([values[0::2], values[1::2]]))


def rounded(points: Corners) -> Floats:
    """Whole coordinates, with halves rounded away from zero."""
    held = np.clip(points, -FAR, FAR).astype(np.float64)
    return np.trunc(held + np.copysign(0.5, held))


def overlap(first: Corners, second: Corners, limit: tuple[int, int]) -> Floats:
    """(N,) pixels in both regions over pixels in either, within columns and rows 0 to `limit`, both included."""
    pair = np.array([first, second])
    low = np.maximum(np.floor(pair.min(axis=2)), 0)
    high = np.minimum(np.ceil(pair.max(axis=2)), np.array(limit, np.float32)[:, None])
    meet = (high.min(axis=0) > low.max(axis=0)).all(axis=0) & np.isfinite(pair).all(axis=(0, 1, 2))

    origin = low.min(axis=0)
    extent = high.max(axis=0) - origin + 1
    frames = np.flatnonzero(meet)
    frames = frames[np.argsort(-extent[1, frames])]  # Windows of like height share a batch.
    widths, heights = extent[:, frames].astype(np.int32)
    pair = rounded(pair.take(frames, axis=3) - origin[:, None, frames])

    overlaps = np.zeros(len(meet))
    start = 0
    while start < len(frames):
        batch = slice(start, start + BATCH // heights[start] + 1)
        rows = np.arange(heights[start], dtype=np.int32)[:, None]
        ends = widths[batch] * (rows < heights[batch])
        ours, theirs = (_spans(x, y, rows, ends) for x, y in pair[..., batch])
        both = _area([(np.maximum(a, c), np.minimum(b, d)) for a, b in ours for c, d in theirs])
        either = _area(ours + theirs) - both
        overlaps[frames[batch]] = both.astype(np.float32) / np.maximum(either, 1).astype(np.float32)
        start = batch.stop
    return overlaps


def _area(spans: list[Span]) -> Whole:
    lengths = [np.maximum(start, stop) - start for start, stop in spans]
    return sum(lengths[1:], lengths[0]).sum(axis=0, dtype=np.int32)


def _spans(x: Floats, y: Floats, rows: Whole, ends: Whole) -> list[Span]:
    """What the fill sets of quadrilaterals with (4, N) whole corners, on (R, 1) rows that stop at (R, N) `ends`."""
    if (x == x[[3, 2, 1, 0]]).all() and (y == y[[1, 0, 3, 2]]).all():
        # Upright rectangles have the same span on each of their rows.
        left, right, top, bottom = np.array([x.min(axis=0), x.max(axis=0), y.min(axis=0), y.max(axis=0)], np.int32)
        stop = (right + 1) * ((left < right) & (top < bottom))
        return [(np.maximum(left, 0), np.minimum(stop, ends) * ((rows >= top) & (rows <= bottom)))]

    a, b, c, d = _sort(*(_crossings(x[i], y[i], x[i - 1], y[i - 1], rows) for i in range(4)))
    # The fill skips a crossing that equals the next, so the first span runs to the lowest crossing beyond `a`.
    last = np.maximum(np.maximum(b, (c - a) * (a == b) + a), (d - a) * (a == c) + a)
    spans = [(np.maximum(a, 0), np.minimum(last + 1, ends) * ((last > a) & (last < NO_CROSSING)))]
    second = (d < NO_CROSSING) & (a < b) & (c < d)
    if second.any():
        spans.append((np.maximum(np.maximum(c, b + 1), 0), np.minimum(d + 1, ends) * second))
    return spans


def _crossings(x0: Floats, y0: Floats, x1: Floats, y1: Floats, rows: Whole) -> Whole:
    """(R, N) columns at which an edge crosses each row. The order of operations decides some of them."""
    along = rows - y0
    with np.errstate(all="ignore"):
        along /= y1 - y0
        crosses = (along >= 0) & (along <= 1)
        along *= x1 - x0
        along += x0
        return (along.astype(np.int32) - NO_CROSSING) * crosses + NO_CROSSING


def _sort(*values: Whole) -> list[Whole]:
    """Sort four arrays element by element, many times faster than `np.sort` does along so short an axis."""
    ordered = list(values)
    for i, j in (0, 1), (2, 3), (0, 2), (1, 3), (1, 2):
        ordered[i], ordered[j] = np.minimum(ordered[i], ordered[j]), np.maximum(ordered[i], ordered[j])
    return ordered
