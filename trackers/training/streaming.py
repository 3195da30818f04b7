"""Cutting samples' tiles ahead of training, in a process on each core.

Threads would be simpler, but on 16 cores they delivered about half of what processes did.
"""

import logging
import signal
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from harness.arrays import Floats, Ints, Pixels
from harness.errors import InputError
from harness.machine import cores
from trackers.training.sampling import Sampler
from trackers.training.task import Framing
from trackers.training.tiles import boxes_in_tiles, cut

log = logging.getLogger(__name__)
_ATTEMPTS = 10


class Sample(NamedTuple):
    track: int
    frames: Ints
    boxes: Floats


@dataclass(frozen=True)
class Piece:
    """Part of a batch."""

    tiles: Tensor
    """(n, K, T, T, 4) bytes."""
    samples: list[Sample]
    """Fewer than n if the data could not be read."""
    problems: list[str]


class Cutter(Dataset[Piece]):
    def __init__(self, sampler: Sampler, framing: Framing) -> None:
        self._sampler, self._framing, self._tracks = sampler, framing, sampler.tracks
        self._shape = len(self.choose(*sampler.draw(0)).frames), framing.pixels, framing.pixels, 4

    def choose(self, track: int, random: np.random.Generator) -> Sample:
        frames = np.asarray(self._framing.pick(random, self._tracks[track].numbers))
        return Sample(track, frames, boxes_in_tiles(self._tracks[track], frames, self._framing, random))

    def __getitem__(self, numbers: range) -> Piece:
        piece = Piece(torch.empty((len(numbers), *self._shape), dtype=torch.uint8), [], [])
        for number, tiles in zip(numbers, piece.tiles.numpy(), strict=True):
            track, random = self._sampler.draw(number)
            # One damaged file among millions should not end a long run, so its sample is drawn again.
            for _ in range(_ATTEMPTS):
                try:
                    piece.samples.append(self._fill(self.choose(track, random), tiles))
                    break
                except InputError as error:
                    piece.problems.append(str(error))
                track = int(random.integers(len(self._tracks)))
        return piece

    def _fill(self, sample: Sample, tiles: Pixels) -> Sample:
        for view, frame in enumerate(sample.frames):
            if view and frame == sample.frames[view - 1]:
                tiles[view] = tiles[view - 1]
            else:
                cut(self._tracks[sample.track], frame, self._framing, tiles[view])
        return sample


def stream(cutter: Cutter, numbers: Iterable[range]) -> Generator[Piece]:
    """The piece for each range of samples, in order."""
    # A generator of its own, or the loader would take a number from the one that training draws from.
    loader = DataLoader(
        cutter, None, sampler=numbers, num_workers=cores(), worker_init_fn=_prepare, generator=torch.Generator()
    )
    threads, named = cv2.getNumThreads(), set[str]()
    cv2.setNumThreads(1)  # OpenCV's threads do not survive a fork, so they must be gone before it.
    try:
        pieces = iter(loader)
    finally:
        cv2.setNumThreads(threads)
    for piece in pieces:
        if len(piece.samples) < len(piece.tiles):
            raise InputError(f"{_ATTEMPTS} samples in a row could not be read. {piece.problems[-1]} Then add --resume.")
        for problem in sorted(set(piece.problems) - named):
            log.warning("Training on without one frame. %s", problem)
        named.update(piece.problems)
        yield piece


def _prepare(worker: int) -> None:
    """A request to stop reaches every process, but the first needs its workers until it has saved."""
    cv2.setNumThreads(1)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
