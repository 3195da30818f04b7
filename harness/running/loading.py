"""From the text of `--tracker` to an object with `start` and `step`."""

import importlib.util
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.errors import InputError, TrackerError
from harness.running.adapters.plain import PlainAdapter, seed_everything
from harness.running.fingerprint.sources import import_root
from harness.running.interface import BatchedTracker
from harness.settings import unknown

BUILT_IN = {
    "siamfrn": "trackers.siamese.tracker:SiamFRN",
    "siamfc": "trackers.siamese.tracker:SiamFC",
    "rcft": "trackers.rcft.tracker:RCFT",
    "dimp50": "trackers.rcft.tracker:DiMP50",
}
OPENCV = {f"opencv-{kind.lower()}": kind for kind in ("MIL", "KCF", "CSRT", "DaSiamRPN", "Nano", "Vit")}
TRAX = "trax:"
ENTRY_POINTS = "harness.trackers"


@dataclass(frozen=True)
class Spec:
    """All that is needed to make a tracker, in this process or in another."""

    tracker: str
    """A known name, `module:Class`, `file.py:Class` or `trax:COMMAND`."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    weights: Path | None = None
    device: str | None = None
    image: str | None = None
    suite: str | None = None
    """The suite to be run, for trackers whose defaults depend on it."""

    @property
    def built_in(self) -> bool:
        return self.tracker.lower() in BUILT_IN

    @property
    def arguments(self) -> dict[str, Any]:
        """The constructor's keyword arguments."""
        given = {"weights": self.weights and str(self.weights), "device": self.device}
        return {key: value for key, value in given.items() if value is not None} | dict(self.settings)


def known_names() -> list[str]:
    """The trackers that can be run by name: built in, OpenCV's, and those offered by installed packages."""
    return [*BUILT_IN, *OPENCV, *sorted(entry_points(group=ENTRY_POINTS).names)]


def tracker_of(weights: Path) -> str:
    """The built-in tracker that a checkpoint was trained for."""
    # This reader opens every checkpoint, and also recognises the published DiMP50.
    if tracker := pkgutil.resolve_name("trackers.rcft.published:load")(weights).tracker:
        return tracker
    raise InputError(f"{weights} does not say which tracker it is for. Add --tracker.")


def locate(tracker: str) -> tuple[str, dict[str, Any]]:
    """The `module:Class` or `file.py:Class` behind any `--tracker`, and the arguments that its name implies."""
    name = tracker.lower()
    if name in BUILT_IN:
        return BUILT_IN[name], {}
    if name in OPENCV:
        return "harness.running.adapters.opencv:OpenCV", {"kind": OPENCV[name]}
    if name.startswith(TRAX):
        return "harness.running.adapters.trax:TraX", {"command": tracker[len(TRAX) :]}
    if ":" in tracker:
        return tracker, {}
    if name.endswith(".py"):
        raise InputError(f"Say which class of {tracker} to run: --tracker {tracker}:ClassName.")
    for point in entry_points(group=ENTRY_POINTS):
        if point.name.lower() == name:
            return f"{point.module}:{point.attr}", {}
    raise InputError(
        f"{unknown('tracker', tracker, known_names())} Or give module:Class, file.py:Class or trax:COMMAND."
    )


def default_name(tracker: str) -> str:
    """What a run is called without `--name`: the tracker's name, its class, or the file that a TraX command runs."""
    if tracker.lower().startswith(TRAX):
        words = [Path(word.strip("'\"")) for word in tracker[len(TRAX) :].split()]
        return next((word.stem for word in reversed(words) if word.suffix == ".py"), words[0].stem if words else "trax")
    return tracker.rpartition(":")[2] if ":" in tracker else tracker.lower()


def build(spec: Spec) -> BatchedTracker:
    """Make the tracker in this process. A class with `init` and `update` comes wrapped in the plain adapter."""
    target, implied = locate(spec.tracker)
    try:
        factory = getattr(*import_target(target))
        arguments = {**getattr(factory, "suite_options", {}).get(spec.suite, {}), **spec.arguments, **implied}
        _check_arguments(factory, arguments, spec.tracker)
        if not spec.built_in:
            seed_everything(0)  # What a constructor draws at random must be the same in every worker.
        tracker = factory(**arguments)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise TrackerError(f"{spec.tracker} could not be loaded.\n{traceback.format_exc()}") from error
    if isinstance(tracker, BatchedTracker):
        return tracker
    if hasattr(tracker, "init") and hasattr(tracker, "update"):
        return PlainAdapter(tracker, spec.image)
    raise InputError(
        f"{spec.tracker} is not a tracker: it needs init(image, box) and update(image), or start and step."
    )


def import_target(target: str) -> tuple[ModuleType, str]:
    """The module of `module:Class` or `file.py:Class`, and the name in it of a class or factory function."""
    source, _, name = target.rpartition(":")
    module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source)
    if not callable(getattr(module, name, None)):
        raise unknown(
            f"class in {source}", name, (key for key, value in vars(module).items() if inspect.isclass(value))
        )
    return module, name


def _import_module(name: str) -> ModuleType:
    missing = InputError(f"There is no module {name!r}. Install it, run from its folder, or give file.py:Class.")
    if not all(part.isidentifier() for part in name.split(".")):
        raise missing
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise missing from None
        raise


def _import_file(path: Path) -> ModuleType:
    """Import a file as part of its package, if it has one, so that both its relative and its sibling imports work."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path given to --tracker.")
    path = path.resolve()
    root = import_root(path)
    sys.path[:] = dict.fromkeys([str(root), *sys.path, str(path.parent)])
    parts = path.relative_to(root).with_suffix("").parts
    name = ".".join(part.replace(".", "_") for part in parts).removesuffix(".__init__")
    if "." in path.stem and name not in sys.modules:  # No import statement can name tracker-v1.2.py.
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    module = importlib.import_module(name)
    if getattr(module, "__file__", None) is None or not path.samefile(str(module.__file__)):
        raise InputError(f"{path} has the same name as the module {name!r}, which is already in use. Rename the file.")
    return module


def _check_arguments(factory: Callable[..., Any], arguments: Mapping[str, Any], tracker: str) -> None:
    parameters = inspect.signature(factory).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for key in arguments.keys() - named.keys():
            raise InputError(f"{tracker} takes no such argument. {unknown('option', key, named)}")
    for key, parameter in named.items():
        if parameter.default is parameter.empty and key not in arguments:
            raise InputError(f"{tracker} needs a value for {key}. Add --set {key}=VALUE.")
