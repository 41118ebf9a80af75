"""A store's folder: where its daemon listens, and how one is started."""

from __future__ import annotations

import fcntl
import os
import select
import shutil
import struct
import subprocess
import threading
from enum import IntEnum
from pathlib import Path

from ._errors import Error, NotFoundError, UnavailableError

_FLOCK = struct.Struct("hhqqi4x")
_DAEMON = "libexec/rowmill/rowmilld"


class _Lock(IntEnum):
    STORE = 0
    RESIDENT = 1
    STARTING = 2


def create_store(folder: Path) -> None:
    """Makes `folder`, and any parents, the place of a store, durably."""
    marker = folder / "store"
    if marker.exists():
        return
    for path in [*reversed(marker.parents), marker, folder / "plugins"]:
        if not path.exists():
            path.mkdir(mode=0o700, exist_ok=True)
            parent = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
            try:
                os.fsync(parent)
            finally:
                os.close(parent)


class StoreFolder:
    def __init__(self, path: Path, command: str) -> None:
        if not (path / "store").exists():
            raise NotFoundError(f"no store in {path}; connect with create=True to make one")
        self.path = path
        self.log = path / "daemon.log"
        self._command = command
        run = path / "run"
        run.mkdir(mode=0o700, exist_ok=True)
        run.chmod(0o700)
        self._locks = os.open(run / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        self._run = os.open(run, os.O_RDONLY | os.O_DIRECTORY)
        # A socket's address has at most 107 bytes, and this one is short however long the path is.
        self.endpoint = f"ipc:///proc/self/fd/{self._run}/daemon.sock"

    def close(self) -> None:
        os.close(self._run)
        os.close(self._locks)

    def has_daemon(self) -> bool:
        return self._is_locked(_Lock.STORE) or self._is_locked(_Lock.RESIDENT)

    def ensure_daemon(self) -> bool:
        """Starts a daemon if there is none, and says whether it did."""
        if self.has_daemon():
            return False
        try:
            self._control(fcntl.F_OFD_SETLKW, _Lock.STARTING, fcntl.F_WRLCK)
            if self.has_daemon():
                return False
            failure = self._launch()
            # Ours also fails if `serve` takes the store first, and then there is a daemon all the same.
            if failure and not self.has_daemon():
                raise Error(f"cannot open the store in {self.path}: {failure}")
            return True
        finally:
            self._control(fcntl.F_OFD_SETLK, _Lock.STARTING, fcntl.F_UNLCK)

    def await_end(self, pid: int) -> None:
        """The lock alone will not do, since the next daemon may take it at once; nor will the pid alone,
        which means something else in another container."""
        ended = select.poll()
        process = None
        try:
            process = os.pidfd_open(pid)
            ended.register(process, select.POLLIN)
        except ProcessLookupError:
            return
        except (AttributeError, OSError):
            pass  # Not every kernel or build of Python has it.
        try:
            while not ended.poll(5) and self._is_locked(_Lock.STORE):
                pass
        finally:
            if process is not None:
                os.close(process)

    def _control(self, action: int, lock: _Lock, kind: int) -> int:
        answer = fcntl.fcntl(self._locks, action, _FLOCK.pack(kind, os.SEEK_SET, lock, 1, 0))
        return int(_FLOCK.unpack(answer)[0])

    def _is_locked(self, lock: _Lock) -> bool:
        return self._control(fcntl.F_OFD_GETLK, lock, fcntl.F_WRLCK) != fcntl.F_UNLCK

    def _program(self) -> Path:
        command = shutil.which(self._command)
        for prefix in Path(command).resolve().parents if command else ():
            if (prefix / _DAEMON).exists():
                return prefix / _DAEMON
        problem = f"no {_DAEMON} lies above {command}" if command else f"{self._command} is not to be found"
        raise UnavailableError(
            f"no daemon serves {self.path}, and none can be started since {problem}; run `rowmill serve` "
            "for that folder, put rowmill's bin folder on PATH, or connect with command='/path/to/rowmill'"
        )

    def _launch(self) -> str:
        """Returns once the daemon listens, or with the reason why it does not."""
        # The daemon reports on descriptor 3, which subprocess cannot set.
        shell = ["/bin/sh", "-c", 'exec "$0" --data "$1" --on-demand 3>&1 >/dev/null']
        program = self._program()
        with open(self.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            daemon = subprocess.Popen(
                [*shell, program, self.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        # It may outlive the session, and must not stay a zombie of a program that runs on.
        threading.Thread(target=daemon.wait, name="rowmill-reaper", daemon=True).start()
        assert daemon.stdout
        with daemon.stdout:
            report = os.fsdecode(daemon.stdout.read()).rstrip("\n")
        if report == "ready":
            return ""
        return report or f"the daemon ended with status {daemon.wait()}; see {self.log}"
