"""Many writes, pipelined."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from . import _messages as wire
from ._changes import Values, deletes_of, puts_of
from ._columns import Key, key_of
from ._connection import Pending
from ._errors import Error, UncertainError
from ._selection import listed

if TYPE_CHECKING:
    from ._store import Store

# About what the wire adds to a row, and to a cell.
_FRAMING_BYTES = 64


class _Sent(NamedTuple):
    pending: Pending[wire.Done]
    rows: int
    size: int


def _lost(cause: Error, rows: int) -> Error:
    return type(cause)(f"writing {rows} buffered {'row' if rows == 1 else 'rows'}: {cause}")


class Batch:
    """Buffers writes and sends them without waiting for each. They apply in order, each row atomically.

    A bad row is refused at once and costs no other. A request's failure is raised once, by a later write
    or by `flush`, and the other requests go on. One thread uses a Batch at a time.
    """

    def __init__(self, store: Store, table: str, raw: bool, request_bytes: int, most_bytes: int) -> None:
        self._store = store  # It closes when collected.
        self._session = store._session
        self._connection = self._session.connection
        self._table = table
        self._raw = raw
        self._request_bytes = request_bytes
        self._most_bytes = most_bytes
        self._rows: list[wire.RowMutations] = []
        self._size = 0
        self._sent: deque[_Sent] = deque()
        self._size_in_flight = 0

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, *_: object) -> None:
        """Flushes, also after an exception: earlier writes have applied anyway."""
        self.flush()

    def put(self, row: Key, values: Values, *, timestamp: int | None = None) -> None:
        key = key_of(row)
        self._add(
            key,
            self._session.encode(
                self._table, self._raw, lambda known: puts_of(known, key, values, timestamp)
            ),
        )

    def delete(
        self,
        row: Key,
        columns: Key | Iterable[Key] | None = None,
        *,
        timestamp: int | None = None,
        up_to: int | None = None,
    ) -> None:
        names = None if columns is None else listed(columns)
        self._add(
            key_of(row),
            self._session.encode(
                self._table, self._raw, lambda known: deletes_of(known, names, timestamp, up_to)
            ),
        )

    def flush(self) -> None:
        """Returns once every write is durable."""
        try:
            self._send()
            self._collect(0)
        finally:
            if not self._rows and not self._sent:
                self._session.unflushed.pop(self, None)

    def _add(self, key: bytes, mutations: list[wire.Mutation]) -> None:
        size = _FRAMING_BYTES + len(key)
        for cell in mutations:
            size += _FRAMING_BYTES + len(cell.family) + len(cell.qualifier) + len(cell.value)
        if size >= self._request_bytes:
            self._send()  # It goes alone, so that a row over the limit of a request fails alone.
        self._connection.check_usable()
        self._session.unflushed[self] = None
        self._rows.append(wire.RowMutations(key, mutations))
        self._size += size
        if self._size >= self._request_bytes:
            self._send()
            self._collect(self._most_bytes)

    def _send(self) -> None:
        if not self._rows:
            return
        rows, size = self._rows, self._size
        try:
            self._sent.append(_Sent(self._connection.send(wire.Mutate(self._table, rows)), len(rows), size))
        except Error as cause:
            self._rows, self._size = [], 0
            raise _lost(cause, len(rows)) from cause
        self._rows, self._size = [], 0
        self._size_in_flight += size

    def _collect(self, most_bytes: int) -> None:
        failure, failed_rows = None, 0
        while self._sent and (self._size_in_flight > most_bytes or self._sent[0].pending.answer is not None):
            self._connection.wait(self._sent[0].pending)
            pending, rows, size = self._sent.popleft()
            self._size_in_flight -= size
            if isinstance(pending.answer, Error):
                if failure is None or isinstance(pending.answer, UncertainError):
                    failure = pending.answer
                failed_rows += rows
        if failure:
            raise _lost(failure, failed_rows) from failure
