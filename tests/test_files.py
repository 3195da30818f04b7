import os
from pathlib import Path

from harness import files


def test_no_file_appears_before_all_are_on_the_disk_and_their_folder_is_synced_last(tmp_path, monkeypatch):
    """A power cut keeps only what was synced, so this order is what makes it safe."""
    events, replace = [], Path.replace
    monkeypatch.setattr(os, "fsync", lambda handle: events.append(os.fstat(handle).st_ino))
    monkeypatch.setattr(Path, "replace", lambda draft, path: (events.append(path), replace(draft, path)))
    paths = [tmp_path / "z", tmp_path / "a"]
    files.write_all({path: path.name.encode() for path in paths})
    assert set(events[:2]) == {path.stat().st_ino for path in paths}
    assert events[2:] == paths + [tmp_path.stat().st_ino] * (os.name == "posix")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"z": "z", "a": "a"}
