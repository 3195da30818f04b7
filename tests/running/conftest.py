import sys

import pytest

from tests.running.scenes import make_scenes


@pytest.fixture
def scenes(tmp_path, monkeypatch):
    """A folder of four short sequences, whose runs are stored under results/scenes."""
    monkeypatch.setenv("TROUBLE", str(tmp_path / "trouble"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    return make_scenes(tmp_path / "scenes")


@pytest.fixture
def run(cli, scenes):
    """`run --tracker ...` on the scenes, in this process unless `workers` says otherwise."""

    def call(tracker, *arguments, workers=0):
        count = [] if workers is None else ["--workers", workers]
        return cli("run", "--tracker", tracker, "--suite", scenes, *count, *arguments)

    return call
