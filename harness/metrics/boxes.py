"""Geometry of (N, 4) boxes: x, y, width, height."""

import numpy as np

from harness.arrays import Bools, Floats


def iou(first: Floats, second: Floats) -> Floats:
    """(N,) intersection over union of the areas; 0 where either box is empty or not a number."""
    (x1, y1, w1, h1), (x2, y2, w2, h2) = first.T, second.T
    with np.errstate(all="ignore"):
        width = np.maximum(np.minimum(x1 + w1, x2 + w2) - np.maximum(x1, x2), 0)
        height = np.maximum(np.minimum(y1 + h1, y2 + h2) - np.maximum(y1, y2), 0)
        shared = width * height
        return np.minimum(np.fmax(shared / (w1 * h1 + w2 * h2 - shared), 0), 1)


def centres(boxes: Floats) -> Floats:
    """(2, N) centres, with a box taken to span pixels x to x + width - 1."""
    return boxes.T[:2] + (boxes.T[2:] - 1) / 2


def lost(boxes: Floats) -> Bools:
    """(N,) the boxes that say nothing of where the target is: empty, or not finite."""
    x, y, width, height = boxes.T
    return ~(np.isfinite(x) & np.isfinite(y) & (width > 0) & (width < np.inf) & (height > 0) & (height < np.inf))


def is_rectangle(regions: Floats) -> Bools:
    """(N,) which of (N, 4) or (N, 8) regions are rectangles. Among polygons, those end in four NaN."""
    return np.asarray(np.isnan(regions[:, 4:]).all(axis=1))


def hull(regions: Floats) -> Floats:
    """(N, 4) axis-aligned hulls of (N, 4) or (N, 8) regions."""
    if regions.shape[1] == 4:
        return regions
    corners = regions.reshape(-1, 4, 2)
    low, high = corners.min(axis=1), corners.max(axis=1)
    return np.where(is_rectangle(regions)[:, None], regions[:, :4], np.hstack([low, high - low]))


def is_convex(corners: Floats) -> Bools:
    """(N,) which quadrilaterals, as (2, 4, N) x or y of each vertex, turn the same way at every vertex."""
    dx, dy = np.roll(corners, -1, axis=1) - corners
    turns = dx * np.roll(dy, -1, axis=0) - dy * np.roll(dx, -1, axis=0)
    return np.asarray((turns > 0).all(axis=0) | (turns < 0).all(axis=0))
