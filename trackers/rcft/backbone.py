"""ResNet-50 up to its third stage, with the parameter names of torchvision and timm."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int = 1) -> None:
        super().__init__()
        outputs = 4 * width
        self.conv1, self.bn1 = _conv(inputs, width, 1), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = _conv(width, width, 3, stride), nn.BatchNorm2d(width)
        self.conv3, self.bn3 = _conv(width, outputs, 1), nn.BatchNorm2d(outputs)
        shortcut = [] if inputs == outputs else [_conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        y = _activate(self.conv2, self.bn2, _activate(self.conv1, self.bn1, x))
        return _activate(self.conv3, self.bn3, y, self.downsample(x))


class ResNet(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.layer1 = _stage(64, 64, blocks=3, stride=1)
        self.layer2 = _stage(256, 128, blocks=4, stride=2)
        self.layer3 = _stage(512, 256, blocks=6, stride=2)
        self.register_buffer("mean", 255 * torch.tensor(MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(STD).view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(n, 3, S, S) RGB from 0 to 255 gives (n, 512, S/8, S/8) and (n, 1024, S/16, S/16)."""
        x = _activate(self.conv1, self.bn1, ((images - self.mean) / self.std).to(self.mean.dtype))
        layer2 = self.layer2(self.layer1(F.max_pool2d(x, 3, 2, 1)))
        return layer2, self.layer3(layer2)

    def sites(self, stages: tuple[int, ...]) -> Iterator[tuple[str, str]]:
        """The names of each convolution and norm that BFN-REP replaces in `stages`."""
        if 0 in stages:
            yield "conv1", "bn1"
        for stage, blocks in enumerate((self.layer1, self.layer2, self.layer3), 1):
            if stage in stages:
                yield from ((f"layer{stage}.{i}.conv2", f"layer{stage}.{i}.bn2") for i in range(len(blocks)))


def _activate(conv: nn.Conv2d, norm: nn.Module, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
    """ReLU(norm(conv(x)) + shortcut). Once the norm is folded away, cuDNN does it in one half-precision kernel."""
    x = x.contiguous(memory_format=torch.channels_last)
    if isinstance(norm, nn.Identity) and x.is_cuda and x.dtype == torch.float16 and conv.in_channels > 3:
        geometry: Any = (conv.stride, conv.padding, conv.dilation, 1)
        if shortcut is None:
            return torch.cudnn_convolution_relu(x, conv.weight, conv.bias, *geometry)
        return torch.cudnn_convolution_add_relu(x, conv.weight, shortcut, 1.0, conv.bias, *geometry)
    y = norm(conv(x))
    return F.relu(y if shortcut is None else y + shortcut, inplace=True)


def _conv(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)


def _stage(inputs: int, width: int, blocks: int, stride: int) -> nn.Sequential:
    return nn.Sequential(Bottleneck(inputs, width, stride), *(Bottleneck(4 * width, width) for _ in range(blocks - 1)))
