"""A plain PyTorch tracker: it slides a slowly updated grey template over a window around the last box.

python -m harness run --tracker examples/plain.py:Matcher --suite demo
"""

import numpy as np
import torch

TEMPLATE, WINDOW = 16, 32
SHIFTS = WINDOW - TEMPLATE + 1


class Matcher:
    is_deterministic = True

    def __init__(self, memory: int = 8, device: str = "cpu") -> None:
        self.memory, self.device = memory, device

    def init(self, image: np.ndarray, box: np.ndarray) -> None:
        self.box = box
        self.template = sample(torch.as_tensor(image, device=self.device), box, TEMPLATE)

    def update(self, image: np.ndarray) -> np.ndarray:
        window = sample(torch.as_tensor(image, device=self.device), self.box, WINDOW)
        patches = window.unfold(0, TEMPLATE, 1).unfold(1, TEMPLATE, 1)
        best = int((patches - self.template).abs_().sum((2, 3)).argmin())
        row, column = divmod(best, SHIFTS)
        self.template += (patches[row, column] - self.template) // self.memory
        self.box[:2] += (np.array([column, row]) - SHIFTS // 2) * self.box[2:] / TEMPLATE
        return self.box


def sample(frame: torch.Tensor, box: np.ndarray, size: int) -> torch.Tensor:
    """(size, size) grey levels about the box's centre, spaced so that `TEMPLATE` of them span the box."""
    x, y, width, height = box
    steps = (torch.arange(size, dtype=torch.float64, device=frame.device) - (size - 1) / 2) / TEMPLATE
    rows = (y + height / 2 + height * steps).long().clamp(0, frame.shape[0] - 1)
    columns = (x + width / 2 + width * steps).long().clamp(0, frame.shape[1] - 1)
    return frame[rows[:, None], columns].sum(2, dtype=torch.float32)
