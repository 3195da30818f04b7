"""The samples that the filter learns from."""

import numpy as np
from torch import Tensor

from harness.arrays import Floats


class Memory:
    """A fixed number of places, each with features, a box and a weight. An empty place weighs nothing."""

    def __init__(self, features: Tensor, floor: float) -> None:
        """`features` is the storage, (streams, places, C, H, H). The first frame keeps a weight of `floor`."""
        self.features, self.floor = features, floor
        self.boxes, self.weights = np.zeros((features.shape[1], 4)), np.zeros(features.shape[1])
        self.first = self.used = 0
        self.newest: int | None = None

    def reset(self, features: Tensor, boxes: Floats) -> None:
        """Hold nothing but the first frame's (streams, n, C, H, H) features and (n, 4) boxes."""
        self.first = self.used = len(boxes)
        self.newest = None
        self.features.zero_()[:, : self.first] = features
        self.boxes[:], self.weights[:] = 0, 0
        self.boxes[: self.first], self.weights[: self.first] = boxes, 1 / self.first

    def add(self, features: Tensor, box: Floats, rate: float) -> None:
        """Store (streams, C, H, H) features, weighing 1 / (1 - rate) times the sample before them."""
        weights = self.weights
        if self.used < len(weights):
            place, self.used = self.used, self.used + 1
        else:
            protected = self.first if self.floor else 0
            place = protected + int(weights[protected:].argmin())
        if self.newest is None:
            weights /= 1 - rate
            weights[place] = rate
        else:
            weights[place] = weights[self.newest] / (1 - rate)
        weights /= weights.sum()
        if weights[: self.first].sum() < self.floor:
            weights /= self.floor + weights[self.first :].sum()
            weights[: self.first] = self.floor / self.first
        self.features[:, place], self.boxes[place], self.newest = features, box, place
