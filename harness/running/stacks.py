"""The CPU's part in getting frames to a GPU: sorting files into stacks that travel together, and decoding them."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import simplejpeg

from harness.arrays import Pixels
from harness.running.decoding import MAX_PIXELS, decode_image, read_bytes


class Stack(NamedTuple):
    """Frames of one size in a row: either their pixels, or their files end to end, for nvJPEG."""

    shape: tuple[int, ...]
    """(n, H, W, C) of the pixels, or (bytes,) of the files."""
    fill: Callable[[Pixels], object]
    """Writes them into an array of that shape."""
    files: tuple[tuple[str, int], ...] = ()
    """Each file's path and length, if they are still encoded."""

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape)


class _File(NamedTuple):
    path: str
    data: bytes
    shape: tuple[int, ...] | None
    """None unless it is a JPEG file of a size that is allowed."""
    scan: memoryview | None
    """The compressed pixels, if nvJPEG may have them: those of a complete colour file that is large enough."""


def of_files(paths: tuple[str, ...], smallest: int) -> Iterator[Stack]:
    """nvJPEG gets files of at least `smallest` pixels. It does not report damage, so it gets none that is in doubt."""
    files = [inspect(path, read_bytes(path), smallest) for path in paths]
    if (scans := [file.scan for file in files if file.scan]) and not looks_whole(scans):
        files = [file if file.scan and looks_whole([file.scan]) else file._replace(scan=None) for file in files]
    for (shape, encoded), group in itertools.groupby(files, lambda file: (file.shape, bool(file.scan))):
        alike = list(group)
        if shape is None:
            yield from of_arrays([decode_image(file.data, file.path) for file in alike])
        elif encoded:
            lengths = tuple((file.path, len(file.data)) for file in alike)
            joined = np.frombuffer(b"".join(file.data for file in alike), np.uint8)
            yield Stack(joined.shape, partial(np.copyto, src=joined), lengths)
        else:
            yield Stack((len(alike), *shape), partial(_write_each, _decode_into, alike))


def of_arrays(arrays: list[Pixels]) -> Iterator[Stack]:
    for shape, group in itertools.groupby(arrays, np.shape):
        alike = list(group)
        yield Stack((len(alike), *shape), partial(_write_each, np.copyto, alike))


def inspect(path: str, data: bytes, smallest: int) -> _File:
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError):
        return _File(path, data, None, None)
    if height * width > MAX_PIXELS:
        return _File(path, data, None, None)
    plain = colours == "YCbCr" and height * width >= smallest and data.endswith(b"\xff\xd9")
    return _File(path, data, (height, width, 3), memoryview(data)[data.find(b"\xff\xda") + 2 : -2] if plain else None)


def looks_whole(scans: list[memoryview]) -> bool:
    """Whether compressed pixel data is free of the stray markers and zeroed blocks that damage leaves behind."""
    data = np.frombuffer(b"".join(scans), np.uint8)
    markers = data[1:][data[:-1] == 0xFF]
    stray = (markers != 0) & (markers & 0xF8 != 0xD0)  # 0 is an escaped 0xFF; D0 to D7 are restart markers
    blocks = data[: len(data) // 32 * 32].view("V32")
    return not stray.any() and not (blocks == np.void(bytes(32))).any()


def _write_each(write: Callable[[Pixels, Any], None], items: list[Any], out: Pixels) -> None:
    for pixels, item in zip(out, items, strict=True):
        write(pixels, item)


def _decode_into(pixels: Pixels, file: _File) -> None:
    try:
        simplejpeg.decode_jpeg(file.data, buffer=pixels)
    except (ValueError, KeyError):
        pixels[:] = decode_image(file.data, file.path)
