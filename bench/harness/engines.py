"""rowmill and DuckDB, driven through their commands as a user would."""

import json
import re
import subprocess
import sysconfig
import time
import tomllib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from harness.answers import compare
from harness.commands import ROOT, BenchError, Outcome, execute, output_lines
from harness.workloads import SOURCES, Workload

ROWMILL = ROOT / "build" / "release" / "bin" / "rowmill"
# The program itself: the `duckdb` on the path is a Python launcher, whose start would be timed too.
DUCKDB = Path(sysconfig.get_path("platlib")) / "duckdb_cli" / "duckdb"
AS_TSV = ("-readonly", "-list", "-noheader", "-separator", "\t")
START_SECONDS = 60


def check(engine: str, workload: Workload, result: AbstractContextManager[IO[bytes]]) -> None:
    with result as lines, workload.answer_file.open("rb") as answer:
        compare(f"{engine}'s result of {workload.job.name}", lines, answer, workload.job.sums_doubles)


@contextmanager
def serving(store: Path, *options: str) -> Iterator[int]:
    """Gives the daemon's process id."""
    log = store.with_suffix(".log")
    with log.open("wb") as errors:
        daemon = subprocess.Popen([ROWMILL, "--data", store, "serve", *options], stdout=errors, stderr=errors)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not re.search(r"\bready\b", log.read_text()):
            if daemon.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"rowmill serve did not start:\n{log.read_text()}")
            time.sleep(0.001)
        yield daemon.pid
        # Commands would have gone on without it, each starting a daemon of its own.
        if daemon.poll() is not None:
            raise BenchError(f"rowmill serve ended early:\n{log.read_text()}")
    finally:
        daemon.terminate()
        daemon.wait()


class Rowmill:
    """One workload's store."""

    def __init__(self, store: Path, workload: Workload) -> None:
        self.store = store
        self.workload = workload

    def serving(self) -> AbstractContextManager[int]:
        return serving(self.store)

    def command(self, *arguments: str | Path) -> Outcome:
        return execute([ROWMILL, "--data", self.store, *arguments], self.workload.folder)

    def scan(self, table: str) -> AbstractContextManager[IO[bytes]]:
        return output_lines([ROWMILL, "--data", self.store, "scan", table, "--format", "tsv"])

    def load(self, file: Path, *options: str) -> float:
        job = self.workload.job
        return self.command("import", job.table, file, "--columns", job.columns, *options).seconds

    def run_unchecked(self, *options: str) -> Outcome:
        job = self.workload.job
        route = ["--input", job.source, "--output", f"table:{job.output}", "--replace"]
        return self.command("run", job.name, *route, *job.options, *options, "--format", "jsonl")

    def check_result(self) -> None:
        check("rowmill", self.workload, self.scan(self.workload.job.output))

    def run_job(self, *options: str) -> tuple[float, dict[str, int]]:
        """The seconds and the counters of a run whose result proved right."""
        outcome = self.run_unchecked(*options)
        self.check_result()
        return outcome.seconds, json.loads(outcome.output)["counters"]

    def time_job(self) -> float:
        return self.run_job()[0]

    def disk_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.store.rglob("*") if path.is_file())


class DuckDb:
    """One workload's database."""

    def __init__(self, database: Path, workload: Workload) -> None:
        self.database = database
        self.workload = workload
        self.statements = tomllib.loads((SOURCES / "duckdb.toml").read_text())[workload.job.name]

    def command(self, statement: str, *options: str) -> list[str | Path]:
        return [DUCKDB, "-no-init", "-bail", *options, self.database, self.statements[statement]]

    def load(self) -> float:
        self.database.unlink(missing_ok=True)
        return execute(self.command("load"), self.workload.folder).seconds

    def time_job(self) -> float:
        """The seconds of a run whose result proved right."""
        seconds = execute(self.command("job"), self.workload.folder).seconds
        check("DuckDB", self.workload, output_lines(self.command("answer", *AS_TSV)))
        return seconds

    def disk_bytes(self) -> int:
        return self.database.stat().st_size
