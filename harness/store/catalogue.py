"""Finding the runs in a results folder."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from harness.errors import InputError
from harness.settings import unknown
from harness.store import layout, records
from harness.store.manifest import DamagedError, read_manifest
from harness.store.runs import Run
from harness.suites import SUITES, canonical, load

log = logging.getLogger(__name__)


def list_runs(
    results: Path,
    suites: Iterable[str] | None = None,
    names: Iterable[str] | None = None,
    published: bool = False,
    data: Path | None = None,
    faults: dict[Path, InputError] | None = None,
) -> list[Run]:
    """The user's runs that have a finished sequence and then, if asked, the published ones, by suite and name.

    A suite that lies within another, as otb50 does in otb100, also gets that suite's runs when `suites` names it.
    A damaged run is an error, unless there are `faults` to note it in by its folder.
    """
    roots = [results, layout.published_folder()] if published else [results]
    given = {_suite_name(suite, roots): Path(suite) for suite in suites or ()}
    wanted = list(given) or None
    places = [place for root in roots for place in _places(root, wanted)]
    if names := list(names or ()):
        known = {layout.folded(layout.name_of(folder)): layout.name_of(folder) for folder, _ in places}
        for name in names:
            if not known:
                raise nothing_stored(results, wanted)
            if layout.folded(name) not in known:
                raise unknown("run", name, known.values())
        places = [place for place in places if layout.folded(layout.name_of(place[0])) in map(layout.folded, names)]
    shared = cache(load)
    # A suite that is given as a folder is also where its annotations are.
    homes = {name: path for name, path in given.items() if name not in SUITES and path.is_dir()}
    runs = []
    for folder, part in places:
        try:
            run = Run(folder, read_manifest(folder), shared, data or homes.get(layout.name_of(folder.parent)), part)
            if run.origin == "published" or (run.sequences if part else records.paths(folder)):
                runs.append(run)
        except DamagedError as error:
            if faults is None:
                raise
            faults[folder] = error
    return runs


def sound_runs(results: Path, suites: Iterable[str] | None, names: Iterable[str] | None, published: bool) -> list[Run]:
    """`list_runs`, but a run that is damaged or stale is left out with a notice.

    That is an error if runs were asked for by name, or if it leaves none of the user's.
    """
    faults: dict[Path, InputError] = {}
    runs = []
    for run in list_runs(results, suites, names, published, faults=faults):
        try:
            run.verify()
            runs.append(run)
        except InputError as error:
            faults[run.folder] = error
    for folder, fault in faults.items():
        if names or all(run.origin == "published" for run in runs):
            raise fault
        log.warning("Left out %s on %s. %s", layout.name_of(folder), layout.name_of(folder.parent), fault)
    return runs


def nothing_stored(results: Path, suites: Iterable[str] | None) -> InputError:
    where = f" on {' or '.join(suites)}" if suites else ""
    return InputError(
        f"{results} holds no run{where}. Make one with `run` or `import`, or give another --results folder."
    )


def run_folders(root: Path) -> list[Path]:
    """Every run's folder under `root`."""
    parents = [parent for parent in layout.subfolders(root) if parent.name != layout.PUBLISHED]
    return [folder for parent in parents for folder in _runs_in(parent)]


def _runs_in(parent: Path) -> list[Path]:
    folders = [folder for folder in layout.subfolders(parent) if (folder / layout.MANIFEST).exists()]
    return sorted(folders, key=lambda folder: layout.folded(layout.name_of(folder)))


def _suite_name(text: str, roots: list[Path]) -> str:
    stored = [
        layout.name_of(folder)
        for root in roots
        for folder in layout.subfolders(root)
        if folder.name != layout.PUBLISHED
    ]
    known = {layout.folded(name): name for name in (*stored, *SUITES)}
    name = canonical(text)
    if layout.folded(name) not in known:
        raise unknown("suite", text, dict.fromkeys([*SUITES, *stored]))
    return name if name in stored else known[layout.folded(name)]


def _places(root: Path, suites: list[str] | None) -> Iterator[tuple[Path, str | None]]:
    """Each run's folder, with the suite that it is to be cut to, if any."""
    if suites is None:
        yield from ((folder, None) for folder in run_folders(root))
    for suite in suites or ():
        own = _runs_in(layout.suite_folder(root, suite))
        yield from ((folder, None) for folder in own)
        if suite in SUITES and (whole := SUITES[suite].within):
            taken = {layout.folded(folder.name) for folder in own}
            larger = _runs_in(layout.suite_folder(root, whole))
            yield from ((folder, suite) for folder in larger if layout.folded(folder.name) not in taken)
