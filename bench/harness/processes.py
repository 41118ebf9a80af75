"""Servers that run for a while, and that leave nothing behind."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from harness.commands import BenchError, Command

PATIENCE = 90.0  # seconds; a busy machine and a sanitized build are slow

_Found = TypeVar("_Found")


def wait_for(what: str, find: Callable[[], _Found | None], seconds: float = PATIENCE) -> _Found:
    """Returns the first true result of `find`."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        if time.monotonic() > deadline:
            raise BenchError(f"waited {seconds:g} s in vain for {what}")
        time.sleep(0.02)
    return found


def family_of(pid: int) -> list[int]:
    """The process and its descendants, parents first."""
    children: list[str] = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += (thread / "children").read_text().split()
    return [pid, *(member for child in children for member in family_of(int(child)))]


class Yard:
    """A folder and a process group. Both go on `close`, or when this process ends in whatever way."""

    def __init__(self, parent: Path | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="rowmill-cluster-", dir=parent))
        self._children = [subprocess.Popen(["sleep", "infinity"], process_group=0)]
        self._group = self._children[0].pid
        # Not our descendant, since a test runner kills those. It acts when its input ends.
        sweep = 'more=$(cat); kill -KILL -"$1"; rm -f $more; rm -rf "$2" || { sleep 1; rm -rf "$2"; }'
        self._sweeper = subprocess.Popen(
            ["setsid", "--fork", "sh", "-c", sweep, "sh", str(self._group), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def spawn(self, command: Command, **options: Any) -> "subprocess.Popen[str]":  # noqa: ANN401
        options = {"stdin": subprocess.DEVNULL, "cwd": self.folder, **options}
        child = subprocess.Popen(command, process_group=self._group, text=True, **options)
        self._children.append(child)
        return child

    def remove_later(self, *files: str) -> None:
        """Files outside the folder, with plain names."""
        assert self._sweeper.stdin
        self._sweeper.stdin.write("".join(f"{file}\n" for file in files).encode())
        self._sweeper.stdin.flush()

    def close(self) -> None:
        self._sweeper.communicate()
        for child in self._children:
            child.wait()


class Server:
    """A program that can be started again and again. Its output collects in `log`."""

    def __init__(self, yard: Yard, name: str, host: str, entrance: Command) -> None:
        self.name = name
        self.host = host
        self.data = yard.folder / name
        self.log = yard.folder / f"{name}.log"
        self.log.touch()
        self.environment = {key: text for key, text in os.environ.items() if not key.startswith("ROWMILL_")}
        self.is_paused = False
        self._yard = yard
        self._entrance = entrance  # what runs a command in its network namespace
        self._process: subprocess.Popen[str] | None = None
        self._log_start = 0

    def __repr__(self) -> str:
        return self.name

    @property
    def is_started(self) -> bool:
        return self._process is not None

    @property
    def pid(self) -> int:
        assert self._process, f"{self.name} is not running"
        return self._process.pid

    def command(self) -> Command:
        raise NotImplementedError

    def is_ready(self) -> bool:
        raise NotImplementedError

    def wait_ready(self) -> None:
        def is_there() -> bool:
            self.check()
            return self.is_ready()

        wait_for(f"{self.name} to be ready", is_there)

    def start(self) -> None:
        self.launch()
        self.wait_ready()

    def restart(self) -> None:
        self.stop()
        self.start()

    def launch(self) -> None:
        """Does not wait."""
        assert not self._process, f"{self.name} is running"
        self._log_start = self.log.stat().st_size
        with self.log.open("a") as log:
            command = [*self._entrance, *self.command()]
            self._process = self._yard.spawn(command, stdout=log, stderr=log, env=self.environment)

    def output(self) -> str:
        """Since the last start."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def check(self) -> None:
        """Raises, once, if it has ended unasked."""
        if self._process and (status := self._process.poll()) is not None:
            self._process = None
            raise BenchError(f"{self.name} ended by itself, with status {status}:\n{self.output()[-4000:]}")

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def stop(self) -> None:
        """SIGTERM, which must end it cleanly."""
        self.resume()
        if (status := self._end(signal.SIGTERM)) not in (0, -signal.SIGTERM):
            raise BenchError(f"{self.name} stopped with status {status}:\n{self.output()[-4000:]}")

    def pause(self) -> None:
        """Its children too, as when a machine freezes."""
        self._signal_family(signal.SIGSTOP)
        self.is_paused = True

    def resume(self) -> None:
        if self.is_paused:
            self._signal_family(signal.SIGCONT)
            self.is_paused = False

    def wipe(self) -> None:
        """Kills it and empties its disk."""
        self.kill()
        while self.data.exists():  # a worker may still be writing
            shutil.rmtree(self.data, ignore_errors=True)

    def cpu_seconds(self) -> float:
        """Of it and its descendants, past and present."""
        ticks = 0
        for pid in family_of(self.pid):
            with suppress(OSError):
                ticks += sum(
                    map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15])
                )
        return ticks / os.sysconf("SC_CLK_TCK")

    def _signal_family(self, number: signal.Signals) -> None:
        os.kill(self.pid, number)  # first, so that it starts no child unseen
        for pid in family_of(self.pid)[1:]:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def _end(self, number: signal.Signals) -> int:
        self.check()
        if not self._process:
            return 0
        if self.is_paused:
            self._signal_family(number)
        process, self._process, self.is_paused = self._process, None, False
        process.send_signal(number)
        try:
            return process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()
            raise BenchError(f"{self.name} did not end on {number.name}:\n{self.output()[-4000:]}") from None
