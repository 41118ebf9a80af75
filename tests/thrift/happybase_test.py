"""Thrift 1, through happybase and so through HBase's own IDL."""

import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import happybase
import pytest
from gateway import STACKS, Server, v1
from Hbase_thrift import AlreadyExists, BatchMutation, IllegalArgument, Mutation, TAppend, TIncrement
from Hbase_thrift import IOError as Failure


@pytest.fixture
def table(server: Server, name: bytes) -> happybase.Table:
    connection = server.happybase()
    connection.create_table(name, {"f": {}, "g": {"max_versions": 1}})
    return connection.table(name)


def fill(table: happybase.Table, *rows: bytes) -> None:
    with table.batch() as batch:
        for row in rows:
            batch.put(row, {b"f:q": row})


def keys(table: happybase.Table, **options: object) -> list[bytes]:
    return [key for key, _ in table.scan(**options)]


@pytest.mark.parametrize(("transport", "protocol"), STACKS)
def test_every_transport_and_protocol(server: Server, name: bytes, transport: str, protocol: str) -> None:
    connection = server.happybase(transport, protocol)
    connection.create_table(name, {"f": {}})
    table = connection.table(name)
    cells = {b"f:": b"", b"f:\x00\xff:": bytes(range(256)), b"f:big": b"x" * (5 << 20)}
    table.put(b"\x00row\xff", cells)
    assert table.row(b"\x00row\xff") == cells
    assert list(table.scan()) == [(b"\x00row\xff", cells)]
    assert table.counter_inc(b"n", b"f:n", 5) == 5
    assert connection.is_table_enabled(name)
    connection.delete_table(name, disable=True)
    assert name not in connection.tables()


def test_the_command_sees_the_same_table(server: Server, table: happybase.Table) -> None:
    table.put(b"ann", {b"f:city": b"Oslo"})
    printed = subprocess.check_output(["rowmill", "--data", server.data, "scan", table.name])
    assert printed == b"ann\tf:city\tOslo\n"


def test_versions_and_times(table: happybase.Table) -> None:
    for time in (10, 20, 30, 40):
        table.put(b"r", {b"f:q": b"%d" % time}, timestamp=time)
    assert table.cells(b"r", b"f:q", include_timestamp=True) == [(b"40", 40), (b"30", 30), (b"20", 20)]
    assert table.cells(b"r", b"f:q", versions=1, timestamp=40) == [b"30"]
    assert table.row(b"r", timestamp=30) == {b"f:q": b"20"}
    assert list(table.scan(timestamp=20)) == []
    table.delete(b"r", [b"f:q"], timestamp=30)
    assert table.cells(b"r", b"f:q") == [b"40"]


def test_rows_come_in_the_order_asked_without_the_missing(table: happybase.Table) -> None:
    fill(table, b"a", b"b", b"c")
    assert [key for key, _ in table.rows([b"c", b"x", b"a", b"a", b"0"])] == [b"c", b"a", b"a"]
    assert table.row(b"x") == {}


def test_columns_are_chosen_as_in_hbase(table: happybase.Table) -> None:
    table.put(b"r", {b"f:": b"0", b"f:a": b"1", b"f:b": b"2", b"g:a": b"3"})
    assert set(table.row(b"r", [b"f:"])) == {b"f:"}
    assert set(table.row(b"r", [b"f:a", b"f"])) == {b"f:", b"f:a", b"f:b"}
    assert set(table.row(b"r", [b"f:b", b"f", b"g", b"f:a"])) == {b"f:a", b"g:a"}


def test_mutations_apply_in_the_order_sent(table: happybase.Table) -> None:
    with table.batch() as batch:
        batch.put(b"gone", {b"f:q": b"1"})
        batch.delete(b"gone")
        batch.put(b"kept", {b"f:old": b"1"})
        batch.delete(b"kept")
        batch.put(b"kept", {b"f:new": b"2"})
    assert list(table.scan()) == [(b"kept", {b"f:new": b"2"})]


def test_ranges(table: happybase.Table) -> None:
    fill(table, b"a", b"b", b"b\xff", b"c", b"d")
    assert keys(table, row_start=b"b", row_stop=b"d", batch_size=2) == [b"b", b"b\xff", b"c"]
    assert keys(table, row_start=b"b", row_stop=b"b") == [b"b"]
    assert keys(table, row_start=b"d", row_stop=b"b") == []
    assert keys(table, row_prefix=b"b") == [b"b", b"b\xff"]
    assert keys(table, row_start=b"c", row_stop=b"a", reverse=True) == [b"c", b"b\xff", b"b"]
    assert keys(table, reverse=True, limit=2) == [b"d", b"c"]


def test_rows_that_span_pages_stay_whole_unless_batched(table: happybase.Table) -> None:
    cells = {b"f:%03d" % number: b"%03d" % number * 4000 for number in range(100)}
    for row in (b"a", b"b", b"c"):
        table.put(row, cells)
    assert list(table.scan(batch_size=2)) == [(b"a", cells), (b"b", cells), (b"c", cells)]
    parts = list(table.scan(row_stop=b"c", scan_batching=40, sorted_columns=True))
    assert [(key, len(part)) for key, part in parts] == [(k, n) for k in (b"a", b"b") for n in (40, 40, 20)]
    assert [column for _, part in parts[3:] for column in part] == list(cells)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (rb"PrefixFilter('\x41')", [rb"\x41"]),
        (b"PrefixFilter('\xff')", [b"\xff"]),
        (b"RowFilter(=, 'binary:it''s') OR RowFilter(=, 'binary:A')", [b"A", b"it's"]),
        (rb"RowFilter(=, 'regexstring:^\x41|\u00e9')", [b"A", "é".encode()]),
        (rb"RowFilter(=, 'regexstring:^\xE9$')", ["é".encode()]),
        (rb"ValueFilter(=,'regexstring:\Q\x41\E')", [rb"\x41"]),
        (rb"PrefixFilter('regexstring:[[')", []),
    ],
)
def test_filter_strings_mean_what_they_do_in_hbase(
    table: happybase.Table, expression: bytes, expected: list[bytes]
) -> None:
    fill(table, b"A", rb"\x41", b"it's", "é".encode(), b"\xff")
    assert keys(table, filter=expression) == expected


def test_counters_are_atomic_across_connections(server: Server, table: happybase.Table) -> None:
    def count(_: int) -> list[int]:
        own = server.happybase().table(table.name)
        return [own.counter_inc(b"r", b"f:n") for _ in range(20)]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(n for part in pool.map(count, range(4)) for n in part) == list(range(1, 81))


def test_the_calls_that_happybase_does_not_wrap(table: happybase.Table) -> None:
    raw, name = table.connection.client, table.name
    assert raw.checkAndPut(name, b"r", b"f:q", None, Mutation(column=b"f:q", value=b"a"), {})
    assert not raw.checkAndPut(name, b"r", b"f:q", b"b", Mutation(column=b"f:q", value=b"c"), {})
    appended = raw.append(TAppend(name, b"r", [b"g:q", b"f:q"], [b"y", b"x"]))
    assert [cell.value for cell in appended] == [b"ax", b"y"]
    assert appended[0] == raw.get(name, b"r", b"f:q", {})[0]
    raw.increment(TIncrement(name, b"s", b"f:n", 2))
    raw.incrementRows([TIncrement(name, b"s", b"f:n", 3), TIncrement(name, b"t", b"f:n", -1)])
    assert raw.getRow(name, b"s", {})[0].columns[b"f:n"].value == struct.pack(">q", 5)
    raw.mutateRowTs(name, b"old", [Mutation(column=b"f:q", value=b"1")], 7, {})
    raw.mutateRow(name, b"r", [Mutation(True, b"g")], {})
    assert list(table.row(b"r")) == [b"f:q"]
    assert [row.row for row in raw.getRowsTs(name, [b"r", b"old"], 8, {})] == [b"old"]

    for scanner, expected in [
        (raw.scannerOpen(name, b"s", [b"f"], {}), [b"s", b"t"]),
        (raw.scannerOpenWithStop(name, b"r", b"t", None, {}), [b"r", b"s"]),
        (raw.scannerOpenWithPrefix(name, b"o", None, {}), [b"old"]),
        (raw.scannerOpenTs(name, b"", None, 8, {}), [b"old"]),
        (raw.scannerOpenWithStopTs(name, b"", b"z", None, 7, {}), []),
    ]:
        assert [row.row for row in raw.scannerGet(scanner) + raw.scannerGetList(scanner, 9)] == expected
        raw.scannerClose(scanner)
        with pytest.raises(IllegalArgument, match="no scanner"):
            raw.scannerGet(scanner)

    raw.deleteAllRowTs(name, b"old", 6, {})
    raw.deleteAllTs(name, b"r", b"f:q", 6, {})
    raw.deleteAll(name, b"s", b"f", {})
    raw.deleteAllRow(name, b"t", {})
    assert keys(table) == [b"old", b"r"]


def test_descriptions(server: Server, name: bytes) -> None:
    create = ["rowmill", "--data", server.data, "create", name, "f", "--splits", "m", "--ttl", "60"]
    subprocess.run(create, check=True)
    connection = server.happybase()
    family = connection.table(name).families()[b"f"]
    assert (family["max_versions"], family["time_to_live"]) == (1, 60)
    regions = connection.table(name).regions()
    assert [(region["start_key"], region["end_key"]) for region in regions] == [(b"", b"m"), (b"m", b"")]
    assert connection.client.getRegionInfo(name + b",x,y,99999999999999").name == regions[1]["name"]
    connection.compact_table(name)
    connection.client.majorCompact(regions[0]["name"])
    own = server.client(v1.Thrift1)
    assert own.getTableNamesWithIsTableEnabled()[name] is True
    assert own.getThriftServerType() == 1


def test_failures_leave_the_connection_usable(table: happybase.Table) -> None:
    connection, name = table.connection, table.name
    with pytest.raises(Failure, match="TableNotFoundException"):
        connection.table("missing").row(b"r")
    with pytest.raises(Failure, match="NoSuchColumnFamilyException"):
        table.put(b"r", {b"h:q": b"1"})
    with pytest.raises(Failure, match="bad filter"):
        keys(table, filter=b"PrefixFilter('a")
    with pytest.raises(Failure, match="TableNotDisabledException"):
        connection.delete_table(name)
    with pytest.raises(AlreadyExists):
        connection.create_table(name, {"f": {}})
    with pytest.raises(IllegalArgument, match="not a table name"):
        connection.create_table("a b", {"f": {}})
    with pytest.raises(Failure, match="time to live"):
        connection.client.mutateRow(name, b"r", [Mutation(column=b"f:q")], {b"_ttl": bytes(8)})

    fill(table, b"kept")
    good = BatchMutation(b"r", [Mutation(column=b"f:q", value=b"1")])
    for bad in (Mutation(column=b"f"), Mutation(True, b""), Mutation(True)):
        with pytest.raises(IllegalArgument):
            connection.client.mutateRows(name, [good, BatchMutation(b"kept", [bad])], {})
    assert keys(table) == [b"kept"]

    connection.disable_table(name)
    with pytest.raises(Failure, match="TableNotEnabledException"):
        table.row(b"r")
