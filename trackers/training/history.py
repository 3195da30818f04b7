"""The loss log, as a table and as a plot."""

import csv
import io
from pathlib import Path

from harness.files import atomic, write_text

Row = dict[str, float]
"""`step`, `seconds`, `lr`, `loss` and each part of it, as means since the last row; sometimes `validation`."""
_NOT_LOSSES = ("step", "seconds", "lr", "validation")
_POINTS = 400


def write_table(path: Path, rows: list[Row]) -> None:
    text = io.StringIO()
    table = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    table.writeheader()
    table.writerows({key: f"{value:.9g}" for key, value in row.items()} for row in rows)
    write_text(path, text.getvalue())


def write_plot(path: Path, rows: list[Row]) -> None:
    from matplotlib.figure import Figure

    validated = [(row["step"], row["validation"]) for row in rows if "validation" in row]
    figure = Figure(figsize=(11 if validated else 6, 4), layout="constrained")
    axes = figure.subplots(1, 2 if validated else 1, squeeze=False)[0]
    span = -(-len(rows) // _POINTS)
    spans = [rows[first : first + span] for first in range(0, len(rows), span)]
    for key in (key for key in rows[0] if key not in _NOT_LOSSES):
        means = [sum(row[key] for row in part) / len(part) for part in spans]
        axes[0].plot([part[-1]["step"] for part in spans], means, label=key)
    axes[0].set(xlabel="Step", ylabel="Loss", yscale="log")
    axes[0].legend()
    if validated:
        axes[1].plot(*zip(*validated, strict=True), marker="o")
        axes[1].set(xlabel="Step", ylabel="Validation: success AUC")
    with atomic(path) as draft:
        figure.savefig(draft, dpi=110)
