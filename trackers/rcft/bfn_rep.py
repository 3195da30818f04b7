"""BFN-REP: linear branches that merge into one kernel, followed by a batch-free normalisation."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

GROUPS = 64
DEPTHWISE_COPIES = 8


def batch_free(kind: str, channels: int) -> nn.GroupNorm:
    """Group or instance normalisation."""
    return nn.GroupNorm(GROUPS if kind == "group" else channels, channels)


class BranchedConv(nn.Module):
    """OREPA's six branches. It starts equal to `conv`, since only the plain branch has a scale other than zero."""

    cosines: Tensor

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        outputs, inputs, side, _ = conv.weight.shape
        self.stride, self.padding = conv.stride[0], side // 2
        self.plain = nn.Parameter(conv.weight.detach().clone())
        self.averaged = _kaiming(outputs, inputs, 1, 1)
        self.filtered = _kaiming(outputs, inputs, 1, 1)
        self.mixing = nn.Parameter(torch.zeros(inputs, inputs))
        self.mixed = _kaiming(outputs, inputs, side, side)
        self.centre = _kaiming(outputs, inputs, 1, 1)
        self.depthwise = _kaiming(inputs * DEPTHWISE_COPIES, 1, side, side)
        self.pointwise = _kaiming(outputs, inputs, DEPTHWISE_COPIES)
        self.scales = nn.Parameter(torch.eye(6, 1).repeat(1, outputs))
        self.register_buffer("cosines", _cosines(outputs, side), persistent=False)

    def kernel(self) -> Tensor:
        """The (outputs, inputs, k, k) kernel that does the work of all the branches."""
        with torch.autocast(self.plain.device.type, enabled=False):
            depthwise = self.depthwise.unflatten(0, (-1, DEPTHWISE_COPIES))[:, :, 0]
            branches = [
                self.plain,
                (self.averaged / self.plain[0, 0].numel()).expand_as(self.plain),
                self.filtered * self.cosines,
                self.mixed + torch.einsum("othw,ti->oihw", self.mixed, self.mixing),
                F.pad(self.centre, [self.padding] * 4),
                torch.einsum("oit,ithw->oihw", self.pointwise, depthwise),
            ]
            return (torch.stack(branches) * self.scales[:, :, None, None, None]).sum(0)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.kernel(), stride=self.stride, padding=self.padding)

    def merged(self) -> nn.Conv2d:
        """The same function as an ordinary convolution."""
        outputs, inputs, side, _ = self.plain.shape
        conv = nn.Conv2d(inputs, outputs, side, self.stride, self.padding, bias=False, device="meta")
        conv.weight = nn.Parameter(self.kernel().detach())
        return conv


def _kaiming(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.kaiming_uniform_(torch.empty(shape), a=math.sqrt(5)))


def _cosines(channels: int, side: int) -> Tensor:
    """(channels, 1, side, side) fixed filters: the first half vary down the rows, the second along the columns."""
    waves = torch.cos(math.pi / side * torch.outer(torch.arange(1.0, channels // 2 + 1), torch.arange(side) + 0.5))
    down = waves[:, None, :, None].expand(-1, 1, side, side)
    return torch.cat([down, down.mT])
