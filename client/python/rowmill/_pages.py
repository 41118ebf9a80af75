"""A scan's pages as rows or cells. This is the hot path, so it works on whole columns where it can."""

from __future__ import annotations

import struct
from array import array
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import setitem
from typing import Any, AnyStr, Generic

from ._columns import Column, Columns
from ._errors import Error

Row = tuple[Any, dict[Any, Any]]

# With fewer rows, going column by column does not repay its setup.
_LEAST_UNIFORM_ROWS = 16


@dataclass
class Cell(Generic[AnyStr]):
    """One version of one column."""

    __slots__ = ("column", "row", "timestamp", "value")
    row: AnyStr
    column: AnyStr
    timestamp: int
    value: Any


class _Field:
    """One of a page's columns: values that lie back to back."""

    def __init__(self, packed: list[Any]) -> None:
        _, _, data, offsets, codes, present = packed
        if offsets is None or codes is not None or present is not None:
            raise Error("the daemon's page has an unknown layout; use the package of its release")
        self.data: bytes = data
        self.offsets = array("I", offsets)

    def cut(self, first: int, end: int, step: int = 1, *, text: bool = False) -> list[Any]:
        bounds = zip(self.offsets[first:end:step], self.offsets[first + 1 : end + 1 : step])
        data = self.data
        if not text:
            return [data[start:stop] for start, stop in bounds]
        # Latin-1 keeps the offsets, and is right for every value that is ASCII.
        latin = self.latin
        values = [latin[start:stop] for start, stop in bounds]
        if latin.isascii() or all(map(str.isascii, values)):
            return values
        return [value.decode("utf-8", "surrogateescape") for value in self.cut(first, end, step)]

    @cached_property
    def latin(self) -> str:
        return self.data.decode("latin-1")

    def lengths(self, first: int, end: int) -> array[int]:
        # Offsets never fall, so one subtraction of long numbers gives every difference with no borrow.
        stops = int.from_bytes(self.offsets[first + 1 : end + 1], "little")
        starts = int.from_bytes(self.offsets[first:end], "little")
        return array("I", (stops - starts).to_bytes(4 * (end - first), "little"))

    def repeats(self, first: int, period: int, times: int) -> bool:
        end, offsets = first + period * times, self.offsets
        pattern = self.data[offsets[first] : offsets[first + period]]
        if len(pattern) * times != offsets[end] - offsets[first]:
            return False
        if not self.data.startswith(pattern * times, offsets[first]):
            return False
        lengths = self.lengths(first, end)
        return lengths.tobytes() == lengths[:period].tobytes() * times


class _Page:
    def __init__(self, batch: list[Any], columns: Columns) -> None:
        self.size: int = batch[0]
        self.keys, self.families, self.qualifiers, self.values = (_Field(batch[at]) for at in (1, 2, 3, 5))
        self.timestamps: bytes = batch[4][2]
        self.columns = columns

    def columns_of(self, first: int, end: int) -> list[Column]:
        known, stored = self.columns.known.get, self.columns.stored
        names = zip(self.families.cut(first, end), self.qualifiers.cut(first, end))
        return [known(name) or stored(*name) for name in names]

    def add_cells(self, rows: list[Row], first: int, end: int) -> None:
        """Cell by cell. Those before the first key belong to the last of `rows`."""
        raw = self.columns.raw
        key, cells = rows[-1] if rows else (None, {})
        keys = self.keys.cut(first, end, text=not raw)
        for new_key, column, value in zip(keys, self.columns_of(first, end), self.values.cut(first, end)):
            if new_key:
                key, cells = new_key, {}
                rows.append((key, cells))
            layout = column.layout
            if layout is None:
                cells[column.name] = value if raw else value.decode("utf-8", "surrogateescape")
            elif len(value) == layout.size:
                cells[column.name] = layout.unpack(value)[0]
            else:
                cells[column.name] = column.decode(value, key)

    def add_rows(self, rows: list[Row]) -> None:
        """Most tables have the same columns in every row. The first and last may be parts of rows."""
        offsets = self.keys.offsets
        if self.size > _LEAST_UNIFORM_ROWS and offsets[-1] != 0:
            first = bisect_right(offsets, 0) - 1
            last = bisect_left(offsets, offsets[-1]) - 1
            width = bisect_right(offsets, offsets[first + 1]) - 1 - first
            if keys := self._uniform_keys(first, last, width):
                self.add_cells(rows, 0, first)
                rows += zip(keys, self._uniform_cells(keys, first, last, width))
                self.add_cells(rows, last, self.size)
                return
        self.add_cells(rows, 0, self.size)

    def _uniform_keys(self, first: int, end: int, width: int) -> list[Any] | None:
        """The keys, if those cells are rows with the same `width` columns."""
        count, rest = divmod(end - first, width)
        offsets = self.keys.offsets
        if (
            rest != 0
            or count < _LEAST_UNIFORM_ROWS
            or offsets[first + 1 : end + 1 : width] != offsets[first + width : end + 1 : width]
            or not self.qualifiers.repeats(first, width, count)
            or not self.families.repeats(first, width, count)
        ):
            return None
        keys = self.keys.cut(first, end, width, text=not self.columns.raw)
        return keys if all(keys) else None

    def _uniform_cells(self, keys: list[Any], first: int, end: int, width: int) -> list[dict[Any, Any]]:
        columns = self.columns_of(first, first + width)
        lengths = self.values.lengths(first, end) if any(column.layout for column in columns) else array("I")
        cells: list[dict[Any, Any]] = []
        for place, column in enumerate(columns):
            values: Sequence[Any] = self.values.cut(
                first + place, end, width, text=not (column.layout or column.raw)
            )
            if layout := column.layout:
                if lengths[place::width] == array("I", [layout.size]) * len(keys):
                    values = struct.unpack(f">{len(keys)}{layout.format[1]}", b"".join(values))
                else:
                    values = list(map(column.decode, values, keys))
            name = column.name
            if place == 0:
                cells = [{name: value} for value in values]
            else:
                deque(map(setitem, cells, repeat(name), values), maxlen=0)
        return cells


def rows_of(batches: Iterable[list[Any]], columns: Columns) -> Iterator[list[Row]]:
    """Whole rows, a list for each page."""
    unfinished: list[Row] = []
    for batch in batches:
        rows = unfinished
        _Page(batch, columns).add_rows(rows)
        unfinished = [rows.pop()]
        yield rows
    yield unfinished


def cells_of(batches: Iterable[list[Any]], columns: Columns) -> Iterator[list[Cell[Any]]]:
    row = None
    for batch in batches:
        page = _Page(batch, columns)
        cells: list[Cell[Any]] = []
        for key, column, timestamp, value in zip(
            page.keys.cut(0, page.size, text=not columns.raw),
            page.columns_of(0, page.size),
            array("q", page.timestamps),
            page.values.cut(0, page.size),
        ):
            row = key or row
            cells.append(Cell(row, column.name, timestamp, column.decode(value, row)))
        yield cells
