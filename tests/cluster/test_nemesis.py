"""Linked lists and linearizable registers under every kind of fault. `./dev soak` runs this for longer."""

import json
import os
import shutil
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import pytest

from conftest import StartCluster
from harness import report
from harness.cluster import BUILD, FAKETIME, Cluster
from harness.network import leave_host_network
from loads import CHECKER, LinkedLists, Registers, rows_not_linearizable
from nemesis import Nemesis

FAULTS = int(os.environ.get("ROWMILL_TEST_FAULTS", "0"))  # 0: each kind once
SEED = int(os.environ.get("ROWMILL_TEST_SEED", "1"))
IS_SANITIZED = "ROWMILL_SANITIZERS:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()

pytestmark = pytest.mark.skipif(not CHECKER.exists(), reason="./dev test builds the checker of histories")


@pytest.mark.parametrize(
    ("history", "is_linearizable"),
    [
        ([("put", 5, 1), ("increment", 2, 7), ("swap", 9, 0), ("get", 0, 7)], True),
        ([("put", 5, 1), ("put", 6, 1), ("get", 0, 5)], False),  # stale
        ([("increment", 2, 2), ("get", 0, 4)], False),  # applied twice
        ([("swap", 5, 1), ("swap", 6, 1)], False),  # both expect 0
        ([("increment", 2, None), ("get", 0, 0)], True),
        ([("increment", 2, None), ("get", 0, 0), ("get", 0, 2)], True),
        ([("increment", 2, None), ("get", 0, 2), ("get", 0, 0)], False),  # seen, and then lost
    ],
)
def test_the_checker(
    history: list[tuple[str, int, int | None]], is_linearizable: bool, tmp_path: Path
) -> None:
    entries = (
        {"row": "r", "kind": kind, "value": value, "result": result, "start": 2 * turn, "end": 2 * turn + 1}
        for turn, (kind, value, result) in enumerate(history)
    )
    (tmp_path / "history").write_text("\n".join(map(json.dumps, entries)))
    assert rows_not_linearizable(tmp_path / "history") == ([] if is_linearizable else ["r Illegal"])


@pytest.fixture
def cluster(start_cluster: StartCluster) -> Iterator[Cluster]:
    """Its logs and the history stay in the build folder."""
    if not leave_host_network():
        warnings.warn("partitions are skipped: they need network namespaces, and so root", stacklevel=1)
    settings = {"memtable-size": "1M", "region-size": "2M", "rebuild-after": 3}
    started = start_cluster(0, etcd=3, settings=settings, namespaces=leave_host_network())
    yield started
    kept = BUILD / "nemesis"
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir()
    for file in [*started.folder.glob("*.log"), *started.folder.glob("*.jsonl")]:
        shutil.copy(file, kept)


def figures(nemesis: Nemesis, lists: LinkedLists, registers: Registers, seconds: float) -> str:
    counts = {
        **{f"Fault: {kind.replace('_', ' ')}": count for kind, count in sorted(nemesis.counts.items())},
        "Faults": nemesis.counts.total(),
        "Seconds": round(seconds),
        "Operations in the history": registers.operations,
        "Uncertain requests": registers.uncertain + lists.uncertain,
        "Failed requests": registers.failed + lists.failed,
        "Links": len(lists.links),
        "Regions": sum(len(lists.cluster.records("regions", load.table)) for load in (lists, registers)),
    }
    rows = [[name, f"{count:,}"] for name, count in counts.items()]
    rows.append(["Longest gap between a writer's acknowledgements, s", f"{lists.longest_gap:.1f}"])
    errors = [f"{count} x {text}" for text, count in (registers.errors + lists.errors).most_common(10)]
    return "\n".join([report.table([f"Seed {SEED}", ""], rows), *errors])


@pytest.mark.skipif(IS_SANITIZED and not FAULTS, reason="too slow with sanitizers")
def test_no_link_breaks_and_histories_are_linearizable(cluster: Cluster) -> None:
    assert FAKETIME.exists(), "install libfaketime"
    for _ in range(4):
        node = cluster.add_node(start=False)
        if not IS_SANITIZED:  # ASan must be the first library
            node.skew(0)
    cluster.revive()
    lists, registers = LinkedLists(cluster, SEED), Registers(cluster, SEED)
    nemesis = Nemesis(cluster, [lists.table, registers.table], SEED, skews=not IS_SANITIZED)
    cluster.wait_healthy()
    print(f"seed {SEED}")
    started = time.monotonic()
    with lists, registers:
        for _ in range(FAULTS or len(nemesis.faults)):
            nemesis.strike()
            lists.wait_for_a_write()
            registers.check()
    cluster.wait_healthy()
    print(figures(nemesis, lists, registers, time.monotonic() - started))

    lists.verify()
    registers.verify()
    cluster.run("check")
    assert registers.operations > 10 * nemesis.counts.total()

    # Both checks must notice a single fault in this very run.
    lost, previous = next(iter(lists.links.items()))
    cluster.run("delete", "links", lost)
    assert sorted(lists.run_job("broken")[1]) == sorted(
        [f"{lost} rows=0 pointers=1", f"{previous} rows=1 pointers=0"]
    )
    entries = [json.loads(line) for line in registers.history.read_text().splitlines()[:5000]]
    last = [entry for entry in entries if entry["kind"] == "increment" and entry["result"]][-1]
    stale = last | {"kind": "get", "result": 0, "start": last["end"] + 1, "end": last["end"] + 2}
    with registers.history.open() as lines:
        forged = [line for line in lines if last["row"] in line]
    (cluster.folder / "forged").write_text("".join(forged) + json.dumps(stale))
    assert rows_not_linearizable(cluster.folder / "forged") == [f"{last['row']} Illegal"]
