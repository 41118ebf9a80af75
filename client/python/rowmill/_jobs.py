"""Running, watching and killing jobs."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Callable, Literal, Union

from . import _messages as wire
from ._connection import Connection, Pending
from ._errors import Error, InvalidError, NotFoundError
from ._files import run_remotely
from ._frames import text_of
from ._messages import JobState, JobStatus
from ._selection import Selection, spec_of
from ._table import Table

if TYPE_CHECKING:
    from ._store import Store

Place = Union[str, Table[str], Table[bytes]]
Places = Union[Place, Iterable[Place]]
"""Tables, or words such as "table:NAME" and "text:PATH"."""
Setting = Union[str, bytes, int, float, bool]
JobProgress = Callable[[JobStatus], object]


class JobOptions(Selection, total=False):
    """Those of `rowmill run`. The selection narrows the job's own scan."""

    parameters: Mapping[str, Setting]
    mode: Literal["fresh", "merge", "replace"]
    allow_empty: bool
    add_families: bool
    file_options: Mapping[str, Setting]
    side_files: Mapping[str, str | os.PathLike[str]]
    versions: int
    reducers: int
    workers: int
    combine: bool
    memory_bytes: int
    timeout_seconds: int


class JobError(Error):
    """A job failed or was killed."""

    def __init__(self, status: JobStatus) -> None:
        super().__init__(status)
        self.status = status

    def __str__(self) -> str:
        outcome = "stopped, and wrote nothing" if self.status.state == JobState.KILLED else "failed"
        return f"job {self.status.id} ({self.status.job}) {outcome}: {self.status.error}"


def _locations(places: Places) -> list[wire.Location]:
    locations = []
    for place in [places] if isinstance(places, (str, os.PathLike, Table)) else places:
        kind, _, name = (f"table:{place.name}" if isinstance(place, Table) else str(place)).partition(":")
        if not kind or not name:
            raise InvalidError(f"{place!r} is not a Table, 'table:NAME' or 'FORMAT:PATH', as in 'text:notes'")
        locations.append(wire.Location(kind, name))
    return locations


def _text_of_setting(value: Setting) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return text_of(value) if isinstance(value, bytes) else str(value)


def request_of(job: str, inputs: Places, outputs: Places, options: JobOptions) -> wire.RunJob:
    usual = wire.RunJob()
    mode = options.pop("mode", "fresh")
    if mode not in ("fresh", "merge", "replace"):
        raise InvalidError(f"the mode is 'fresh', 'merge' or 'replace', not {mode!r}")
    request = wire.RunJob(
        job,
        _locations(inputs),
        _locations(outputs),
        wire.OutputMode[mode.upper()],
        allow_empty=options.pop("allow_empty", usual.allow_empty),
        add_families=options.pop("add_families", usual.add_families),
        directory=os.getcwd(),
        parameters={name: _text_of_setting(value) for name, value in options.pop("parameters", {}).items()},
        file_options={
            name.replace("_", "-"): _text_of_setting(value)
            for name, value in options.pop("file_options", {}).items()
            if value is not False
        },
        side_files={
            name: wire.Location(name=os.fspath(path)) for name, path in options.pop("side_files", {}).items()
        },
        reducers=options.pop("reducers", usual.reducers),
        workers=options.pop("workers", usual.workers),
        combine=options.pop("combine", usual.combine),
        memory_bytes=options.pop("memory_bytes", usual.memory_bytes),
        timeout_seconds=options.pop("timeout_seconds", usual.timeout_seconds),
        token=secrets.randbits(63) + 1,
    )
    request.scan = spec_of(options, options.pop("versions", wire.ALL_VERSIONS))
    return request


def checked(status: JobStatus) -> JobStatus:
    if status.state > JobState.SUCCEEDED:
        raise JobError(status)
    return status


def _stop(connection: Connection, running: Pending[JobStatus]) -> None:
    with suppress(Error):
        if not connection.wait(running, until=lambda: running.news is not None):
            connection.send(wire.KillJob(running.news.id))
            connection.wait(running)
        if isinstance(running.answer, Error) and running.news is not None:
            connection.call(wire.WatchJob(running.news.id))  # It is ending with the session that was lost.


def launch(
    connection: Connection, request: wire.RunJob, progress: JobProgress | None, *, detach: bool
) -> JobStatus:
    """Any exception meanwhile, as from Ctrl-C or `progress`, kills the job and waits for its end."""
    start = partial(_launch_as_it_is, connection, progress=progress, detach=detach)
    return run_remotely(connection, request, start, detach=detach) if connection.is_remote else start(request)


def _launch_as_it_is(
    connection: Connection, request: wire.RunJob, progress: JobProgress | None, *, detach: bool
) -> JobStatus:
    running = connection.send(request)

    def may_detach() -> bool:
        return detach and running.news is not None and running.news.state != JobState.PLANNING

    try:
        if not connection.wait(running, progress, until=may_detach):
            status: JobStatus = running.news
            connection.call(wire.DetachJob(status.id))
            return status
    except BaseException:
        _stop(connection, running)
        raise
    finally:
        connection.abandon(running)
    return checked(running.result())


class Job:
    """A job that the store knows, running or ended."""

    def __init__(self, store: Store, job_id: int) -> None:
        self.store = store
        self.id = job_id
        self._session = store._session

    def __repr__(self) -> str:
        return f"<rowmill.Job {self.id}>"

    def status(self) -> JobStatus:
        return self._session.call(wire.ListJobs(self.id)).jobs[0]

    def log(self) -> str:
        """Its last MiB."""
        return self._session.call(wire.ReadJobLog(self.id)).text

    def wait(self, *, progress: JobProgress | None = None, timeout: float | None = None) -> JobStatus:
        """Raises JobError unless it succeeds. Ctrl-C, or TimeoutError after so many seconds, leaves it
        running."""
        return checked(self._watch(progress, timeout))

    def kill(self) -> JobStatus:
        """Returns how it ended: a job that is committing or has ended is not stopped."""
        with suppress(NotFoundError):
            self._session.call(wire.KillJob(self.id))
        return self._watch(None, None)

    def _watch(self, progress: JobProgress | None, timeout: float | None) -> JobStatus:
        connection = self._session.connection
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        watching = connection.send(wire.WatchJob(self.id))
        try:
            if not connection.wait(
                watching, progress, until=lambda: watching.news is not None and time.monotonic() >= deadline
            ):
                raise TimeoutError(f"job {self.id} is still running")
        finally:
            connection.abandon(watching)
            self._session.forget_schemas()
        return watching.result()
