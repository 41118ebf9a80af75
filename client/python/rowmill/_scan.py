"""Fetching a scan's pages, from another node too if its own is lost."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Generator
from copy import deepcopy
from typing import Any

from . import _messages as wire
from ._connection import Connection
from ._errors import NotFoundError, UnavailableError

_MAX_HELD_BYTES = 64 << 20
_MOST_FRUITLESS_RESUMPTIONS = 16
# Such a filter may depend on earlier rows.
_REMEMBERING = (b"PageFilter", b"WHILE")

Cells = list[Any]


def _cut(cells: Cells, first: int, end: int) -> Cells:
    if (first, end) == (0, cells[0]):
        return cells
    part: Cells = [end - first]
    for _, width, data, offsets, codes, present in cells[1:]:
        start, stop, kept = first * width, end * width, None
        if offsets is not None:
            bounds = array("I", offsets)[first : end + 1]
            start, stop = bounds[0], bounds[-1]
            kept = (array("I", [bound - start for bound in bounds]) if start else bounds).tobytes()
        part.append([end - first, width, data[start:stop], kept, codes, present])
    return part


class Bookmark:
    """Holds back each page's last row until that is known to be whole, so that the row can be read again
    from its start, and is never a mix of two reads."""

    def __init__(self, request: wire.Scan, version: int) -> None:
        self._rest = deepcopy(request)
        self._rest.version = version
        self._open_row = b""  # the last that has begun since the last request
        self._held: list[Cells] = []
        self._open_row_bytes = 0
        self._fruitless_resumptions = 0

    def take(self, page: wire.Page) -> list[Cells]:
        """The cells that the caller may now have."""
        cells, size = page.cells, page.cells[0]
        ready: list[Cells] = []
        if not page.scanner:
            return [*self._held, cells]
        if not size:
            return ready
        _, _, keys, packed, _, _ = cells[1]
        whole = 0
        if keys:
            offsets = array("I", packed)
            whole = bisect_left(offsets, len(keys)) - 1
            if self._rest.limit is not None:
                self._rest.limit -= len(set(offsets)) - (1 if self._open_row else 2)
            if whole or self._open_row:
                self._fruitless_resumptions = 0
            self._open_row, self._open_row_bytes = keys[offsets[whole] :], 0
            ready, self._held = [*self._held, _cut(cells, 0, whole)], []
        self._held.append(_cut(cells, whole, size))
        self._open_row_bytes += sum(len(column[2]) for column in self._held[-1][1:])
        if self._open_row_bytes > _MAX_HELD_BYTES:
            ready, self._held = ready + self._held, []
        return ready

    def resume(self) -> wire.Scan | None:
        """The request for the rest. None within a row that was too large to hold, or if it gets nowhere."""
        self._fruitless_resumptions += 1
        if (
            self._open_row_bytes > _MAX_HELD_BYTES
            or self._fruitless_resumptions > _MOST_FRUITLESS_RESUMPTIONS
        ):
            return None
        rest, row = self._rest, self._open_row
        self._open_row, self._held, self._open_row_bytes = b"", [], 0
        if row and rest.rows:
            del rest.rows[: rest.rows.index(row)]
        elif row and rest.scan.reversed:
            rest.scan.range.stop = row + b"\0"
        elif row:
            rest.scan.range.start = row
        return rest


def batches_of(connection: Connection, request: wire.Scan) -> Generator[Cells, None, None]:
    """First an empty list, once the snapshot is taken; then each page's cells, fetched one ahead."""
    page = connection.call(request)
    coming = connection.send(wire.NextPage(page.scanner)) if page.scanner else None
    try:
        bookmark = None
        if (
            coming
            and page.version
            and not any(word in one for one in request.scan.filters for word in _REMEMBERING)
        ):
            bookmark = Bookmark(request, page.version)
        yield []
        while True:
            for cells in bookmark.take(page) if bookmark else [page.cells]:
                if cells[0]:
                    yield cells
            if coming is None:
                return
            connection.wait(coming)
            if isinstance(coming.answer, (NotFoundError, UnavailableError)):
                rest = bookmark.resume() if bookmark else None
                if rest is None:
                    raise UnavailableError(str(coming.answer))
                connection.abandon(coming, page.scanner)
                page = connection.call(rest)
            else:
                page = coming.result()
            coming = connection.send(wire.NextPage(page.scanner)) if page.scanner else None
    finally:
        if coming:
            connection.abandon(coming, page.scanner)
