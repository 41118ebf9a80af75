"""Both clients carry on when the node that they talk to is lost."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

import rowmill
from harness.cluster import Cluster, Node
from harness.processes import wait_for
from rowmill import _messages as wire

ROWS = [f"{number:03}" for number in range(150)]
# Pages end within rows.
CELLS = {f"f:{letter}": letter * 20_000 for letter in "abcde"}


@pytest.fixture(scope="module", autouse=True)
def _tables(cluster: Cluster) -> None:
    cluster.wait_healthy()
    with rowmill.connect(cluster.addresses, keys=cluster.keys) as store:
        store.create_table("counters", "f")
        with store.create_table("wide", "f", splits=["050", "100"]).batch() as batch:
            for row in ROWS:
                batch.put(row, CELLS)


@pytest.fixture
def node(cluster: Cluster) -> Iterator[Node]:
    """The only one that the clients are told of."""
    cluster.wait_healthy()
    yield cluster.nodes[1]
    cluster.revive()


@pytest.mark.parametrize("fault", ["kill", "pause"])
def test_writes_go_on_at_a_node_that_was_not_named(cluster: Cluster, node: Node, fault: str) -> None:
    shell = cluster.spawn("shell", via=[node])
    assert shell.stdin
    assert shell.stdout
    with rowmill.connect(node.address, keys=cluster.keys) as store:
        for count in range(1, 5):
            if count == 3:
                getattr(node, fault)()
            print(f"incr counters {fault} f:shell", file=shell.stdin, flush=True)
            assert store.table("counters").increment(fault, "f:python") == count
            assert shell.stdout.readline() == f"{count}\n"
    shell.communicate()
    assert shell.returncode == 0


def test_a_rolling_restart_fails_no_request_of_any_kind(cluster: Cluster, node: Node) -> None:
    def roll() -> None:
        for one in cluster.nodes:
            one.restart()
            cluster.wait_healthy()

    with rowmill.connect(node.address, keys=cluster.keys) as store, ThreadPoolExecutor() as pool:
        rolling = pool.submit(roll)
        connection, counters = store._session.connection, store.table("counters")
        count = 0
        while not rolling.done():
            store.create_table("passing", "f").disable()
            store.table("passing").drop()
            step = wire.Operate(
                "counters", [wire.RowOperation(b"roll", updates=[wire.Update(family="f", amount=1)])]
            )
            for pending in [connection.send(step) for _ in range(20)]:
                connection.wait(pending)
                count += 1
                assert pending.result().results[0].values == [count.to_bytes(8)]
            assert counters.count(prefix="roll") == 1
        rolling.result()


def test_scans_go_on_after_the_last_whole_row(cluster: Cluster, node: Node) -> None:
    cases = [([], ROWS), (["--reverse", "--limit", "120"], ROWS[::-1][:120])]
    commands = [cluster.spawn("scan", "wide", *options, via=[node]) for options, _ in cases]
    starts = [command.stdout.readline() for command in commands if command.stdout]
    with rowmill.connect(node.address, keys=cluster.keys) as store:
        table = store.table("wide")
        scans = [table.scan(), table.scan(reverse=True, limit=120), table.scan(filter="PageFilter(140)")]
        firsts = [[next(scan) for _ in range(7)] for scan in scans]
        node.kill()
        for first, scan, (_, rows) in zip(firsts, scans, cases, strict=False):
            assert [(key, cells == CELLS) for key, cells in [*first, *scan]] == [(row, True) for row in rows]
        with pytest.raises(rowmill.UnavailableError):
            list(scans[2])
    for command, start, (_, rows) in zip(commands, starts, cases, strict=True):
        assert command.stdout
        found = [line.split("\t")[:2] for line in [start, *command.stdout]]
        assert found == [[row, column] for row in rows for column in CELLS]
        assert command.wait() == 0


def test_a_scan_does_not_go_on_across_a_commit(cluster: Cluster, node: Node) -> None:
    with rowmill.connect(node.address, keys=cluster.keys) as store:
        with store.create_table("doomed", "f").batch() as batch:
            for row in ROWS[:20]:
                batch.put(row, CELLS)
        scan = store.table("doomed").scan()
        next(scan)
        cluster.run("truncate", "doomed")
        node.kill()
        with pytest.raises(rowmill.ConflictError):
            list(scan)


def test_a_grant_and_its_revocation_hold_at_once_on_every_node(cluster: Cluster, node: Node) -> None:
    node.run("grant", "ann", "--role", "read", "--out", "ann")
    stores = [rowmill.connect(one.address, keys=cluster.folder / "ann") for one in cluster.nodes]
    assert all("wide" in store.tables() for store in stores)
    node.run("revoke", "ann")
    for store in stores:
        with store, pytest.raises(rowmill.DeniedError):
            store.tables()


def test_clients_hear_of_a_node_that_joins_later(start_cluster: Callable[..., Cluster]) -> None:
    cluster = start_cluster(1)
    shell = cluster.spawn("shell")
    assert shell.stdin
    assert shell.stdout
    with rowmill.connect(cluster.addresses, keys=cluster.keys) as store:
        for step in (cluster.add_node, lambda: time.sleep(5), cluster.nodes[0].kill):
            store.tables()
            print("list\n--version", file=shell.stdin, flush=True)
            assert shell.stdout.readline().startswith("rowmill")
            step()
        assert store.tables() == []
    shell.communicate("list\n")
    assert shell.returncode == 0


def test_what_every_node_refuses_is_given_up_with_the_reason(start_cluster: Callable[..., Cluster]) -> None:
    cluster = start_cluster(2)
    cluster.etcd[0].kill()
    began = time.monotonic()
    command = cluster.spawn("create", "t", "f")
    with (
        rowmill.connect(cluster.addresses, keys=cluster.keys) as store,
        pytest.raises(rowmill.UnavailableError, match="etcd"),
    ):
        store.create_table("u", "f")
    assert "etcd" in command.communicate()[1]
    assert time.monotonic() - began < 55


def test_a_local_client_hears_the_reason_too(start_cluster: Callable[..., Cluster]) -> None:
    cluster = start_cluster(1)
    cluster.etcd[0].kill()
    wait_for("the node to miss etcd", lambda: "out of touch" in cluster.records("status")[0]["etcd"])
    assert cluster.run("get", "t", "r", local=True, check=False).stderr.startswith("rowmill: cannot tell")
    with (
        rowmill.connect(cluster.nodes[0].data) as store,
        pytest.raises(rowmill.UnavailableError, match=r"^cannot tell.*etcd"),
    ):
        store.table("t").get("r")
