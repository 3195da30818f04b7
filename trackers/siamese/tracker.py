"""SiamFC and SiamFRN as trackers."""

import importlib.util
import logging
import os
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import torch

from harness.arrays import Floats
from harness.running.interface import Deferred, Frame, Traits
from harness.settings import configure
from trackers.device import PRECISIONS, choose_device, choose_precision, hardware
from trackers.plain import OneSlot
from trackers.siamese import winograd
from trackers.siamese.network import STRIDE
from trackers.siamese.portable import Portable
from trackers.siamese.search import Parameters, Target, upsampling_matrix
from trackers.siamese.weights import load_network

if TYPE_CHECKING:
    from trackers.siamese.fused import Fused


def triton_runs_on(device: torch.device) -> bool:
    """The kernels need NVIDIA's Ampere or later, and Triton builds its launchers with a C compiler."""
    if device.type != "cuda":
        return False
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    modern = torch.version.cuda and torch.cuda.get_device_capability(device) >= (8, 0)
    if modern and compiler and importlib.util.find_spec("triton"):
        return True
    logging.getLogger(__name__).info("Using plain torch: the fast kernels need Triton, a C compiler and a newer GPU.")
    return False


class Siamese(OneSlot):
    """Matches a template from the first frame against three scales of a search area in each later one."""

    defaults: ClassVar[Parameters]
    key: ClassVar[str]

    def __init__(self, weights: Path | str | None = None, device: str | None = None, **options: Any) -> None:
        parameters, where = configure(self.defaults, options), choose_device(device)
        precision = choose_precision(parameters.precision, where)
        if parameters.precision == "auto" and winograd.beats_bf16(where):
            precision = "fp32"
        fused = parameters.triton and precision == "fp16" and triton_runs_on(where)
        network, checkpoint = load_network(self.key, weights)
        self._backend: Fused | Portable
        if fused:
            from trackers.siamese import fused as kernels

            self._backend = kernels.Fused(network, parameters, where)
        else:
            self._backend = Portable(network, parameters, where, PRECISIONS[precision])
        self.traits = Traits(
            slots=self._backend.slots,
            device=self._backend.frames_on,
            deterministic=True,
            identity={
                "weights": checkpoint.digest,
                "device": where.type,
                **asdict(replace(parameters, precision=precision, triton=fused)),
            },
            provenance={
                "hardware": hardware(where),
                "weights": checkpoint.path.name,
                "trained_on": checkpoint.trained_on,
            },
        )

    def start(self, slots: list[int], frames: list[Frame], boxes: Floats) -> None:
        for slot, frame, box in zip(slots, frames, boxes, strict=True):
            self._backend.start(slot, frame, Target.of(box))

    def step(self, slots: list[int], frames: list[Frame]) -> Floats | Deferred:
        return self._backend.step(slots, frames)

    def response(self, slot: int) -> tuple[Floats, tuple[float, float, float, float]]:
        """The last step's upsampled response at the scale that won, and the box that it covers in the frame."""
        response, x, y, step = self._backend.response(slot)
        upsampling, side = upsampling_matrix(len(response)), len(response) * STRIDE * step
        area = Target(x, y, 1, side, side, side).box
        return (upsampling @ response @ upsampling.T).double().numpy(), area


class SiamFC(Siamese):
    """Bertinetto et al., "Fully-Convolutional Siamese Networks for Object Tracking", 2016."""

    key, defaults = "siamfc", Parameters(window_influence=0.176)


class SiamFRN(Siamese):
    """Rahman et al., "Siamese High-Level Feature Refine Network for Visual Object Tracking", 2020."""

    key, defaults = "siamfrn", Parameters(window_influence=0.27)
