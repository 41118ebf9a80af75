"""Requests that name files, for a node that does not share this machine's. What lies under none of its
shared paths is streamed. A transfer whose node is lost starts again, unless it has read from a pipe."""

from __future__ import annotations

import os
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from typing import Callable, TypeVar

from . import _messages as wire
from ._connection import Connection
from ._errors import Error, InvalidError, NotFoundError
from ._file_lister import FileLister, listed_path, names_a_stream
from ._transfer import Transfer, draft_of

_MOST_ATTEMPTS = 4
_LOST_TRANSFER = "this node has no transfer of that token"

_Result = TypeVar("_Result")


def _persist(connection: Connection, work: Callable[[Transfer], _Result]) -> _Result:
    """The connection finds another node by itself, and that one tells of the loss."""
    attempts = 0
    while True:
        attempts += 1
        with closing(Transfer(connection)) as transfer:
            try:
                return work(transfer)
            except OSError as cause:
                raise (NotFoundError if isinstance(cause, FileNotFoundError) else Error)(
                    str(cause)
                ) from cause
            except Error as error:
                if attempts == _MOST_ATTEMPTS or _LOST_TRANSFER not in str(error):
                    raise
                if transfer.has_read_a_stream:
                    raise Error(f"a pipe cannot be read twice, and nothing was written: {error}") from error


def _lister(connection: Connection, directory: str) -> FileLister:
    return FileLister(directory, connection.call(wire.ListSharedPaths()).paths)


def _add_sources(job: wire.RunJob, files: FileLister) -> None:
    for source in [*(one for one in job.inputs if one.format != "table"), *job.side_files.values()]:
        path = os.path.join(job.directory, source.name)
        if names_a_stream(path):
            source.stream, source.name = source.name, files.add_stream(path)
        else:
            files.add(source.name)
    if job.job == "streaming":
        files.add_programs(job.parameters.get(role, "") for role in ("mapper", "reducer"))


def _place_output(job: wire.RunJob, files: FileLister, detach: bool) -> Path | None:
    """Returns the folder to download the output into, if any."""
    if not job.outputs or job.outputs[0].format != "text":
        return None
    output = job.outputs[0]
    if shared := files.shared_name(output.name):
        if shared != listed_path(job.directory, output.name):
            output.name = shared
        return None
    if detach:
        raise InvalidError(
            f"a detached job cannot write to {output.name}, which would have to be downloaded; "
            "wait for the job, or write to a table or under a shared path"
        )
    folder = Path(job.directory, output.name)
    draft_of(folder).rmdir()
    return folder


def run_remotely(
    connection: Connection, job: wire.RunJob, launch: Callable[[wire.RunJob], wire.JobStatus], *, detach: bool
) -> wire.JobStatus:
    """Uploads the job's files, has `launch` run it, and downloads its output folder."""

    def attempt(transfer: Transfer) -> wire.JobStatus:
        request = deepcopy(job)
        files = _lister(connection, job.directory)
        _add_sources(request, files)
        folder = _place_output(request, files, detach)
        if files.list.files or any(output.format == "text" for output in request.outputs):
            transfer.upload(files, streams_output=folder is not None)
            request.token = transfer.token
        status = launch(request)
        if folder:
            transfer.download(folder)
        return status

    return _persist(connection, attempt)


def export_remotely(connection: Connection, snapshot: str, folder: Path) -> None:
    def attempt(transfer: Transfer) -> None:
        if shared := _lister(connection, "/").shared_name(str(folder)):
            connection.call(wire.ExportSnapshot(snapshot, shared))
            return
        draft_of(folder).rmdir()
        connection.call(wire.OfferSnapshot(transfer.token, snapshot))
        transfer.download(folder)

    _persist(connection, attempt)


def import_remotely(connection: Connection, folder: Path, snapshot: str) -> str:
    if not (folder / "snapshot").exists():
        raise NotFoundError(f"{folder} is not a folder that `snapshot export` wrote")
    path = str(folder.resolve())

    def attempt(transfer: Transfer) -> str:
        files = _lister(connection, "/")
        files.add(path)
        transfer.upload(files, streams_output=False)
        return connection.call(wire.ImportUpload(transfer.token, path, snapshot)).snapshot

    return _persist(connection, attempt)
