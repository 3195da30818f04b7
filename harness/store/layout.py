"""Where runs and their files lie in a results folder."""

import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from harness.errors import InputError
from harness.suites.model import Protocol

MANIFEST = "manifest.json"
RECORDS = "scores"
PACK = "scores.xz"
"""All the records of a published run in one file."""
PUBLISHED = "published"

_LONGEST_NAME = 200
# What some file system reserves: separators and wildcards, a hidden or trimmed end, and Windows's device names.
_RESERVED = re.compile(r'[%/\\<>:"|?*]|^[. ]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).', re.IGNORECASE)


def file_name(name: str) -> str:
    """`name` as one path component that is safe on every system. `name_of` undoes it."""
    escaped = _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", name)
    if not name.strip() or not name.isprintable() or len(escaped.encode()) > _LONGEST_NAME:
        raise InputError(f"{name!r} cannot be a name. Choose printable text of 1 to {_LONGEST_NAME} bytes.")
    return escaped


def name_of(folder: Path) -> str:
    return unquote(folder.name)


def folded(name: str) -> str:
    """The form in which names are compared: without regard to case, or to how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def subfolders(folder: Path) -> list[Path]:
    """The folders in `folder`, if it exists. Hidden ones are work in progress."""
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def suite_folder(results: Path, suite: str) -> Path:
    return results / file_name(suite)


def run_folder(parent: Path, name: str) -> Path:
    """The folder of a run: the one that exists under any spelling of `name`, or else a new one."""
    existing = (folder for folder in subfolders(parent) if folded(name_of(folder)) == folded(name))
    return next(existing, parent / file_name(name))


def published_folder() -> Path:
    """The published trackers' scores: inside the package once installed, and under results/ in a checkout."""
    package = Path(__file__).parent.parent
    return package / PUBLISHED if (package / PUBLISHED).is_dir() else package.parent / "results" / PUBLISHED


def repetition_files(sequence: str, repetitions: int) -> list[str]:
    """The layout that GOT-10k and VOT share."""
    stem = file_name(sequence)
    return [f"{stem}/{stem}_{number:03}.txt" for number in range(1, repetitions + 1)]


def trajectory_files(protocol: Protocol, sequence: str, repetitions: int) -> list[str]:
    """The path of each repetition within a run's folder."""
    if protocol == "supervised":
        return [f"baseline/{path}" for path in repetition_files(sequence, repetitions)]
    return [f"{file_name(sequence)}.txt"] if repetitions == 1 else repetition_files(sequence, repetitions)


def time_file(sequence: str) -> str:
    """The name under which other toolkits keep seconds: a row for each frame, and a column for each repetition."""
    return f"{file_name(sequence)}_time.txt"
