"""A store: its tables, snapshots, jobs and plugins."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Union

from . import _messages as wire
from ._columns import Key, bytes_of, key_of, split_qualified, type_named
from ._deploy import upload
from ._errors import DeniedError, Error, InvalidError
from ._files import export_remotely, import_remotely
from ._folder import StoreFolder, create_store
from ._frames import text_of
from ._jobs import Job, JobOptions, JobProgress, Places, launch, request_of
from ._messages import Family
from ._nodes import Nodes, checked_addresses
from ._selection import listed
from ._session import Session
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

FilePath = Union[str, os.PathLike[str]]


def connect(
    target: FilePath | list[str] | None = None,
    *,
    keys: FilePath | None = None,
    create: bool = False,
    command: FilePath = "rowmill",
) -> Store:
    """Joins the store at `target`: by default $ROWMILL_CONNECT, $ROWMILL_DATA, or else ./rowmill-data.

    Addresses, as in "tcp://A:7000,tcp://B:7000" or a list, need the key file `keys`: by default
    $ROWMILL_KEYS. For a folder, `create` makes the store if it is missing. If no daemon runs there, one is
    started from the installation that `command` belongs to, and ends after its last client.
    """
    if target is None:
        nodes, folder = os.environ.get("ROWMILL_CONNECT"), os.environ.get("ROWMILL_DATA")
        if nodes and folder:
            raise InvalidError("both ROWMILL_DATA and ROWMILL_CONNECT are set; unset one, or name the store")
        target = [nodes] if nodes else folder or "rowmill-data"
    name = ",".join(target) if isinstance(target, list) else os.fspath(target)
    if not name:
        raise InvalidError("the store's name is empty")
    if isinstance(target, list) or "://" in name:
        addresses = checked_addresses(name)
        key_file = keys or os.environ.get("ROWMILL_KEYS")
        if not key_file:
            raise DeniedError(
                "access denied: a store over TCP needs a key file; name one with keys= or ROWMILL_KEYS"
            )
        return Store(Session(partial(Nodes, addresses, Path(key_file).absolute())), name)
    program = os.fspath(command)
    try:
        path = Path(name).resolve()
        if create:
            create_store(path)
        return Store(
            Session(partial(StoreFolder, path, os.path.abspath(program) if os.sep in program else program)),
            path,
        )
    except OSError as cause:
        raise Error(f"cannot open the store in {name}: {cause}") from cause


class Store:
    """Made by `connect`. Threads may share it, and a forked child gets a session of its own."""

    def __init__(self, session: Session, place: Path | str) -> None:
        self._place = place
        self._session = session
        self._finalizer = weakref.finalize(self, session.close)

    def __repr__(self) -> str:
        return f"<rowmill.Store {self._place}>"

    @property
    def is_remote(self) -> bool:
        """Whether it is reached over TCP."""
        return isinstance(self._place, str)

    @property
    def folder(self) -> Path:
        if isinstance(self._place, str):
            raise InvalidError("a store that is reached over TCP has no folder here")
        return self._place

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Flushes its batches and ends its scans. If that ends the daemon, returns once the folder is free.
        Also happens when the Store is collected, or at exit."""
        self._session.close()
        self._finalizer.detach()

    def status(self) -> wire.NodeStatus:
        return self._session.call(wire.GetStatus())

    def check(self) -> list[str]:
        """Verifies every checksum, and returns a line for each damaged file."""
        return self._session.call(wire.CheckStore()).faults

    # Tables

    def tables(self) -> list[str]:
        return self._session.call(wire.ListTables()).tables

    def table(self, name: str) -> Table[str]:
        """Asks the daemon nothing, so the table need not exist yet."""
        return Table(self, name, False)

    def create_table(
        self,
        name: str,
        families: str | Family | Iterable[str | Family],
        *,
        types: Mapping[str, str | wire.Type] | None = None,
        splits: Iterable[Key] = (),
    ) -> Table[str]:
        """`types` gives columns ("F:Q") a type: string, bool, short, int, long, float or double."""
        given = [families] if isinstance(families, (str, Family)) else families
        schema = [
            replace(one, types={column: type_named(kind) for column, kind in one.types.items()})
            if isinstance(one, Family)
            else Family(one)
            for one in given
        ]
        schema.sort(key=lambda family: bytes_of(family.name, "a family's name"))
        by_name = {family.name: family for family in schema}
        for column, kind in (types or {}).items():
            family, qualifier = split_qualified(column)
            if family not in by_name:
                raise InvalidError(f"the type of {column!r} is for none of the families {list(by_name)}")
            by_name[family].types[text_of(qualifier)] = type_named(kind)
        self._session.reshape(wire.CreateTable(name, wire.Schema(schema), list(map(key_of, listed(splits)))))
        return self.table(name)

    # Snapshots, which Table.snapshot takes

    def snapshots(self) -> list[wire.SnapshotInfo]:
        return self._session.call(wire.ListSnapshots()).snapshots

    def restore_snapshot(self, snapshot: str) -> None:
        """Gives its table that content and schema again, and makes the table if it is gone."""
        self._session.reshape(wire.RestoreSnapshot(snapshot))

    def clone_snapshot(self, snapshot: str, new_table: str) -> Table[str]:
        self._session.reshape(wire.CloneSnapshot(snapshot, new_table))
        return self.table(new_table)

    def export_snapshot(self, snapshot: str, new_folder: FilePath) -> None:
        if self.is_remote:
            export_remotely(self._session.connection, snapshot, Path(new_folder).absolute())
        else:
            self._session.call(wire.ExportSnapshot(snapshot, str(Path(new_folder).absolute())))

    def import_snapshot(self, folder: FilePath, snapshot: str = "") -> str:
        """Returns its name: `snapshot`, or else the one that it was exported with."""
        if self.is_remote:
            return import_remotely(self._session.connection, Path(folder), snapshot)
        return self._session.call(wire.ImportSnapshot(str(Path(folder).absolute()), snapshot)).snapshot

    def drop_snapshot(self, snapshot: str) -> None:
        self._session.call(wire.DropSnapshot(snapshot))

    # Jobs

    def run(
        self,
        job: str,
        inputs: Places,
        outputs: Places,
        *,
        progress: JobProgress | None = None,
        **options: Unpack[JobOptions],
    ) -> wire.JobStatus:
        """Waits for the job, and raises JobError unless it succeeds. Ctrl-C kills it."""
        request = request_of(job, inputs, outputs, options)
        try:
            return launch(self._session.connection, request, progress, detach=False)
        finally:
            self._session.forget_schemas()

    def start(self, job: str, inputs: Places, outputs: Places, **options: Unpack[JobOptions]) -> Job:
        """Returns once the job has been accepted. It runs on when this client has gone."""
        request = request_of(job, inputs, outputs, options)
        return self.job(launch(self._session.connection, request, None, detach=True).id)

    def job(self, job_id: int) -> Job:
        return Job(self, job_id)

    def jobs(self) -> list[wire.JobStatus]:
        """The last hundred, oldest first."""
        return self._session.call(wire.ListJobs()).jobs

    def plugins(self) -> list[wire.PluginInfo]:
        return self._session.call(wire.ListPlugins()).plugins

    def deploy(self, plugin: FilePath, *libraries: FilePath) -> wire.Deployed:
        """Uploads a plugin and the libraries that it needs. Changes nothing if it does not load."""
        return upload(self._session.connection, [Path(path) for path in (plugin, *libraries)])
