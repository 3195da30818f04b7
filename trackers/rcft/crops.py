"""Square crops of a frame, and the way between their coordinates and the frame's. Points are (x, y)."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from harness.arrays import Floats, Ints


@dataclass(frozen=True)
class Crop:
    """`count` pixels a side, every `step`-th of the frame's from `corner` on, resized to `size`."""

    corner: Ints
    step: int
    count: int
    size: int

    @classmethod
    def around(cls, centre: Floats, side: float, size: int) -> "Crop":
        """The crop of about `side` pixels around `centre`."""
        step = max(int(side / size - 0.1), 1)
        count = max(round(side / step), 2)
        return cls(centre.astype(np.int64) - step * ((count - 1) // 2), step, count, size)

    @property
    def scale(self) -> float:
        """Frame pixels per crop pixel."""
        return self.step * self.count / self.size

    @property
    def centre(self) -> Floats:
        """As DiMP reckons it, without the phase of the skipped pixels."""
        return np.asarray(self.corner // self.step * self.step + (self.step * self.count - 1) / 2, float)

    def box(self, centre: Floats, size: Floats) -> Floats:
        """A target's box in the crop."""
        return centred_box((centre - self.centre) / self.scale + (self.size - 1) / 2, size / self.scale)

    def target(self, box: Floats) -> tuple[Floats, Floats]:
        """The centre and size, in the frame, of a box in the crop."""
        return self.centre + (box[:2] + box[2:] / 2 - (self.size - 1) / 2) * self.scale, box[2:] * self.scale

    def cut(self, frame: Tensor) -> Tensor:
        """Bilinear samples of an (H, W, 3 * streams) frame, with its borders repeated: (streams, 3, size, size).

        Only the four pixels around each sample are read, so the cost does not grow with the crop's side.
        """
        source = ((np.arange(self.size) + 0.5) * (self.count / self.size) - 0.5).clip(0, self.count - 1)
        before = source.astype(np.int64)
        pixels = self.corner[:, None] + self.step * np.concatenate([before, before + 1])
        extent = np.array(frame.shape[1::-1])[:, None]
        first = np.minimum(self.corner[:, None] % self.step, extent - 1)
        last = first + (extent - 1 - first) // self.step * self.step
        columns, rows = torch.from_numpy(pixels.clip(first, last)).to(frame.device, non_blocking=True)
        fraction = upload(source - before, frame.device)[:, None]
        above, below = frame[rows[:, None], columns].float().chunk(2)
        left, right = torch.lerp(above, below, fraction[:, None]).chunk(2, dim=1)
        image = torch.lerp(left, right, fraction)
        return image.unflatten(2, (-1, 3)).permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


def centred_box(centre: Floats, size: Floats) -> Floats:
    """x, y, width, height, where the centre is that of the box's middle pixel."""
    return np.concatenate([centre - (size - 1) / 2, size], axis=-1)


def upright_box(region: Floats) -> Floats:
    """A box as it is. A polygon, x1, y1, x2, y2..., gives the box with its centre, its area and its hull's shape."""
    if len(region) == 4:
        return region
    points = region.reshape(-1, 2)
    x, y = (points - points.min(0)).T
    area, hull = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2, np.ptp(points, axis=0)
    if np.isclose(area, hull.prod()):
        return np.concatenate([points.min(0), hull])
    size = hull * np.sqrt(area / hull.prod()) + 1
    return np.concatenate([points.mean(0) - size / 2, size])


def upload(values: ArrayLike, device: torch.device) -> Tensor:
    """A single-precision copy on `device`, made without waiting for it."""
    return torch.from_numpy(np.array(values, np.float32)).to(device, non_blocking=True)
