"""The choices that turn DiMP50 into RCFT, and the paper's six combinations of them."""

from dataclasses import dataclass

from harness.errors import InputError
from harness.settings import unknown

NORMS = ("batch", "group", "instance")


@dataclass(frozen=True)
class Architecture:
    """The defaults are RCFT's."""

    branches: bool = True
    """Whether the chosen convolutions train as six branches."""
    norm: str = "group"
    """What follows the chosen convolutions. `group` and `instance` are batch-free."""
    fusion: bool = True
    """Whether search features attend to the template's before they are scored."""
    stages: tuple[int, ...] = (1, 2, 3)
    """The backbone's stages whose 3x3 convolutions are chosen. 0 is the stem's 7x7."""

    def __post_init__(self) -> None:
        if self.norm not in NORMS:
            raise unknown("norm", self.norm, NORMS)
        if not set(self.stages) <= {0, 1, 2, 3}:
            raise InputError(f"Option stages takes numbers from 0 (the stem) to 3, but got {self.stages}.")


VARIANTS = {
    "dimp50": Architecture(branches=False, norm="batch", fusion=False),
    "dimp-rep": Architecture(norm="batch", fusion=False),
    "dimp-bfn": Architecture(fusion=False),
    "dimp-ffn": Architecture(branches=False, norm="batch"),
    "rep-ffn": Architecture(norm="batch"),
    "rcft": Architecture(),
}
