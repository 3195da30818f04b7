"""The colour, dashes and marker that a tracker keeps on every page and figure."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

COLOURS = (
    *("#dc2626", "#2563eb", "#16a34a", "#c026d3", "#ea8a00", "#0891b2"),
    *("#92502a", "#7c4ddb", "#8a9a00", "#f0609e", "#5b6675"),
)
DASHES = ((), (4, 1.5), (1, 1.2), (6, 1.2, 1, 1.2), (2.2, 1.2), (8, 2), (4, 1.2, 1, 1.2, 1, 1.2))
SHAPES = ("o", "s", "^", "D", "v", "P", "*", "X")


@dataclass(frozen=True)
class Style:
    colour: str
    dashes: tuple[float, ...]
    """Lengths of stroke and gap, in line widths."""
    shape: str
    """A matplotlib marker."""
    filled: bool
    width: float


def assign(own: Sequence[str], published: Mapping[str, Set[str]]) -> dict[tuple[str, bool], Style]:
    """A style for each (name, is published). No two share both dashes and marker, so colour is never the only cue.

    `published` gives the suites of each published tracker. Their styles do not depend on the user's runs, and count
    down from the end of the cycle that the user's count up.
    """
    styles = {(name, False): _style(index, COLOURS[index % len(COLOURS)], 1.9) for index, name in enumerate(own)}
    chosen: dict[str, str] = {}
    for index, name in enumerate(sorted(published, key=lambda name: (-len(published[name]), name))):
        clashes: Counter[str] = Counter()
        for other, colour in chosen.items():
            clashes[colour] += len(published[name] & published[other])
        chosen[name] = min(reversed(COLOURS[1:]), key=clashes.__getitem__)
        styles[name, True] = _style(-1 - index, chosen[name], 1.3)
    return styles


def _style(index: int, colour: str, width: float) -> Style:
    # 7 dash patterns and 16 markers have no common factor, so a pair comes round only after 112 trackers.
    markers = 2 * len(SHAPES)
    rounds = max(index, 0) // (markers * len(DASHES))
    dashes = DASHES[index % len(DASHES)] + (12, 2) * rounds
    return Style(colour, dashes, SHAPES[index % len(SHAPES)], index % markers < len(SHAPES), width)
