"""Getting frames onto a GPU: decoded there by nvJPEG, or decoded on the CPU and copied."""

import functools
import itertools

import numpy as np
import simplejpeg
import torch

from harness.arrays import Pixels
from harness.errors import InputError
from harness.running.decoding import MAX_PIXELS, decode_image, read_bytes
from harness.running.interface import Frame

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


def looks_whole(scans: list[memoryview]) -> bool:
    """Whether compressed pixel data is free of the stray markers and zeroed blocks that damage leaves behind."""
    data = np.frombuffer(b"".join(scans), np.uint8)
    markers = data[1:][data[:-1] == 0xFF]
    stray = (markers != 0) & (markers & 0xF8 != 0xD0)  # 0 is an escaped 0xFF; D0 to D7 are restart markers
    blocks = data[: len(data) // 32 * 32].view("V32")
    return not stray.any() and not (blocks == np.void(bytes(32))).any()


def plain_scan(data: bytes, smallest: int) -> memoryview | None:
    """The compressed pixels of a complete colour JPEG of at least `smallest` pixels, or None for any other file."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError):
        return None
    if colours == "YCbCr" and smallest <= height * width <= MAX_PIXELS and data.endswith(b"\xff\xd9"):
        return memoryview(data)[data.find(b"\xff\xda") + 2 : -2]
    return None


class GpuDecoder:
    """Delivers frames as tensors on one GPU. Its methods may be called from several threads."""

    def __init__(self, device: str, name: str) -> None:
        self._device = torch.device(device)
        self._stream = _side_stream(self._device)
        self._smallest = {"nvjpeg": 0, "libjpeg+nvjpeg": LARGE_FRAME, "libjpeg": MAX_PIXELS + 1}[name]
        self.budget = min(6 << 30, torch.cuda.mem_get_info(self._device)[0] // 4)

    def batch(self, frame: Frame) -> int:
        return 32 if frame.shape[0] * frame.shape[1] >= self._smallest else 8

    def images(self, paths: tuple[str, ...]) -> list[Frame]:
        """nvJPEG does not report damage, so libjpeg gets every file that is unusual or in doubt."""
        files = [read_bytes(path) for path in paths]
        scans = {i: scan for i, data in enumerate(files) if (scan := plain_scan(data, self._smallest))}
        if scans and not looks_whole(list(scans.values())):
            scans = {i: scan for i, scan in scans.items() if looks_whole([scan])}
        frames = dict(zip(scans, self._nvjpeg([files[i] for i in scans]), strict=True))
        rest = [i for i in range(len(files)) if i not in frames]
        frames.update(zip(rest, self.place([decode_image(files[i], paths[i]) for i in rest]), strict=True))
        return [frames[i] for i in range(len(files))]

    def place(self, arrays: list[Pixels]) -> list[Frame]:
        frames: list[Frame] = []
        for shape, group in itertools.groupby(arrays, np.shape):
            alike = list(group)
            with torch.cuda.stream(self._stream):
                pinned = torch.empty((len(alike), *shape), dtype=torch.uint8, pin_memory=True)
                np.stack(alike, out=pinned.numpy())
                stack = pinned.to(self._device, non_blocking=True)
            self._hand_over([stack])
            frames += stack.unbind()
        return frames

    def _nvjpeg(self, files: list[bytes]) -> list[Frame]:
        if not files:
            return []
        from torchvision.io import ImageReadMode, decode_jpeg

        encoded = torch.frombuffer(bytearray().join(files), dtype=torch.uint8).split([len(data) for data in files])
        try:
            with torch.cuda.stream(self._stream):
                planes = decode_jpeg(list(encoded), ImageReadMode.RGB, self._device)
        except RuntimeError as error:
            # Giving these files to libjpeg instead would make pixels depend on which files shared the batch.
            raise InputError(f"nvJPEG cannot decode a frame ({error}). Use --decoder libjpeg.") from error
        self._hand_over(planes)
        return [image.permute(1, 2, 0) for image in planes]

    def _hand_over(self, tensors: list[torch.Tensor]) -> None:
        """Wait until the pixels are there, and keep their memory from reuse while the tracker's stream reads it."""
        ready = torch.cuda.Event(blocking=True)
        ready.record(self._stream)
        ready.synchronize()
        reader = torch.cuda.default_stream(self._device)
        for tensor in tensors:
            tensor.record_stream(reader)
