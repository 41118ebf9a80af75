"""What a Store and everything that it hands out share."""

from __future__ import annotations

import os
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Callable, TypeVar

from . import _messages as wire
from ._columns import Columns
from ._connection import CLOSED, Connection
from ._errors import InvalidError, NotFoundError
from ._folder import StoreFolder
from ._messages import Reply
from ._nodes import Nodes

if TYPE_CHECKING:
    from ._batch import Batch

# For how long a write or a get may go by types that another client has changed.
_SCHEMA_SECONDS = 1.0

_Result = TypeVar("_Result")


class Session:
    def __init__(self, find: Callable[[], StoreFolder | Nodes]) -> None:
        self.unflushed: dict[Batch, None] = {}  # in the order of their first writes
        self._find = find
        self._columns: dict[tuple[str, bool], tuple[float, Columns]] = {}
        self._closed = False
        self._connections = {os.getpid(): Connection(find())}

    @property
    def connection(self) -> Connection:
        """This process's own. A parent's is kept, so that the child never closes it."""
        process = os.getpid()
        if process not in self._connections:
            if self._closed:
                raise InvalidError(CLOSED)
            new = Connection(self._find())
            if self._connections.setdefault(process, new) is not new:
                new.close()
        return self._connections[process]

    def call(self, request: wire.Request[Reply], progress: Callable[[Any], object] | None = None) -> Reply:
        return self.connection.call(request, progress)

    def reshape(self, request: wire.Request[Reply]) -> Reply:
        """A call that may change a schema."""
        try:
            return self.call(request)
        finally:
            self.forget_schemas()

    def forget_schemas(self) -> None:
        self._columns.clear()

    def columns(self, table: str, raw: bool, *, fresh: bool = False) -> Columns:
        now = time.monotonic()
        known = self._columns.get((table, raw))
        if known and now < known[0] and not fresh:
            return known[1]
        schema = self.call(wire.DescribeTable(table)).schema
        columns = known[1] if known and known[1].schema == schema else Columns(table, schema, raw)
        self._columns[table, raw] = (now + _SCHEMA_SECONDS, columns)
        return columns

    def encode(self, table: str, raw: bool, work: Callable[[Columns], _Result]) -> _Result:
        """Nothing is refused because of a schema that is out of date."""
        columns = self.columns(table, raw)
        try:
            return work(columns)
        except (InvalidError, NotFoundError):
            fresh = self.columns(table, raw, fresh=True)
            if fresh is columns:
                raise
        return work(fresh)

    def close(self) -> None:
        self._closed = True
        connection = self._connections.get(os.getpid())
        if connection is None:
            return
        with ExitStack() as steps:
            steps.callback(connection.close)
            for batch in reversed(list(self.unflushed)):
                if batch._connection is connection:
                    steps.callback(batch.flush)
