"""Thrift 2, but for filterBytes."""

import struct

import pytest
from gateway import STACKS, Server, create, put, shown, v2
from thriftpy2.thrift import TClient

NOW = 2**63 - 1


@pytest.fixture
def table(client: TClient, name: bytes) -> bytes:
    create(client, name)
    return name


def times(client: TClient, table: bytes, **options: object) -> list[int]:
    return [cell.timestamp for cell in client.get(table, v2.Get(b"r", versions=9, **options)).cells]


@pytest.mark.parametrize(("transport", "protocol"), STACKS)
def test_the_names_that_thrift_1_has_too(server: Server, name: bytes, transport: str, protocol: str) -> None:
    client = server.client(v2.Thrift2, transport, protocol)
    table = v2.TableName(b"default", name)
    create(client, name)
    client.mutateRow(name, v2.RowChanges(b"r", [v2.Change(put=put(b"r", {b"f:a": b"1"}))]))
    assert client.checkAndPut(name, b"r", b"f", b"a", b"1", put(b"r", {b"f:b": b"2"}))
    assert shown(client.append(name, v2.Append(b"r", [v2.Cell(b"f", b"b", b"3")]))) == ["r f:b=23"]
    sums = client.increment(name, v2.Increment(b"n", [v2.Amount(b"g", b"n", -2), v2.Amount(b"f", b"n")]))
    assert [struct.unpack(">q", cell.value)[0] for cell in sums.cells] == [1, -2]
    assert sums == client.get(name, v2.Get(b"n"))
    assert shown(client.get(name, v2.Get(b"r"))) == ["r f:a=1", "r f:b=23"]
    client.disableTable(table)
    assert (client.isTableEnabled(table), client.isTableAvailable(table)) == (False, False)
    client.enableTable(table)
    assert (client.isTableDisabled(table), client.isTableAvailable(table)) == (False, True)
    assert client.getThriftServerType() == 2
    client.disableTable(table)
    client.deleteTable(table)
    assert not client.tableExists(table)


def test_many_gets_keep_their_places(client: TClient, table: bytes) -> None:
    client.putMultiple(table, [put(b"%d" % n, {b"f:a": b"1", b"g:a": b"2"}) for n in range(0, 100, 2)])
    gets = [v2.Get(b"%d" % n, [v2.Column(b"f" if n % 3 else b"g")]) for n in range(100)]
    expected = [[] if n % 2 else [f"{n} f:a=1" if n % 3 else f"{n} g:a=2"] for n in range(100)]
    assert [shown(row) for row in client.getMultiple(table, gets)] == expected
    assert client.existsAll(table, gets) == [n % 2 == 0 for n in range(100)]
    assert not client.exists(table, v2.Get(b"0", filter=b"ValueFilter(=, 'binary:3')"))
    assert client.exists(table, v2.Get(b"0", filter=b"ValueFilter(=, 'binary:2')"))
    assert client.get(table, v2.Get(b"1")) == v2.Row(None, [], False, False)


def test_a_window_of_each_family(client: TClient, table: bytes) -> None:
    client.put(table, put(b"r", dict.fromkeys([b"f:a", b"f:b", b"f:c", b"g:a", b"g:b"], b"")))
    assert shown(client.get(table, v2.Get(b"r", family_limit=1, family_offset=1))) == ["r f:b=", "r g:b="]
    assert shown(client.get(table, v2.Get(b"r", family_offset=2))) == ["r f:c="]


def test_times_and_every_kind_of_delete(client: TClient, name: bytes) -> None:
    create(client, name, versions=9)
    client.putMultiple(name, [put(b"r", {b"f:q": b""}, timestamp=time) for time in range(1, 9)])
    assert times(client, name, timestamp=3) == [3]
    assert times(client, name, times=v2.TimeRange(3, 5)) == [4, 3]
    for kind, time, left in [
        (0, None, [7, 6, 5, 4, 3, 2, 1]),
        (0, 6, [7, 5, 4, 3, 2, 1]),
        (1, 1, [7, 5, 4, 3, 2]),
        (2, 2, [7, 5, 4, 3]),
        (3, 5, [7, 4, 3]),
    ]:
        client.deleteSingle(name, v2.Delete(b"r", [v2.Column(b"f", b"q", time)], kind=kind))
        assert times(client, name) == left
    assert client.deleteMultiple(name, [v2.Delete(b"r", timestamp=4)]) == []
    assert times(client, name) == [7]
    client.put(name, v2.Put(b"r", [v2.Cell(b"f", b"q", b"", NOW, kind=4)]))
    assert 10**12 < times(client, name)[0] < NOW
    client.deleteSingle(name, v2.Delete(b"r"))
    assert times(client, name) == []


def test_conditions(client: TClient, table: bytes) -> None:
    client.put(table, put(b"r", {b"f:q": b"5"}))
    changes = v2.RowChanges(b"r", [v2.Change(removal=v2.Delete(b"r", [v2.Column(b"g")], kind=2))])
    changes.changes.append(v2.Change(put=put(b"r", {b"g:q": b"new"})))
    held = [client.checkAndMutate(table, b"r", b"f", b"q", relation, b"4", changes) for relation in range(6)]
    assert held == [True, True, False, True, False, False]
    assert shown(client.get(table, v2.Get(b"r"))) == ["r f:q=5", "r g:q=new"]
    assert not client.checkAndDelete(table, b"r", b"f", b"q", None, v2.Delete(b"r"))
    with pytest.raises(v2.Failure, match="cannot change row 's'"):
        client.checkAndDelete(table, b"r", b"f", b"q", b"5", v2.Delete(b"s"))
    assert client.checkAndDelete(table, b"r", b"f", b"q", b"5", v2.Delete(b"r"))
    assert not client.exists(table, v2.Get(b"r"))


def test_scanners(client: TClient, table: bytes) -> None:
    client.putMultiple(
        table, [put(row, {b"f:a": b"", b"g:a": b""}, timestamp=5) for row in (b"a", b"b", b"c")]
    )
    scanner = client.openScanner(table, v2.Scan(b"b", cells_per_result=1))
    client.deleteSingle(table, v2.Delete(b"c"))
    results = client.getScannerRows(scanner, 1) + client.getScannerRows(scanner, 9)
    assert [(row.key, row.partial) for row in results] == [
        (k, p) for k in (b"b", b"c") for p in (True, False)
    ]
    assert client.getScannerRows(scanner, 1) == []
    client.closeScanner(scanner)
    with pytest.raises(v2.BadArgument):
        client.getScannerRows(scanner, 1)

    def keys(count: int, **options: object) -> list[bytes]:
        return [row.key for row in client.getScannerResults(table, v2.Scan(**options), count)]

    assert keys(1) == keys(9, limit=1) == [b"a"]
    assert keys(9, reversed=True, limit=-1, cells_per_result=-1) == [b"b", b"a"]
    assert keys(0) == keys(9, columns=[v2.Column(b"g")], family_times={b"g": v2.TimeRange(6, 9)}) == []
    with pytest.raises(v2.Failure, match="differ between families"):
        keys(9, family_times={b"g": v2.TimeRange(6, 9)})


def test_what_would_be_ignored_is_refused(client: TClient, table: bytes) -> None:
    for bad, reason in [
        (put(b"r", {b"f:q": b""}, attributes={b"_ttl": bytes(8)}), "time to live"),
        (put(b"r", {b"f:q": b""}, attributes={b"acl": b""}), "access control"),
        (put(b"r", {b"f:q": b""}, visibility=v2.Visibility("secret")), "visibility"),
        (v2.Put(b"r", [v2.Cell(b"f", b"q", b"", tags=b"x")]), "tags"),
        (v2.Put(b"r", [v2.Cell(b"f", b"q", b"", kind=12)]), "markers"),
    ]:
        with pytest.raises(v2.Failure, match=reason):
            client.putMultiple(table, [put(b"good", {b"f:q": b""}, attributes={b"_id": b"1"}), bad])
    assert client.getScannerResults(table, v2.Scan(), 9) == []
    with pytest.raises(v2.Failure, match="raw scans"):
        client.openScanner(table, v2.Scan(attributes={b"_raw_": b"\xff"}))
    with pytest.raises(v2.Failure, match="not a family name"):
        client.deleteSingle(table, v2.Delete(b"r", [v2.Column(b"")], kind=2))
    with pytest.raises(v2.Failure, match="KEEP_DELETED_CELLS"):
        client.addColumnFamily(v2.TableName(name=table), v2.Family(b"h", keeps_deleted_cells=1))
    with pytest.raises(v2.Failure, match="coprocessors"):
        client.modifyTable(v2.Table(v2.TableName(name=table), [v2.Family(b"f")], {b"coprocessor$1": b"x"}))


def test_families_and_regions(client: TClient, name: bytes) -> None:
    table = v2.TableName(name=name)

    def families() -> list[tuple[bytes, int, int]]:
        return [(f.name, f.versions, f.ttl_seconds) for f in client.getTableDescriptor(table).families]

    client.createTable(v2.Table(table, [v2.Family(b"b", {b"VERSIONS": b"4"}), v2.Family(b"a")]), [b"m"])
    with pytest.raises(v2.Failure, match="TableExistsException"):
        create(client, name)
    client.addColumnFamily(table, v2.Family(b"c", ttl_seconds=60))
    client.modifyColumnFamily(table, v2.Family(b"a", versions=2, ttl_seconds=9))
    assert families() == [(b"a", 2, 9), (b"b", 4, 2**31 - 1), (b"c", 1, 60)]
    client.deleteColumnFamily(table, b"b")
    client.modifyTable(v2.Table(table, [v2.Family(b"a"), v2.Family(b"f")]))
    assert families() == [(b"a", 1, 2**31 - 1), (b"f", 1, 2**31 - 1)]

    assert [place.region.stop for place in client.getAllRegionLocations(name)] == [b"m", b""]
    assert client.getRegionLocation(name, b"m").region.start == b"m"
    assert [client.isTableAvailableWithSplit(table, [row]) for row in (b"m", b"n")] == [True, False]

    client.put(name, put(b"r", {b"f:q": b""}))
    with pytest.raises(v2.Failure, match="TableNotDisabledException"):
        client.truncateTable(table)
    client.disableTable(table)
    client.truncateTable(table)
    assert not client.exists(name, v2.Get(b"r"))


def test_namespaces(client: TClient) -> None:
    table = v2.TableName(b"shop", b"orders")
    client.createNamespace(v2.Namespace("shop"))
    assert client.listNamespaces() == [space.name for space in client.listNamespaceDescriptors()]
    assert client.getNamespaceDescriptor("shop").name == "shop"
    with pytest.raises(v2.Failure, match="NamespaceExistException"):
        client.createNamespace(v2.Namespace("shop"))
    client.createTable(v2.Table(table, [v2.Family(b"f")]), None)
    assert client.getTableNamesByNamespace("shop") == client.getTableNamesByPattern("shop:.*") == [table]
    assert client.getTableNamesByPattern("orders") == []
    described = client.getTableDescriptors([table, v2.TableName(name=b"missing")])
    assert described == client.getTableDescriptorsByNamespace("shop") == [client.getTableDescriptor(table)]
    assert described[0] in client.getTableDescriptorsByPattern(None)
    with pytest.raises(v2.Failure, match="has tables"):
        client.deleteNamespace("shop")
    client.disableTable(table)
    client.deleteTable(table)
    client.deleteNamespace("shop")
    with pytest.raises(v2.Failure, match="NamespaceNotFoundException"):
        client.modifyNamespace(v2.Namespace("shop"))
