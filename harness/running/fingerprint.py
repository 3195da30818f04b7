"""Loading a tracker while noting everything that can change its boxes."""

import dataclasses
import inspect
import json
import platform
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.running import loading
from harness.running.adapter import PlainAdapter
from harness.running.decoding import decoder_name
from harness.running.interface import BatchedTracker, traits_of
from harness.running.protocols import Plan
from harness.running.sources import (
    WEIGHTS,
    by_label,
    digest,
    existing,
    follow_imports,
    import_root,
    is_local,
    opened_files,
)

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
    on_gpu: bool


def load(spec: loading.Spec, plan: Plan) -> tuple[BatchedTracker, Description]:
    """Build the tracker in this process, and describe it."""
    if spec.built_in:
        tracker = loading.build(spec)
        file = Path(inspect.getfile(type(tracker))).resolve()
        made_of: dict[str, Any] = {"source": follow_imports([file], [import_root(file)]).digests}
    else:
        tracker, made_of = _load_foreign(spec)
    traits = traits_of(tracker)
    torch = sys.modules.get("torch")
    gpu = torch.cuda.get_device_name() if torch and torch.cuda.is_initialized() else None
    repetitions, decoder = plan.most_repetitions(traits), decoder_name(traits.device, plan.decoder)
    identity = {
        "tracker": loading.default_name(spec.tracker),
        "device": "cuda" if gpu and not spec.built_in else "cpu",
        **made_of,
        **traits.identity,
        "plan": dataclasses.asdict(plan) | {"repetitions": repetitions, "decoder": decoder},
    }
    provenance = {"hardware": gpu or _processor(), **traits.provenance}
    return tracker, Description(
        identity=_as_json(identity),
        provenance=_as_json(provenance),
        slots=traits.slots,
        repetitions=repetitions,
        plain=isinstance(tracker, PlainAdapter),
        on_gpu=gpu is not None,
    )


def _load_foreign(spec: loading.Spec) -> tuple[BatchedTracker, dict[str, Any]]:
    """A user's tracker is its local modules, its settings, and the files that it names or reads while it loads."""
    while _own_modules:  # They may have been edited since, and stale code must not get a new fingerprint.
        sys.modules.pop(_own_modules.pop(), None)
    before = set(sys.modules)
    with opened_files() as (read, written):
        tracker = loading.build(spec)
    target, implied = loading.locate(spec.tracker)
    factory = loading.resolve(target)
    main = Path(inspect.getfile(inspect.unwrap(factory))).resolve()
    own = tracker.tracker if isinstance(tracker, PlainAdapter) else tracker

    defaults = {p.name: p.default for p in inspect.signature(factory).parameters.values()}
    named = set(_named_files([defaults | spec.arguments, getattr(own, "files", ())]))
    scripts = {path for path in named if path.suffix == ".py"}
    # Modules that were imported by a computed name, such as pytracking's parameter files, are in no import statement.
    new = {name: _attribute(name, "__file__") or "" for name in sys.modules.keys() - before}
    imported = {name: path for name in new for path in existing([new[name]]) if is_local(path, main)}
    _own_modules.update(name for name, path in imported.items() if path.is_relative_to(import_root(main)))
    folders = [import_root(path) for path in (main, *sorted(scripts))] + [Path(entry) for entry in sys.path]
    roots = list(dict.fromkeys(folder.resolve() for folder in folders))
    sources = follow_imports([main, *scripts, *imported.values()], roots)

    data = {path for path in existing(read) if _is_data(path, main)}
    files = ((named - scripts) | sources.weights | data) - existing(written)
    versions = {name: _attribute(name, "__version__") for name in sorted(sources.libraries - sys.stdlib_module_names)}
    return tracker, {
        "source": sources.digests,
        "settings": dict(spec.settings) | implied,
        "files": by_label({path: digest(path) for path in files}, lambda path: path.name),
        "libraries": {name: version for name, version in versions.items() if version},
    }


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


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def _as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(
        json.dumps(values, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    )
