"""Reads, snapshots and administration through any node give what one machine gives."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import happybase
import pytest

import rowmill
from harness.cluster import Cluster, Node
from harness.processes import wait_for

StartCluster = Callable[..., Cluster]

FILTERS = [
    "PrefixFilter('r1')",
    "RowFilter(>, 'binary:r333')",
    "InclusiveStopFilter('r512')",
    "ValueFilter(=, 'substring:7')",
    "SingleColumnValueFilter('f', 'a', >, 'binary:5', true, true)",
    "FirstKeyOnlyFilter()",
    "KeyOnlyFilter(true)",
    "ColumnPaginationFilter(2, 1)",
    "SKIP ValueFilter(!=, 'substring:3')",
    "PageFilter(7)",
    "PageFilter(130)",
    "WHILE RowFilter(!=, 'regexstring:77$')",
    "WHILE ValueFilter(!=, 'binaryprefix:42')",
]
WIDE = "x" * 2000


@pytest.fixture(scope="module")
def four(start_shared_cluster: StartCluster) -> Cluster:
    return start_shared_cluster(4, settings={"rebuild-after": 600})


@pytest.fixture
def cluster(four: Cluster) -> Iterator[Cluster]:
    four.wait_healthy()
    yield four
    four.revive()


def key(number: int) -> str:
    return f"r{number:03}"


def fill(store: rowmill.Store) -> None:
    """Versions and deletes, flushed and not, in 25 regions; two neighbours are longer than any page."""
    dice = random.Random(1)
    families = [rowmill.Family("f", versions=3), rowmill.Family("g", versions=2)]
    table = store.create_table("mixed", families, splits=[key(number) for number in range(40, 1000, 40)])
    for step in range(3):
        with table.batch() as batch:
            for _ in range(900):
                row, column = key(dice.randrange(900)), dice.choice(["f:a", "f:b", "f:c", "g:a", "g:d"])
                if dice.random() < 0.1:
                    batch.delete(row, dice.choice([None, column]))
                else:
                    value = str(dice.randrange(1000)) * dice.choice([1, 1, 300])
                    batch.put(row, {column: value}, timestamp=dice.randrange(1, 20))
        if step < 2:
            table.flush()
    for row in ("r990", "r991"):
        table.put(row, {f"g:{number}": WIDE * 100 for number in range(13)}, timestamp=5)


def random_read(dice: random.Random) -> Callable[[Any], object]:
    def sometimes(value: object) -> Any:  # noqa: ANN401
        return value if dice.random() < 0.4 else None

    def bound() -> str:
        return key(dice.choice([dice.randrange(1000), 40 * dice.randrange(25)]))

    joint = dice.choice([" AND ", " OR "])
    cells = {
        "columns": sometimes(dice.choice([["f"], ["f:a", "g"], ["g:d"]])),
        "filter": joint.join(dice.sample(FILTERS, dice.choice([0, 0, 1, 1, 2]))) or None,
        "time_range": sometimes((dice.randrange(8), dice.randrange(8, 22))),
    }
    rows = {"start": sometimes(bound()), "stop": sometimes(bound()), "prefix": sometimes(sometimes("r2"))}
    order = {"reverse": dice.random() < 0.4, "limit": dice.choice([None, None, 0, 1, 5, 60, 700, 1500])}
    versions = dice.choice([1, 2, 9])
    keys = [bound() for _ in range(dice.choice([2, 30, 1200]))]
    return dice.choice(
        [
            lambda table: list(table.scan_cells(versions=versions, **order, **rows, **cells)),
            lambda table: list(table.scan_cells(versions=versions, **order, **rows, **cells)),
            lambda table: table.count(**rows, **cells),
            lambda table: table.get_cells(keys[0], versions=versions, **cells),
            lambda table: table.get_many(keys, **cells),
        ]
    )


def outcome(read: Callable[[Any], object], table: object) -> object:
    try:
        return read(table)
    except rowmill.Error as error:
        return type(error), str(error)


def test_every_read_gives_one_machines_answer(cluster: Cluster, tmp_path: Path) -> None:
    with ExitStack() as stack:
        alone = stack.enter_context(rowmill.connect(tmp_path / "alone", create=True))
        stores = [stack.enter_context(rowmill.connect(node.data)) for node in cluster.nodes]
        fill(alone)
        fill(stores[0])
        assert len({region.primary for region in stores[1].table("mixed").regions()}) > 1

        reads: list[Callable[[Any], object]] = [
            lambda table: table.get("r990"),
            lambda table: table.get_many([key(number * 7 % 1000) for number in range(1000)]),
            lambda table: table.get_many(
                [f"{key(number % 900)}{number // 900 or ''}" for number in range(9000)]
            ),
            lambda table: list(table.scan(start="r989", limit=1)),
            lambda table: list(table.scan(filter="PageFilter(")),
            lambda table: table.count(filter="Nonsense()"),
            lambda table: table.get("r001", columns="none"),
            lambda table: table.store.table("none").get("r001"),
        ]
        dice = random.Random(2)
        reads += [random_read(dice) for _ in range(400)]
        with_rows = 0
        for number, read in enumerate(reads):
            expected = outcome(read, alone.table("mixed"))
            same = outcome(read, stores[number % len(stores)].table("mixed")) == expected
            assert same, f"read {number}"
            with_rows += bool(expected) and not isinstance(expected, tuple)
        assert with_rows > len(reads) / 2


def load(cluster: Cluster, table: str, tag: str) -> None:
    lines = "".join(f"{key(number)}\t{tag}{WIDE}\n" for number in range(1000))
    cluster.run("import", table, "-", "--columns", "ROW,f:v", "--replace", stdin=lines, local=True)


def create_and_load(cluster: Cluster, table: str) -> None:
    cluster.run("create", table, "f", "--splits", ",".join(key(number) for number in range(100, 1000, 100)))
    load(cluster, table, "old")


def tags(rows: Iterator[tuple[str, dict[str, str]]]) -> list[tuple[str, str]]:
    return [(row, cells["f:v"][:3]) for row, cells in rows]


def last_primary(cluster: Cluster, table: str) -> tuple[Node, Node]:
    """Of the table's last region; and another node."""
    primary = cluster.node_at(cluster.records("regions", table)[-1]["primary"])
    return primary, next(node for node in cluster.nodes if node is not primary)


def test_a_scan_keeps_its_snapshot_across_a_commit_and_a_split(cluster: Cluster) -> None:
    create_and_load(cluster, "kept")
    assert any(files_with(node, b"oldxxx") for node in cluster.nodes)
    with rowmill.connect(cluster.nodes[1].data) as store:
        table = store.table("kept")
        rows = table.scan()
        first = next(rows)
        abandoned = table.scan()
        table.split("r950")
        load(cluster, "kept", "new")
        assert [*tags(iter([first])), *tags(rows)] == [(key(number), "old") for number in range(1000)]
        assert {tag for _, tag in tags(table.scan())} == {"new"}
        abandoned.close()
        wait_for(
            "the old files to go", lambda: not any(files_with(node, b"oldxxx") for node in cluster.nodes)
        )


def test_a_scans_files_go_with_the_node_that_was_reading_them(cluster: Cluster) -> None:
    reader, *others = cluster.nodes
    cluster.run("create", "left", "f", "--splits", "r250,r500,r750")
    load(cluster, "left", "bye")
    scan = cluster.spawn("scan", "left", via=[reader])
    assert scan.stdout.readline().startswith("r000")
    cluster.run("truncate", "left")
    assert any(files_with(node, b"byexxx") for node in others)
    reader.kill()
    scan.kill()
    wait_for("the old files to go", lambda: not any(files_with(node, b"byexxx") for node in others))


@pytest.mark.parametrize("commits", [False, True])
def test_a_scan_outlasts_a_killed_node_unless_the_table_has_changed(cluster: Cluster, commits: bool) -> None:
    name = f"lost{commits}"
    create_and_load(cluster, name)
    victim, other = last_primary(cluster, name)
    with rowmill.connect(other.data) as store:
        rows = store.table(name).scan()
        first = next(rows)
        if commits:
            load(cluster, name, "new")
        victim.kill()
        if commits:
            with pytest.raises(rowmill.ConflictError, match="has been changed since the scan began"):
                for _, cells in rows:
                    assert cells["f:v"].startswith("old")
        else:
            assert [*tags(iter([first])), *tags(rows)] == [(key(number), "old") for number in range(1000)]
        assert store.table(name).count() == 1000


def test_flush_compact_and_check_reach_every_replica(cluster: Cluster) -> None:
    cluster.run("create", "tidy", "f")
    cluster.wait_healthy()
    for value in ("needle-one", "needle-two"):
        cluster.run("put", "tidy", value, f"f:q={value}")
        cluster.run("flush", "tidy")
    cluster.run("compact", "tidy")
    (region,) = cluster.records("regions", "tidy")
    assert (region["segments"], region["memtable_bytes"]) == (1, 0)
    assert region["primary"] in region["in_sync"]
    assert len(region["in_sync"]) == 3
    assert region["in_sync"] == region["replicas"]
    for node in map(cluster.node_at, region["replicas"]):
        wait_for("one segment", lambda node=node: len(files_with(node, b"needle-")) == 1)
    cluster.run("check")

    backup = cluster.node_at(next(address for address in region["in_sync"] if address != region["primary"]))
    (file,) = files_with(backup, b"needle-")
    sound = file.read_bytes()
    with file.open("r+b") as damaged:
        damaged.write(sound.replace(b"needle-", b"Needle-"))
    result = cluster.node_at(region["primary"]).run("check", check=False)
    with file.open("r+b") as mended:
        mended.write(sound)
    assert result.returncode == 1
    assert result.stdout.startswith(f"{backup.address}: ")
    assert file.name in result.stdout


def files_with(node: Node, needle: bytes) -> list[Path]:
    found = []
    for file in node.data.glob("store/**/*.seg"):
        with suppress(FileNotFoundError):
            if needle in file.read_bytes():
                found.append(file)
    return found


def test_snapshots_show_through_every_node_and_survive_the_one_that_took_them(cluster: Cluster) -> None:
    taker, second, third, _ = cluster.nodes
    splits = ",".join(key(number) for number in range(1, 8))
    cluster.run("create", "source", "f", "--versions", "2", "--type", "f:n=int", "--splits", splits)
    for number in range(16):
        cluster.run("put", "source", key(number % 8), f"f:n={number}")
        if number == 7:
            cluster.run("flush", "source")

    def content(table: str) -> str:
        return cluster.run("scan", table, "--versions", "2", "--timestamps").stdout

    before = content("source")
    assert before.count("\n") == 16
    taker.run("snapshot", "create", "source", "monday")
    assert "already exists" in second.run("snapshot", "create", "source", "monday", check=False).stderr
    assert not any(name.startswith(".") for name in cluster.run("list").stdout.split())
    for words in (["scan"], ["disable"], ["truncate"], ["describe"], ["flush"]):
        assert "no table" in cluster.run(*words, ".snapshot.monday", check=False).stderr
    cluster.wait_healthy()
    taker.kill()

    (listed,) = cluster.records("snapshot", "list", via=[third])
    assert (listed["snapshot"], listed["table"]) == ("monday", "source")
    assert listed["bytes"] > 0
    second.run("truncate", "source")
    third.run("snapshot", "restore", "monday")
    assert content("source") == before
    second.run("snapshot", "export", "monday", cluster.folder / "monday", local=True)
    third.run("snapshot", "import", cluster.folder / "monday", "again", local=True)
    second.run("snapshot", "drop", "monday")
    assert [item["snapshot"] for item in cluster.records("snapshot", "list", via=[third])] == ["again"]
    second.run("snapshot", "clone", "again", "copy")
    assert content("copy") == before
    assert len(cluster.records("regions", "copy")) == 8
    assert list(cluster.folder.glob("*/run/copies/*")) == []


def test_a_snapshot_keeps_cells_that_expire_later(cluster: Cluster) -> None:
    def exported_bytes(name: str) -> bytes:
        cluster.run("snapshot", "export", "brief", cluster.folder / name, local=True)
        return b"".join(file.read_bytes() for file in (cluster.folder / name).glob("*.seg"))

    cluster.run("create", "brief", "f", "--ttl", "3")
    cluster.run("put", "brief", "row", "f:q=fleeting")
    cluster.run("snapshot", "create", "brief", "brief")
    wait_for("the cell's end", lambda: cluster.run("count", "brief").stdout == "0\n")
    assert b"fleeting" in exported_bytes("brief")
    cluster.run("snapshot", "clone", "brief", "expired")
    assert cluster.run("scan", "expired").stdout == ""
    assert cluster.records("describe", "expired")[0]["ttl_seconds"] == 3


def status(cluster: Cluster, **options: Any) -> tuple[dict[str, Any], dict[str, Any], list[Any]]:  # noqa: ANN401
    """The store, the nodes by address, and the regions in trouble."""
    store, *items = cluster.records("status", **options)
    nodes = {item["node"]: item for item in items if "node" in item}
    return store, nodes, [item for item in items if "trouble" in item]


def test_status_and_drain(start_cluster: StartCluster) -> None:
    cluster = start_cluster(0, settings={"rebuild-after": 600})
    first, second, third = (cluster.add_node(start=False) for _ in range(3))
    early = [cluster.spawn("status", "--wait-healthy", via=[first])]
    first.start()  # or else the local command would start a daemon of its own
    early.append(cluster.spawn("status", "--wait-healthy", via=[first], local=True))
    cluster.revive()
    for command in early:
        assert "healthy\ttrue" in command.communicate(timeout=60)[0]
    create_and_load(cluster, "t")
    cluster.wait_healthy()
    store, nodes, troubles = status(cluster)
    assert (store["healthy"], store["regions"], store["nodes_up"], troubles) == (True, 10, 3, [])
    assert store["segment_bytes"] > 0
    assert [(node["state"], node["regions"]) for node in nodes.values()] == [("up", 10)] * 3
    assert sum(node["master"] for node in nodes.values()) == 1
    assert sum(node["primaries"] for node in nodes.values()) == 10

    third.kill()
    waiting = cluster.spawn("status", "--wait-healthy")
    assert not status(cluster)[0]["healthy"]
    wait_for("the lease's end", lambda: status(cluster)[1][third.address]["state"] == "down")
    assert [(region["in_sync"], region["wanted"]) for region in status(cluster)[2]] == [(2, 3)] * 10
    assert "cannot check" in cluster.run("check", check=False).stderr
    assert waiting.poll() is None
    cluster.run("drain", third.address.removeprefix("tcp://"))
    assert waiting.wait(60) == 0
    assert "add a node first" in cluster.run("drain", first.address, check=False).stderr
    assert "no node" in cluster.run("drain", "nowhere:1", check=False).stderr

    fourth = cluster.add_node()
    first.run("drain", first.address)
    first.run("status", "--wait-healthy")
    assert first.run("count", "t").stdout == "1000\n"
    for region in cluster.records("regions", "t"):
        assert region["in_sync"] == sorted([second.address, fourth.address])
    second.run("drain", first.address, "--cancel")
    cluster.wait_healthy()
    assert status(cluster)[1][first.address]["regions"] == 10

    cluster.etcd[0].pause()
    store = status(cluster)[0]
    assert not store["healthy"]
    assert "etcd" in store["etcd"]
    assert cluster.run("count", "t").stdout == "1000\n"


def test_a_store_brings_its_snapshots_into_the_cluster_and_thrift_outlasts_a_failover(
    start_cluster: StartCluster,
) -> None:
    cluster = start_cluster(0)
    old = cluster.add_node(start=False)
    with rowmill.connect(old.data, create=True) as store:
        table = store.create_table("t", "f", splits=[key(number) for number in range(1, 9)])
        table.put("r000", {"f:q": "then"})
        table.snapshot("early")
    old.start()
    assert [item["snapshot"] for item in cluster.records("snapshot", "list")] == ["early"]
    cluster.add_node()
    gateway = cluster.add_node(start=False)
    gateway.settings["thrift"] = f"{gateway.host}:9090"
    gateway.start()
    wait_for("the snapshot's move", lambda: not (old.data / "snapshots" / "early").exists())
    cluster.wait_healthy()

    connection = happybase.Connection(gateway.host, 9090, timeout=60_000)
    table = connection.table("t")
    for number in range(9):
        table.put(key(number), {"f:q": "now"})
    wait_for("a region to lose", lambda: status(cluster)[1][old.address]["primaries"] > 0)
    old.kill()
    assert [table.counter_inc(key(number), "f:n") for number in range(9)] == [1] * 9
    assert [cells[b"f:q"] for _, cells in table.scan()] == [b"now"] * 9
    connection.close()

    cluster.run("snapshot", "restore", "early")
    assert cluster.run("scan", "t").stdout == "r000\tf:q\tthen\n"
