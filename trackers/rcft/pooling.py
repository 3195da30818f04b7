"""Precise RoI pooling: the exact mean of a feature map's bilinear surface over each bin of a box."""

from typing import Any

import torch
from torch import Tensor


def precise_pool(features: Tensor, boxes: Tensor, bins: int, stride: int) -> Tensor:
    """Pool (n, C, N, N) features over (n, P, 4) boxes in pixels, giving (n, P, C, bins, bins) in the boxes' type.

    Features sit at multiples of `stride` and are zero outside the map. An empty box gives zeros. The surface is a sum
    of products of tent functions, so the integral is two matrix products, differentiable in features and boxes.
    """
    count, channels, _, cells = features.shape
    with torch.autocast(features.device.type, enabled=False):
        across, down = _BinWeights.apply(boxes / stride, bins, cells).unbind(2)
        if features.is_cpu:  # Boxes cover little of the map, but a GPU would have to be asked where.
            x, y = _reach(across), _reach(down)
            across, down, features = across[..., x], down[..., y], features[..., y, x]
        rows = down.flatten(1, 2) @ features.permute(0, 2, 3, 1).to(boxes.dtype).flatten(2)
        pooled = across[:, :, None] @ rows.view(count, -1, bins, across.shape[-1], channels)
    return pooled.permute(0, 1, 4, 2, 3)


def _reach(weights: Tensor) -> slice:
    """The cells, on the last axis, from the first to the last that has any weight. All of them, if none has."""
    used = weights.flatten(0, 2).any(0).tolist()
    return slice(used.index(True), len(used) - used[::-1].index(True)) if any(used) else slice(None)


class _BinWeights(torch.autograd.Function):
    """The mean of each cell's tent function over each bin, on both axes: (..., 4) gives (..., 2, bins, cells).

    The gradient is written out because autograd's takes three times as many kernels, which would dominate tracking.
    """

    @staticmethod
    def forward(ctx: Any, boxes: Tensor, bins: int, cells: int) -> Tensor:
        corner, size = boxes[..., None, None].chunk(2, dim=-3)
        steps = torch.arange(max(cells, bins + 1), dtype=boxes.dtype, device=boxes.device)
        edges = steps[: bins + 1, None]
        u = (torch.addcmul(corner, size, edges, value=1 / bins) - steps[:cells]).clamp(-1, 1)
        distance = u.abs()
        density = (bins / size).masked_fill_(size <= 0, 0)
        weights = torch.addcmul(u, u, distance, value=-0.5).diff(dim=-2) * density
        ctx.save_for_backward(distance, edges, density, weights)
        return weights

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        distance, edges, density, weights = ctx.saved_tensors
        tent = 1 - distance
        by_corner = tent.diff(dim=-2)
        by_size = ((tent * edges).diff(dim=-2) - weights) / weights.shape[-2]
        by_box = torch.stack([by_corner, by_size], -4) * (gradient * density).unsqueeze(-4)
        return by_box.sum((-2, -1)).flatten(-2), None, None
