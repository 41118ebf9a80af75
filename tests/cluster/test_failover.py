"""One fault at a time, with what must follow from it. Four nodes and three members of etcd."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

import rowmill
from conftest import StartCluster
from harness.cluster import Cluster, Node
from harness.network import leave_host_network
from harness.processes import wait_for
from loads import SPLITS, LinkedLists, connect, connect_for_good


@pytest.fixture(scope="module")
def shared(start_shared_cluster: StartCluster) -> Cluster:
    return start_shared_cluster(4, etcd=3, settings={"rebuild-after": 3}, namespaces=leave_host_network())


@pytest.fixture
def cluster(shared: Cluster) -> Iterator[Cluster]:
    shared.wait_healthy()
    yield shared
    shared.revive()


def primary_and_others(cluster: Cluster, table: str) -> tuple[Node, list[Node]]:
    """Of a new table, whose row r holds "old"."""
    cluster.run("create", table, "f")
    cluster.run("put", table, "r", "f:v=old")
    cluster.wait_healthy()
    (primary,) = cluster.primaries(table)
    return primary, [node for node in cluster.nodes if node is not primary]


def value_through(store: rowmill.Store, table: str) -> str:
    return store.table(table).get("r")["f:v"]


def test_a_paused_former_primary_serves_no_stale_read(cluster: Cluster) -> None:
    primary, others = primary_and_others(cluster, "paused")
    with connect_for_good(primary) as store, ThreadPoolExecutor(8) as pool:
        assert value_through(store, "paused") == "old"
        primary.pause()
        if cluster.namespaces:  # or else the news of its fall may beat the reads
            cluster.namespaces.cut([primary], cluster.etcd)
        # Sent any sooner, the put would also wait in the old primary's socket.
        wait_for("a new primary", lambda: cluster.primaries("paused") != [primary])
        cluster.run("put", "paused", "r", "f:v=new", via=others)
        reads = [pool.submit(value_through, store, "paused") for _ in range(8)]
        time.sleep(0.2)  # so that they wait in its socket
        primary.resume()
        time.sleep(0.5)
        cluster.revive()
        assert [read.result() for read in reads] == ["new"] * 8


def test_a_former_primary_that_hears_nobody_serves_no_stale_read(cluster: Cluster) -> None:
    if not cluster.namespaces:
        pytest.skip("partitions need network namespaces, and so root")
    primary, others = primary_and_others(cluster, "cut")
    with connect_for_good(primary) as store, ThreadPoolExecutor(1) as pool:
        assert value_through(store, "cut") == "old"
        cluster.namespaces.cut([primary], [*others, *cluster.etcd])
        cluster.run("put", "cut", "r", "f:v=new", via=others)
        read = pool.submit(value_through, store, "cut")
        time.sleep(1)
        cluster.namespaces.heal()
        assert read.result() == "new"


def test_a_rolling_restart_fails_no_request(cluster: Cluster) -> None:
    with LinkedLists(cluster, seed=1) as lists, connect(cluster, cluster.nodes) as store:
        counter = store.create_table("counter", "f", splits=SPLITS)
        count = 0
        with ThreadPoolExecutor(1) as pool:
            for node in cluster.nodes:
                restart = pool.submit(lambda node=node: (node.restart(), cluster.wait_healthy()))
                while not restart.done():
                    count += 1
                    assert counter.increment("r", "f:n") == count
                    assert counter.raw.get("r") == {b"f:n": count.to_bytes(8)}
                restart.result()
    assert not lists.errors
    lists.verify()


def test_without_a_quorum_of_etcd_changes_are_refused_and_all_recovers(cluster: Cluster) -> None:
    primary_and_others(cluster, "kept")
    for member in cluster.etcd[:2]:
        member.kill()
    refusal = cluster.run("create", "refused", "f", check=False, local=True)
    assert refusal.returncode == 1
    assert "etcd" in refusal.stderr
    assert "quorum" in refusal.stderr

    cluster.revive()
    cluster.wait_healthy()
    assert cluster.run("exists", "refused", check=False).returncode == 3
    cluster.run("create", "refused", "f")
    assert cluster.run("get", "kept", "r").stdout == "r\tf:v\told\n"
    cluster.run("put", "kept", "r", "f:v=new")


def test_lost_copies_are_rebuilt_on_the_fourth_node(cluster: Cluster) -> None:
    primary, _ = primary_and_others(cluster, "rebuilt")
    cluster.run("flush", "rebuilt")
    cluster.run("put", "rebuilt", "s", "f:v=unflushed")

    def holders() -> set[Node]:
        return set(map(cluster.node_at, cluster.records("regions", "rebuilt")[0]["in_sync"]))

    first = holders()
    (fourth,) = set(cluster.nodes) - first
    primary.wipe()
    wait_for("a new copy", lambda: holders() == first - {primary} | {fourth})

    # Only the new copy is left, and a new node to be the second.
    for node in first:
        node.wipe()
    primary.start()
    cluster.run("put", "rebuilt", "t", "f:v=later")
    assert cluster.run("scan", "rebuilt").stdout == "r\tf:v\told\ns\tf:v\tunflushed\nt\tf:v\tlater\n"


def test_a_lone_node_says_that_it_waits_for_a_second(start_cluster: StartCluster) -> None:
    lone = start_cluster(1)
    lone.run("create", "t", "f")
    refusal = lone.run("put", "t", "refused", "f:v=1", check=False)
    assert refusal.returncode == 1
    assert "waiting for a second" in refusal.stderr
    lone.add_node()
    lone.run("put", "t", "taken", "f:v=2")
    assert lone.run("scan", "t").stdout == "taken\tf:v\t2\n"
