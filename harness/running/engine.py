"""The one tracking loop, for every tracker and protocol: fill free slots, start, step, hand over what is finished."""

import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from harness.errors import InputError
from harness.machine import cores
from harness.running.answers import Answer, Reply
from harness.running.frames import ReadAhead, make_decoder
from harness.running.interface import BatchedTracker, Frame, traits_of
from harness.running.protocols import Plan, Request, Script, script
from harness.suites.model import Sequence
from harness.trajectory import Trajectory

STEPS_IN_FLIGHT = 4
SEQUENCES_AHEAD = 4
MOST_THREADS = 16


@dataclass(frozen=True)
class Failure:
    frame: int
    """Counted from 0."""
    message: str
    tracker: bool
    """Whether the tracker is at fault. If not, the frame is."""


@dataclass(frozen=True)
class Outcome:
    """A sequence's trajectories, one for each repetition, or else why there are none."""

    sequence: str
    trajectories: tuple[Trajectory, ...] = ()
    failure: Failure | None = None


@dataclass
class Times:
    """Where the seconds went."""

    decoding: float = 0
    """In the background, summed over threads."""
    tracker: float = 0
    waiting: float = 0
    """For frames that were not decoded in time."""
    frames: int = 0


@dataclass(eq=False)
class _Lane:
    """A sequence on its way through the engine."""

    sequence: Sequence
    reader: ReadAhead
    script: Script | None = None
    request: Request = Request(0)  # noqa: RUF009
    slot: int = -1
    outcome: Outcome | None = None

    def fail(self, message: str, tracker: bool) -> None:
        self.outcome = Outcome(self.sequence.name, failure=Failure(self.request.frame, message, tracker))


def track(
    tracker: BatchedTracker,
    sequences: Iterable[Sequence],
    plan: Plan,
    slots: int | None = None,
    on_frames: Callable[[int], None] = lambda count: None,
    on_call: Callable[[str, int], None] | None = None,
    times: Times | None = None,
) -> Iterator[Outcome]:
    """Track `sequences` in lockstep, longest first, and yield each one's outcome as it ends.

    `on_call` hears the sequence and frame before each call to the tracker, and `on_frames` the count after it.
    """
    traits = traits_of(tracker)
    if plan.channels == "both" and not traits.thermal:
        raise InputError("This tracker takes one image per frame. Use --channels color or --channels ir.")
    ordered = sorted(sequences, key=lambda sequence: -len(sequence.truth))
    engine = _Engine(tracker, plan, on_frames, on_call, times or Times())
    with closing(engine.decoder):
        suspects = yield from engine.run(ordered, min(slots or traits.slots, len(ordered)))
        # An exception in a shared call blames no one sequence. Alone, the innocent finish and the guilty are named.
        yield from engine.run(suspects, 1)


class _Engine:
    def __init__(
        self,
        tracker: BatchedTracker,
        plan: Plan,
        on_frames: Callable[[int], None],
        on_call: Callable[[str, int], None] | None,
        times: Times,
    ) -> None:
        self.tracker, self.traits, self.plan = tracker, traits_of(tracker), plan
        self.on_frames, self.on_call, self.times = on_frames, on_call, times
        self.threads = min(max(cores() - 1, 1), MOST_THREADS)
        self.decoder = make_decoder(self.traits.device, plan.decoder, self.threads)
        self.widths = (4, 8) if plan.protocol == "supervised" or self.traits.polygons else (4,)
        self.in_flight: deque[Answer] = deque()

    def run(self, sequences: list[Sequence], slots: int) -> Generator[Outcome, None, list[Sequence]]:
        """Yield outcomes. Return the sequences whose failure may be due to sharing the tracker with others."""
        waiting, opened, lanes, suspects = deque(sequences), deque[_Lane](), list[_Lane](), []
        free, budget = list(reversed(range(slots))), self.decoder.budget // (slots + SEQUENCES_AHEAD)
        pool = ThreadPoolExecutor(self.threads, "decode")
        try:
            while waiting or opened or lanes:
                while waiting and len(opened) < SEQUENCES_AHEAD:
                    sequence = waiting.popleft()
                    try:
                        length, channels = len(sequence.truth), self.plan.channels
                        reader = ReadAhead(sequence.footage(), length, channels, self.decoder, pool, budget)
                        opened.append(_Lane(sequence, reader))
                    except InputError as error:
                        yield Outcome(sequence.name, failure=Failure(0, str(error), tracker=False))
                if free and opened and self._has_room(lanes):
                    lanes.append(self._admit(opened.popleft(), free.pop()))
                    continue
                for lane in opened:
                    lane.reader.warm_up()
                self._serve([lane for lane in lanes if not lane.outcome and lane.request.region is not None], slots)
                self._serve([lane for lane in lanes if not lane.outcome and lane.request.region is None], slots)
                for lane, outcome in [(lane, lane.outcome) for lane in lanes if lane.outcome]:
                    lanes.remove(lane)
                    free.append(lane.slot)
                    lane.reader.close()
                    self.times.decoding += lane.reader.seconds
                    if slots > 1 and outcome.failure and (outcome.failure.tracker or lane.request.ahead):
                        suspects.append(lane.sequence)
                    else:
                        yield outcome
        finally:
            for lane in (*lanes, *opened):
                lane.reader.close()
            pool.shutdown(cancel_futures=True)
        return suspects

    def _has_room(self, lanes: list[_Lane]) -> bool:
        """Whether memory holds one more sequence, and those that are opened ahead, if all are like the largest."""
        largest = max((lane.reader.least_bytes for lane in lanes), default=0)
        return (len(lanes) + 1 + SEQUENCES_AHEAD) * largest <= self.decoder.limit

    def _admit(self, lane: _Lane, slot: int) -> _Lane:
        lane.slot = slot
        if self._fetch([lane]):
            sequence = lane.sequence
            if sequence.size is None:
                sequence = replace(sequence, size=tuple(lane.reader.get(0).shape[1::-1]))
            lane.script = script(sequence, self.plan, self.traits)
            lane.request = next(lane.script)
        return lane

    def _fetch(self, lanes: list[_Lane]) -> dict[_Lane, Frame]:
        """The frame that each lane asks for. A lane whose frame is bad fails, and is left out."""
        began, frames = perf_counter(), {}
        for lane in lanes:
            try:
                frames[lane] = lane.reader.get(lane.request.frame)
            except InputError as error:
                lane.fail(str(error), tracker=False)
        self.times.waiting += perf_counter() - began
        return frames

    def _serve(self, lanes: list[_Lane], slots: int) -> None:
        """Put the lanes' requests, all starts or all steps, to the tracker in one call, and pass on its replies."""
        frames = self._fetch(lanes)
        if not (lanes := list(frames)):
            return
        if self.on_call:
            self.on_call(lanes[0].sequence.name, lanes[0].request.frame)
        began = perf_counter()
        try:
            answer = self._call(lanes, list(frames.values()))
            while len(self.in_flight) > (STEPS_IN_FLIGHT if slots > 1 else 0):
                self.in_flight.popleft().regions()
            seconds = perf_counter() - began if slots == 1 else None
            for row, lane in enumerate(lanes):
                assert lane.script is not None
                try:
                    lane.request = lane.script.send(Reply(answer, row, seconds))
                except StopIteration as finished:
                    lane.outcome = Outcome(lane.sequence.name, finished.value)
        except (Exception, SystemExit):
            self.in_flight.clear()
            for lane in lanes:
                lane.fail(traceback.format_exc(), tracker=True)
        self.times.tracker += perf_counter() - began
        self.times.frames += len(lanes)
        self.on_frames(len(lanes))

    def _call(self, lanes: list[_Lane], frames: list[Frame]) -> Answer | None:
        slots = [lane.slot for lane in lanes]
        if lanes[0].request.region is None:
            self.in_flight.append(Answer(self.tracker.step(slots, frames), len(slots), self.widths))
            return self.in_flight[-1]
        if seed := getattr(self.tracker, "seed", None):
            for lane in lanes:
                seed(lane.slot, lane.request.seed)
        self.tracker.start(slots, frames, np.array([lane.request.region for lane in lanes]))
        return None
