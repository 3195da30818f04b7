"""Suites of a real benchmark's size, made by playing the real video at hand forwards and backwards."""

import itertools
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from harness import suites
from harness.suites import Footage, Sequence, Suite

SOURCES = {"otb100": ("otb100", "otb"), "lasot": (None, "drone"), "vot2018": ("vot2018", "vot2018")}
"""For each size, the suite and the folder whose frames stand in. The drone clips are 720p, as LaSOT is."""


def looped(data: Path, like: str, share: float = 1, count: int | None = None) -> Suite:
    """As many sequences as the suite `like`, or its first `count`, each `share` as long as its own."""
    name, folder = SOURCES[like]
    real = suites.load(name or str(data / folder), data / folder if name else None)
    sources = itertools.cycle(real.sequences)
    facts = itertools.islice(suites.SUITES[like].facts.values(), count)
    sequences = tuple(_loop(next(sources), fact.name, max(2, round(fact.frames * share))) for fact in facts)
    return replace(real, name="looped", names=tuple(s.name for s in sequences), sequences=sequences, folder=None)


def _loop(source: Sequence, name: str, length: int) -> Sequence:
    images, last = source.footage().images, len(source.truth) - 1
    order = last - np.abs(np.arange(length) % (2 * last) - last)
    footage = partial(Footage, tuple(images[index] for index in order))
    return Sequence(name, source.truth[order], footage, size=source.size)
