import json
from functools import partial
from pathlib import Path

from harness import report
from harness.cli import demo


def test_the_demo_runs_a_tracker_and_writes_a_report_that_says_synthetic(cli, monkeypatch):
    monkeypatch.setattr(demo, "TRACKERS", ["siamfc"])  # CI runs the whole demo, for the regression gate.
    monkeypatch.setattr(demo, "SUITES", ["demo-vot"])
    monkeypatch.setattr(report, "build", partial(report.build, published=False))
    finished = cli("demo")
    assert finished.returncode == 0, finished.stderr
    assert "demo-vot (synthetic): all" in finished.stdout
    assert "synthetic" in Path(finished.stdout.rpartition("Report: ")[2].strip()).read_text().lower()
    (run,) = json.loads(cli("score", "--json").stdout)
    assert run["metrics"]["accuracy"] > 0.5
