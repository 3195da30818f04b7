"""Batches of tiles on the device: cut once and kept there if the data is small, or else cut ahead by threads."""

import itertools
import logging
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.arrays import Floats, Ints, Pixels
from harness.errors import InputError
from harness.machine import cores
from trackers.training.sampling import Sampler
from trackers.training.task import Clips, Framing
from trackers.training.tiles import boxes_in_tiles, cut, decode
from trackers.training.track import read_each

log = logging.getLogger(__name__)
FRAMES_CHECKED = 20_000
BATCHES_AHEAD = 4
_ATTEMPTS = 10


class _Sample(NamedTuple):
    track: int
    frames: Ints
    boxes: Floats


class Loader:
    """Both ways of loading give the same batches. Making one reads the frames, or a spread of them, to find damage."""

    def __init__(self, sampler: Sampler, framing: Framing, device: torch.device, resident_bytes: float) -> None:
        self._sampler, self._framing, self._device, self._tracks = sampler, framing, device, sampler.tracks
        lengths = np.array([len(track.numbers) for track in self._tracks])
        self._firsts, total = lengths.cumsum() - lengths, int(lengths.sum())
        self._masked = np.array([track.mask is not None for track in self._tracks])
        self._still = np.array([track.numbers[-1] == 0 for track in self._tracks])
        self._has_stills = bool(self._still.any())
        self._tile, self._damaged = (framing.pixels, framing.pixels, 4), set[str]()
        self._resident: Tensor | None = None
        if total * np.prod(self._tile) <= resident_bytes:
            tiles = np.empty((total, *self._tile), np.uint8)
            read_each("Loading frames", lambda n: self._cut(n, tiles[n]), range(total))
            self._resident = torch.from_numpy(tiles).to(device)
        else:
            spread = np.linspace(0, total - 1, min(total, FRAMES_CHECKED)).round().astype(int)
            read_each("Checking frames", self._check, spread)

    def batches(self, first: int, size: int, stride: int) -> Generator[Clips]:
        """Endless batches of `size` samples. The first starts at sample `first`, and each later one `stride` on."""
        batches = (range(start, start + size) for start in itertools.count(first, stride))
        if self._resident is None:
            yield from self._streamed(batches)
            return
        for numbers in batches:
            samples = [self._choose(*self._sampler.draw(number)) for number in numbers]
            rows = np.array([self._firsts[sample.track] + sample.frames for sample in samples])
            yield self._clips(self._resident[self._send(rows)], samples)

    def _streamed(self, batches: Generator[range]) -> Generator[Clips]:
        views = len(self._choose(*self._sampler.draw(0)).frames)
        pool, waiting = ThreadPoolExecutor(cores(), "cut"), deque[tuple[Tensor, list[Future[_Sample]]]]()
        try:
            for numbers in batches:
                shape = len(numbers), views, *self._tile
                tiles = torch.empty(shape, dtype=torch.uint8, pin_memory=self._device.type == "cuda")
                waiting.append(
                    (tiles, [pool.submit(self._fill, *each) for each in zip(numbers, tiles.numpy(), strict=True)])
                )
                if len(waiting) > BATCHES_AHEAD:
                    tiles, jobs = waiting.popleft()
                    samples = [job.result() for job in jobs]
                    yield self._clips(tiles.to(self._device, non_blocking=True), samples)
        finally:
            pool.shutdown(cancel_futures=True)

    def _choose(self, track: int, random: np.random.Generator) -> _Sample:
        frames = np.asarray(self._framing.pick(random, self._tracks[track].numbers))
        return _Sample(track, frames, boxes_in_tiles(self._tracks[track], frames, self._framing, random))

    def _fill(self, number: int, tiles: Pixels) -> _Sample:
        """Cut one sample's tiles. One damaged file among millions should not end a long run, so it is drawn again."""
        track, random = self._sampler.draw(number)
        for _ in range(_ATTEMPTS):
            sample = self._choose(track, random)
            try:
                for view, frame in enumerate(sample.frames):
                    if view and frame == sample.frames[view - 1]:
                        tiles[view] = tiles[view - 1]
                    else:
                        cut(self._tracks[track], frame, self._framing, tiles[view])
                return sample
            except InputError as error:
                if (problem := str(error)) not in self._damaged:
                    self._damaged.add(problem)
                    log.warning("Training on without one frame. %s", problem)
            track = int(random.integers(len(self._tracks)))
        raise InputError(f"{_ATTEMPTS} samples in a row could not be read. {problem} Then add --resume.")

    def _locate(self, frame: int) -> tuple[int, int]:
        track = int(self._firsts.searchsorted(frame, "right")) - 1
        return track, frame - self._firsts[track]

    def _cut(self, frame: int, tile: Pixels) -> None:
        track, index = self._locate(frame)
        cut(self._tracks[track], index, self._framing, tile)

    def _check(self, frame: int) -> None:
        track, index = self._locate(frame)
        decode(self._tracks[track].path(index), 1 / 8)

    def _send(self, array: np.ndarray) -> Tensor:
        """Copy to the device without waiting for the work that is queued there."""
        tensor = torch.from_numpy(array)
        return tensor.pin_memory().to(self._device, non_blocking=True) if self._device.type == "cuda" else tensor

    def _clips(self, tiles: Tensor, samples: list[_Sample]) -> Clips:
        tracks = np.array([sample.track for sample in samples])
        boxes = np.array([sample.boxes for sample in samples], np.float32)
        masked, still = self._send(self._masked[tracks]), self._send(self._still[tracks])
        return Clips(tiles, self._send(boxes), masked, still, self._send(tracks), self._has_stills)
