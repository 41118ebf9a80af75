from __future__ import annotations

import os
import signal
from pathlib import Path

import pytest

import rowmill
from rowmill import InvalidError, JobError, JobState, JobStatus, Store, Table

# A mapper that waits for a file, but not for ever.
WAITING = {"mapper": "sh -c 'for _ in $(seq 1200); do [ -e go ] && break; sleep 0.05; done; cat'"}


@pytest.fixture(autouse=True)
def _words(_own_surroundings: None) -> None:
    Path("words.txt").write_text("to be or not to be\n")


def test_a_job_with_progress_and_modes(store: Store, name: str) -> None:
    seen: list[JobStatus] = []
    counts = store.table(name)
    status = store.run("wordcount", "text:words.txt", counts, progress=seen.append, reducers=2)
    assert (status.state, status.counters["OUTPUT_ROWS"]) == (JobState.SUCCEEDED, 4)
    assert seen
    assert not any(one.ended for one in seen)
    assert counts.get("be") == {"cf:count": 2}
    with pytest.raises(JobError, match="merge") as failure:
        store.run("wordcount", "text:words.txt", counts)
    assert store.job(failure.value.status.id).status().state == JobState.FAILED
    store.run("wordcount", ["text:words.txt"], [f"table:{name}"], mode="replace", combine=False)
    assert status.id in [one.id for one in store.jobs()]


def test_a_selection_narrows_the_scan(store: Store, table: Table[str]) -> None:
    for key in ("a1", "a2", "b1"):
        table.put(key, {"g:c": "x"})
    store.run("column-count", table, "text:out", parameters={"column": "g:c"}, prefix="a", reducers=1)
    assert Path("out/part-r-00000").read_text() == "x\t2\n"


def test_bad_jobs(store: Store) -> None:
    with pytest.raises(JobError, match="nonesuch"):
        store.start("nonesuch", "text:words.txt", "table:never")
    with pytest.raises(InvalidError, match="FORMAT:PATH"):
        store.run("wordcount", "words.txt", "table:never")
    with pytest.raises(InvalidError, match="mode"):
        store.run("wordcount", "text:words.txt", "table:never", mode="append")
    with pytest.raises(TypeError, match="reducer"):
        store.run("wordcount", "text:words.txt", "table:never", reducer=1)
    with pytest.raises(rowmill.NotFoundError):
        store.job(10**6).kill()


def test_ctrl_c_kills_the_job(store: Store, name: str) -> None:
    def interrupt_soon(status: JobStatus) -> None:
        if status.state == JobState.MAPPING and not armed:
            armed.append(signal.setitimer(signal.ITIMER_REAL, 0.05))

    armed: list[object] = []
    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        store.run("streaming", "text:words.txt", f"table:{name}", parameters=WAITING, progress=interrupt_soon)
    signal.signal(signal.SIGALRM, usual)
    assert store.jobs()[-1].state == JobState.KILLED
    assert not store.table(name).exists()


def test_a_detached_job_outlives_its_client() -> None:
    with rowmill.connect(create=True) as first:
        kept = first.start("streaming", "text:words.txt", "table:kept", parameters=WAITING).id
        killed = first.start("streaming", "text:words.txt", "table:killed", parameters=WAITING)
        with pytest.raises(TimeoutError):
            killed.wait(timeout=0.05)
        assert killed.kill().state == killed.kill().state == JobState.KILLED
        with pytest.raises(JobError, match="wrote nothing"):
            killed.wait()
    with rowmill.connect() as second:
        Path("go").touch()
        assert second.job(kept).wait().counters["OUTPUT_ROWS"] == 1
        assert isinstance(second.job(kept).log(), str)
        assert second.tables() == ["kept"]


def test_a_job_whose_daemon_dies_is_uncertain() -> None:
    with rowmill.connect(create=True) as store:
        daemons = [store.status().pid]

        def kill_daemon(status: JobStatus) -> None:
            if status.state == JobState.MAPPING and daemons:
                os.kill(daemons.pop(), signal.SIGKILL)

        with pytest.raises(rowmill.UncertainError):
            store.run("streaming", "text:words.txt", "table:t", parameters=WAITING, progress=kill_daemon)
        Path("go").touch()
        assert store.tables() == []


def test_deploying(store: Store, monkeypatch: pytest.MonkeyPatch) -> None:
    bundled = Path(next(one.path for one in store.plugins() if one.name == "invert"))
    monkeypatch.setattr("rowmill._deploy._PIECE_BYTES", bundled.stat().st_size // 3)
    assert [one.name for one in store.deploy(bundled).plugins] == ["invert"]
    assert (store.folder / "plugins/invert.so").read_bytes() == bundled.read_bytes()
    Path("junk.so").write_text("junk")
    with pytest.raises(rowmill.Error, match=r"junk\.so"):
        store.deploy("junk.so")
