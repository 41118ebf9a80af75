"""Writes to one row, and their wire form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Callable, Union

from . import _messages as wire
from ._columns import MAX_CELL_BYTES, Column, Columns, Key, bytes_of, key_of
from ._errors import InvalidError
from ._frames import text_of
from ._messages import NOW, CellKind, Relation, UpdateKind
from ._selection import listed, literal, selectors_of

Values = Union[Mapping[str, Any], Mapping[bytes, Any]]
When = Union[tuple[Key, str, Any], str]
"""(column, operator, value), where None stands for an absent cell; or a filter that some cell must pass."""

# The protocol puts the operand on the left of the comparison, and a `When` the cell.
_RELATIONS = {
    "==": Relation.EQUAL,
    "!=": Relation.NOT_EQUAL,
    "<": Relation.GREATER,
    "<=": Relation.GREATER_OR_EQUAL,
    ">": Relation.LESS,
    ">=": Relation.LESS_OR_EQUAL,
}
_PUT = CellKind.PUT


def _checked(timestamp: int) -> int:
    if not isinstance(timestamp, int) or not 0 <= timestamp < NOW:
        raise InvalidError(f"a timestamp is an int of milliseconds, 0 or more, not {timestamp!r}")
    return timestamp


def puts_of(columns: Columns, key: bytes, values: Values, timestamp: int | None) -> list[wire.Mutation]:
    time = NOW if timestamp is None else _checked(timestamp)
    puts = []
    for name, value in values.items():
        column = columns.named(name)
        stored = column.encode(value)
        if len(key) + len(stored) > column.room:
            raise InvalidError(f"the cell for {name!r} is over the limit of {MAX_CELL_BYTES} bytes")
        puts.append(wire.Mutation(_PUT, column.family, column.qualifier, time, stored))
    if not puts:
        raise InvalidError("a put needs at least one cell")
    return puts


def deletes_of(
    columns: Columns, names: Key | Iterable[Key] | None, timestamp: int | None, up_to: int | None
) -> list[wire.Mutation]:
    if timestamp is None:
        # "Now" would spare versions dated in the future. A delete never hides a later write.
        time = NOW - 1 if up_to is None else _checked(up_to)
        of_family, of_column = CellKind.DELETE_FAMILY, CellKind.DELETE_COLUMN
    elif up_to is None:
        time = _checked(timestamp)
        of_family, of_column = CellKind.DELETE_FAMILY_VERSION, CellKind.DELETE_VERSION
    else:
        raise InvalidError("a delete takes timestamp or up_to, not both")
    selectors = selectors_of(names)
    for selector in selectors:
        columns.check_family(selector.family)
    return [
        wire.Mutation(
            of_family if one.qualifier is None else of_column, one.family, one.qualifier or b"", time
        )
        for one in selectors or [wire.ColumnSelector()]
    ]


def _numeric_filter(column: Column, operator: str, operand: bytes) -> str:
    name = f"{literal(bytes_of(column.family, 'a family'))}, {literal(column.qualifier)}"

    def test(relation: str, comparator: str) -> str:
        return f"SingleColumnValueFilter({name}, {relation}, '{comparator}', true, true)"

    number = f"{column.type.name.lower()}:{column.decode(operand, None)!r}"
    if operator == "!=":
        return f"{test('!=', number)} OR {test('=', 'binary:')}"  # an empty cell is unequal too
    return test("=" if operator == "==" else operator, number)


def _condition_of(columns: Columns, when: When) -> wire.Condition:
    if isinstance(when, str) and when:
        return wire.Condition(filter=bytes_of(when, "a filter"))
    if isinstance(when, str) or len(when) != 3 or when[1] not in _RELATIONS:
        raise InvalidError(f"a condition is a filter or (column, one of {' '.join(_RELATIONS)}, value)")
    name, operator, value = when
    column = columns.named(name)
    operand = b"" if value is None else column.encode(value)
    orders = operator not in ("==", "!=")
    if orders and (value is None or column.type is wire.Type.BOOL):
        raise InvalidError(f"{value} is compared with == or != only")
    # Bytes put negative numbers last, tell -0.0 from 0.0, and take a NaN to equal itself.
    if column.layout and value is not None and (orders or column.type in (wire.Type.FLOAT, wire.Type.DOUBLE)):
        return wire.Condition(filter=_numeric_filter(column, operator, operand).encode())
    return wire.Condition(column.family, column.qualifier, _RELATIONS[operator], operand)


@dataclass
class Outcome:
    """What became of a Change. It is true if the change was applied."""

    applied: bool
    values: list[Any]
    """What each increment and append left in its column."""

    def __bool__(self) -> bool:
        return self.applied


class Change:
    """Writes to one row that apply together, if `when` holds: first the puts and deletes in the order
    given, then the increments and appends. Each method returns the Change, for `Table.apply`."""

    def __init__(self, row: Key, *, when: When | None = None) -> None:
        self._key = key_of(row)
        self._when = when
        self._mutations: list[Callable[[Columns], list[wire.Mutation]]] = []
        self._updates: list[tuple[Key, int, bytes | None]] = []

    def put(self, values: Values, *, timestamp: int | None = None) -> Change:
        copy: dict[Any, Any] = dict(values.items())
        self._mutations.append(lambda columns: puts_of(columns, self._key, copy, timestamp))
        return self

    def delete(
        self,
        columns: Key | Iterable[Key] | None = None,
        *,
        timestamp: int | None = None,
        up_to: int | None = None,
    ) -> Change:
        names = None if columns is None else listed(columns)
        self._mutations.append(lambda known: deletes_of(known, names, timestamp, up_to))
        return self

    def increment(self, column: Key, amount: int = 1) -> Change:
        if not isinstance(amount, int) or not -NOW - 1 <= amount <= NOW:
            raise InvalidError(f"an increment is an int of at most 64 bits, not {amount!r}")
        self._updates.append((column, amount, None))
        return self

    def append(self, column: Key, suffix: Key) -> Change:
        self._updates.append((column, 0, bytes_of(suffix, "a suffix")))
        return self

    def _operation(self, columns: Columns) -> wire.RowOperation:
        operation = wire.RowOperation(self._key)
        if self._when is not None:
            operation.condition = _condition_of(columns, self._when)
        for mutations in self._mutations:
            operation.mutations += mutations(columns)
        for name, amount, suffix in self._updates:
            column = columns.named(name)
            kind = UpdateKind.INCREMENT if suffix is None else UpdateKind.APPEND
            operation.updates.append(
                wire.Update(kind, column.family, column.qualifier, amount, suffix or b"")
            )
        return operation

    def _outcome(self, result: wire.RowResult, raw: bool) -> Outcome:
        values = [
            int.from_bytes(stored, "big", signed=True)
            if suffix is None
            else stored
            if raw
            else text_of(stored)
            for (_, _, suffix), stored in zip(self._updates, result.values)
        ]
        return Outcome(result.applied, values)
