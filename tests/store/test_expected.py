"""Published trackers' raw results must score as in the official toolkits.

expected.csv holds the figures of a scorer that agrees with the MATLAB toolkits, or of the toolkit that `rules` names.
The looser tolerance is for VOT2019, where twelve image sizes are unknown.
"""

import csv
import json
import os
from collections import defaultdict
from pathlib import Path

import pytest

from harness import store
from harness.suites import SUITES

# Read while collecting, so that each release is a test. Without the data there is one, which skips.
ORACLE = Path(os.environ.get("HARNESS_TEST_DATA", ""), "expected.csv")
RELEASES = defaultdict(lambda: defaultdict(list))
for row in csv.DictReader(ORACLE.read_text().splitlines() if ORACLE.is_file() else []):
    RELEASES[SUITES[row["suite"]].within or row["suite"], row["tracker"]][row["suite"], row["rules"]].append(row)


def compare(summary, rows):
    assert summary["complete"]
    for row in rows:
        values = summary["metrics"] if row["subset"] == "all" else summary["attributes"][row["subset"]]
        tolerance = 1e-3 if row["suite"] == "vot2019" else 1e-6
        assert values[row["metric"]] == pytest.approx(float(row["expected"]), abs=tolerance), row


def import_release(cli, data, suite, tracker):
    return cli("import", data / "published" / suite / tracker, "--suite", suite, "--data", data / "annotations" / suite)


@pytest.mark.parametrize(("stored_on", "tracker"), RELEASES or [(None, None)])
def test_a_release_imports_and_scores_as_expected(cli, real_data, stored_on, tracker):
    finished = import_release(cli, real_data, stored_on, tracker)
    assert finished.returncode == 0, finished.stderr
    for (suite, rules), rows in RELEASES[stored_on, tracker].items():
        (summary,) = json.loads(cli("score", "--json", "--suite", suite, "--rules", rules).stdout)
        assert (summary["tracker"], summary["suite"], summary["rules"]) == (tracker, suite, rules)
        compare(summary, rows)

    (ours, shipped) = store.list_runs(Path("results"), [stored_on], [tracker], published=True)
    assert shipped.annotations == ours.annotations, "run scripts/rebuild_published.py"


@pytest.mark.parametrize(
    ("suite", "tracker", "message"),
    [
        ("otb100", "Struck-json", "ClifBar.json has 329 rows, but the sequence has 472"),
        ("vot2018", "DSiam", "hand_001.txt has 11 rows, but the sequence has 267"),
    ],
)
def test_a_truncated_release_is_refused(cli, real_data, suite, tracker, message):
    finished = import_release(cli, real_data, suite, tracker)
    assert finished.returncode == 2
    assert message in finished.stderr
    assert not Path("results").exists()


def test_the_published_field_has_the_official_figures(tmp_path, real_data):
    assert RELEASES
    for (_, tracker), groups in RELEASES.items():
        for (suite, rules), rows in groups.items():
            if rules == "official":
                (run,) = store.list_runs(tmp_path, [suite], [tracker], published=True)
                assert (run.origin, run.provenance["source"].count("/")) == ("published", 2)
                compare(store.Scored(run, run.scores()).summary(), rows)


def test_the_published_field_is_not_among_a_users_runs():
    results = store.layout.published_folder().parent
    assert not [run for run in store.list_runs(results) if run.origin == "published"]
