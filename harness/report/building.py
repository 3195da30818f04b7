"""Building the site: only the boards that changed, side by side where there are several."""

import hashlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import cast

from harness.progress import progress
from harness.report.boards import Board, find_boards
from harness.report.output import open_output
from harness.suites import load
from harness.suites.model import Suite

_OVERVIEW = "."


def build(
    results: Path | str,
    out: Path | str,
    suites: Sequence[str] | None = None,
    trackers: Sequence[str] | None = None,
    sequences: Sequence[str] | None = None,
    published: bool = True,
    workers: int = 1,
) -> Path:
    """Write the report on the runs in `results` to the folder `out`, and return its entry page.

    More `workers` than one are processes, so a script that asks for them needs `if __name__ == "__main__"`.
    """
    boards = find_boards(Path(results), suites, trackers, sequences, published)
    source = _source_key()
    keys = {board.folder: _key(source, board) for board in boards}
    keys[_OVERVIEW] = hashlib.sha256(repr(keys).encode()).hexdigest()
    parts: dict[str, Board | list[Board]] = {board.folder: board for board in sorted(boards, key=_effort, reverse=True)}
    parts[_OVERVIEW] = boards
    with open_output(Path(out)) as output:
        if stale := {name: part for name, part in parts.items() if not output.keep(name, keys[name])}:
            with progress("Report", len(stale), "parts") as advance:
                for name, files in _made(stale, workers):
                    output.stage(name, keys[name], files)
                    advance(1)
    return Path(out) / "index.html"


def _effort(board: Board) -> int:
    return (len(board.suite.attributes) + 3) * (len(board.entrants) + 10)


def _source_key() -> str:
    """Changes with the code and templates that turn scores into pages."""
    package = Path(__file__).parent
    paths = (path for folder in (package, package.with_name("metrics")) for path in sorted(folder.rglob("*.*")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if "__pycache__" not in path.parts)).hexdigest()


def _key(source: str, board: Board) -> str:
    entrants = [(entrant.run.name, entrant.run.stamp, entrant.label, entrant.style) for entrant in board.entrants]
    # Frames that arrive or go change the time of the folder that holds them.
    data = {Path(folder) for entrant in board.entrants if (folder := entrant.run.provenance.get("data"))}
    folders = sorted(path for root in data if root.is_dir() for path in (root, *root.glob("*/"), *root.glob("*/*/")))
    frames = [(path, path.stat().st_mtime_ns) for path in folders]
    inputs = source, board.suite, board.sequences, board.siblings, entrants, frames
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _made(parts: Mapping[str, Board | list[Board]], workers: int) -> Iterator[tuple[str, dict[str, bytes]]]:
    workers = min(workers, len(parts) - 1)  # The overview is not worth a process.
    if workers < 2:
        yield from ((name, _files(part)) for name, part in parts.items())
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent)
    try:
        names = {pool.submit(_files, _portable(part)): name for name, part in parts.items()}
        for job in as_completed(names):
            yield names.pop(job), job.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _portable(part: Board | list[Board]) -> Board | list[Board]:
    """A copy to send to a worker, without what its runs have already read."""
    if not isinstance(part, Board):
        return [cast(Board, _portable(board)) for board in part]
    entrants = (replace(entrant, run=replace(entrant.run, load=_load_once)) for entrant in part.entrants)
    return replace(part, entrants=tuple(entrants))


@cache
def _load_once(name: str, data: Path | None) -> Suite:
    return load(name, data)


def _files(part: Board | list[Board]) -> dict[str, bytes]:
    from harness.report import pages  # With pandas and matplotlib, which an unchanged report never waits for.

    return pages.board_files(part) if isinstance(part, Board) else pages.overview_files(part)


def _end_with_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive a parent that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
