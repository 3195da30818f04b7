"""Drawing the demo's frames. All arithmetic is on integers, so the pixels are the same on every processor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.arrays import Ints, Pixels

WIDTH, HEIGHT = 288, 216
BAR_WIDTH = 12


@dataclass(frozen=True)
class Scene:
    """A textured target that moves over a textured ground."""

    name: str
    frames: int
    path: tuple[tuple[int, int], ...]
    """The target's centre at evenly spaced times."""
    size: tuple[int, int]
    growth: int = 100
    """The last size, in percent of the first."""
    bar: int | None = None
    """The left edge of an upright bar in front of the target."""
    lookalikes: tuple[tuple[int, int], ...] = ()
    blur: int = 1
    """The length of the horizontal smear, in pixels."""
    jump: tuple[int, int] | None = None
    """A frame, and how far to the right the target leaps on it."""

    def boxes(self) -> Ints:
        """(N, 4) x, y, width, height, counted from 0."""
        last = self.frames - 1
        time = np.arange(self.frames)[:, None]
        path = np.array([*self.path, self.path[-1]])
        leg, along = np.divmod(time * (len(self.path) - 1), last)
        centres = (path[leg[:, 0]] * (last - along) + path[leg[:, 0] + 1] * along) // last
        if self.jump:
            centres[self.jump[0] :, 0] += self.jump[1]
        sizes = np.array(self.size) * (100 * last + (self.growth - 100) * time) // (100 * last)
        return np.hstack([centres - sizes // 2, sizes]).astype(np.int64)


def paint(scene: Scene) -> Iterator[Pixels]:
    """The scene's (HEIGHT, WIDTH, 3) RGB frames."""
    # RandomState, unlike Generator, promises the same numbers in every release of NumPy.
    random = np.random.RandomState(list(scene.name.encode()))
    ground = 60 + _texture(random, (6, 16, 48), WIDTH, HEIGHT) // 2
    target, bar = _skin(random), _texture(random, (3, 24), BAR_WIDTH, HEIGHT) // 2
    for x, y in scene.lookalikes:
        width, height = scene.size
        _stamp(ground, (target + 2 * _skin(random)) // 3, x - width // 2, y - height // 2, width, height)
    for index, box in enumerate(scene.boxes()):
        frame = ground.copy()
        _stamp(frame, target, *box)
        if scene.bar is not None:
            frame[:, scene.bar : scene.bar + BAR_WIDTH] = bar
        if index:
            shifted = [np.roll(frame, shift - scene.blur // 2, axis=1) for shift in range(scene.blur)]
            frame = np.sum(shifted, axis=0) // scene.blur
        yield frame.astype(np.uint8)


def _texture(random: np.random.RandomState, grids: tuple[int, ...], width: int, height: int) -> Ints:
    """Smooth colour noise: the mean of random grids, each stretched to the full size."""
    layers = [_stretch(random.randint(0, 256, (grid, grid, 3), np.int64), width, height) for grid in grids]
    return np.sum(layers, axis=0) // len(grids)


def _skin(random: np.random.RandomState) -> Ints:
    """Patches of strong colour with sharp edges."""
    return np.clip((_texture(random, (4, 7), 96, 96) - 128) * 8 + 128, 10, 245)


def _stamp(frame: Ints, skin: Ints, x: int, y: int, width: int, height: int) -> None:
    """Draw a dark-rimmed shape, between an ellipse and a rectangle, that touches each side of the box."""
    across, down = ((2 * np.arange(side) + 1 - side) * 100 // side for side in (width, height))
    reach = (across[None, :, None] ** 4 + down[:, None, None] ** 4) // 100**3
    area = frame[y : y + height, x : x + width]
    area[:] = np.where(reach < 70, _stretch(skin, width, height), np.where(reach < 100, 20, area))


def _stretch(image: Ints, width: int, height: int) -> Ints:
    """Bilinear resampling, in 256ths."""
    for size in (height, width):
        cell, share = np.divmod(np.arange(size) * (len(image) - 1) * 256 // size, 256)
        share = share[:, None, None]
        image = ((image[cell] * (256 - share) + image[cell + 1] * share) // 256).swapaxes(0, 1)
    return image
