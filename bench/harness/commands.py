"""Running and timing whole processes."""

import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parents[2]

Command = Sequence[str | Path]


class BenchError(Exception):
    """A command failed, or its result is wrong."""


@dataclass(frozen=True)
class Outcome:
    seconds: float
    output: str


def note(text: str) -> None:
    sys.stderr.write(f"{text}\n")


def failure(command: Command, status: int, errors: str = "") -> BenchError:
    return BenchError(f"{shlex.join(map(str, command))} ended with status {status}\n{errors}".strip())


def execute(command: Command, folder: Path) -> Outcome:
    started = time.perf_counter()
    run = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    seconds = time.perf_counter() - started
    if run.returncode != 0:
        raise failure(command, run.returncode, run.stderr.decode(errors="replace"))
    return Outcome(seconds, run.stdout.decode())


@contextmanager
def output_lines(command: Command, folder: Path = ROOT) -> Iterator[IO[bytes]]:
    """The caller reads them to their end, or raises."""
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, bufsize=1 << 20
    ) as process:
        assert process.stdout is not None
        yield process.stdout
    if process.returncode != 0:
        raise failure(command, process.returncode)


def medians(runs: int, *contenders: Callable[[], float]) -> list[float]:
    """Each contender returns its seconds. They take turns, so that a slow spell falls on all alike."""
    rounds = [[contender() for contender in contenders] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]  # the first warms the caches
