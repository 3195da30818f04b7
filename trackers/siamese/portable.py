"""Siamese tracking in plain torch, for the CPU and for GPUs that cannot run the Triton kernels.

Slots are served one by one. A batch does not pay on a CPU, and a GPU's libraries round differently in every batch.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.arrays import Floats, Pixels
from trackers.siamese import search
from trackers.siamese.network import STRIDE, SiameseNetwork, correlate
from trackers.siamese.search import SIZE_LIMITS, UPSAMPLING, Layer, Parameters, Target


def crop(frame: Pixels, target: Target, step: float, size: int, fill: tuple[float, ...]) -> Pixels:
    """A (size, size, 3) bilinear view about the target's centre, with `step` image pixels between its pixels."""
    reach = step * (size - 1) / 2
    to_frame = np.array([[step, 0, target.x - reach], [0, step, target.y - reach]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(frame, to_frame, (size, size), flags=flags, borderValue=fill))


@contextmanager
def _one_thread() -> Iterator[None]:
    """BLAS splits its sums among threads, which would make boxes depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Portable:
    slots, frames_on = 1, "cpu"

    def __init__(
        self, network: SiameseNetwork, parameters: Parameters, device: torch.device, dtype: torch.dtype
    ) -> None:
        self.network, self.parameters, self.device, self.dtype = network.to(device), parameters, device, dtype
        self.layers = [self._prepare(layer) for layer in search.folded_layers(self.network)]
        cells = search.response_size(network)
        self.upsampling = search.upsampling_matrix(cells)
        self.window = np.outer(*[search.hann(cells)] * 2) * parameters.window_influence
        self.targets: dict[int, Target] = {}
        self.appearances: dict[int, tuple[Tensor, tuple[float, ...]]] = {}
        self.last: dict[int, tuple[Tensor, float, float, float]] = {}

    def start(self, slot: int, frame: Pixels, target: Target) -> None:
        fill, size = tuple(cv2.mean(frame)[:3]), self.network.template_size
        image = self._batch([crop(frame, target, target.side / size, size, fill)])
        self.targets[slot] = target
        with _one_thread():
            self.appearances[slot] = search.embed_template(self.network, image, self.parameters.refine), fill

    def step(self, slots: list[int], frames: list[Pixels]) -> Floats:
        return np.array([self._step(slot, frame) for slot, frame in zip(slots, frames, strict=True)])

    def response(self, slot: int) -> tuple[Tensor, float, float, float]:
        return self.last[slot]

    def _step(self, slot: int, frame: Pixels) -> tuple[float, ...]:
        target, (template, fill), parameters = self.targets[slot], self.appearances[slot], self.parameters
        steps = target.side * target.growth / self.network.template_size * parameters.scales
        crops = self._batch([crop(frame, target, step, self.network.search_size, fill) for step in steps])
        features = self._embed(crops).float()
        with _one_thread():
            responses = correlate(template, features)[0].cpu()
            upsampled = (self.upsampling @ responses @ self.upsampling.T).numpy()

        best = (upsampled.max((1, 2)) * parameters.penalties).argmax()
        lifted = upsampled[best] - upsampled[best].min()
        mixed = lifted * ((1 - parameters.window_influence) / (lifted.sum() + 1e-16)) + self.window
        cell = np.array(np.unravel_index(mixed.argmax(), mixed.shape))
        down, right = (cell - (len(mixed) - 1) / 2) * STRIDE / UPSAMPLING * steps[best]
        growth = target.growth * (1 - parameters.scale_rate + parameters.scale_rate * parameters.scales[best])

        self.last[slot] = responses[best], target.x, target.y, steps[best]
        self.targets[slot] = target._replace(
            x=target.x + right, y=target.y + down, growth=np.clip(growth, *SIZE_LIMITS)
        )
        return self.targets[slot].box

    def _batch(self, crops: list[Pixels]) -> Tensor:
        return torch.from_numpy(np.stack(crops)).to(self.device).permute(0, 3, 1, 2)

    def _prepare(self, layer: Layer) -> Layer:
        weight = layer.weight.to(self.dtype, memory_format=torch.channels_last)
        return layer._replace(weight=weight, bias=layer.bias.to(self.dtype))

    def _embed(self, crops: Tensor) -> Tensor:
        features = crops.to(self.dtype)
        for layer in self.layers:
            features = F.conv2d(features, layer.weight, layer.bias, layer.stride, groups=layer.groups)
            if layer.pool:
                features = _max_pool(features)
            if layer.relu:  # after the pool, with which it commutes, there is a quarter of the work
                features.relu_()
        return features


def _max_pool(features: Tensor) -> Tensor:
    """3x3 with stride 2, one axis at a time. `max_pool2d` also finds where each maximum was, which is slow."""
    rows = features[:, :, :-2:2].maximum(features[:, :, 1:-1:2])
    torch.maximum(rows, features[:, :, 2::2], out=rows)
    return rows[..., :-2:2].maximum(rows[..., 1:-1:2]).maximum(rows[..., 2::2])
