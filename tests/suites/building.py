"""Small datasets for the tests."""

import io
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image


def jpeg(size=(32, 24)):
    buffer = io.BytesIO()
    Image.new("RGB", size, "teal").save(buffer, "JPEG")
    return buffer.getvalue()


JPEG = jpeg()


def boxes(count, width=10):
    """Rows whose x is their row number."""
    return "".join(f"{row},5,{width},8\n" for row in range(1, count + 1))


def frames(folder, first, last, pattern="{:04}.jpg"):
    return {f"{folder}/{pattern.format(number)}": JPEG for number in range(first, last + 1)}


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def video(path, count, size=(64, 48)):
    import cv2

    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 10, size)
    for index in range(count):
        writer.write(np.full((*size[::-1], 3), 20 * index, np.uint8))
    writer.release()


def span(paths):
    """The first and last file's names, and how many there are."""
    return Path(paths[0]).name, Path(paths[-1]).name, len(paths)
