"""Stored runs: writing them safely, reading and scoring them, and exchanging them with other toolkits."""

from harness.store.catalogue import list_runs, sound_runs
from harness.store.manifest import SuiteFacts
from harness.store.runs import Run
from harness.store.scoring import Scored, score_runs
from harness.store.writer import RunWriter, open_run

__all__ = ["Run", "RunWriter", "Scored", "SuiteFacts", "list_runs", "open_run", "score_runs", "sound_runs"]
