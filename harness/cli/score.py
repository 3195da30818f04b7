"""`score`: the scores of stored runs."""

import json
import math
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

from typer import Option

from harness.cli import options
from harness.cli.tables import print_table

if TYPE_CHECKING:
    from harness.store import Scored


def command(
    suite: options.Suites = None,
    tracker: options.Runs = None,
    sequences: options.Sequences = None,
    rules: Annotated[str, Option(help="official, got10k, pysot, pytracking or, for VOT, toolkit-2019.")] = "official",
    as_json: Annotated[bool, Option("--json", help="Print a list of objects, unrounded and with attributes.")] = False,
    data: options.Data = None,
    results: options.Results = options.RESULTS,
) -> None:
    """Print the scores of your stored runs and imports."""
    from harness.store import score_runs

    scored = score_runs(results, suite, tracker, options.split(sequences), rules, data)
    if as_json:
        print(json.dumps([each.summary() for each in scored], indent=1))
    else:
        show(scored)


def show(scored: "list[Scored]") -> None:
    """Print a table, best first, for each suite and set of sequences: only runs over the same ones compare."""

    def table(each: "Scored") -> tuple[str, int, tuple[str, ...]]:
        return each.run.suite.name, -len(each.scores.sequences), each.scores.sequences

    for _, group in groupby(sorted(scored, key=table), key=table):
        ranked = sorted(group, key=_shortfall)
        measures = [measure.title for measure in ranked[0].scores.measures]
        headers = ["Tracker", *measures, "Lost frames", "Origin"]
        rows = [
            [each.run.name, *map(_figure, each.scores.metrics().values()), each.scores.lost_frames, each.run.origin]
            for each in ranked
        ]
        print_table(_title(ranked[0]), headers, rows, numeric=range(1, len(headers) - 1))


def _shortfall(each: "Scored") -> float:
    primary = each.scores.measures[0]
    return -primary.sign * each.scores.metrics()[primary.key]


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _title(each: "Scored") -> str:
    suite, count = each.run.suite, len(each.scores.sequences)
    extent = f"all {count} sequences" if each.complete else f"partial, {count} of {len(suite.names)} sequences"
    return f"{suite.name}{' (synthetic)' if suite.synthetic else ''}: {extent}, {each.scores.rules} rules"
