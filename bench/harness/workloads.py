"""The five reference jobs, and their generated inputs."""

import hashlib
import os
import shutil
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from harness.commands import ROOT, execute, note

SOURCES = ROOT / "bench" / "workloads"
INPUTS = ROOT / "build" / "bench" / "inputs"


@dataclass(frozen=True)
class Job:
    name: str
    source: str
    output: str
    options: tuple[str, ...] = ()
    columns: str = ""  # where the source is a table: how its file is imported
    sums_doubles: bool = False

    @property
    def table(self) -> str:
        return self.source.removeprefix("table:")


JOBS = [
    Job(
        "order-totals",
        "table:t_order",
        "t_result",
        columns="ROW,cf1:money=double,cf1:product,cf1:count=int",
        sums_doubles=True,
    ),
    Job("wordcount", "text:wordcount.txt", "wc"),
    Job("column-count", "table:article", "analyze_result", columns="ROW,column:source,column:title"),
    Job("url-count", "rcfile:url-count.rc", "urlcount", options=("--reducers", "3")),
    Job("invert", "table:people", "by_name", columns="ROW,info:name,info:age=int"),
]


@dataclass(frozen=True)
class Workload:
    job: Job
    folder: Path

    @property
    def rows_file(self) -> Path:
        return self.folder / f"{self.job.name}.tsv"

    @property
    def answer_file(self) -> Path:
        return self.folder / f"{self.job.name}.expected.tsv"


def generate(job: Job, rows: int, keys: int | None, seed: int) -> Workload:
    """Reuses the files of an earlier call, unless the generator has changed."""
    recipe = b"".join(path.read_bytes() for path in sorted(SOURCES.glob("*.py"))) + version("numpy").encode()
    folder = INPUTS / f"{job.name}-{rows}-{keys or 'default'}-{seed}-{hashlib.sha256(recipe).hexdigest()[:8]}"
    if not folder.exists():
        note(f"{job.name}: generating {rows:,} rows in {folder.relative_to(ROOT)}")
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        options = ["--rows", str(rows), "--seed", str(seed), *(["--keys", str(keys)] if keys else [])]
        execute([sys.executable, SOURCES / "generate.py", job.name, draft, *options], ROOT)
        draft.rename(folder)
        os.sync()  # so that no timed sync waits for these files
    return Workload(job, folder)
