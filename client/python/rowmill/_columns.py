"""Python values to and from stored bytes, by a table's declared types."""

from __future__ import annotations

import struct
from typing import Any, Union

from ._errors import InvalidError, NotFoundError
from ._frames import text_of
from ._messages import Schema, Type

Key = Union[str, bytes]

MAX_KEY_BYTES = 32767
MAX_CELL_BYTES = 10 << 20
# A table may have any number of qualifiers.
_MOST_REMEMBERED = 10_000

# The bytes of HBase's Bytes.toBytes.
LAYOUTS = {
    Type.BOOL: struct.Struct(">?"),
    Type.SHORT: struct.Struct(">h"),
    Type.INT: struct.Struct(">i"),
    Type.LONG: struct.Struct(">q"),
    Type.FLOAT: struct.Struct(">f"),
    Type.DOUBLE: struct.Struct(">d"),
}


def bytes_of(value: object, what: str) -> bytes:
    if isinstance(value, str):
        try:
            return value.encode("utf-8", "surrogateescape")
        except UnicodeEncodeError as cause:
            raise InvalidError(f"{what} has a lone surrogate, which UTF-8 cannot hold") from cause
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    raise InvalidError(f"{what} is str or bytes, not {type(value).__name__}")


def key_of(row: Key) -> bytes:
    key = bytes_of(row, "a row key")
    if not 0 < len(key) <= MAX_KEY_BYTES:
        raise InvalidError(f"a row key has 1 to {MAX_KEY_BYTES} bytes, not {len(key)}")
    return key


def split_column(name: Key) -> tuple[str, bytes | None]:
    """The family and qualifier of "F:Q", or of "F" with None."""
    family, colon, qualifier = bytes_of(name, "a column's name").partition(b":")
    if not family:
        raise InvalidError(f"the column {name!r} has no family; write FAMILY:QUALIFIER")
    return text_of(family), qualifier if colon else None


def split_qualified(name: Key) -> tuple[str, bytes]:
    family, qualifier = split_column(name)
    if qualifier is None:
        raise InvalidError(f"{name!r} names no column; write FAMILY:QUALIFIER")
    return family, qualifier


def type_named(name: str | Type) -> Type:
    kind = name if isinstance(name, Type) else Type.__members__.get(str(name).upper())
    if kind is None:
        raise InvalidError(f"unknown type {name!r}; use {', '.join(kind.name.lower() for kind in Type)}")
    return kind


class Column:
    __slots__ = ("family", "layout", "name", "qualifier", "raw", "room", "type")

    def __init__(self, family: bytes, qualifier: bytes, kind: Type, raw: bool) -> None:
        name = family + b":" + qualifier
        self.name: Any = name if raw else text_of(name)
        self.family = text_of(family)
        self.qualifier = qualifier
        self.room = MAX_CELL_BYTES - len(family) - len(qualifier)  # for a row key and a value
        self.type = kind
        self.layout = LAYOUTS.get(kind)
        self.raw = raw

    def encode(self, value: object) -> bytes:
        layout = self.layout
        if layout is None:
            if isinstance(value, (str, bytes, bytearray, memoryview)):
                return bytes_of(value, "a value")
            advice = "" if self.raw or value is None else "; for numbers, declare the column's type"
            raise InvalidError(f"{self.name!r} takes str or bytes, not {type(value).__name__}{advice}")
        try:
            if self.type is Type.BOOL:
                if value in (True, False):
                    return b"\xff" if value else b"\0"
            elif not isinstance(value, bool):
                return layout.pack(value)
        except (struct.error, OverflowError, TypeError):
            pass
        raise InvalidError(
            f"{self.name!r} has the type {self.type.name.lower()}, and cannot hold {value!r:.80}"
        )

    def decode(self, stored: bytes, row: object) -> Any:  # noqa: ANN401
        if self.layout is None:
            return stored if self.raw else text_of(stored)
        if len(stored) == self.layout.size:
            return self.layout.unpack(stored)[0]
        if not stored:
            return None  # as after KeyOnlyFilter
        raise InvalidError(
            f"row {row!r}: {self.name!r} has the type {self.type.name.lower()}, but holds {len(stored)} "
            "bytes; read it through table.raw"
        )


class Columns:
    """Those of one schema. With `raw`, names and values are bytes whatever is declared."""

    def __init__(self, table: str, schema: Schema, raw: bool) -> None:
        self.schema = schema
        self.raw = raw
        self._table = table
        self._types = {family.name: {} if raw else family.types for family in schema.families}
        self._named: dict[Key, Column] = {}
        self.known: dict[tuple[bytes, bytes], Column] = {}  # some that `stored` has returned

    def check_family(self, family: str) -> None:
        if family not in self._types:
            raise NotFoundError(f"table {self._table} has no family {family!r}; it has {list(self._types)}")

    def named(self, name: Key) -> Column:
        column = self._named.get(name)
        if column is None:
            family, qualifier = split_qualified(name)
            self.check_family(family)
            if len(self._named) >= _MOST_REMEMBERED:
                self._named.clear()
            column = self._named[name] = self.stored(bytes_of(family, "a family"), qualifier)
        return column

    def stored(self, family: bytes, qualifier: bytes) -> Column:
        column = self.known.get((family, qualifier))
        if column is None:
            kind = self._types.get(text_of(family), {}).get(text_of(qualifier), Type.STRING)
            if len(self.known) >= _MOST_REMEMBERED:
                self.known.clear()
            column = self.known[family, qualifier] = Column(family, qualifier, kind, self.raw)
        return column
