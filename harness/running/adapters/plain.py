"""A plain tracker, with `init(image, box)` and `update(image)`, as one slot of the batched interface."""

import copy
import ctypes
import dataclasses
import inspect
import os
import random
import re
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from harness.arrays import Floats, Pixels
from harness.running.interface import Frame, traits_of
from harness.settings import unknown

IMAGE_TYPES = ("pil", "rgb", "bgr", "path")
SCRATCH = "HARNESS_SCRATCH"
"""The variable that names a worker's own folder, which is removed however the worker ends."""


class PlainAdapter:
    """Gives the tracker images of the type it expects, and its own copy of everything, since it may write to them."""

    def __init__(self, tracker: Any, image: str | None = None) -> None:
        self.tracker = tracker
        self.image = image or expected_image(tracker)
        if self.image not in IMAGE_TYPES:
            raise unknown("image type", self.image, IMAGE_TYPES)
        stated = traits_of(tracker)
        self.traits = dataclasses.replace(
            stated,
            slots=1,
            deterministic=stated.deterministic or bool(getattr(tracker, "is_deterministic", False)),
            identity={"image": self.image, **stated.identity},
        )

    def seed(self, slot: int, value: int) -> None:
        seed_everything(value)

    def start(self, slots: list[int], frames: list[Frame], boxes: Floats) -> None:
        self.tracker.init(self._convert(frames[0], "first"), np.array(boxes[0]))

    def step(self, slots: list[int], frames: list[Frame]) -> Any:
        image = self._convert(frames[0], "latest")
        return [copy.copy(self.tracker.update(image))]

    def _convert(self, frame: Pixels, name: str) -> Any:
        if frame.shape[2] == 6:
            return self._convert(frame[..., :3], name), self._convert(frame[..., 3:], f"{name}-thermal")
        if self.image == "rgb":
            return frame.copy()
        if self.image == "bgr":
            return np.ascontiguousarray(frame.take([2, 1, 0], axis=2))
        image = Image.fromarray(frame)
        if self.image == "pil":
            return image
        # A lossless copy, so that the tracker sees the same pixels as any other, from a video file too.
        path = Path(self._scratch.name, f"{name}.bmp")
        image.save(path)
        return str(path)

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="harness-frames-", dir=os.environ.get(SCRATCH))


def expected_image(tracker: Any) -> str:
    """The tracker's `image_type`; else what the annotation of `update` says; else a PIL image, as in got10k."""
    if hasattr(tracker, "image_type"):
        return tracker.image_type
    annotations = [str(p.annotation) for p in inspect.signature(tracker.update).parameters.values()]
    annotation = annotations[0] if annotations else ""
    if re.search(r"\bImage\b", annotation):
        return "pil"
    if re.search(r"ndarray", annotation, re.IGNORECASE):
        return "rgb"
    return "path" if re.search(r"\b(str|Path)\b", annotation) else "pil"


def seed_everything(value: int) -> None:
    """Seed the global generators that a tracker may draw from, without importing a library that it has not."""
    value %= 2**31
    random.seed(value)
    np.random.seed(value)
    if os.name == "posix":
        ctypes.CDLL(None).srand(value)  # OpenCV's MIL draws from the C library.
    if cv2 := sys.modules.get("cv2"):
        cv2.setRNGSeed(value)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(value)
