"""Getting frames onto a GPU: decoded there by nvJPEG, or decoded on the CPU and copied."""

import functools

import torch

from harness.arrays import Pixels
from harness.errors import InputError
from harness.running.decoding import MAX_PIXELS
from harness.running.interface import Frame
from harness.running.stackers import Stackers
from harness.running.stacks import Stack, of_arrays

LARGE_FRAME = 500_000
"""Pixels from which nvJPEG is used by default. Going by the file, not the machine, keeps scores the same."""


@functools.cache
def has_nvjpeg() -> bool:
    try:
        import torchvision.io  # noqa: F401
    except (ImportError, RuntimeError):  # RuntimeError: built for another torch
        return False
    return torch.version.cuda is not None


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for the life of the process, since torch reuses freed memory only on the stream that had it."""
    return torch.cuda.Stream(device)


class GpuDecoder:
    """Delivers frames as tensors on one GPU. Its methods may be called from several threads.

    Each call into torch passes the interpreter's lock between those threads, so calls are made by the batch.
    """

    def __init__(self, device: str, name: str, threads: int) -> None:
        self._device, self._stackers = torch.device(device), Stackers(threads)
        self._stream = _side_stream(self._device)
        self._smallest = {"nvjpeg": 0, "libjpeg+nvjpeg": LARGE_FRAME, "libjpeg": MAX_PIXELS + 1}[name]
        self.budget = self.limit = min(14 << 30, torch.cuda.mem_get_info(self._device)[0] // 4)

    def batch(self, frame: Frame) -> int:
        return 32 if frame.shape[0] * frame.shape[1] >= self._smallest else 8

    def images(self, paths: tuple[str, ...]) -> list[Frame]:
        with self._stackers.of_files(paths, self._smallest) as found:
            return [frame for stack in found for frame in (self._nvjpeg if stack.files else self._upload)(stack)]

    def place(self, arrays: list[Pixels]) -> list[Frame]:
        return [frame for stack in of_arrays(arrays) for frame in self._upload(stack)]

    def close(self) -> None:
        self._stackers.close()

    def _upload(self, stack: Stack) -> list[Frame]:
        with torch.cuda.stream(self._stream):
            pinned = torch.empty(stack.shape, dtype=torch.uint8, pin_memory=True)
            stack.fill(pinned.numpy())
            return self._hand_over(pinned.to(self._device, non_blocking=True))

    def _nvjpeg(self, stack: Stack) -> list[Frame]:
        from torchvision.io import ImageReadMode, decode_jpeg

        joined, (paths, lengths) = torch.empty(stack.shape, dtype=torch.uint8), zip(*stack.files, strict=True)
        stack.fill(joined.numpy())
        encoded = list(joined.split(list(lengths)))
        with torch.cuda.stream(self._stream):
            try:
                planes = decode_jpeg(encoded, ImageReadMode.RGB, self._device)
            except RuntimeError as error:
                # Giving these files to libjpeg instead would make pixels depend on which files shared the batch.
                raise InputError(f"nvJPEG cannot decode {paths[0]} ({error}). Use --decoder libjpeg.") from error
            return self._hand_over(torch.stack(planes).permute(0, 2, 3, 1))

    def _hand_over(self, stack: torch.Tensor) -> list[Frame]:
        """Wait until the pixels are there, and keep their memory from reuse while the tracker's stream reads it."""
        stack.record_stream(torch.cuda.default_stream(self._device))
        ready = torch.cuda.Event(blocking=True)
        ready.record(self._stream)
        ready.synchronize()
        return list(stack.unbind())
