import json
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.report.output import open_output

OLD = {"index.html": b"old", "a/index.html": b"old a", "a/figures/x.pdf": b"x"}
NEW = {"index.html": b"new", "b/index.html": b"new b", "b/figures/y.pdf": b"y"}


def write(folder, key, files):
    with open_output(folder) as output:
        if not (kept := output.keep("part", key)):
            output.stage("part", key, files)
    return kept


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".report" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_stale_files_go_and_the_users_stay(tmp_path):
    write(tmp_path, "1", OLD)
    (tmp_path / "a/notes.txt").write_bytes(b"mine")
    write(tmp_path, "2", NEW)
    assert contents(tmp_path) == NEW | {"a/notes.txt": b"mine"}
    assert not (tmp_path / "a/figures").exists()


def test_a_users_file_is_never_overwritten(tmp_path):
    (tmp_path / "index.html").write_bytes(b"my home page")
    with pytest.raises(InputError, match=r"index\.html is in the way"):
        write(tmp_path, "1", OLD)
    assert contents(tmp_path) == {"index.html": b"my home page"}


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_part_is_kept_only_while_its_files_are_whole(tmp_path, spoil):
    assert [write(tmp_path, "1", OLD), write(tmp_path, "1", OLD)] == [False, True]
    spoil(tmp_path / "a/figures/x.pdf")
    assert not write(tmp_path, "1", OLD)
    assert contents(tmp_path) == OLD


@pytest.mark.parametrize("then", [("1", OLD), ("2", NEW)])
@pytest.mark.parametrize("moves", range(5))
def test_a_build_that_dies_at_any_move_is_put_right_by_the_next(tmp_path, monkeypatch, moves, then):
    write(tmp_path, "1", OLD)
    replace, left = Path.replace, iter(range(moves))

    def dying(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        write(tmp_path, "2", NEW)
    assert contents(tmp_path).items() <= OLD.items() | NEW.items()
    write(tmp_path, *then)
    assert contents(tmp_path) == then[1]


def test_the_ledger_cannot_delete_outside_the_folder(tmp_path):
    out, outside = tmp_path / "out", tmp_path / "precious.txt"
    outside.write_text("mine")
    write(out, "1", OLD)
    ledger = json.loads((out / ".report/ledger.json").read_text())
    ledger["owned"] += ["../precious.txt", str(outside)]
    (out / ".report/ledger.json").write_text(json.dumps(ledger))
    write(out, "2", NEW)
    assert outside.read_text() == "mine"


@pytest.mark.parametrize(("ledger", "message"), [('{"format": 2}', "newer release"), ("{", "damaged")])
def test_an_unreadable_ledger_is_refused(tmp_path, ledger, message):
    write(tmp_path, "1", OLD)
    (tmp_path / ".report/ledger.json").write_text(ledger)
    with pytest.raises(InputError, match=message):
        write(tmp_path, "2", NEW)
    assert contents(tmp_path) == OLD
