"""Precise RoI pooling: the exact mean of a feature map's bilinear surface over each bin of a box."""

import torch
from torch import Tensor


def precise_pool(features: Tensor, boxes: Tensor, bins: int, stride: int) -> Tensor:
    """Pool (n, C, N, N) features over (n, P, 4) boxes in pixels, giving (n, P, C, bins, bins) in the boxes' type.

    Features sit at multiples of `stride` and are zero outside the map. An empty box gives zeros. The surface is a sum
    of products of tent functions, so the integral is two matrix products, and autograd gives the boxes' gradients.
    """
    count, channels, _, cells = features.shape
    with torch.autocast(features.device.type, enabled=False):
        across, down = _bin_weights(boxes / stride, bins, cells).unbind(2)
        rows = down.flatten(1, 2) @ features.permute(0, 2, 3, 1).to(boxes.dtype).flatten(2)
        pooled = across[:, :, None] @ rows.view(count, -1, bins, cells, channels)
    return pooled.permute(0, 1, 4, 2, 3)


def _bin_weights(boxes: Tensor, bins: int, cells: int) -> Tensor:
    """The mean of each cell's tent function over each bin, on both axes: (..., 4) gives (..., 2, bins, cells)."""
    corner, size = boxes[..., None, None].chunk(2, dim=-3)
    steps = torch.arange(max(cells, bins + 1), dtype=boxes.dtype, device=boxes.device)
    width = size.relu() / bins
    u = (torch.addcmul(corner, width, steps[: bins + 1, None]) - steps[:cells]).clamp(-1, 1)
    integral = torch.addcmul(u, u, u.abs(), value=-0.5)
    return integral.diff(dim=-2) / width.clamp(min=1e-6)
