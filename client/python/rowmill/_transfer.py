"""Files in pieces, several of them in flight. A piece holds a part of a large file or many small ones."""

from __future__ import annotations

import itertools
import os
import secrets
import shutil
import tempfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from . import _messages as wire
from ._connection import Connection, Pending
from ._errors import ConflictError, Error
from ._file_lister import FileLister
from ._messages import Reply

_PIECE_BYTES = 1 << 20
_USUAL_PARTS = 512
_PIECES_IN_FLIGHT = 8
# zlib is slower than most networks, so it is spent only where a sample shows that it halves the bytes.
_SAMPLE_BYTES = 8 << 10


def draft_of(folder: Path) -> Path:
    """Makes a hidden folder beside `folder`, which must be new."""
    if os.path.lexists(folder):
        raise ConflictError(f"{folder} exists; an output folder must be new")
    return Path(tempfile.mkdtemp(prefix=".rowmill-", dir=folder.parent))


def _cut_into_pieces(sizes: Iterable[tuple[int, int]]) -> list[list[wire.FilePart]]:
    pieces: list[list[wire.FilePart]] = []
    room = 0
    for file, size in sizes:
        offset = None
        while offset != size:
            if room == 0 or len(pieces[-1]) == _USUAL_PARTS:
                pieces.append([])
                room = _PIECE_BYTES
            part = wire.FilePart(file, offset or 0, min(room, size - (offset or 0)))
            pieces[-1].append(part)
            offset, room = part.offset + part.bytes, room - part.bytes
    return pieces


def _compress(data: bytes) -> wire.Piece:
    sample = data[:_SAMPLE_BYTES]
    if 2 * len(zlib.compress(sample, 1)) > len(sample):
        return wire.Piece(wire.Codec.NONE, data)
    return wire.Piece(wire.Codec.ZLIB, zlib.compress(data, 1))


def _read(path: str, part: wire.FilePart) -> bytes:
    with open(path, "rb", buffering=0) as file:
        data = os.pread(file.fileno(), part.bytes, part.offset)
    if len(data) != part.bytes:
        raise ConflictError(f"{path} has shrunk while it was read")
    return data


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Transfer:
    """One attempt at an upload, a download or both, under a new token."""

    def __init__(self, connection: Connection) -> None:
        self.token = secrets.randbits(63) + 1
        self.has_read_a_stream = False
        self._connection = connection
        self._has_begun = False

    def close(self) -> None:
        """Removes what it has left on the node."""
        if self._has_begun:
            with suppress(Error):
                self._connection.abandon(self._connection.send(wire.EndTransfer(self.token)))

    def upload(self, files: FileLister, *, streams_output: bool) -> None:
        self._has_begun = True
        self._connection.call(wire.BeginUpload(self.token, files.list, streams_output))
        for _ in self._exchange(
            wire.Upload(self.token, parts, _compress(data)) for parts, data in self._pieces_of(files)
        ):
            pass

    def download(self, folder: Path) -> None:
        """The folder appears by one rename, durably."""
        self._has_begun = True
        files = self._connection.call(wire.BeginDownload(self.token)).files
        pieces = _cut_into_pieces(enumerate(file.bytes for file in files))
        draft = draft_of(folder)
        try:
            paths = [draft / os.path.basename(file.path) for file in files]
            requests = (wire.Download(self.token, parts, wire.Codec.ZLIB) for parts in pieces)
            for parts, piece in zip(pieces, self._exchange(requests)):
                data = memoryview(zlib.decompress(piece.bytes) if piece.codec else piece.bytes)
                for part in parts:
                    with paths[part.file].open("ab") as file:
                        file.write(data[: part.bytes])
                    data = data[part.bytes :]
            for path in [*paths, draft]:
                _sync(path)
            if os.path.lexists(folder):
                raise ConflictError(f"{folder} exists; an output folder must be new")
            draft.rename(folder)
            _sync(folder.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _pieces_of(self, files: FileLister) -> Iterator[tuple[list[wire.FilePart], bytes]]:
        for parts in _cut_into_pieces(
            (index, file.bytes)
            for index, file in enumerate(files.list.files)
            if not file.shared and index not in files.streams
        ):
            yield parts, b"".join(_read(files.origins[part.file], part) for part in parts)
        for index in sorted(files.streams):
            self.has_read_a_stream = True
            with open(files.origins[index], "rb") as stream:
                for offset in itertools.count(0, _PIECE_BYTES):
                    data = stream.read(_PIECE_BYTES)
                    yield [wire.FilePart(index, offset, len(data))], data
                    if len(data) < _PIECE_BYTES:
                        break

    def _exchange(self, requests: Iterator[wire.Request[Reply]]) -> Iterator[Reply]:
        """Their replies in turn."""
        unanswered: deque[Pending[Reply]] = deque()
        try:
            while True:
                for request in itertools.islice(requests, _PIECES_IN_FLIGHT - len(unanswered)):
                    unanswered.append(self._connection.send(request))
                if not unanswered:
                    return
                self._connection.wait(unanswered[0])
                yield unanswered.popleft().result()
        finally:
            for pending in unanswered:
                self._connection.abandon(pending)
