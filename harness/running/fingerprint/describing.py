"""Loading a tracker while noting everything that can change its boxes."""

import contextlib
import dataclasses
import inspect
import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.machine import processor
from harness.running import loading
from harness.running.adapters.plain import PlainAdapter
from harness.running.decoding import decoder_name
from harness.running.fingerprint.sources import (
    WEIGHTS,
    by_label,
    digest,
    existing,
    follow_imports,
    import_root,
    is_local,
    opened_files,
)
from harness.running.interface import BatchedTracker, traits_of
from harness.running.protocols import Plan

UNDECIDED = "cpu or cuda"
"""The device of a tracker that could use a GPU, but has not by the time it is made."""
_own_modules: set[str] = set()
"""The modules of the last user's tracker that was loaded in this process."""


@dataclass(frozen=True)
class Description:
    """What the store and the scheduling of work need to know about a loaded tracker."""

    identity: dict[str, Any]
    provenance: dict[str, Any]
    slots: int
    """How many sequences it would like at once."""
    repetitions: int
    """The most that a sequence can take."""
    plain: bool


def load(spec: loading.Spec, plan: Plan) -> tuple[BatchedTracker, Description]:
    """Build the tracker in this process, and describe it."""
    if spec.built_in:
        tracker = loading.build(spec)
        file = Path(inspect.getfile(type(tracker))).resolve()
        made_of = {"tracker": spec.tracker.lower(), "source": follow_imports([file], [import_root(file)]).digests}
    else:
        tracker, made_of = _load_foreign(spec)
        made_of["device"] = _foreign_device(spec)
    traits = traits_of(tracker)
    hardware = sys.modules["torch"].cuda.get_device_name() if made_of.get("device") == "cuda" else processor()
    repetitions, decoder = plan.most_repetitions(traits), decoder_name(traits.device, plan.decoder)
    identity = {
        **made_of,
        **traits.identity,
        "plan": dataclasses.asdict(plan) | {"repetitions": repetitions, "decoder": decoder},
    }
    return tracker, Description(
        identity=_as_json(identity),
        provenance=_as_json({"hardware": hardware, **traits.provenance}),
        slots=traits.slots,
        repetitions=repetitions,
        plain=isinstance(tracker, PlainAdapter),
    )


def _load_foreign(spec: loading.Spec) -> tuple[BatchedTracker, dict[str, Any]]:
    """Build a user's tracker, watching which modules it imports and which files it reads."""
    while _own_modules:  # They may have been edited since, and stale code must not get a new fingerprint.
        sys.modules.pop(_own_modules.pop(), None)
    before, folder = set(sys.modules), Path.cwd()
    with opened_files() as (read, written):
        tracker = loading.build(spec)
    own = tracker.tracker if isinstance(tracker, PlainAdapter) else tracker
    with contextlib.chdir(folder):  # Research code often moves to its own folder.
        return tracker, _made_of(spec, getattr(own, "files", ()), sys.modules.keys() - before, read, written)


def _made_of(spec: loading.Spec, listed: Any, modules: set[str], read: set[str], written: set[str]) -> dict[str, Any]:
    target, implied = loading.locate(spec.tracker)
    module, name = loading.import_target(target)
    main = Path(inspect.getfile(module)).resolve()
    defaults = {p.name: p.default for p in inspect.signature(getattr(module, name)).parameters.values()}
    named = set(_named_files([defaults | spec.arguments, listed]))
    scripts = {path for path in named if path.suffix == ".py"}
    folders = [import_root(path) for path in (main, *sorted(scripts))] + [Path(entry) for entry in sys.path]
    roots = list(dict.fromkeys(folder.resolve() for folder in folders))

    # Modules that were imported by a computed name, such as pytracking's parameter files, are in no import statement.
    imported = {
        each: path
        for each in modules
        for path in existing([_attribute(each, "__file__") or ""])
        if is_local(path, main) and any(map(path.is_relative_to, roots))
    }
    _own_modules.update(each for each, path in imported.items() if path.is_relative_to(roots[0]))
    sources = follow_imports([main, *scripts, *imported.values()], roots)

    data = {path for path in existing(read) if _is_data(path, main)}
    files = ((named - scripts) | sources.weights | data) - existing(written)
    versions = {each: _attribute(each, "__version__") for each in sorted(sources.libraries - sys.stdlib_module_names)}
    return {
        "tracker": f"{module.__name__}:{name}",
        "source": sources.digests,
        "settings": {**spec.settings, **implied},
        "files": by_label({path: digest(path) for path in files}, lambda path: path.name),
        "libraries": {each: version for each, version in versions.items() if version},
    }


def _foreign_device(spec: loading.Spec) -> str:
    torch = sys.modules.get("torch")
    if torch is None or spec.device == "cpu" or not torch.cuda.is_available():
        return "cpu"
    return "cuda" if torch.cuda.is_initialized() else UNDECIDED


def _attribute(module: str, name: str) -> Any:
    """Of a module that is already loaded, without waking a lazy one."""
    return inspect.getattr_static(sys.modules.get(module), name, None)


def _named_files(value: Any) -> Iterator[Path]:
    """The files that a setting names, at any depth of lists and mappings. A folder stands for its checkpoints."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _named_files(item)
    elif isinstance(value, str | Path) and value:
        yield from existing([value])
        yield from existing(f"{value}/{name}" for name in _listing(value) if Path(name).suffix in {*WEIGHTS, ".bin"})


def _listing(folder: str | Path) -> list[str]:
    try:
        return [path.name for path in Path(folder).iterdir()]
    except (OSError, ValueError):
        return []


def _is_data(path: Path, main: Path) -> bool:
    """Whether a file that was read is a checkpoint or a project's own file, rather than code or a library's cache."""
    if path.suffix in (".py", ".pyc") or not is_local(path, main):
        return False
    roots = [root for root in (Path.cwd(), import_root(main)) if root != root.parent]
    inside = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
    visible = any(not any(part.startswith(".") or part.endswith("-info") for part in p.parts) for p in inside)
    return path.suffix in WEIGHTS or (visible and path.stat().st_size > 0)


def _as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    text = json.dumps(values, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    return json.loads(text)
