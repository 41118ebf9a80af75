"""One table: its rows, and looking after it."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any, AnyStr, Callable, Generic, TypeVar

from . import _messages as wire
from ._batch import Batch
from ._changes import Change, Outcome, Values, When
from ._columns import Columns, Key, key_of, split_qualified, type_named
from ._connection import error_from
from ._errors import Error, InvalidError, NotFoundError
from ._frames import MAX_REQUEST_BYTES, text_of
from ._pages import Cell, cells_of, rows_of
from ._scan import batches_of
from ._selection import CellSelection, Selection, spec_in, spec_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._store import Store

_Item = TypeVar("_Item")
_Decoder = Callable[[Iterable[list[Any]], Columns], Iterator[list[_Item]]]
Progress = Callable[[wire.WorkProgress], object]


class Table(Generic[AnyStr]):
    """Keys and columns ("F:Q") are given as str or bytes. They come back as str, and values as their
    column's declared type, or as str without one; through `raw`, all come back as bytes.

    A call that changes the table returns once the change is durable.
    """

    def __init__(self, store: Store, name: str, raw: bool) -> None:
        self.store: Store = store
        self.name: str = name
        self._session = store._session
        self._raw = raw

    def __repr__(self) -> str:
        return f"<rowmill.Table {self.name}{' (raw)' if self._raw else ''}>"

    @property
    def raw(self) -> Table[bytes]:
        """The same table with its types ignored."""
        return Table(self.store, self.name, True)

    # Reading

    def get(self, row: Key, **selection: Unpack[CellSelection]) -> dict[AnyStr, Any]:
        """The newest value of each column. Empty if the row is missing."""
        found = list(self._read(self._get(row, 1, selection), rows_of))
        return found[0][1] if found else {}

    def get_many(self, rows: Iterable[Key], **selection: Unpack[CellSelection]) -> list[dict[AnyStr, Any]]:
        """What `get` gives for each, in the same order, from one snapshot."""
        if isinstance(rows, (str, bytes)):
            raise InvalidError("get_many takes a list of row keys; get takes one")
        keys = [key_of(row) for row in rows]
        request = wire.Scan(self.name, spec_in(wire.KeyRange(), **selection), rows=list(dict.fromkeys(keys)))
        found = dict(self._read(request, rows_of)) if keys else {}
        return [dict(found.get(key if self._raw else text_of(key), ())) for key in keys]

    def get_cells(
        self, row: Key, *, versions: int = wire.ALL_VERSIONS, **selection: Unpack[CellSelection]
    ) -> list[Cell[AnyStr]]:
        """The row's versions with their timestamps, by column and then newest first."""
        return list(self._read(self._get(row, versions, selection), cells_of))

    def scan(
        self, *, reverse: bool = False, limit: int | None = None, **selection: Unpack[Selection]
    ) -> Generator[tuple[AnyStr, dict[AnyStr, Any]], None, None]:
        """Each row's key and values, as they were at this call. Closing or dropping the generator frees
        the scan. With `reverse`, the same rows come last first."""
        return self._read(self._scan(selection, 1, reverse, limit), rows_of, fresh=True)

    def scan_cells(
        self,
        *,
        versions: int = wire.ALL_VERSIONS,
        reverse: bool = False,
        limit: int | None = None,
        **selection: Unpack[Selection],
    ) -> Generator[Cell[AnyStr], None, None]:
        """As `scan`, version by version, so that no row has to fit in memory. `limit` counts rows."""
        return self._read(self._scan(selection, versions, reverse, limit), cells_of, fresh=True)

    def count(self, *, progress: Progress | None = None, **selection: Unpack[Selection]) -> int:
        return self._session.call(wire.CountRows(self.name, spec_of(selection)), progress).rows

    # Writing

    def put(
        self, row: Key, values: Values, *, timestamp: int | None = None, when: When | None = None
    ) -> bool:
        """Writes the columns atomically. Returns False, having written nothing, if `when` does not hold."""
        return self.apply(Change(row, when=when).put(values, timestamp=timestamp)).applied

    def delete(
        self,
        row: Key,
        columns: Key | Iterable[Key] | None = None,
        *,
        timestamp: int | None = None,
        up_to: int | None = None,
        when: When | None = None,
    ) -> bool:
        """Deletes those families and columns, or the row: every version, or the one at `timestamp`, or
        those up to and including `up_to`. Returns False if `when` does not hold."""
        return self.apply(Change(row, when=when).delete(columns, timestamp=timestamp, up_to=up_to)).applied

    def increment(self, row: Key, column: Key, amount: int = 1) -> int:
        """Adds to a long, which is 0 if absent, and returns the sum."""
        return int(self.apply(Change(row).increment(column, amount)).values[0])

    def append(self, row: Key, column: Key, suffix: Key) -> AnyStr:
        """Returns the whole new value."""
        value: AnyStr = self.apply(Change(row).append(column, suffix)).values[0]
        return value

    def apply(self, change: Change) -> Outcome:
        (outcome,) = self.apply_many([change])
        if isinstance(outcome, Error):
            raise outcome
        return outcome

    def apply_many(self, changes: Iterable[Change]) -> list[Outcome | Error]:
        """One request, with an Outcome or an Error for each change. Those of one region succeed or fail
        together. An invalid change raises, and then none applies."""
        wanted = list(changes)
        operations = self._session.encode(
            self.name, self._raw, lambda columns: [change._operation(columns) for change in wanted]
        )
        if len(operations) == 1 and not (operations[0].condition or operations[0].updates):
            self._session.call(
                wire.Mutate(self.name, [wire.RowMutations(operations[0].row, operations[0].mutations)])
            )
            return [Outcome(True, [])]
        reply = self._session.call(wire.Operate(self.name, operations))
        return [
            error_from(reply.failures[index])
            if index in reply.failures
            else change._outcome(result, self._raw)
            for index, (change, result) in enumerate(zip(wanted, reply.results))
        ]

    def batch(self, *, request_bytes: int = 256 << 10, bytes_in_flight: int = 8 << 20) -> Batch:
        """For a `with` block. Writes go in requests of about `request_bytes`, and wait while more than
        `bytes_in_flight` are unanswered."""
        if not 0 < request_bytes <= MAX_REQUEST_BYTES // 4 or bytes_in_flight < 0:
            raise InvalidError(
                f"request_bytes is 1 to {MAX_REQUEST_BYTES // 4}, and bytes_in_flight 0 or more"
            )
        return Batch(self.store, self.name, self._raw, request_bytes, bytes_in_flight)

    # Looking after it

    def exists(self) -> bool:
        try:
            self.describe()
        except NotFoundError:
            return False
        return True

    def describe(self) -> wire.TableInfo:
        return self._session.call(wire.DescribeTable(self.name))

    def regions(self) -> list[wire.RegionInfo]:
        return self.describe().regions

    def alter(
        self,
        family: str,
        *,
        versions: int | None = None,
        min_versions: int | None = None,
        ttl_seconds: int | None = None,
    ) -> None:
        """Adds the family if it is missing. What is not given stays, and a TTL of 0 is for ever."""
        self._alter(wire.SchemaChange([], [wire.FamilyChange(family, versions, min_versions, ttl_seconds)]))

    def declare(self, types: Mapping[str, str | wire.Type | None]) -> None:
        """Sets the types of columns, or with None removes them. No stored byte changes."""
        columns = self._session.columns(self.name, self._raw, fresh=True)
        changes: dict[str, wire.FamilyChange] = {}
        for name, kind in types.items():
            family, qualifier = split_qualified(name)
            columns.check_family(family)
            change = changes.setdefault(family, wire.FamilyChange(family))
            change.types[text_of(qualifier)] = None if kind is None else type_named(kind)
        self._alter(wire.SchemaChange([], list(changes.values())))

    def drop_family(self, family: str) -> None:
        self._alter(wire.SchemaChange([family]))

    def enable(self) -> None:
        self._session.call(wire.SetTableEnabled(self.name, True))

    def disable(self) -> None:
        self._session.call(wire.SetTableEnabled(self.name, False))

    def drop(self) -> None:
        """The table must be disabled."""
        self._session.reshape(wire.DropTable(self.name))

    def truncate(self) -> None:
        self._session.call(wire.TruncateTable(self.name))

    def flush(self, progress: Progress | None = None) -> None:
        self._session.call(wire.FlushTable(self.name), progress)

    def compact(self, progress: Progress | None = None) -> None:
        self._session.call(wire.CompactTable(self.name), progress)

    def split(self, row: Key | None = None) -> None:
        """Splits the region that holds `row` there, or else every region in its middle."""
        self._session.call(wire.SplitTable(self.name, None if row is None else key_of(row)))

    def snapshot(self, name: str) -> None:
        self._session.call(wire.CreateSnapshot(name, self.name))

    def _alter(self, change: wire.SchemaChange) -> None:
        self._session.reshape(wire.AlterTable(self.name, change))

    def _get(self, row: Key, versions: int, selection: CellSelection) -> wire.Scan:
        key = key_of(row)
        return wire.Scan(self.name, spec_in(wire.KeyRange(key, key + b"\0"), versions, **selection))

    def _scan(self, selection: Selection, versions: int, reverse: bool, limit: int | None) -> wire.Scan:
        spec = spec_of(selection, versions)
        spec.reversed = bool(reverse)
        return wire.Scan(self.name, spec, limit)

    def _read(
        self, request: wire.Scan, decoder: _Decoder[_Item], *, fresh: bool = False
    ) -> Generator[_Item, None, None]:
        columns = self._session.columns(self.name, self._raw, fresh=fresh)
        batches = batches_of(self._session.connection, request)
        next(batches)

        def items() -> Generator[_Item, None, None]:
            with closing(batches):
                for page in decoder(batches, columns):
                    yield from page

        return items()
