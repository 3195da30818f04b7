"""The tracker of plain.py, following many sequences in lockstep. It gives the same boxes.

python -m harness contract --tracker examples/batched.py:BatchedMatcher
python -m harness run --tracker examples/batched.py:BatchedMatcher --suite demo
"""

import numpy as np
import torch

from harness import Traits

TEMPLATE, WINDOW = 16, 32
SHIFTS = WINDOW - TEMPLATE + 1


class BatchedMatcher:
    def __init__(self, memory: int = 8, device: str = "cpu") -> None:
        self.memory, self.device = memory, device
        self.traits = Traits(slots=32, device=device, deterministic=True)
        # 1. What was one value is now one for each slot.
        self.boxes: dict[int, torch.Tensor] = {}
        self.templates: dict[int, torch.Tensor] = {}

    def start(self, slots: list[int], frames: list, boxes: np.ndarray) -> None:
        first = torch.tensor(boxes, device=self.device)
        self._keep(slots, first, sample(frames, first, TEMPLATE))

    def step(self, slots: list[int], frames: list) -> torch.Tensor:
        # 2. Gather the state of the slots in this call, and give every line a leading batch axis.
        boxes = torch.stack([self.boxes[slot] for slot in slots])
        templates = torch.stack([self.templates[slot] for slot in slots])
        patches = sample(frames, boxes, WINDOW).unfold(1, TEMPLATE, 1).unfold(2, TEMPLATE, 1)
        # 3. Sums of whole numbers below 2**24 are exact, so they cannot depend on how a kernel divides up the batch.
        best = (patches - templates[:, None, None]).abs_().sum((3, 4)).flatten(1).argmin(1)
        # 4. No int(), item() or `if` on a tensor: each would wait for the device.
        rows, columns = best // SHIFTS, best % SHIFTS
        templates += (patches[torch.arange(len(slots), device=self.device), rows, columns] - templates) // self.memory
        boxes[:, :2] += (torch.stack([columns, rows], 1) - SHIFTS // 2) * boxes[:, 2:] / TEMPLATE
        self._keep(slots, boxes, templates)
        return boxes

    def _keep(self, slots: list[int], boxes: torch.Tensor, templates: torch.Tensor) -> None:
        self.boxes.update(zip(slots, boxes, strict=True))
        self.templates.update(zip(slots, templates, strict=True))


def sample(frames: list, boxes: torch.Tensor, size: int) -> torch.Tensor:
    """(n, size, size) grey levels about each box's centre. Frames differ in size, so only the look-up is a loop."""
    steps = (torch.arange(size, dtype=torch.float64, device=boxes.device) - (size - 1) / 2) / TEMPLATE
    places = ((boxes[:, :2] + boxes[:, 2:] / 2)[..., None] + boxes[:, 2:, None] * steps).long()
    last = torch.tensor([(frame.shape[1], frame.shape[0]) for frame in frames], device=boxes.device)[..., None] - 1
    columns, rows = places.clamp(min=0).minimum(last).unbind(1)
    crops = [torch.as_tensor(frame)[y, x] for frame, y, x in zip(frames, rows[..., None], columns, strict=True)]
    return torch.stack(crops).sum(3, dtype=torch.float32)
