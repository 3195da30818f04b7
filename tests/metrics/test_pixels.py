import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.metrics import pixels


def overlap(first, second, limit=(640, 480), shrink=0):
    regions = (pixels.corners(np.array([region], float), shrink) for region in (first, second))
    return pixels.overlap(*regions, limit)[0]


def fill(points, width, height):
    """The pixels of one polygon, found a row and an edge at a time."""
    points = [[math.copysign(math.floor(abs(float(v)) + 0.5), v) for v in point] for point in points]
    filled = set()
    for row in range(height):
        edges = [(*points[i], *points[i - 1]) for i in range(4)]
        crossings = sorted(
            int(x0 + (row - y0) / (y1 - y0) * (x1 - x0))
            for x0, y0, x1, y1 in edges
            if y0 != y1 and min(y0, y1) <= row <= max(y0, y1)
        )
        while len(crossings) > 1:
            start = crossings.pop(0)
            if start != crossings[0]:
                filled |= {(row, column) for column in range(max(start, 0), min(crossings.pop(0) + 1, width))}
    return filled


def overlap_by_masks(first, second, limit):
    pair = np.array([first.T, second.T])
    low, high = np.maximum(np.floor(pair.min(axis=1)), 0), np.minimum(np.ceil(pair.max(axis=1)), limit)
    if (high.min(axis=0) <= low.max(axis=0)).any():
        return 0
    width, height = (high.max(axis=0) - low.min(axis=0) + 1).astype(int)
    ours, theirs = (fill(points - low.min(axis=0), width, height) for points in pair)
    return np.float32(len(ours & theirs)) / np.float32(max(len(ours | theirs), 1))


@pytest.mark.parametrize(
    ("first", "second", "until_2019", "since_2019"),
    [
        ([1, 1, 100, 100], [50, 50, 100, 100], 0.152786, 0.149491),
        ([0, 0, 10, 10], [10, 0, 10, 10], 0, 0),
        ([0.5, 0, 10, 10], [10.4, 0, 10, 10], 0.1, 0),
        ([10, 10, 20, 20], [20, 5, 35, 20, 20, 35, 5, 20], 0.706865, 0.690385),
        ([630, 470, 20, 20], [625, 465, 639, 465, 639, 479, 625, 479], 0.406504, 0.406504),
    ],
)
def test_the_toolkits_own_values(first, second, until_2019, since_2019):
    assert overlap(first, second) == pytest.approx(until_2019, abs=1e-6)
    assert overlap(first, second, shrink=1) == pytest.approx(since_2019, abs=1e-6)


@pytest.mark.parametrize("shape", ["any", "rotated", "upright", "mixed"])
@pytest.mark.parametrize("step", [1, 0.5, 0.01])
def test_spans_count_what_masks_count(shape, step, monkeypatch):
    """Small quadrilaterals often cross themselves, share rows between corners, and leave the image."""
    monkeypatch.setattr(pixels, "BATCH", 500)
    random = np.random.default_rng(0)
    regions = random.uniform(-5, 25, (2, 250, 8))
    if shape == "rotated":
        regions[..., 4:] = 20 - regions[..., :4]
    if shape != "any":
        regions[0, :: 2 if shape == "mixed" else 1, 4:] = np.nan
    if shape == "upright":
        regions[1, :, 4:] = np.nan
    first, second = (pixels.corners(np.round(part / step) * step) for part in regions)
    expected = [overlap_by_masks(first[..., i], second[..., i], (20, 18)) for i in range(250)]
    assert np.count_nonzero(expected) > 25
    assert pixels.overlap(first, second, (20, 18)).tolist() == expected


@settings(derandomize=True, deadline=None, max_examples=150)
@given(*[st.lists(st.floats(-50, 700) | st.floats(), min_size=size, max_size=size) for size in (4, 8)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_numbers_give_a_symmetric_fraction(rectangle, polygon):
    assert 0 <= overlap(rectangle, polygon) == overlap(polygon, rectangle) <= 1


def test_a_region_that_grew_without_bound_is_cut_to_the_image():
    assert overlap([-1e12, -1e12, 3e12, 3e12], [0, 0, 9, 9], limit=(99, 99)) == np.float32(0.01)
