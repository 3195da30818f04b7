"""Reading the `.pth` format of torch before 1.6, without running anything in the file.

The published SiamFC and DiMP50 are of that age, and recent releases of torch load it only unsafely. It is five pickles
(a magic number, a version, system facts, the content, the storages' keys) and then each storage's length and bytes.
"""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch

MAGIC = 0x1950A86A20F9469CFC6C
_TYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _View(NamedTuple):
    """Where a tensor lies in a storage. A pickle is never given a real tensor, whose methods it could call."""

    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Inert:
    """Stands in for every other class or function that a file names, and for all that it would make."""

    def __init__(self, *arguments: Any) -> None:
        """Keeps nothing."""

    __setstate__ = __setitem__ = append = extend = __init__


class _Unpickler(pickle._Unpickler):
    """The one in Python, since one damaged index makes the compiled one take gigabytes."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="latin1")
        self.types: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch" | "torch.cuda", _ if name in _TYPES:
                return _TYPES[name]
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _View(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *rest: view
        return _Inert

    def persistent_load(self, saved: Any) -> Any:
        if saved[0] != "storage":
            return _Inert
        _, dtype, key, _, _, part = saved
        if part is not None:
            raise pickle.UnpicklingError("a view of a storage")
        self.types[key] = dtype
        return key


def load(path: Path) -> Any:
    """The content, with tensors in its first two levels of dictionaries. Damage raises any kind of exception."""
    with path.open("rb") as file:
        if _Unpickler(file).load() != MAGIC:
            raise ValueError("not a PyTorch file")
        for _ in range(2):
            _Unpickler(file).load()
        content, storages = (main := _Unpickler(file)).load(), {}
        for key in _Unpickler(file).load():
            dtype, count = main.types[key], int.from_bytes(file.read(8), "little")
            if count * dtype.itemsize > path.stat().st_size - file.tell():
                raise EOFError
            storages[key] = torch.empty(count, dtype=dtype)
            file.readinto(storages[key].view(torch.uint8).numpy().data)

    def filled(value: Any, depth: int) -> Any:
        if isinstance(value, _View):
            return storages[value.storage].as_strided(value.shape, value.strides, value.offset)
        if isinstance(value, dict) and depth:
            return {key: filled(each, depth - 1) for key, each in dict.items(value)}
        return value

    return filled(content, 2)
