"""What every benchmark yields, and how it is timed and printed."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

IDLE = "got10k.trackers:IdentityTracker"
"""A tracker that does nothing, so that all the time and memory are the harness's."""


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    baseline: float | None
    unit: str
    note: str = ""

    def __str__(self) -> str:
        baseline = ratio = ""
        if self.baseline:
            factor = self.ours / self.baseline if self.unit.endswith("/s") else self.baseline / self.ours
            baseline, ratio = _figure(self.baseline), f"{factor:.1f}x"
        return f"| {self.work} | {_figure(self.ours)} | {baseline} | {self.unit} | {ratio} | {self.note} |"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def show(rows: Iterable[Row]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("| Work | Ours | Baseline | Unit | Gain | Note |\n|---|--:|--:|---|--:|---|")
    for row in rows:
        print(row, flush=True)


def best(work: Callable[[], object]) -> float:
    """The fewest seconds of three calls, after one that loads libraries and compiles."""
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds[1:])


def command(*arguments: object, status: int = 0) -> float:
    """Seconds for `python -m harness`, with Python's start-up."""
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "harness", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return time.perf_counter() - began


def parser(description: str | None = None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder of real data that docs/development.md describes")
    return arguments


def main(measure: Callable[[Path], Iterable[Row]]) -> None:
    show(measure(parser().parse_args().data.resolve()))
