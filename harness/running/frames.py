"""A sequence's frames, decoded ahead of the tracker into a bounded buffer."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from harness.arrays import Pixels
from harness.errors import InputError
from harness.running.decoding import decoder_name, read_image, read_video
from harness.running.interface import Frame
from harness.suites.model import Footage

Source: TypeAlias = Callable[[range], list[Frame]]
BATCHES_AHEAD = 6


class Decoder(Protocol):
    """Delivers frames where a tracker wants them."""

    budget: int
    """Bytes that the frames decoded ahead may take, over all sequences."""
    limit: int
    """Bytes that all frames may take. Where the fewest that each sequence needs pass it, some slots stay empty."""

    def batch(self, frame: Frame) -> int:
        """How many frames like this one are best decoded together."""

    def images(self, paths: tuple[str, ...]) -> list[Frame]: ...

    def place(self, arrays: list[Pixels]) -> list[Frame]: ...

    def close(self) -> None: ...


class CpuDecoder:
    budget, limit = 256 << 20, 2 << 30

    def batch(self, frame: Frame) -> int:
        return 4

    def images(self, paths: tuple[str, ...]) -> list[Frame]:
        return [read_image(path) for path in paths]

    def place(self, arrays: list[Pixels]) -> list[Frame]:
        return arrays

    def close(self) -> None:
        """It holds nothing."""


def make_decoder(device: str, choice: str, threads: int) -> Decoder:
    name = decoder_name(device, choice)
    if device == "cpu":
        return CpuDecoder()
    from harness.running.gpu_decoding import GpuDecoder

    return GpuDecoder(device, name, threads)


class _Video:
    """Frames by index. Seeking is inexact in many codecs, so going back means reading again from the start."""

    def __init__(self, path: Path) -> None:
        self._path, self._frames, self._next = path, read_video(path), 0

    def read(self, indices: range) -> list[Pixels]:
        if indices.start < self._next:
            self._frames, self._next = read_video(self._path), 0
        frames = list(itertools.islice(self._frames, indices.start - self._next, indices.stop - self._next))
        self._next = indices.stop
        if len(frames) < len(indices):
            raise InputError(
                f"Cannot decode frame {indices.start + len(frames) + 1} of {self._path}. Replace the file."
            )
        return frames


def _both(colour: str, thermal: str) -> Pixels:
    images = read_image(colour), read_image(thermal)
    if images[0].shape != images[1].shape:
        raise InputError(f"{colour} and {thermal} differ in size, so they cannot share a box. Use one channel.")
    return np.dstack(images)


def _source(footage: Footage, channels: str, decoder: Decoder) -> Source:
    if channels != "color" and not footage.thermal:
        raise InputError("This sequence has no thermal frames. Use --channels color.")
    if footage.video:
        video = _Video(footage.video)
        return lambda indices: decoder.place(video.read(indices))
    if channels == "both":
        return lambda indices: decoder.place([_both(footage.images[i], footage.thermal[i]) for i in indices])
    paths = footage.thermal if channels == "ir" else footage.images
    return lambda indices: decoder.images(paths[indices.start : indices.stop])


def frames_at(footage: Footage, indices: Iterable[int]) -> list[Pixels]:
    """Some colour frames, as RGB arrays."""
    source = _source(footage, "color", CpuDecoder())
    return [source(range(index, index + 1))[0] for index in indices]


class ReadAhead:
    """One sequence's frames. Those after the last one asked for are decoded ahead, within `budget` bytes."""

    def __init__(
        self, footage: Footage, length: int, channels: str, decoder: Decoder, pool: Executor, budget: int
    ) -> None:
        self._source, self._length = _source(footage, channels, decoder), length
        self._decoder, self._budget = decoder, budget
        self._shared = footage.video is None
        self._pool = pool if self._shared else ThreadPoolExecutor(1)  # a video's frames come only in order
        self._jobs: deque[tuple[range, Future[list[Frame]]]] = deque()
        self._durations: deque[float] = deque()
        self._spent: deque[list[Frame]] = deque()
        self._batch, self._most_jobs = 1, 0
        self._held, self._frames = range(0), list[Frame]()
        self._submit(0)

    @property
    def seconds(self) -> float:
        """Time spent decoding so far, summed over threads."""
        return sum(self._durations.copy())

    @property
    def least_bytes(self) -> int:
        """What it holds however small its budget: the frame in use, the last one and the next."""
        return 3 * self._frames[0].nbytes if self._frames else 0

    def get(self, index: int) -> Frame:
        if index not in self._held:
            self._hold(index)
        # One job a call, so that at the start every sequence gets its next frames before any gets far ahead.
        if len(self._jobs) < self._most_jobs:
            self._submit(self._jobs[-1][0].stop if self._jobs else self._held.stop)
        return self._frames[index - self._held.start]

    def warm_up(self) -> None:
        """Read ahead from the first frame, if it is there by now, so that the sequence's turn finds frames ready."""
        if not self._held and self._jobs[0][1].done() and not self._jobs[0][1].exception():
            self.get(0)

    def close(self) -> None:
        while self._jobs:
            self._jobs.pop()[1].cancel()
        self._spent.clear()
        if not self._shared:
            self._pool.shutdown()

    def _hold(self, index: int) -> None:
        while self._jobs and index not in self._jobs[0][0]:
            self._jobs.popleft()[1].cancel()
        if not self._jobs:
            self._submit(index)
        self._held, job = self._jobs.popleft()
        # The next job frees these. Freeing a tensor gives up the interpreter's lock, which the engine should keep.
        self._spent.append(self._frames)
        try:
            self._frames = job.result()
        except InputError:
            # The bad frame may be a later one, which should be named when its turn comes.
            self._held = range(index, index + 1)
            self._frames = self._pool.submit(self._decode, self._held).result()
        room = self._budget // self._frames[0].nbytes
        self._batch = max(1, min(self._decoder.batch(self._frames[0]), room // 3))
        self._most_jobs = max(1, min(BATCHES_AHEAD, room // self._batch - 1))

    def _submit(self, first: int) -> None:
        if indices := range(first, min(first + self._batch, self._length)):
            self._jobs.append((indices, self._pool.submit(self._decode, indices)))

    def _decode(self, indices: range) -> list[Frame]:
        began = time.perf_counter()
        self._spent.clear()
        frames = self._source(indices)
        self._durations.append(time.perf_counter() - began)
        return frames
