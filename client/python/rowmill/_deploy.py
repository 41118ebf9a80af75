"""Uploading a plugin and its libraries."""

from __future__ import annotations

import os
import secrets
from pathlib import Path

from . import _messages as wire
from ._connection import Connection
from ._errors import ConflictError, Error, NotFoundError, UncertainError

_PIECE_BYTES = 4 << 20
_MOST_RESTARTS = 3


def upload(connection: Connection, paths: list[Path]) -> wire.Deployed:
    """Deploying twice does no harm, so an upload whose node was lost starts again."""
    for _ in range(_MOST_RESTARTS if connection.is_remote else 0):
        try:
            return _upload_once(connection, paths)
        except Error as error:
            if not isinstance(error, UncertainError) and "the upload was interrupted" not in str(error):
                raise
    return _upload_once(connection, paths)


def _upload_once(connection: Connection, paths: list[Path]) -> wire.Deployed:
    for path in paths:
        if not path.is_file():
            raise NotFoundError(f"{path} is not a file")
    seen = [path.stat() for path in paths]
    files = [wire.DeployedFile(path.name, status.st_size) for path, status in zip(paths, seen)]
    request = wire.DeployPlugin(secrets.randbits(63) + 1, files)
    for path, status in zip(paths, seen):
        with path.open("rb") as file:
            left = status.st_size
            while left:
                if len(request.bytes) == _PIECE_BYTES:
                    connection.call(request)
                    request.offset += _PIECE_BYTES
                    request.bytes = b""
                piece = file.read(min(left, _PIECE_BYTES - len(request.bytes)))
                if not piece or os.fstat(file.fileno()).st_mtime_ns != status.st_mtime_ns:
                    raise ConflictError(f"{path} is being written")
                request.bytes += piece
                left -= len(piece)
    return connection.call(request)
