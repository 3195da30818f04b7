"""RCFT and DiMP50 behind the harness's tracker interface."""

from collections import defaultdict, deque
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from harness.arrays import Floats
from harness.errors import InputError
from harness.running.interface import Frame, Traits
from trackers.device import PRECISIONS, choose_device, choose_precision, hardware
from trackers.plain import OneSlot
from trackers.rcft.classifier import CHANNELS, STRIDE
from trackers.rcft.crops import upright_box
from trackers.rcft.frozen import freeze
from trackers.rcft.online import Follower
from trackers.rcft.parameters import choose
from trackers.rcft.weights import load_network

GPU_SLOTS = 16
LANE_BYTES = 250 << 20
"""A lane's graphs and workspaces, for one stream of 288-pixel crops."""


class RCFT(OneSlot):
    """Any of the paper's variants, as the checkpoint says. `options` are fields of `Parameters`."""

    suite_options: ClassVar[dict[str, dict[str, Any]]] = {
        "vot2017": {"preset": "vot2018"},
        "vot2018": {"preset": "vot2018"},
        "vot2019": {"preset": "vot2019"},
        "vot-rgbt2019": {"preset": "vot2019"},
    }
    _weights_name = "rcft"

    def __init__(self, weights: Path | str | None = None, device: str | None = None, **options: Any) -> None:
        self.device = choose_device(device)
        network, checkpoint = load_network(self._weights_name, weights)
        self.parameters = choose(checkpoint.recipe.get("tracking", {}), options)
        precision = choose_precision(self.parameters.precision, self.device)
        self.network = freeze(network, self.device, PRECISIONS[precision])
        self._generators: dict[int, np.random.Generator] = defaultdict(lambda: np.random.default_rng(0))
        self._built: dict[tuple[int, int], Follower] = {}
        self._followers: dict[int, Follower] = {}
        self.traits = Traits(
            slots=self._default_slots(),
            device=str(self.device),
            thermal=True,
            polygons=True,
            identity={
                "weights": checkpoint.digest,
                **asdict(self.parameters),
                "device": self.device.type,
                "precision": precision,
                # Sums round differently when more threads share them, and the online filter amplifies that.
                **({"threads": torch.get_num_threads()} if self.device.type == "cpu" else {}),
            },
            provenance={
                "hardware": hardware(self.device),
                "weights": checkpoint.path.name,
                "trained_on": checkpoint.trained_on,
            },
        )

    def seed(self, slot: int, value: int) -> None:
        """Restart a slot's random numbers."""
        self._generators[slot] = np.random.default_rng(value)

    @torch.inference_mode(False)
    def start(self, slots: list[int], frames: list[Frame], boxes: Floats) -> None:
        """Learn a new target in each slot, from (n, 4) boxes or (n, 8) polygons."""
        for slot, frame, region in zip(slots, frames, np.asarray(boxes, float), strict=True):
            if not np.isfinite(region).all():
                raise InputError(f"Cannot start from {region.tolist()}: expected finite numbers.")
            streams = frame.shape[2] // 3
            if (slot, streams) not in self._built:
                self._built[slot, streams] = Follower(self.network, self.parameters, streams)
            self._followers[slot] = self._built[slot, streams]
            self._followers[slot].start(self._tensor(frame), upright_box(region), self._generators[slot])

    @torch.inference_mode(False)
    def step(self, slots: list[int], frames: list[Frame]) -> Floats:
        """Each slot's next box, as (n, 4). The slots take turns: one decides while the device works for the others."""
        followers = [self._followers[slot] for slot in slots]
        tensors = [self._tensor(frame) for frame in frames]
        turns = deque((each.lane, each.step(frame)) for each, frame in zip(followers, tensors, strict=True))
        for follower in followers:
            follower.lane.follow()
        while turns:
            lane, work = turns.popleft()
            with lane.current():
                if next(work, False):
                    turns.append((lane, work))
        return np.array([follower.box for follower in followers])

    def response(self, slot: int) -> tuple[Floats, Floats]:
        """A slot's last (N, N) scores, and the x, y, width and height of the frame that they cover."""
        return self._followers[slot].response()

    def _tensor(self, frame: Frame) -> Tensor:
        return (frame if isinstance(frame, Tensor) else torch.from_numpy(np.array(frame))).to(self.device)

    def _default_slots(self) -> int:
        """As many as fit in half the free memory, were each to have two streams."""
        if self.device.type != "cuda" or not self.parameters.graphs:
            return 1
        side = self.parameters.crop_size
        each = LANE_BYTES * (side / 288) ** 2 + 4 * CHANNELS * self.parameters.memory * (side // STRIDE) ** 2
        return int(np.clip(torch.cuda.mem_get_info(self.device)[0] / 2 / (2 * each), 1, GPU_SLOTS))


class DiMP50(RCFT):
    """RCFT's baseline. It also takes the published `dimp50.pth`."""

    _weights_name = "dimp50"
