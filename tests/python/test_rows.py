from __future__ import annotations

import math
import random
import re
from typing import Any

import pytest

import rowmill
from conftest import command, fill_pages
from rowmill import Cell, Change, InvalidError, NotFoundError, Outcome, Table, _frames, _messages, _pages

TYPED = {
    "f:bool": True,
    "f:double": -0.1,
    "f:float": 1.5,
    "f:int": -(2**31),
    "f:long": 2**63 - 1,
    "f:short": -2,
    "g:": "",
    "g:a:b": "grüß",
}


def keys(table: Table[str], **options: object) -> str:
    return " ".join(key for key, _ in table.scan(**options))


def test_typed_values_are_those_of_the_command(table: Table[str]) -> None:
    table.put("ours", TYPED)
    printed = [line.split("\t")[1:] for line in command(table.store, "get", table.name, "ours").splitlines()]
    assert printed == [[name, str(value).lower()] for name, value in TYPED.items()]
    command(table.store, "put", table.name, "theirs", *map("=".join, printed))
    assert table.get("theirs") == TYPED
    assert table.raw.get("theirs") == table.raw.get("ours")
    assert table.raw.get("ours", columns=["f:bool", "f:short"]) == {
        b"f:bool": b"\xff",
        b"f:short": b"\xff\xfe",
    }


def test_any_bytes_survive_a_trip_as_str(table: Table[str]) -> None:
    every = bytes(range(256))
    table.raw.put(every, {b"g:" + every: every})
    ((key, values),) = table.scan()
    table.delete(key)
    assert table.count() == 0
    table.put(key, values)
    assert list(table.raw.scan(filter=f"ValueFilter(=, {rowmill.quote(b'binary:' + every)})")) == [
        (every, {b"g:" + every: every})
    ]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"f:int": 2**31}, "type int"),
        ({"f:int": 1.5}, "type int"),
        ({"f:int": True}, "type int"),
        ({"f:int": "1"}, "type int"),
        ({"f:float": 1e300}, "type float"),
        ({"f:bool": "false"}, "type bool"),
        ({"g:n": 5}, "declare the column's type"),
        ({"g:n": None}, "not NoneType"),
        ({"g": "x"}, "FAMILY:QUALIFIER"),
        ({"g:n": "\ud800"}, "surrogate"),
        ({"g:n": bytes(10 << 20)}, "over the limit"),
        ({}, "at least one cell"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_value_is_refused(store: rowmill.Store, values: dict[str, Any], message: str) -> None:
    table = store.table("refusals")
    if not table.exists():
        store.create_table(
            table.name, ["f", "g"], types={f"f:{kind}": kind for kind in ("int", "float", "bool")}
        )
    with pytest.raises(InvalidError, match=message):
        table.put("r", values)
    assert table.count() == 0


def test_bad_arguments_are_refused_and_change_nothing(table: Table[str]) -> None:
    table.put("r", {"g:a": "1"})
    for call in (
        lambda: table.get(""),
        lambda: table.get(5),
        lambda: table.get("k" * 32768),
        lambda: table.get_many("r"),
        lambda: table.delete("r", []),
        lambda: table.delete("r", ""),
        lambda: table.delete("r", timestamp=1, up_to=2),
        lambda: table.delete("r", when=""),
        lambda: table.delete("r", when=("g:a", "=", "1")),
        lambda: table.put("r", {"g:a": "2"}, timestamp=-1),
        lambda: table.put("r", {"g:a": "2"}, timestamp=1.5),
        lambda: table.scan(limit=-1),
        lambda: table.scan(limit=2**70),
        lambda: table.scan(filter="Nonsense("),
        lambda: table.increment("r", "f:long", 2**63),
        lambda: table.increment("r", "f:double"),
        lambda: table.put("r", {f"g:{number}": bytes(9 << 20) for number in range(8)}),
    ):
        with pytest.raises(InvalidError):
            call()
    with pytest.raises(TypeError, match="prefx"):
        table.scan(prefx="a")
    with pytest.raises(NotFoundError, match="no family 'h'"):
        table.put("r", {"h:a": "1"})
    with pytest.raises(NotFoundError, match="missing"):
        table.store.table("missing").scan()
    assert list(table.scan()) == [("r", {"g:a": "1"})]


def test_a_value_of_the_wrong_width_is_named(table: Table[str]) -> None:
    with table.raw.batch() as batch:
        for number in range(40):
            batch.put(f"{number:02}", {"f:int": bytes({20: 3, 21: 5}.get(number, 4))})
    for read in (lambda: table.get("20"), lambda: list(table.scan()), lambda: list(table.scan_cells())):
        with pytest.raises(InvalidError, match="row '20': 'f:int' has the type int, but holds 3 bytes"):
            read()
    assert [values for _, values in table.scan(filter="KeyOnlyFilter()")] == [{"f:int": None}] * 40


def test_versions_and_deletes(table: Table[str]) -> None:
    for time in (10, 20, 30):
        table.put("r", {"f:int": time, "f:x": "x"}, timestamp=time)
    table.put("r", {"g:future": "x"}, timestamp=2**62)
    assert table.get_cells("r", columns="f:int", versions=2) == [
        Cell("r", "f:int", 30, 30),
        Cell("r", "f:int", 20, 20),
    ]
    assert table.get("r", columns="f:int", time_range=(0, 30)) == {"f:int": 20}
    table.delete("r", "f:int", timestamp=30)
    table.delete("r", "f:x", up_to=20)
    table.delete("r", "f", timestamp=10)
    assert [(cell.column, cell.timestamp) for cell in table.scan_cells(time_range=(1, None))] == [
        ("f:int", 20),
        ("f:x", 30),
        ("g:future", 2**62),
    ]
    table.delete("r", ["f"])
    assert table.get("r") == {"g:future": "x"}
    table.delete("r")
    assert table.get("r") == {}


def test_ranges_and_multi_gets(table: Table[str]) -> None:
    for key in ("a", "ab", "ac", "b", "z", b"\xff", b"\xff\xff"):
        table.put(key, {"g:k": key})
    assert keys(table, start="ab", stop="z") == "ab ac b"
    assert keys(table, prefix="a", reverse=True, limit=2) == "ac ab"
    assert keys(table, prefix="a", start="ab", stop="ac") == "ab"
    assert keys(table, prefix="a", start="c") == keys(table, limit=0) == ""
    assert table.count(prefix=b"\xff") == 2
    assert table.get_many(["z", "none", b"a", "z"]) == [{"g:k": "z"}, {}, {"g:k": "a"}, {"g:k": "z"}]
    assert table.get_many([]) == []


def test_conditions(table: Table[str]) -> None:
    table.put("r", {"f:double": 9.0}, timestamp=1)
    table.put("r", {"f:double": -2.5, "f:int": -1, "g:s": "b"})
    for when, holds in [
        (("g:s", "==", "b"), True),
        (("g:s", "!=", "b"), False),
        (("g:s", "<", "c"), True),
        (("g:s", "<=", "a"), False),
        (("g:s", ">", "a"), True),
        (("g:s", ">=", "c"), False),
        (("g:s", "==", None), False),
        (("g:s", "!=", None), True),
        (("g:none", "==", None), True),
        (("g:none", "!=", None), False),
        (("g:none", "!=", "x"), False),
        (("f:int", "==", -1), True),
        (("f:int", "<", 1), True),
        (("f:double", ">", -3), True),
        (("f:double", ">", 0), False),
        (("f:double", "<", math.inf), True),
        (("f:long", "<", 1), False),
        ("ValueFilter(=, 'binary:b')", True),
        ("ValueFilter(=, 'binary:q')", False),
    ]:
        assert table.put("r", {"g:mark": "x"}, when=when) is holds, when
        assert table.delete("r", "g:mark", when=("g:mark", "==", "x")) is holds


@pytest.mark.parametrize("column", ["f:float", "f:double"])
def test_floats_are_equal_as_numbers(table: Table[str], column: str) -> None:
    def holds(value: float | None) -> list[bool]:
        return [table.put("r", {"g:mark": "x"}, when=(column, operator, value)) for operator in ("==", "!=")]

    assert holds(0.0) == [False, False]
    for stored, value, equal in [
        (-0.0, 0.0, True),
        (0.0, -0.0, True),
        (0.1, 0.1, True),
        (0.1, 0, False),
        (0.0, None, False),
        (math.nan, math.nan, False),
    ]:
        table.put("r", {column: stored})
        assert holds(value) == [equal, not equal], (stored, value)
    table.raw.put("r", {column: b""})
    assert (holds(0.0), holds(None)) == ([False, True], [True, False])


def test_a_quoted_regex_keeps_its_meaning(table: Table[str]) -> None:
    odd = "it's\\x41.\n é\\"
    for row, value in {"digits": "123", "letter": "A", "odd": odd, "byte": b"\xff"}.items():
        table.put(row, {"g:a": value})
    for operand, row in [
        (r"regexstring:^\d+$", "digits"),
        (r"RegexString:^\x41$", "letter"),
        ("regexstring:" + re.escape(odd), "odd"),
        (b"regexstring:^\xff", "byte"),
        ("binary:" + odd, "odd"),
        ("substring:\\x41", "odd"),
    ]:
        assert keys(table, filter=f"ValueFilter(=, {rowmill.quote(operand)})") == row


def test_changes(table: Table[str]) -> None:
    assert [table.increment("r", "f:long"), table.increment("r", "f:long", -3)] == [1, -2]
    assert [table.append("r", "g:s", "a"), table.raw.append("r", "g:s", "b")] == ["a", b"ab"]
    change = Change("r", when=("g:s", "==", "ab")).delete("g").put({"f:long": 7}).increment("f:long")
    assert table.apply(change.append("g:s", "c")) == Outcome(True, [8, "c"])
    assert not table.apply(change)
    bad, good = table.apply_many([Change("r").increment("g:s"), Change("a").increment("f:long")])
    assert isinstance(bad, rowmill.Error)
    assert good == Outcome(True, [1])
    assert table.apply_many([]) == []


def test_a_batch_keeps_order_bounds_memory_and_survives_a_bad_row(table: Table[str]) -> None:
    with table.batch(request_bytes=1000, bytes_in_flight=5000) as batch:
        for number in range(500):
            batch.put(f"{number % 7}", {"f:int": number})
            assert sum(len(one.frame) for one in batch._connection._unanswered.values()) <= 5000
        with pytest.raises(NotFoundError):
            batch.put("bad", {"h:a": "x"})
        batch.delete("0")
    assert dict(table.scan()) == {
        f"{number % 7}": {"f:int": number} for number in range(493, 500) if number % 7
    }


def test_a_batch_reports_a_failure_once(table: Table[str]) -> None:
    batch = table.batch()
    batch.put("a", {"g:a": "1"})
    batch.put("b", {"g:a": "1"})
    table.disable()
    with pytest.raises(rowmill.ConflictError, match="writing 2 buffered rows"):
        batch.flush()
    batch.flush()


def test_abandoned_scans_are_freed(table: Table[str]) -> None:
    fill_pages(table)
    connection = table.store._session.connection
    scans = [table.scan() for _ in range(4)]
    frames = [pending.frame for pending in connection._unanswered.values()]
    last = _frames.decode(frames[-1])[1].scanner
    next(scans[1])
    next(scans[2])
    scans[2].close()
    del scans[:2]
    for scanner in range(last - 3, last):
        with pytest.raises(NotFoundError, match="the scan was closed"):
            connection.call(_messages.NextPage(scanner))
    table.truncate()
    assert len(list(scans[-1])) == 40


@pytest.mark.parametrize("seed", range(6))
def test_scans_agree_with_a_model(table: Table[str], seed: int) -> None:
    """Pages end within rows. Even seeds have the same columns in every row."""
    chance = random.Random(seed)
    model: dict[str, dict[str, Any]] = {}
    with table.batch() as batch:
        for number in range(400):
            text = chance.choice(["", "plain", "é" if seed % 3 else "e"]) * chance.randrange(4000)
            values = {
                "f:bool": number % 3 == 0,
                "f:double": chance.random(),
                "g:a": text,
                "g:bc": str(number),
            }
            if seed % 2 and chance.random() < 0.01 * seed:
                values[chance.choice(["g:ab", "f:x"])] = values.pop(chance.choice(["g:a", "g:bc"]))
            key = f"{chance.choice('az' if seed % 3 else 'aü')}{number}"
            batch.put(key, values)
            model[key] = dict(sorted(values.items()))
    rows = sorted(model.items())
    assert list(table.scan()) == rows
    assert list(table.scan(reverse=True)) == rows[::-1]
    assert [(cell.row, cell.column, cell.value) for cell in table.scan_cells()] == [
        (key, *cell) for key, values in rows for cell in values.items()
    ]


@pytest.mark.parametrize(
    ("odd", "is_uniform"),
    [
        ([["f:a", "g:bc"]], True),
        ([["f:ab", "g:c"]], False),
        ([["f:a"], ["g:bc"]], False),
        ([["f:a", "f:bc"]], False),
        ([["f:a", "g:bd"]], False),
    ],
)
def test_one_odd_row_among_uniform_ones(
    table: Table[str], odd: list[list[str]], is_uniform: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    layouts = [["f:a", "g:bc"]] * 20 + odd + [["f:a", "g:bc"]] * 20
    rows = [
        (f"{number:02}", {name: f"{number}{name}" for name in names}) for number, names in enumerate(layouts)
    ]
    table.apply_many(Change(key).put(values) for key, values in rows)
    calls, by_column = [], _pages._Page._uniform_cells
    monkeypatch.setattr(_pages._Page, "_uniform_cells", lambda *given: calls.append(1) or by_column(*given))
    assert list(table.scan()) == rows
    assert bool(calls) == is_uniform


def test_a_row_of_many_pages(table: Table[str]) -> None:
    values = {f"g:{number:03}": str(number) * 10_000 for number in range(150)}
    table.put("wide", values)
    table.put("x", {"g:a": "1"})
    assert table.get("wide") == values
    assert table.get_many(["wide", "x"]) == [values, {"g:a": "1"}]
