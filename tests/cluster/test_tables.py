"""Tables and their replicas, as nodes come and go."""

import resource
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

import rowmill
from conftest import StartCluster
from harness.cluster import ROWMILL, Cluster, Node
from harness.commands import BenchError
from harness.processes import wait_for


def connect(cluster: Cluster) -> rowmill.Store:
    return rowmill.connect([node.address for node in cluster.nodes if node.is_started], keys=cluster.keys)


def primary_of(cluster: Cluster, table: str) -> Node:
    return cluster.node_at(cluster.records("regions", table)[0]["primary"])


def read_from_each_replica(cluster: Cluster, *words: str) -> list[str]:
    """What a command prints when each of three nodes in turn has the only copy that is up."""
    outputs = []
    for survivor in cluster.nodes:
        cluster.wait_healthy()
        for node in cluster.nodes:
            if node is not survivor:
                node.stop()
        outputs.append(survivor.run(*words).stdout)
        cluster.revive()
    return outputs


def test_a_store_of_one_machine_becomes_a_cluster(start_cluster: StartCluster) -> None:
    cluster = start_cluster(0)
    first = cluster.add_node(start=False)

    def alone(*words: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            [ROWMILL, "--data", first.data, *words], capture_output=True, text=True, check=False
        )

    for words in (
        "create t f --versions 2 --splits m",
        "put t a f:x=flushed --timestamp 1",
        "flush t",
        "put t a f:x=logged --timestamp 2",
        "put t z f:x=last",
        "split t x",
        "snapshot create t monday",
        *("create gone f", "split gone m", "disable gone", "drop gone"),
    ):
        assert alone(*words.split()).returncode == 0, words
    scan = ("scan", "t", "--versions", "2", "--timestamps")
    before = alone(*scan).stdout
    assert before.count("\n") == 3

    first.start()
    assert cluster.run(*scan).stdout == before
    cluster.add_node()
    cluster.run("create", "u", "f")
    cluster.run("put", "u", "a", "f:x=1")
    third = cluster.add_node()
    wait_for("the snapshot to spread", lambda: third.run("snapshot", "list").stdout)
    cluster.wait_healthy()
    first.stop()
    assert "is a node of a cluster" in alone("list").stderr
    first.wipe()
    assert cluster.run(*scan).stdout == before
    cluster.run("snapshot", "clone", "monday", "v")
    assert cluster.run("scan", "v", *scan[2:]).stdout == before

    # A second store with tables is refused, and stays what it was.
    assert alone("create", "own", "f").returncode == 0
    with pytest.raises(BenchError, match="has tables of its own"):
        first.start()
    assert alone("list").stdout == "own\n"


def test_the_nodes_key_changes_only_for_all_of_them(start_cluster: StartCluster) -> None:
    cluster = start_cluster(2)
    cluster.run("create", "t", "f")
    cluster.run("put", "t", "a", "f:x=1")
    cluster.keys = cluster.folder / "new.key"
    subprocess.run([ROWMILL, "keygen", cluster.keys], check=True, capture_output=True)
    first, second = cluster.nodes
    first.stop()
    for node in (cluster.add_node(start=False), first):
        with pytest.raises(BenchError, match="have another key file"):
            node.start()
    second.kill()
    first.start()
    cluster.revive()
    assert cluster.run("scan", "t").stdout == "a\tf:x\t1\n"


def test_a_node_keeps_its_data_from_an_etcd_that_is_not_its_own(start_cluster: StartCluster) -> None:
    cluster = start_cluster(2)
    cluster.run("create", "t", "f")
    cluster.run("put", "t", "a", "f:x=1")
    etcd, backup = cluster.etcd[0], cluster.folder / "backup"
    etcd.stop()
    shutil.copytree(etcd.data, backup)
    etcd.start()
    cluster.wait_healthy()
    cluster.run("create", "later", "f")
    cluster.run("put", "later", "a", "f:x=2")
    for server in [*cluster.nodes, etcd]:
        server.stop()

    latest = etcd.data.rename(cluster.folder / "latest")
    for folder, reason in [(None, "this etcd does not hold"), (backup, "older than region")]:
        if folder:
            folder.rename(etcd.data)
        etcd.start()
        with pytest.raises(BenchError, match=reason):
            cluster.nodes[0].start()
        etcd.stop()
        shutil.rmtree(etcd.data)
    latest.rename(etcd.data)
    cluster.revive()
    assert cluster.run("scan", "later").stdout == "a\tf:x\t2\n"


def test_changes_of_a_table_leave_every_replica_the_same(start_cluster: StartCluster) -> None:
    cluster = start_cluster()
    with connect(cluster) as store:
        table = store.create_table("t", ["f", "g"], splits=["m"])
        table.put("gone", {"f:x": "truncated"})
        table.truncate()
        table.put("a", {"f:x": "hidden", "g:x": "dropped"}, timestamp=1)
        table.put("a", {"f:x": "second"}, timestamp=2)
        cluster.nodes[2].stop()  # it learns of the rest from the others' logs
        table.drop_family("g")
        table.alter("f", versions=3)
        table.alter("g", versions=1)
        table.put("a", {"f:x": "third"}, timestamp=3)
        cluster.nodes[2].start()
        table.split("b")
        table.put("z", {"g:x": "new"}, timestamp=4)
        table.disable()
        with pytest.raises(rowmill.Error, match="disabled"):
            table.put("a", {"f:x": "refused"})
        table.enable()
    expected = "a\tf:x\tthird\t3\na\tf:x\tsecond\t2\nz\tg:x\tnew\t4\n"
    assert read_from_each_replica(cluster, "scan", "t", "--versions", "9", "--timestamps") == [expected] * 3


def test_writes_in_flight_keep_their_order_through_splits_and_failovers(start_cluster: StartCluster) -> None:
    cluster = start_cluster()
    rows = "acegik"
    enough = Event()

    def write() -> int:
        with (
            connect(cluster) as store,
            store.table("t").batch(request_bytes=200, bytes_in_flight=40_000) as batch,
        ):
            number = 0
            while not enough.is_set():
                number += 1
                batch.put(rows[number % len(rows)], {"f:n": str(number)})
            return number

    cluster.run("create", "t", "f", "--versions", "100000000")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            wait_for("the first writes", lambda: cluster.run("count", "t").stdout == f"{len(rows)}\n")
            for row, end in zip("fbj", (Node.stop, Node.kill, Node.stop), strict=True):
                cluster.run("split", "t", row)
                node = primary_of(cluster, "t")
                end(node)
                cluster.run("put", "t", "probe", "f:n=0")
                node.start()
                cluster.wait_healthy()
        finally:
            enough.set()
        last = writing.result()
    # Writes of one millisecond replace each other, so a late one shows as a step back.
    with connect(cluster) as store:
        for index, row in enumerate(rows):
            numbers = [int(str(cell.value)) for cell in store.table("t").get_cells(row)]
            assert numbers == sorted(set(numbers), reverse=True)
            assert numbers[0] == last - (last - index) % len(rows)


def test_regions_split_and_spread_by_themselves_and_outlive_a_power_cut(start_cluster: StartCluster) -> None:
    cluster = start_cluster(settings={"region-size": "128K", "memtable-size": "256K"})
    values = {
        f"{number * 7919 % 10007:05}": f"{hash((number, 1)):x}{hash((number, 2)):x}" * 3
        for number in range(10000)
    }
    with connect(cluster) as store, store.create_table("t", ["f"]).batch() as batch:
        for row, value in values.items():
            batch.put(row, {"f:x": value})
    wait_for("splits", lambda: len(cluster.records("regions", "t")) >= 4)
    cluster.add_node()

    def is_balanced() -> bool:
        held = Counter(node for region in cluster.records("regions", "t") for node in region["in_sync"])
        return len(held) == len(cluster.nodes) and max(held.values()) - min(held.values()) <= 1

    wait_for("balance", is_balanced)
    for node in cluster.nodes:
        node.kill()
    cluster.revive()
    assert cluster.run("scan", "t").stdout == "".join(
        f"{row}\tf:x\t{values[row]}\n" for row in sorted(values)
    )

    cluster.run("disable", "t")
    cluster.run("drop", "t")
    wait_for("the files to go", lambda: not list(cluster.folder.glob("node*/store/segments/*")))


def test_one_of_many_who_create_a_table_at_once_succeeds(cluster: Cluster) -> None:
    tries = [
        cluster.spawn("create", "race", "f", "--splits", "a,b", via=[node]) for node in cluster.nodes * 3
    ]
    errors = [attempt.communicate()[1] for attempt in tries]
    assert sum("already exists" in error for error in errors) == len(tries) - 1, errors
    assert cluster.run("list").stdout == "race\n"


def test_a_node_that_cannot_write_leaves_its_regions_to_the_others(start_cluster: StartCluster) -> None:
    cluster = start_cluster()
    cluster.run("create", "t", "f")
    cluster.run("put", "t", "a", "f:x=before")
    full = primary_of(cluster, "t")
    # Its own log, which is still short, can grow.
    resource.prlimit(full.pid, resource.RLIMIT_FSIZE, (50_000, resource.RLIM_INFINITY))
    large = "v" * 60_000
    assert "File too large" in cluster.run("put", "t", "b", f"f:x={large}", check=False).stderr
    for row in "cd":
        cluster.run("put", "t", row, f"f:x={large}")
    assert full.address not in cluster.records("regions", "t")[0]["in_sync"]
    resource.prlimit(full.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert read_from_each_replica(cluster, "count", "t") == ["3\n"] * 3


def test_a_backup_that_caught_up_on_a_commit_replays_it_once(start_cluster: StartCluster) -> None:
    cluster = start_cluster()
    cluster.run("create", "t", "f")
    cluster.wait_healthy()
    backup = next(node for node in cluster.nodes if node is not primary_of(cluster, "t"))
    for number in range(3):
        cluster.run("import", "t", "-", "--columns", "ROW,f:x", stdin=f"early{number}\t1\n")
    backup.stop()
    cluster.run("import", "t", "-", "--columns", "ROW,f:x", stdin="imported\t1\n")
    cluster.run("put", "t", "put", "f:x=1")
    backup.start()
    cluster.wait_healthy()
    wait_for("its compaction", lambda: not list(backup.data.glob("store/segments/commit-*")))
    backup.kill()
    backup.start()
    assert "cannot be read" not in backup.output()
    assert read_from_each_replica(cluster, "count", "t") == ["5\n"] * 3


@pytest.mark.parametrize("leads", [True, False])
def test_a_replica_with_a_damaged_segment_is_copied_anew(start_cluster: StartCluster, leads: bool) -> None:
    cluster = start_cluster()
    cluster.run("import", "t", "-", "--columns", "ROW,f:x", stdin="a\t1\n")
    node = next(node for node in cluster.nodes if (node is primary_of(cluster, "t")) == leads)
    node.kill()
    (segment,) = node.data.glob("store/segments/*")
    segment.write_bytes(b"damaged")
    node.start()
    wait_for("the new copy", lambda: not segment.exists())
    assert read_from_each_replica(cluster, "scan", "t") == ["a\tf:x\t1\n"] * 3


def test_the_replica_that_left_last_takes_over_from_one_that_is_lost(start_cluster: StartCluster) -> None:
    cluster = start_cluster(2)
    cluster.run("create", "t", "f")
    cluster.run("put", "t", "a", "f:x=1")
    fallback, lost = cluster.nodes
    fallback.stop()
    changes = [
        cluster.spawn(*words.split()) for words in ("split t m", "alter t f --versions 2", "truncate t")
    ]
    assert all("waiting for a second node" in change.communicate()[1] for change in changes)
    lost.wipe()
    cluster.revive()
    cluster.wait_healthy()
    assert cluster.run("scan", "t").stdout == "a\tf:x\t1\n"
