"""Processes that read and decode files in place of the decoding threads.

A thread gives up the interpreter's lock about ten times for each file. At thousands of frames a second, many threads
then spend half their time queueing for it, and so does the engine. With a process, a thread needs it once for a batch.
"""

import contextlib
import logging
import mmap
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from functools import partial

import numpy as np

from harness.arrays import Pixels
from harness.errors import InputError
from harness.running import stacks
from harness.running.importing import serving
from harness.running.stacks import Stack

log = logging.getLogger(__name__)
FEWEST_THREADS = 4
"""With fewer there is little queueing to save, and the processes cost an extra copy."""
WORTH_STARTING = 500
"""Frames after which the processes start. Threads do the work until they are ready, with the same pixels."""
_MEMORY = "HARNESS_STACK_MEMORY"


class Stackers:
    """One process for each of `threads` threads. They need Linux, whose anonymous files have no limit on their size."""

    def __init__(self, threads: int) -> None:
        self._count = threads if threads >= FEWEST_THREADS and hasattr(os, "memfd_create") else 0
        self._frames, self._started, self._idle = 0, list[_Stacker](), deque[_Stacker]()
        self._starter, self._counting = threading.Thread(target=self._start), threading.Lock()

    @contextlib.contextmanager
    def of_files(self, paths: tuple[str, ...], smallest: int) -> Iterator[list[Stack]]:
        """As `stacks.of_files`. The stacks can be filled only inside the block."""
        with self._counting:
            before, self._frames = self._frames, self._frames + len(paths)
            if before < WORTH_STARTING <= self._frames:
                self._starter.start()
            stacker = self._idle.pop() if self._idle else None
        try:
            found = stacker.of_files(paths, smallest) if stacker else None
            yield list(stacks.of_files(paths, smallest)) if found is None else found
        finally:
            if stacker and not stacker.lost:
                self._idle.append(stacker)

    def close(self) -> None:
        """Call it once no thread decodes any more."""
        if self._starter.ident:
            self._starter.join()
        self._idle.clear()
        while self._started:
            self._started.pop().close()

    def _start(self) -> None:
        try:
            while len(self._started) < self._count:
                self._started.append(_Stacker())
        except OSError as error:
            log.warning("Cannot start a process for each decoding thread (%s), so decoding may be slower.", error)
        self._idle.extend(each for each in self._started if each.of_files((), 0) is not None)


class _Stacker:
    """Asks `serve` in pickles, and takes the stacks from memory that the two share."""

    def __init__(self) -> None:
        self.lost, self._memory = False, os.fdopen(os.memfd_create("frames"), "rb", 0)
        # It ends when its input does, also after kill -9. Its own session keeps Ctrl-C from it.
        self._process = subprocess.Popen(
            serving(__name__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[self._memory.fileno()],
            env=os.environ | {_MEMORY: str(self._memory.fileno()), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )

    def of_files(self, paths: tuple[str, ...], smallest: int) -> list[Stack] | None:
        """None if the process has gone."""
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump((paths, smallest), self._process.stdin)
            self._process.stdin.flush()
            reply = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            log.warning("A decoding process has ended. Its thread takes over.")
            self.lost = True
            return None
        if isinstance(reply, InputError):
            raise reply
        return [Stack(shape, partial(self._read, offset), files) for offset, shape, files in reply]

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._memory.close()

    def _read(self, offset: int, out: Pixels) -> None:
        rest = out.data.cast("B")
        while rest:  # One call copies 2 GB at most.
            count = os.preadv(self._memory.fileno(), [rest], offset)
            rest, offset = rest[count:], offset + count


def serve() -> None:
    """Answer each request with the places of its stacks in the shared memory, or with what is wrong with a file."""
    file, memory = int(os.environ[_MEMORY]), mmap.mmap(-1, 1)
    with contextlib.suppress(EOFError, BrokenPipeError), os.fdopen(1, "wb") as replies:
        while True:
            try:
                found, places, offset = list(stacks.of_files(*pickle.load(sys.stdin.buffer))), [], 0
                if (size := sum(stack.nbytes for stack in found)) > len(memory):
                    os.ftruncate(file, size)
                    memory = mmap.mmap(file, size)
                for stack in found:
                    stack.fill(np.ndarray(stack.shape, np.uint8, memory, offset))
                    places.append((offset, stack.shape, stack.files))
                    offset += stack.nbytes
                pickle.dump(places, replies)
            except InputError as error:
                pickle.dump(error, replies)
            replies.flush()
