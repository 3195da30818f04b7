"""Running many sequences at once on a GPU, each exactly as it would run alone.

A batch would change cuDNN's rounding, and with it the trajectories. So each sequence has a lane: a CUDA stream of its
own, on which it replays its own graphs at a batch size of one, while the GPU overlaps the lanes.
"""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor


class Lane:
    """On the CPU, or without `graphs`, work simply runs where it is called."""

    def __init__(self, device: torch.device, graphs: bool) -> None:
        # torch deals streams out of a small pool for each priority. Frame decoders use the default one, and their
        # work must never fall into a graph that is being recorded.
        self.stream = torch.cuda.Stream(device, priority=-1) if graphs and device.type == "cuda" else None

    def current(self) -> contextlib.AbstractContextManager[Any]:
        """Queue a block's work on this lane."""
        return contextlib.nullcontext() if self.stream is None else torch.cuda.stream(self.stream)

    def follow(self) -> None:
        """Make this lane wait for what the caller's stream has queued, such as a frame's upload."""
        if self.stream is not None:
            self.stream.wait_stream(torch.cuda.current_stream(self.stream.device))

    def finish(self) -> None:
        """Wait for all that this lane has queued."""
        if self.stream is not None:
            self.stream.synchronize()

    def recorded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A faster `function`, to be called on this lane. It must take tensors of fixed shapes and change none."""
        return function if self.stream is None else _Graph(function, self.stream)


def take_turns(lanes: list[Lane], works: list[Iterator[bool]]) -> None:
    """Finish each lane's work, which yields wherever it would wait. One decides while the device works for the rest."""
    turns = deque(zip(lanes, works, strict=True))
    for lane in lanes:
        lane.follow()
    while turns:
        lane, work = turns.popleft()
        with lane.current():
            if next(work, False):
                turns.append((lane, work))


class _Graph:
    """Records the first call. Later calls overwrite that call's arguments, and return its results with new values."""

    def __init__(self, function: Callable[..., Any], stream: torch.cuda.Stream) -> None:
        self.function, self.stream = function, stream
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *arguments: Tensor) -> Any:
        if self.graph is None:
            self.function(*arguments)  # Libraries choose kernels and allocate workspaces on first use.
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
                self.results = self.function(*arguments)
            self.graph, self.arguments = graph, arguments
        for recorded, argument in zip(self.arguments, arguments, strict=True):
            if argument is not recorded:
                recorded.copy_(argument)
                argument.record_stream(self.stream)
        self.graph.replay()
        return self.results
