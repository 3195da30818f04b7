"""The protocols. Each is ordinary control flow over one sequence, which yields what the tracker should do next."""

import zlib
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from harness.arrays import Floats
from harness.metrics import vot
from harness.metrics.boxes import hull, is_rectangle
from harness.running.answers import Reply
from harness.running.interface import Traits
from harness.settings import unknown
from harness.suites.model import Protocol, Sequence
from harness.trajectory import Status, Trajectory

CHANNELS = ("color", "ir", "both")
DECODERS = ("auto", "libjpeg", "nvjpeg")
USUAL_REPETITIONS = {"one-pass": 1, "supervised": 15}


@dataclass(frozen=True)
class Plan:
    """How sequences are put to a tracker."""

    protocol: Protocol
    seed: int = 0
    repetitions: int | None = None
    """At most this many. By default, the protocol's usual number."""
    channels: str = "color"
    decoder: str = "auto"

    def __post_init__(self) -> None:
        if self.channels not in CHANNELS:
            raise unknown("channels", self.channels, CHANNELS)
        if self.decoder not in DECODERS:
            raise unknown("decoder", self.decoder, DECODERS)

    def most_repetitions(self, traits: Traits) -> int:
        return 1 if traits.deterministic else self.repetitions or USUAL_REPETITIONS[self.protocol]


class Request(NamedTuple):
    """Show the tracker this frame: to start from `region` if there is one, or else to step."""

    frame: int
    region: Floats | None = None
    seed: int = 0
    ahead: bool = False
    """Whether it is sent before the protocol knows that it needs this frame."""


Pass: TypeAlias = Generator[Request, Reply, Trajectory]
Script: TypeAlias = Generator[Request, Reply, tuple[Trajectory, ...]]


def script(sequence: Sequence, plan: Plan, traits: Traits) -> Script:
    """All repetitions of a sequence. Three alike show that more would add nothing."""
    protocol = supervised if plan.protocol == "supervised" else one_pass
    runs: list[Trajectory] = []
    for repetition in range(plan.most_repetitions(traits)):
        seed = zlib.crc32(f"{plan.seed}/{sequence.name}/{repetition}".encode())
        runs.append((yield from protocol(sequence, seed, traits)))
        if protocol is supervised and len(runs) == 3 and vot.repetitions_agree(runs, sequence.size):
            break
    return tuple(runs)


def one_pass(sequence: Sequence, seed: int, traits: Traits) -> Pass:
    """Start on the first frame and run to the end. No box is looked at before then, so a GPU is never waited for."""
    replies = [(yield Request(0, _initial(sequence.truth[0], traits), seed))]
    for frame in range(1, len(sequence.truth)):
        replies.append((yield Request(frame)))
    regions = np.array([_hull(sequence.truth[0]), *(_hull(reply.region()) for reply in replies[1:])])
    return Trajectory(regions, seconds=_seconds(dict(enumerate(replies)), len(regions)))


def supervised(sequence: Sequence, seed: int, traits: Traits) -> Pass:
    """VOT's protocol: a frame without overlap is a failure, and the tracker starts afresh five frames later.

    While a device works on one frame, the next is sent after it. If the first fails, that box is never looked at.
    """
    length = len(sequence.truth)
    regions, status = np.full((length, 8), np.nan), np.full(length, Status.SKIPPED)
    failed = vot.failure_test(sequence.truth, sequence.size)
    replies: dict[int, Reply] = {}
    start = 0
    while start < length:
        replies[start] = yield Request(start, _initial(sequence.truth[start], traits), (seed + start) % 2**32)
        status[start] = Status.INITIALISED
        for frame in range(start + 1, length):
            if frame not in replies:
                replies[frame] = yield Request(frame)
            if replies[frame].pending and frame + 1 < length:
                replies[frame + 1] = yield Request(frame + 1, ahead=True)
            region = replies[frame].region()
            if failed(frame, region):
                status[frame], start = Status.FAILED, frame + vot.RESTART_DELAY
                break
            status[frame], regions[frame, : len(region)] = Status.TRACKED, region
        else:
            break
    rectangles = is_rectangle(regions).all()
    return Trajectory(regions[:, :4] if rectangles else regions, status, _seconds(replies, length))


def _hull(region: Floats) -> Floats:
    """The axis-aligned box around a polygon; a box as it is."""
    return region if len(region) == 4 else hull(region[None])[0]


def _initial(region: Floats, traits: Traits) -> Floats:
    if not traits.polygons:
        return _hull(region)
    if len(region) == 8:
        return region
    x, y, width, height = region
    return np.array([x, y, x + width, y, x + width, y + height, x, y + height])


def _seconds(replies: dict[int, Reply], length: int) -> Floats | None:
    if replies[0].seconds is None:
        return None
    seconds = np.full(length, np.nan)
    seconds[list(replies)] = [reply.seconds for reply in replies.values()]
    return seconds
