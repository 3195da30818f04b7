"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

RESULTS = Path("results")
TRACKER = "A name from `list`, module:Class, file.py:Class or trax:COMMAND."

Results = Annotated[Path, Option("--results", metavar="DIR", help="The folder of stored runs.")]
Data = Annotated[
    Path | None,
    Option("--data", metavar="DIR", help="The suite's folder. By default $HARNESS_DATA/<suite>, or else data/<suite>."),
]
Suites = Annotated[list[str] | None, Option("--suite", help="Only this suite. Repeatable.")]
Runs = Annotated[list[str] | None, Option("--tracker", help="Only the stored run of this name. Repeatable.")]
Sequences = Annotated[str | None, Option("--sequences", metavar="A,B", help="Only these sequences.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set a parameter. Repeatable.")]
Weights = Annotated[Path | None, Option("--weights", metavar="FILE", help="A checkpoint to use.")]
Device = Annotated[str | None, Option("--device", help="cpu, cuda or cuda:N. By default CUDA, where there is one.")]
Image = Annotated[
    str | None, Option(metavar="TYPE", help="What a plain tracker is given: pil, rgb or bgr arrays, or a path.")
]


def split(names: str | None) -> list[str] | None:
    """The names in a comma-separated option."""
    return None if names is None else [name.strip() for name in names.split(",") if name.strip()]
