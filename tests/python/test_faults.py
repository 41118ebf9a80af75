"""Daemons that die, threads, forks and signals."""

from __future__ import annotations

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import zmq

import rowmill
from conftest import fill_pages
from rowmill import InvalidError, Store, Table, UnavailableError, UncertainError, _link
from rowmill import _messages as wire


@pytest.fixture
def store(_own_surroundings: None) -> Iterator[Store]:
    with rowmill.connect(create=True) as opened:
        yield opened


def lose_answer(monkeypatch: pytest.MonkeyPatch, kind: type, mishap: object) -> None:
    """The next such answer is dropped, and `mishap` is called."""
    received, spared = _link.Link.received, [mishap]

    def unlucky(link: _link.Link) -> Iterator[tuple[int, wire.Message]]:
        for request_id, message in received(link):
            if isinstance(message, kind) and spared:
                spared.pop()()
            else:
                yield request_id, message

    monkeypatch.setattr(_link.Link, "received", unlucky)


def test_a_write_that_was_applied_but_not_answered_applies_once(
    table: Table[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    daemon = table.store.status().pid
    lose_answer(monkeypatch, wire.Results, lambda: os.kill(daemon, signal.SIGKILL))
    assert table.increment("r", "f:long", 5) == 5
    assert table.get("r") == {"f:long": 5}
    assert table.store.status().pid != daemon


def test_any_other_change_is_uncertain(table: Table[str], monkeypatch: pytest.MonkeyPatch) -> None:
    daemon = table.store.status().pid
    lose_answer(monkeypatch, wire.Done, lambda: os.kill(daemon, signal.SIGKILL))
    with pytest.raises(UncertainError, match=r"daemon\.log"):
        table.alter("new")
    assert len(table.describe().schema.families) == 3


def test_a_write_is_uncertain_if_no_daemon_follows(
    table: Table[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    daemon, path = table.store.status().pid, os.environ["PATH"]
    monkeypatch.setenv("PATH", "")
    lose_answer(monkeypatch, wire.Results, lambda: os.kill(daemon, signal.SIGKILL))
    with pytest.raises(UncertainError, match="none can be started"):
        table.increment("r", "f:long")
    with pytest.raises(UnavailableError):
        table.increment("r", "f:long")
    monkeypatch.setenv("PATH", path)
    assert table.get("r") == {"f:long": 1}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_writers_carry_on_through_deaths(table: Table[str], how: int) -> None:
    ending = threading.Event()

    def count() -> list[int]:
        sums = []
        while not ending.is_set():
            sums.append(table.increment("sum", "f:long"))
        return sums

    with ThreadPoolExecutor() as pool, table.batch(request_bytes=2000) as batch:
        counters = [pool.submit(count) for _ in range(2)]
        try:
            killed = 0
            for number in range(1500):
                batch.put(f"{number % 500}", {"f:int": number})
                if number % 500 == 250 and (daemon := table.store.status().pid) != killed:
                    os.kill(killed := daemon, how)
        finally:
            ending.set()
    sums = sorted(counters[0].result() + counters[1].result())
    assert sums == list(range(1, table.get("sum")["f:long"] + 1))
    assert dict(table.scan(columns="f:int")) == {f"{row}": {"f:int": 1000 + row} for row in range(500)}


@pytest.mark.parametrize("is_noticed_first", [False, True])
def test_a_scan_fails_with_its_daemon(table: Table[str], is_noticed_first: bool) -> None:
    fill_pages(table)
    scan = table.scan()
    os.kill(table.store.status().pid, signal.SIGKILL)
    if is_noticed_first:
        assert table.count() == 40
    with pytest.raises(UnavailableError):
        list(scan)
    assert len(list(table.scan())) == 40


def test_a_resident_daemon_is_joined_and_left_running(tmp_path: Path) -> None:
    words = [shutil.which("rowmill"), "serve", "--data", tmp_path]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert any("ready" in line for line in daemon.stderr)
            for _ in range(2):
                with rowmill.connect(tmp_path) as store:
                    assert not store.status().on_demand
        finally:
            daemon.terminate()


def test_clients_that_come_and_go_at_once() -> None:
    with rowmill.connect(create=True) as store:
        store.create_table("t", "f")

    def visit(_: int) -> int:
        with rowmill.connect() as own:
            return own.table("t").increment("r", "f:n")

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(visit, range(9))) == list(range(1, 10))


def test_a_forked_child_has_its_own_session(table: Table[str]) -> None:
    fill_pages(table)
    scan, batch = table.scan(), table.batch()
    batch.put("parent", {"g:a": "1"})

    def child() -> None:
        assert table.increment("sum", "f:long") == 1
        for inherited in (lambda: list(scan), lambda: batch.put("child", {"g:a": "1"})):
            with pytest.raises(InvalidError, match="belongs to the parent"):
                inherited()
        table.store.close()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    assert table.get("parent") == {}
    assert len(list(scan)) == 40
    assert table.increment("sum", "f:long") == 2


def test_a_forked_child_that_exits_leaves_the_parent_alone(table: Table[str]) -> None:
    program = f"""
import os, rowmill
table = rowmill.connect().table({table.name!r})
table.batch().put("parent", {{"f:int": 1}})
for uses_it in (False, True):
    if os.fork() == 0:
        raise SystemExit(uses_it and table.count())
    assert os.wait()[1] == 0
assert table.count() == 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert table.count() == 1


def interrupt() -> None:
    raise KeyboardInterrupt


def test_ctrl_c_spares_the_session(table: Table[str], monkeypatch: pytest.MonkeyPatch) -> None:
    fill_pages(table)
    scan = table.scan()
    lose_answer(monkeypatch, wire.RowCount, interrupt)
    with pytest.raises(KeyboardInterrupt):
        table.count()
    assert len(list(scan)) == 40


def test_ctrl_c_that_costs_an_answer_hangs_nothing(
    table: Table[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    batch = table.batch()
    batch.put("r", {"f:int": 1})
    receive = zmq.Socket.recv
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(zmq.Socket, "recv", lambda *given: receive(*given) and interrupt())
        batch.flush()
    batch.flush()
    assert len(table.get_cells("r")) == 1


def test_a_call_from_a_signal_handler_is_refused(table: Table[str], monkeypatch: pytest.MonkeyPatch) -> None:
    lose_answer(monkeypatch, wire.RowCount, lambda: signal.raise_signal(signal.SIGALRM))
    usual = signal.signal(signal.SIGALRM, lambda *_: table.describe())
    with pytest.raises(InvalidError, match="signal handler"):
        table.count()
    signal.signal(signal.SIGALRM, usual)
    assert table.count() == 0
