"""The `report` command: every published suite, nothing changed, and ten times the trackers."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row, command, main
from harness import suites
from harness.store.importing import import_results

RELEASES = "ATOM", "CFNet", "DSST", "ECO", "KCF", "MEEM", "SAMF", "SRDCF", "SiamFC", "SiamFRN"


def _report(results: Path, out: Path, *options: str) -> tuple[float, float]:
    """Seconds for the whole command, and megabytes of the site."""
    seconds = command("report", "--results", results, "--out", out, *options)
    return seconds, sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6


def measure(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        results, site = Path(scratch, "results"), Path(scratch, "site")
        seconds, size = _report(results, site)
        figures = len(list(site.rglob("*.pdf")))
        yield Row("Report on all published suites", seconds, None, "s", f"{figures} figures, {size:.0f} MB")
        yield Row("The same report, nothing changed", _report(results, site)[0], None, "s")

        otb = suites.load("otb100", data / "annotations/otb100")
        runs = [import_results(data / "published/otb100" / name, otb, results, name).folder for name in RELEASES]
        options = "--suite", "otb100", "--no-published"
        few = _report(results, Path(scratch, "few"), *options)
        yield Row(f"Report on OTB100, {len(runs)} runs with boxes", few[0], None, "s", f"{few[1]:.0f} MB")
        for run in runs:
            for copy in range(1, 10):
                shutil.copytree(run, run.with_name(f"{run.name}-{copy}"))
        many = _report(results, Path(scratch, "many"), *options)
        growth = f"{many[1]:.0f} MB; {many[0] / few[0]:.1f} times the time, {many[1] / few[1]:.1f} times the size"
        yield Row(f"Report on OTB100, {10 * len(runs)} runs with boxes", many[0], None, "s", growth)


if __name__ == "__main__":
    main(measure)
