"""Jobs on several nodes give one machine's answers, whichever node is lost and whenever."""

import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

import rowmill
from harness.cluster import BUILD, Cluster, Node
from harness.processes import PATIENCE, family_of, wait_for

StartCluster = Callable[..., Cluster]

ROWS = 6000
_dice = random.Random(5)
WORDS = {f"r{row:05}": f"w{_dice.randrange(200):03}" for row in range(ROWS)}
NAMES = {f"w{word:03}": f"name {word}" for word in range(0, 200, 2)}
ORDERS = {
    f"{user}:{_dice.choice((2017, 2018))}0101000000{order:03}": _dice.randrange(4000) / 4
    for user in range(300)
    for order in range(20)
}
_outputs = itertools.count()


def gated_answer() -> str:
    rows = defaultdict(list)
    for row, word in WORDS.items():
        rows[word].append(f"{row} ")
    return "".join(f"{word}\tf:rows\t{''.join(rows[word])}\n" for word in sorted(rows))


def fill(cluster: Cluster) -> Cluster:
    """`words` has several regions, and rows both in segments and unflushed."""
    for node in cluster.nodes:
        (node.data / "plugins").mkdir(exist_ok=True)
        shutil.copy(BUILD / "test-plugins" / "gated.so", node.data / "plugins")
    for name, cells in (("words", WORDS), ("names", NAMES), ("orders", ORDERS)):
        (cluster.folder / f"{name}.tsv").write_text(
            "".join(f"{row}\t{cell}\n" for row, cell in cells.items())
        )
    cluster.run("create", "words", "f", "--splits", "r00500,r02000,r02100,r04000,r05000")
    cluster.run("import", "words", "words.tsv", "--columns", "ROW,f:word")
    cluster.run("import", "names", "names.tsv", "--columns", "ROW,f:name")
    cluster.run("import", "orders", "orders.tsv", "--columns", "ROW,cf1:money=double")
    cluster.run("put", "words", "r00007", "f:word=stale")
    for row in ("r00007", "r03000", "r05999"):
        cluster.run("put", "words", row, f"f:word={WORDS[row]}")
    cluster.wait_healthy()
    return cluster


@pytest.fixture(scope="module")
def three(cluster: Cluster) -> Cluster:
    return fill(cluster)


@pytest.fixture(scope="module")
def four(start_shared_cluster: StartCluster) -> Cluster:
    return fill(start_shared_cluster(4, settings={"worker-ports": "28000-28009"}))


@pytest.fixture
def healed(four: Cluster) -> Iterator[Cluster]:
    """For a test that harms it. Afterwards, nothing of its jobs may be left."""
    yield four
    four.revive()
    four.wait_healthy()
    wait_for("the jobs' leftovers to go", lambda: not leftovers(four))


def leftovers(cluster: Cluster) -> list[object]:
    """Each node keeps one worker warm, which has loaded no plugin."""
    found: list[object] = []
    for node in cluster.nodes:
        found += (node.data / "run" / "work").glob("*")
        found += family_of(node.pid)[2:]
    return found


def segments(cluster: Cluster) -> set[str]:
    return {file.name for node in cluster.nodes for file in node.data.glob("store/**/commit-*")}


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@dataclass
class Gated:
    """A run of a job that waits at a gate. Its client asks `supervisor` first."""

    cluster: Cluster
    supervisor: Node
    gate: Path
    table: str
    client: "subprocess.Popen[str]"

    @staticmethod
    def start(cluster: Cluster, supervisor: Node, phase: str, *more: str, job: str = "gated") -> "Gated":
        gate = Path(tempfile.mkdtemp(dir=cluster.folder))
        table = f"out{next(_outputs)}"
        # A second commit of the same output would show as a second version.
        cluster.run("create", table, "f", "--versions", "3")
        client = cluster.spawn(
            *("run", job, "--input", "table:words", "--output", f"table:{table}", "--merge"),
            *("-D", f"gate={gate}", "-D", f"phase={phase}", "--format", "jsonl", *more),
            via=[supervisor, *(node for node in cluster.nodes if node is not supervisor)],
        )
        run = Gated(cluster, supervisor, gate, table, client)
        wait_for("a worker at the gate", lambda: run.workers() or client.poll())
        assert run.workers(), client.communicate()
        return run

    def workers(self) -> list[int]:
        return [int(file.name) for file in self.gate.glob("[0-9]*")]

    def id(self) -> int:
        return next(
            job["id"] for job in self.cluster.records("jobs") if job["outputs"] == [f"table:{self.table}"]
        )

    def open(self) -> None:
        (self.gate / "open").touch()

    def status(self) -> dict[str, Any]:
        output, errors = self.client.communicate(timeout=PATIENCE)
        assert output, errors
        return json.loads(output)

    def check_answer(self, status: dict[str, Any] | None = None, answer: str | None = None) -> dict[str, Any]:
        status = status or self.status()
        assert status["state"] == "succeeded", status
        assert status["counters"]["MAP_INPUT_RECORDS"] == ROWS
        assert self.cluster.run("scan", self.table, "--versions", "3").stdout == (answer or gated_answer())
        return status

    def wait_for_workers_to_end(self) -> None:
        wait_for("the workers to end", lambda: not any(map(is_running, self.workers())))


JOBS = [
    "order-totals --input table:orders",
    "wordcount --input text:words.tsv --workers 2",
    "column-count --input table:words -D column=f:word",
    "url-count --input tsv:words.tsv -D field=1",
    "invert --input table:words -D column=f:word --memory 1M",
    "gated --input table:words --start r00400 --stop r04500",
    "gated --input table:words --filter PageFilter(2500)",
    "gated-lookup --input table:words",
    "copy-table --input table:words",
    "join --input table:words --input table:names -D left=f:word",
]


def answers(cluster: Cluster) -> dict[str, object]:
    found: dict[str, object] = {}
    for number, job in enumerate(JOBS):
        node = cluster.nodes[number % len(cluster.nodes)]
        (status,) = cluster.records("run", *job.split(), "--output", f"table:answer{number}", via=[node])
        found[job] = status["counters"]["MAP_INPUT_RECORDS"], cluster.run("scan", f"answer{number}").stdout
    cluster.run("run", "gated", "--input", "table:words", "--output", "text:parts", "--reducers", "5")
    parts = sorted((cluster.folder / "parts").iterdir())
    found["text"] = [part.name for part in parts], "".join(part.read_text() for part in parts)
    return found


def test_answers_are_those_of_one_machine(start_cluster: StartCluster, three: Cluster, four: Cluster) -> None:
    expected = answers(fill(start_cluster(1, etcd=0)))
    assert answers(three) == expected
    assert answers(four) == expected


def test_every_node_maps_and_any_node_tells_of_the_job(three: Cluster) -> None:
    run = Gated.start(three, three.nodes[0], "mapping")
    wait_for(
        "each node's worker", lambda: all(set(family_of(one.pid)) & set(run.workers()) for one in three.nodes)
    )
    job = str(run.id())
    assert [three.records("job", job, via=[node])[0]["state"] for node in three.nodes] == ["mapping"] * 3
    watcher = three.spawn("job", job, "--wait", via=[three.nodes[1]])
    run.open()
    assert run.check_answer()["counters"]["SHUFFLE_REMOTE_BYTES"] > 0
    assert watcher.wait(PATIENCE) == 0
    log = three.nodes[2].run("job", job, "--log").stdout
    assert [word for word in set(WORDS.values()) if log.count(f"reduced {word}") != 1] == []


@pytest.mark.parametrize("end", ["failure", "kill", "client"])
def test_a_job_that_does_not_succeed_leaves_no_trace(three: Cluster, end: str) -> None:
    before = segments(three)
    run = Gated.start(three, three.nodes[0], "reducing", "-D", "refuse=w199")
    job = str(run.id())
    if end == "failure":
        run.open()
        assert "reduce gives up" in run.status()["error"]
    elif end == "kill":
        three.nodes[1].run("kill", job)
        assert run.status()["state"] == "killed"
    else:
        run.client.kill()
        wait_for("the job's end", lambda: "went away" in (three.records("job", job)[0]["error"] or ""))
    assert not any(map(is_running, run.workers()))
    assert three.run("count", run.table).stdout == "0\n"
    wait_for("its files to go", lambda: segments(three) <= before and not leftovers(three))


class CommittingError(Exception):
    pass


def hold_the_commit(run: Gated) -> None:
    """Lets the job go on, while etcd cannot decide."""

    def observe(status: rowmill.JobStatus) -> None:
        if not run.cluster.etcd[0].is_paused:
            run.cluster.etcd[0].pause()
            run.open()
        if status.state == rowmill.JobState.COMMITTING:
            raise CommittingError

    with (
        rowmill.connect(run.supervisor.address, keys=run.cluster.keys) as store,
        pytest.raises(CommittingError),
    ):
        store.job(run.id()).wait(progress=observe)


@pytest.mark.parametrize(
    ("phase", "role", "is_master"),
    [
        (phase, role, (first + second) % 2 == 0)
        for first, phase in enumerate(["planning", "mapping", "reducing", "committing"])
        for second, role in enumerate(["supervisor", "worker"])
    ],
)
def test_a_job_survives_the_loss_of_a_node(healed: Cluster, phase: str, role: str, is_master: bool) -> None:
    nodes = [one for one in healed.records("status") if "node" in one]
    victim = healed.node_at(next(one["node"] for one in nodes if one["master"] == is_master))
    supervisor = victim if role == "supervisor" else next(one for one in healed.nodes if one is not victim)
    before = segments(healed)
    run = Gated.start(healed, supervisor, "reducing" if phase == "committing" else phase)
    job = run.id()
    if phase == "committing":
        hold_the_commit(run)
    victim.kill()
    healed.etcd[0].resume()
    run.open()
    assert run.check_answer()["id"] == job
    run.wait_for_workers_to_end()
    healed.revive()
    healed.run("truncate", run.table)
    wait_for("the files of each run to go", lambda: segments(healed) <= before)


def test_a_supervisor_that_wakes_up_commits_nothing(healed: Cluster) -> None:
    run = Gated.start(healed, healed.nodes[1], "reducing", "--detach")
    job = str(run.id())
    run.client.communicate(timeout=PATIENCE)
    run.supervisor.pause()
    run.open()
    (status,) = healed.records("job", job, "--wait")
    run.supervisor.resume()
    wait_for("the old supervisor to give up", lambda: f"job {job} (gated) ended" in run.supervisor.output())
    assert run.check_answer(status)["counters"]["JOB_RESTARTS"] >= 1


@pytest.mark.parametrize("end", [Node.stop, Node.kill])
def test_a_job_and_the_clients_files_outlast_a_rolling_restart(
    healed: Cluster, end: Callable[[Node], None]
) -> None:
    """The supervisor goes last, when each node that had a second copy has lost it."""
    gate = Path(tempfile.mkdtemp(dir=healed.folder))
    mapper = f"mapper=sh -c 'touch {gate}/reached; until test -e {gate}/open; do sleep 0.05; done; cat'"
    client = healed.spawn(
        *("run", "streaming", "--input", "text:words.tsv", "--output", f"text:{gate}/copy", "-D", mapper),
        via=healed.nodes,
    )
    wait_for("the mapper", (gate / "reached").exists)
    for node in healed.nodes[1:]:
        (gate / "reached").unlink()
        node.restart()
        wait_for("the mapper again", lambda: (gate / "reached").exists() or client.poll())
        healed.wait_healthy()
    end(healed.nodes[0])
    (gate / "open").touch()
    errors = client.communicate(timeout=PATIENCE)[1]
    assert client.returncode == 0, errors
    parts = sorted((gate / "copy").glob("part-*"))
    assert "".join(part.read_text() for part in parts) == (healed.folder / "words.tsv").read_text()


@pytest.mark.parametrize("job", ["gated", "gated-lookup"])
def test_a_straggler_is_overtaken(healed: Cluster, job: str) -> None:
    run = Gated.start(healed, healed.nodes[0], "mapping", "-D", "holds-one=true", job=job)
    names = "".join(f"{row}\tf:name\t{NAMES[word]}\n" for row, word in WORDS.items() if word in NAMES)
    status = run.check_answer(answer=None if job == "gated" else names)
    assert any("overtook" in note for note in status["notes"])
    run.wait_for_workers_to_end()


def test_a_worker_that_dies_in_the_shuffle_costs_no_node(healed: Cluster) -> None:
    run = Gated.start(healed, healed.nodes[0], "reducing")
    remote = wait_for(
        "another node's worker", lambda: set(run.workers()) - set(family_of(run.supervisor.pid))
    )
    os.kill(remote.pop(), signal.SIGKILL)
    run.open()
    counters = run.check_answer()["counters"]
    assert (counters["WORKER_RETRIES"], counters.get("JOB_RESTARTS")) == (1, None)
