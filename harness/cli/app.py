"""The table of commands, and the exit status for errors."""

import logging
import sys

import typer

from harness.cli import check, contract, data, demo, export, importing, listing, report, run, score, track, train
from harness.errors import InputError, TrackerError

app = typer.Typer(
    help="Run, train, score and compare single-object visual trackers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("demo")(demo.command)
app.command("run")(run.command)
app.command("contract")(contract.command)
app.command("import")(importing.command)
app.command("score")(score.command)
app.command("report")(report.command)
app.command("check")(check.command)
app.command("export")(export.command)
app.command("train")(train.command)
app.command("track")(track.command)
app.command("list")(listing.command)
app.add_typer(data.app, name="data")


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit: 0 for success, 1 for a regression or a tracker's failure, 2 for bad input."""
    for package in ("harness", "trackers"):
        log = logging.getLogger(package)
        log.handlers = [logging.StreamHandler()]
        log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="python -m harness")
    except (InputError, OSError, TrackerError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, TrackerError) else 2)
