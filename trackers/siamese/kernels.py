"""Triton kernels for a Siamese step around the backbone: crop, correlate, upsample, pick the peak, move.

Every program works on one lane (a slot's place in the batch), so no result depends on the other lanes. A lane is a row
of int64: its frame's address, height, width and three strides, then the addresses of its state and its template. A
state is float32: the fields of `Target`, the fill colour, and what `move` notes about the last step.
"""

import triton
import triton.language as tl

LANE = tl.constexpr(8)
X, Y, GROWTH, WIDTH, HEIGHT, SIDE, FILL = (tl.constexpr(index) for index in range(7))
LAST = tl.constexpr(9)
"""From here on: the last search's centre and pixel step, then its response."""
BAND = tl.constexpr(16)
"""Rows of the upsampled response that one program handles. There are as many bands as cells."""


@triton.jit
def _state(lanes: tl.tensor, lane: tl.tensor) -> tl.tensor:
    return tl.load(lanes + lane * LANE + 6).to(tl.pointer_type(tl.float32))


@triton.jit
def _pixel_step(state: tl.tensor, scale: tl.tensor, TEMPLATE: tl.constexpr) -> tl.tensor:
    return tl.load(state + SIDE) * tl.load(state + GROWTH) / TEMPLATE * scale


@triton.jit
def crop(
    lanes: tl.tensor, scales: tl.tensor, out: tl.tensor,
    SIZE: tl.constexpr, TEMPLATE: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    """Bilinear views, (lanes, scales, SIZE, SIZE + 1, 4). The grid is (blocks of pixels, scales, lanes)."""
    scale, lane = tl.program_id(1), tl.program_id(2)
    row, state = lanes + lane * LANE, _state(lanes, lane)
    frame = tl.load(row).to(tl.pointer_type(tl.uint8))
    height, width = tl.load(row + 1).to(tl.int32), tl.load(row + 2).to(tl.int32)
    down, right, across = tl.load(row + 3).to(tl.int32), tl.load(row + 4).to(tl.int32), tl.load(row + 5).to(tl.int32)
    step = _pixel_step(state, tl.load(scales + scale), TEMPLATE)
    pixel, channel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None], tl.arange(0, 4)[None, :]
    y = tl.load(state + Y) + (pixel // (SIZE + 1) - (SIZE - 1) / 2) * step
    x = tl.load(state + X) + (pixel % (SIZE + 1) - (SIZE - 1) / 2) * step
    fill = tl.load(state + FILL + channel, channel < 3, 0.0)
    total = tl.zeros((BLOCK, 4), tl.float32)
    for corner in tl.static_range(4):
        v, u = tl.floor(y).to(tl.int32) + corner // 2, tl.floor(x).to(tl.int32) + corner % 2
        inside = (v >= 0) & (v < height) & (u >= 0) & (u < width) & (channel < 3)
        value = tl.load(frame + v * down + u * right + channel * across, inside, 0).to(tl.float32)
        total += tl.where(inside, value, fill) * ((1 - tl.abs(y - v)) * (1 - tl.abs(x - u)))
    view = (lane * tl.num_programs(1) + scale) * (SIZE * (SIZE + 1) * 4)
    tl.store(out + view + pixel * 4 + channel, total.to(tl.float16), pixel < SIZE * (SIZE + 1))


@triton.jit
def multiply(
    lanes: tl.tensor, features: tl.tensor, products: tl.tensor,
    POSITIONS: tl.constexpr, CHANNELS: tl.constexpr, TAPS: tl.constexpr, ALL_TAPS: tl.constexpr,
) -> None:  # fmt: skip
    """Each search cell times each template cell, (views, POSITIONS, ALL_TAPS). The grid is (blocks of 64, views)."""
    view = tl.program_id(1)
    template = tl.multiple_of(tl.load(lanes + view // 3 * LANE + 7).to(tl.pointer_type(tl.float16)), 16)
    position, tap = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, ALL_TAPS)[None, :]
    total = tl.zeros((64, ALL_TAPS), tl.float32)
    for block in range((CHANNELS + 63) // 64):
        channel = block * 64 + tl.arange(0, 64)
        live = (position < POSITIONS) & (channel < CHANNELS)[None, :]
        cells = tl.load(features + (view * POSITIONS + position) * CHANNELS + channel[None, :], live, 0.0)
        taps = tl.load(template + tap * CHANNELS + channel[:, None], (tap < TAPS) & (channel < CHANNELS)[:, None], 0.0)
        total = tl.dot(cells, taps, total)
    tl.store(products + (view * POSITIONS + position) * ALL_TAPS + tap, total, position < POSITIONS)


@triton.jit
def respond(
    products: tl.tensor, upsampling: tl.tensor, responses: tl.tensor, widened: tl.tensor,
    SEARCH: tl.constexpr, KERNEL: tl.constexpr, ALL_TAPS: tl.constexpr, SCALE: tl.constexpr, ALL_CELLS: tl.constexpr,
) -> None:  # fmt: skip
    """One row of a response, and that row upsampled. The grid is (cells, views)."""
    CELLS: tl.constexpr = SEARCH - KERNEL + 1
    row, view = tl.program_id(0), tl.program_id(1)
    cell, tap = tl.arange(0, ALL_CELLS), tl.arange(0, ALL_TAPS)[None, :]
    position = (view * SEARCH + row + tap // KERNEL) * SEARCH + cell[:, None] + tap % KERNEL
    live = (cell < CELLS)[:, None] & (tap < KERNEL * KERNEL)
    response = tl.sum(tl.load(products + position * ALL_TAPS + tap, live, 0.0), 1) * SCALE
    tl.store(responses + (view * CELLS + row) * CELLS + cell, response, cell < CELLS)
    x = tl.arange(0, ALL_CELLS * BAND)
    live = (cell < CELLS)[:, None] & (x < CELLS * BAND)[None, :]
    weights = tl.load(upsampling + cell[:, None] * (CELLS * BAND) + x[None, :], live, 0.0)
    tl.store(
        widened + (view * CELLS + row) * (CELLS * BAND) + x, tl.sum(weights * response[:, None], 0), x < CELLS * BAND
    )


@triton.jit
def _band(
    widened: tl.tensor, upsampling: tl.tensor, view: tl.tensor, CELLS: tl.constexpr, ALL_CELLS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """This program's band of an upsampled response, with its rows and columns. Bicubic weights reach two cells."""
    band = tl.program_id(0)
    y, x = band * BAND + tl.arange(0, BAND)[:, None], tl.arange(0, ALL_CELLS * BAND)[None, :]
    values = tl.zeros((BAND, ALL_CELLS * BAND), tl.float32)
    for reach in tl.static_range(-2, 3):
        row = tl.minimum(tl.maximum(band + reach, 0), CELLS - 1)
        wide = tl.load(widened + (view * CELLS + row) * (CELLS * BAND) + x, x < CELLS * BAND, 0.0)
        values += tl.load(upsampling + row * (CELLS * BAND) + y) * tl.where(row == band + reach, 1.0, 0.0) * wide
    return values, y, x


@triton.jit
def summarise(
    widened: tl.tensor, upsampling: tl.tensor, summaries: tl.tensor, CELLS: tl.constexpr, ALL_CELLS: tl.constexpr
) -> None:
    """Each band's maximum, minimum and sum, (views, CELLS, 3). The grid is (bands, views)."""
    view = tl.program_id(1)
    values, _, x = _band(widened, upsampling, view, CELLS, ALL_CELLS)
    summary = summaries + (view * CELLS + tl.program_id(0)) * 3
    tl.store(summary, tl.max(tl.where(x < CELLS * BAND, values, -float("inf"))))
    tl.store(summary + 1, tl.min(tl.where(x < CELLS * BAND, values, float("inf"))))
    tl.store(summary + 2, tl.sum(values))


@triton.jit
def _best_view(
    summaries: tl.tensor, penalties: tl.tensor, lane: tl.tensor, CELLS: tl.constexpr, ALL_CELLS: tl.constexpr
) -> tl.tensor:
    scale, band = tl.minimum(tl.arange(0, 4), 2), tl.minimum(tl.arange(0, ALL_CELLS), CELLS - 1)
    peaks = tl.max(tl.load(summaries + ((lane * 3 + scale[:, None]) * CELLS + band[None, :]) * 3), 1)
    return lane * 3 + tl.minimum(tl.argmax(peaks * tl.load(penalties + scale), 0), 2)


@triton.jit
def find_peaks(
    widened: tl.tensor, upsampling: tl.tensor, summaries: tl.tensor, penalties: tl.tensor, window: tl.tensor,
    peaks: tl.tensor, influence: tl.tensor, CELLS: tl.constexpr, ALL_CELLS: tl.constexpr,
) -> None:  # fmt: skip
    """Each band's highest point under the window, (lanes, CELLS, 2): height and index. The grid is (bands, lanes)."""
    lane, FULL = tl.program_id(1), CELLS * BAND
    view = _best_view(summaries, penalties, lane, CELLS, ALL_CELLS)
    band = tl.arange(0, ALL_CELLS)
    summary = summaries + (view * CELLS + band) * 3
    low = tl.min(tl.load(summary + 1, band < CELLS, float("inf")))
    mass = tl.sum(tl.load(summary + 2, band < CELLS, 0.0)) - low * (FULL * FULL)
    values, y, x = _band(widened, upsampling, view, CELLS, ALL_CELLS)
    hann = tl.load(window + y) * tl.load(window + x, x < FULL, 0.0)
    mixed = (values - low) * ((1 - influence) / tl.maximum(mass, 1e-16)) + influence * hann
    mixed = tl.where(x < FULL, mixed, -float("inf"))
    top, peak = tl.max(mixed), peaks + (lane * CELLS + tl.program_id(0)) * 2
    tl.store(peak, top)
    tl.store(peak + 1, tl.min(tl.where(mixed == top, y * FULL + x, FULL * FULL)).to(tl.float32))


@triton.jit
def move(
    lanes: tl.tensor, responses: tl.tensor, summaries: tl.tensor, peaks: tl.tensor, scales: tl.tensor,
    penalties: tl.tensor, boxes: tl.tensor, rate: tl.tensor, SMALLEST: tl.constexpr, LARGEST: tl.constexpr,
    TEMPLATE: tl.constexpr, STRIDE: tl.constexpr, CELLS: tl.constexpr, ALL_CELLS: tl.constexpr,
) -> None:  # fmt: skip
    """Update each lane's state and write its box. The grid is (lanes,)."""
    lane, FULL = tl.program_id(0), CELLS * BAND
    state, view = _state(lanes, lane), _best_view(summaries, penalties, lane, CELLS, ALL_CELLS)
    band = tl.arange(0, ALL_CELLS)
    best = tl.argmax(tl.load(peaks + (lane * CELLS + band) * 2, band < CELLS, -float("inf")), 0)
    index = tl.load(peaks + (lane * CELLS + tl.minimum(best, CELLS - 1)) * 2 + 1).to(tl.int32)
    scale = tl.load(scales + view % 3)
    step, old_x, old_y = _pixel_step(state, scale, TEMPLATE), tl.load(state + X), tl.load(state + Y)
    x = old_x + (index % FULL - (FULL - 1) / 2) * (STRIDE / BAND) * step
    y = old_y + (index // FULL - (FULL - 1) / 2) * (STRIDE / BAND) * step
    growth = tl.minimum(tl.maximum(tl.load(state + GROWTH) * (1 - rate + rate * scale), SMALLEST), LARGEST)
    width, height = tl.load(state + WIDTH) * growth, tl.load(state + HEIGHT) * growth

    tl.debug_barrier()  # every thread has read the state before any writes it
    tl.store(state + X, x)
    tl.store(state + Y, y)
    tl.store(state + GROWTH, growth)
    tl.store(boxes + lane * 4, x + 1 - (width - 1) / 2)
    tl.store(boxes + lane * 4 + 1, y + 1 - (height - 1) / 2)
    tl.store(boxes + lane * 4 + 2, width)
    tl.store(boxes + lane * 4 + 3, height)
    tl.store(state + LAST, old_x)
    tl.store(state + LAST + 1, old_y)
    tl.store(state + LAST + 2, step)
    cell = tl.arange(0, ALL_CELLS * ALL_CELLS)
    live = cell < CELLS * CELLS
    tl.store(state + LAST + 3 + cell, tl.load(responses + view * (CELLS * CELLS) + cell, live), live)
