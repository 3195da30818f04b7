"""Training DiMP50, RCFT and the variants between them."""

from trackers.rcft.training.task import build

__all__ = ["build"]
