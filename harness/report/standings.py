"""A board's runs in rank order, with their intervals and where they came from."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mode

from harness.metrics import Measure, Scores, statistics
from harness.metrics.statistics import Interval
from harness.report import provenance
from harness.report.boards import Board, Entrant


@dataclass(frozen=True, eq=False)
class Standing(Entrant):
    scores: Scores
    """On the board's sequences."""
    intervals: Mapping[str, Interval]
    rank: int
    position: int
    """Its line in the leaderboard, from 1, which differs from `rank` where scores are equal."""
    tied: Mapping[str, int]
    """The label and position of each run that a paired comparison cannot tell from this one."""
    other_annotations: tuple[str, ...]
    """Sequences that it was scored on with other annotations than most of the board."""

    @property
    def measures(self) -> list[Measure]:
        """The headline measures, starting with the one that ranks."""
        return [measure for measure in self.scores.measures if measure.headline]

    @property
    def origin(self) -> str:
        return provenance.ORIGINS[self.run.origin]

    @property
    def tied_ranks(self) -> str:
        return spans([self.position, *self.tied.values()]) if self.tied else "none"

    @property
    def hardware(self) -> str:
        """Empty if unknown, as it is for the speeds in other people's result files."""
        return self.run.provenance.get("hardware") or ""

    @property
    def weights(self) -> str:
        return self.run.provenance.get("weights") or ""

    @cached_property
    def training_overlap(self) -> list[str] | None:
        """The board's sequences that it was trained on, or None if its training data is unknown."""
        return provenance.training_overlap(self.run, self.scores.sequences)

    @property
    def provenance(self) -> dict[str, str]:
        return provenance.describe(self.run, self.scores.rules, self.training_overlap, self.other_annotations)

    @cached_property
    def attributes(self) -> dict[str, Scores]:
        """Its scores on each attribute or tag that the board has, in the suite's order."""
        present = self.scores.attributes
        return {code: self.scores.attribute(code) for code in self.run.suite.attributes if code in present}


def rank(board: Board) -> list[Standing]:
    """Best first."""
    field = {str(row): entrant.run.scores(sequences=board.sequences) for row, entrant in enumerate(board.entrants)}
    ranks = statistics.ranks(field, field["0"].measures[0].key)
    annotations = [entrant.run.annotations for entrant in board.entrants]
    # Published runs come last, and win a tie.
    usual = {name: mode(digests[name] for digests in reversed(annotations)) for name in board.sequences}
    positions = {row: position for position, row in enumerate(ranks, 1)}
    standings = []
    for row, place in ranks.items():
        entrant = board.entrants[int(row)]
        standings.append(
            Standing(
                **vars(entrant),
                scores=field[row],
                intervals=statistics.intervals(field[row]),
                rank=place.rank,
                position=positions[row],
                tied={board.entrants[int(other)].label: positions[other] for other in place.tied},
                other_annotations=tuple(name for name in usual if annotations[int(row)][name] != usual[name]),
            )
        )
    return standings


def reference(standings: Sequence[Standing]) -> Standing:
    """The run that the others are set against: the user's best, or else the leader."""
    return next((standing for standing in standings if not standing.published), standings[0])


def spans(numbers: Iterable[int]) -> str:
    """Numbers in short, as in "1-3, 5"."""
    groups = itertools.groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in group] for _, group in groups)
    return ", ".join(f"{run[0]}\N{EN DASH}{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
