"""Muon for convolution kernels, with its learning rate on the device. torch's own takes only matrices."""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_ADAM_RMS = 0.2
"""Updates get the size that AdamW's usually have, so that both take the same learning rate and weight decay."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """A matrix with the same singular vectors, and singular values near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = (x / x.norm().clamp(min=1e-20)).to(torch.bfloat16 if x.is_cuda else x.dtype)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update is orthogonalised, so that rare directions are learnt as fast as common ones."""

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in (kernel for kernel in group["params"] if kernel.grad is not None):
                if not (state := self.state[kernel]):
                    state["momentum"] = torch.zeros_like(kernel)
                update = kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
                rows = update.movedim(1, -1)  # Flattening channels-last kernels this way copies nothing.
                matrix = orthogonalised(rows.flatten(1))
                update = matrix.reshape(rows.shape).movedim(-1, 1)
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.addcmul_(update, group["lr"], value=-_ADAM_RMS * max(matrix.shape) ** 0.5)
