"""Finding the runs in a results folder."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from harness.errors import InputError
from harness.settings import unknown
from harness.store import layout, records
from harness.store.manifest import read_manifest
from harness.store.runs import Run
from harness.suites import SUITES, canonical, load


def list_runs(
    results: Path,
    suites: Iterable[str] | None = None,
    names: Iterable[str] | None = None,
    published: bool = False,
    data: Path | None = None,
) -> list[Run]:
    """The user's runs that have a finished sequence and then, if asked, the published ones, by suite and name.

    A suite that lies within another, as otb50 does in otb100, also gets that suite's runs when `suites` names it.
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
    runs = [
        Run(folder, read_manifest(folder), shared, data or homes.get(layout.name_of(folder.parent)), part)
        for folder, part in places
    ]
    return [
        run for run in runs if run.origin == "published" or (run.sequences if run.part else records.paths(run.folder))
    ]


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
