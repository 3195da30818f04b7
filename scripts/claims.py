"""Print the figures of docs/papers.md that follow from the published trackers' scores. It needs no data."""

import tempfile
from pathlib import Path

from harness import store
from harness.metrics import statistics

RIVALS = {
    "otb100": ("SiamFC", "SiamTri", "UDT", "SRDCF", "CFNet"),
    "otb50": ("SiamFC", "SiamTri", "CFNet"),
    "uav123": (),
    "tc128": ("SCSAtt",),
}
KEYS = ("success_auc", "precision")


def main() -> None:
    with tempfile.TemporaryDirectory() as no_runs:
        for suite, rivals in RIVALS.items():
            field = {run.name: run.scores() for run in store.list_runs(Path(no_runs), [suite], published=True)}
            authors = field["SiamFRN"]
            print(f"SiamFRN on {suite}:", " / ".join(f"{authors.metrics()[key]:.3f}" for key in KEYS))
            for rival in rivals:
                leads = [statistics.compare(authors, field[rival], key).difference for key in KEYS]
                print(f"  over {rival}:", " / ".join(f"{d.value:+.3f} ({d.low:+.3f} to {d.high:+.3f})" for d in leads))
            for code in authors.members if suite == "otb100" else ():
                aucs = {name: field[name].attribute(code).metrics()[KEYS[0]] for name in ("SiamFRN", *rivals)}
                print(f"  first on {code}: {max(aucs, key=aucs.__getitem__)}")


if __name__ == "__main__":
    main()
