"""What a get, a scan or a job reads."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypedDict

from ._columns import Key, bytes_of, split_column
from ._errors import InvalidError
from ._frames import text_of
from ._messages import NOW, ColumnSelector, KeyRange, ScanSpec


class CellSelection(TypedDict, total=False):
    columns: Key | Iterable[Key] | None
    """Families as "F" and columns as "F:Q"."""
    filter: Key | None
    """In HBase's filter language."""
    time_range: tuple[int, int | None] | None
    """Milliseconds, from the first up to but not including the second."""


class Selection(CellSelection, total=False):
    start: Key | None
    stop: Key | None
    """Not included."""
    prefix: Key | None


def literal(stored: bytes) -> str:
    escaped = re.sub(rb"[^ -\[\]-~]", lambda match: b"\\x%02X" % match[0][0], stored)
    return "'" + escaped.decode().replace("'", "''") + "'"


def quote(operand: Key) -> str:
    """A string of the filter language that stands for exactly that text or those bytes. After
    "regexstring:" comes a regex, whose backslashes keep their meaning."""
    stored = bytes_of(operand, "a filter's operand")
    if re.match(rb"(?i)regexstring:", stored):
        return "'" + text_of(stored).replace("'", "''") + "'"
    return literal(stored)


def listed(names: Key | Iterable[Key]) -> list[Key]:
    """One name, or several."""
    return [names] if isinstance(names, (str, bytes)) else list(names)


def selectors_of(columns: Key | Iterable[Key] | None) -> list[ColumnSelector]:
    if columns is None:
        return []
    selectors = [ColumnSelector(*split_column(name)) for name in listed(columns)]
    if not selectors:
        raise InvalidError("the list of columns is empty; give None to mean all of them")
    return selectors


def spec_in(
    keys: KeyRange,
    versions: int = 1,
    /,
    *,
    columns: Key | Iterable[Key] | None = None,
    filter: Key | None = None,
    time_range: tuple[int, int | None] | None = None,
) -> ScanSpec:
    filters = [] if filter is None else [bytes_of(filter, "a filter")]
    least, most = time_range or (0, None)
    return ScanSpec(keys, selectors_of(columns), filters, versions, least, NOW if most is None else most)


def spec_of(selection: Selection, versions: int = 1) -> ScanSpec:
    """Takes the range's keys out of `selection`."""
    start, stop, prefix = (
        b"" if bound is None else bytes_of(bound, "a row key")
        for bound in (
            selection.pop("start", None),
            selection.pop("stop", None),
            selection.pop("prefix", None),
        )
    )
    if stem := prefix.rstrip(b"\xff"):
        after = stem[:-1] + bytes([stem[-1] + 1])
        stop = min(stop or after, after)
    cells: CellSelection = selection
    return spec_in(KeyRange(max(start, prefix), stop), versions, **cells)
