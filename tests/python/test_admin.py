from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rowmill
from conftest import command
from rowmill import ConflictError, Family, InvalidError, NotFoundError, Store, Table, Type


def test_the_life_of_a_table(store: Store) -> None:
    assert not store.table("life").exists()
    table = store.create_table("life", ["z", Family("a", ttl_seconds=999)], types={"z:n": "long"})
    with pytest.raises(ConflictError):
        store.create_table("life", "a")
    assert "life" in store.tables()
    table.alter("a", versions=2, ttl_seconds=0)
    table.alter("new")
    table.declare({"z:n": None, "new:x": Type.FLOAT})
    table.drop_family("z")
    assert table.describe().schema.families == [Family("a", 2), Family("new", types={"x": Type.FLOAT})]
    table.put("k", {"new:x": 2})
    table.flush()
    table.compact()
    table.split("p")
    assert [(one.range.start, one.range.stop) for one in table.regions()] == [(b"", b"p"), (b"p", b"")]
    assert table.get("k") == {"new:x": 2.0}
    table.truncate()
    assert table.count() == 0
    with pytest.raises(ConflictError):
        table.drop()
    table.disable()
    table.enable()
    table.disable()
    table.drop()
    assert not table.exists()
    assert store.check() == []


def test_bad_types_are_refused(table: Table[str]) -> None:
    with pytest.raises(InvalidError, match="use string, bool, short"):
        table.declare({"f:a": "integer"})
    with pytest.raises(NotFoundError, match="no family"):
        table.declare({"typo:a": "int"})
    with pytest.raises(InvalidError, match="none of the families"):
        table.store.create_table("never", "f", types={"typo:a": "int"})


def test_types_that_another_client_declares(table: Table[str]) -> None:
    with rowmill.connect(table.store.folder) as other:
        table.put("r", {"f:long": 0})
        other.table(table.name).declare({"g:n": "int"})
        table.put("r", {"g:n": 1})
        other.table(table.name).declare({"g:n": None})
        assert list(table.scan(columns="g")) == [("r", {"g:n": "\0\0\0\1"})]


def test_snapshots(store: Store, table: Table[str]) -> None:
    table.put("r", {"f:int": 1})
    table.snapshot("before")
    table.put("r", {"f:int": 2})
    table.declare({"f:int": "float"})
    store.restore_snapshot("before")
    assert table.get("r") == {"f:int": 1}
    store.export_snapshot("before", "backup")
    store.drop_snapshot("before")
    assert store.import_snapshot(Path("backup"), "again") == "again"
    assert [(one.snapshot, one.table) for one in store.snapshots()] == [("again", table.name)]
    assert store.clone_snapshot("again", "clone").get("r") == {"f:int": 1}


def test_a_long_odd_path_and_the_end_of_the_daemon(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    folder = tmp_path / ("long " * 40) / '$HOME "é\udcff' / ("x" * 200)
    with pytest.raises(NotFoundError, match="create=True"):
        rowmill.connect(folder)
    monkeypatch.setenv("ROWMILL_DATA", str(folder))
    descriptors = os.listdir("/proc/self/fd")
    with rowmill.connect(create=True) as store:
        table = store.create_table("t", "f")
        table.batch().put("r", {"f:a": "left in a batch"})
        status = store.status()
        assert (status.folder, status.on_demand) == (str(folder), True)
    deadline = time.monotonic() + 30  # the daemon frees the store first, and ends a moment later
    while os.path.exists(f"/proc/{status.pid}/exe"):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert os.listdir("/proc/self/fd") == descriptors
    assert (folder / "run").stat().st_mode & 0o777 == 0o700
    assert command(store, "scan", "t") == "r\tf:a\tleft in a batch\n"
    store.close()
    with pytest.raises(InvalidError, match="closed"):
        table.get("r")


def test_a_program_that_forgets_to_close_loses_nothing() -> None:
    program = (
        "import rowmill; rowmill.connect(create=True).create_table('t', 'f').batch().put('r', {'f:': '1'})"
    )
    assert subprocess.run([sys.executable, "-c", program], check=True, capture_output=True).stderr == b""
    assert rowmill.connect().table("t").get("r") == {"f:": "1"}


def test_without_the_programs(store: Store, monkeypatch: pytest.MonkeyPatch) -> None:
    installed = shutil.which("rowmill")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(rowmill.UnavailableError, match="run `rowmill serve`"):
        rowmill.connect("new", create=True)
    with rowmill.connect(store.folder) as joined:
        assert joined.status().pid == store.status().pid
    with rowmill.connect("new", command=installed) as started:
        assert started.tables() == []


def test_what_is_no_store() -> None:
    Path("file").touch()
    with pytest.raises(rowmill.Error, match="cannot open the store in file"):
        rowmill.connect("file", create=True)
    with pytest.raises(InvalidError, match="tcp://HOST:PORT"):
        rowmill.connect("ipc://somewhere", create=True)
    Path("broken").mkdir()
    Path("broken/store").touch()
    with pytest.raises(rowmill.Error, match=r"cannot open the store in .*broken: .*store"):
        rowmill.connect("broken")
