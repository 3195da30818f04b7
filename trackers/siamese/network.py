"""SiamFC, SiamFRN and the 14 variants of SiamFRN's Table 3, as configurations of one network.

Equation and table numbers are those of Rahman et al., "Siamese High-Level Feature Refine Network for Visual Object
Tracking", Electronics 9(11), 2020.
"""

from collections import OrderedDict
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from harness.errors import InputError

RESPONSE_SCALE = 1e-3
STRIDE = 8
"""Search pixels between neighbouring cells of the response."""
KERNELS = (11, 5, 3, 3, 3)


@dataclass(frozen=True)
class Architecture:
    """The shape of a network. The defaults are SiamFRN's."""

    template_size: int = 135
    search_size: int = 263
    channels: tuple[int, ...] = (192, 512, 768, 768, 512)
    groups: int = 1
    """Of layers 2, 4 and 5."""
    final_norm: bool = True
    layers: tuple[int, ...] = (4, 5)
    """Which layers are fused. The backbone ends at the deepest."""
    residual: bool = True
    """Whether it has the residual refine module."""
    attention: bool = True

    def __post_init__(self) -> None:
        layers = list(self.layers)
        if not layers or layers != sorted(set(layers) & {1, 2, 3, 4, 5}) or layers[-1] < 3:
            raise InputError(f"Option layers takes rising numbers from 1 to 5 that reach 3, like 4,5, not {layers}.")
        if len(layers) > 1 and not (self.residual or self.attention):
            raise InputError("Fused layers need residual=true or attention=true. For neither, set layers=5.")
        if len(self.channels) != 5 or self.groups < 1 or any(n < 2 or n % self.groups for n in self.channels):
            raise InputError(f"Option channels takes five multiples of groups ({self.groups}), not {self.channels}.")
        if not 87 <= self.template_size < self.search_size or {self.template_size % 8, self.search_size % 8} != {7}:
            raise InputError("Template and search sizes are 87, 95, 103 and so on, and the search is the larger.")


ARCHITECTURES = {
    "siamfrn": Architecture(),
    "siamfc": Architecture(127, 255, (96, 256, 384, 384, 256), 2, False, (5,), residual=False, attention=False),
}


class _Convolution(nn.Conv2d):
    """A convolution of the backbone, which in training takes two short cuts to the same result."""

    def forward(self, images: Tensor) -> Tensor:
        if not self.training:
            return super().forward(images)
        weight = self.weight
        if self.stride == (2, 2):
            # 11x11 with stride 2 on 3 channels is 6x6 on 12. Padded to 16, that suits tensor cores.
            images, weight = (
                F.pad(F.pixel_unshuffle(F.pad(x, (0, 1, 0, 1)), 2), (0, 0, 0, 0, 0, 4)) for x in (images, weight)
            )
            images = images.contiguous(memory_format=torch.channels_last)
        # A bias in front of batch norm has no effect, so it is frozen at zero and not worth a pass over the output.
        bias = self.bias if self.bias is not None and self.bias.requires_grad else None
        return F.conv2d(images, weight, bias, groups=self.groups)


def _block(architecture: Architecture, layer: int) -> nn.Sequential:
    """One layer of Table 1. Features leave the last without a ReLU, so that a mismatch can score below zero."""
    inputs, outputs = (3, *architecture.channels)[layer - 1 : layer + 1]
    groups = architecture.groups if layer in (2, 4, 5) else 1
    last = layer == architecture.layers[-1]
    block = nn.Sequential(_Convolution(inputs, outputs, KERNELS[layer - 1], 2 if layer == 1 else 1, groups=groups))
    if architecture.final_norm or not last:
        block.append(norm := nn.BatchNorm2d(outputs, eps=1e-6, momentum=0.05))
        nn.init.zeros_(block.get_parameter("0.bias")).requires_grad_(False)
        # Responses that start too large are cut down by shutting the attention gate, which then never opens.
        nn.init.constant_(norm.weight, 0.6 if last else 1)
    if layer <= 2:
        block.append(nn.MaxPool2d(3, 2))  # Before the ReLU, which gives the same on a quarter of the values.
    if not last:
        block.append(nn.ReLU(inplace=True))
    return block


class Refinement(nn.Module):
    """The feature refine mechanism: fusion, the residual refine module and channel attention."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        *shallow, width = (architecture.channels[layer - 1] for layer in architecture.layers)
        fused = width * len(architecture.layers)
        self.reduce = nn.ModuleDict(
            {
                f"conv{layer}": nn.Sequential(nn.Conv2d(channels, width, 1), nn.Conv2d(width, width, 3))
                for layer, channels in zip(architecture.layers, shallow, strict=False)
            }
        )
        self.residual = self.attention = None
        if architecture.residual:
            self.residual = nn.Sequential(
                nn.Conv2d(fused, width, 3, padding=1),
                nn.PReLU(width),
                nn.Conv2d(width, width, 3, padding=1),
                nn.PReLU(width),
                nn.Conv2d(width, width, 1),
            )
        if architecture.attention:
            self.attention = nn.Sequential(nn.Linear(fused, width // 2), nn.ReLU(), nn.Linear(width // 2, width))
        for module in filter(None, (self.residual, self.attention)):
            for parameter in module[-1].parameters():
                nn.init.zeros_(parameter)  # It starts with no residual and the gate half open.

    def forward(self, layers: dict[str, Tensor]) -> Tensor:
        """Refine the last of the backbone's outputs, (B, C, n, n), keeping its shape."""
        *_, deepest = layers.values()
        reduced = []
        for name, reduce in self.reduce.items():
            features = F.max_pool2d(layers[name], 3, 2) if name == "conv1" else layers[name]
            # Cutting the rim keeps each cell centred on the same pixel as the deepest layer's.
            rim = (features.shape[-1] - deepest.shape[-1]) // 2 - 1
            reduced.append(reduce(F.pad(features, [-rim] * 4) if rim else features))
        fused = torch.cat([*reduced, deepest], 1)
        refined = deepest if self.residual is None else self.residual(fused) + deepest
        if self.attention is None:
            return refined
        gate = torch.sigmoid(self.attention(fused.amax((2, 3))) + self.attention(fused.mean((2, 3))))
        return refined * gate[:, :, None, None] + deepest


class SiameseNetwork(nn.Module):
    """The embedding that the template and search branches share."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.template_size, self.search_size = architecture.template_size, architecture.search_size
        layers = range(1, architecture.layers[-1] + 1)
        self.backbone = nn.Sequential(OrderedDict((f"conv{n}", _block(architecture, n)) for n in layers))
        self.refine = Refinement(architecture) if architecture.residual or architecture.attention else None
        self.bias = nn.Parameter(torch.tensor(-3.0))  # For the logistic loss only; tracking leaves it out.

    def embed(self, images: Tensor, refine: bool) -> Tensor:
        """(B, 3, S, S) RGB from 0 to 255 gives (B, C, n, n) features, refined if asked and if the network can."""
        layers = {}
        for name, block in self.backbone.named_children():
            layers[name] = images = block(images)
        return self.refine(layers) if refine and self.refine is not None else images


def correlate(templates: Tensor, searches: Tensor) -> Tensor:
    """Responses of (B, C, k, k) templates, each to its own S of (B * S, C, n, n) searches: (B, S, m, m), in float32.

    m is n - k + 1, and `RESPONSE_SCALE` is applied. Every template cell meets every search cell in one matrix
    product, and `fold` adds up those that belong to one offset: far faster than a grouped convolution.
    """
    batch, channels, k, _ = templates.shape
    n = searches.shape[-1]
    products = templates.flip(2, 3).flatten(2).mT[:, None] @ searches.reshape(batch, -1, channels, n * n)
    responses = F.fold(products.float().reshape(-1, n * n), n - k + 1, k, padding=k - 1)
    return responses.unflatten(0, (batch, -1)) * RESPONSE_SCALE
