"""The table jobs on a table that has a history: overlapping segments, and corrections in the memtable."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

from harness import report
from harness.answers import compare
from harness.commands import BenchError, medians, note
from harness.engines import Rowmill
from harness.workloads import Workload

IMPORTS = 3
OVERWRITTEN_EVERY = 100
COMMANDS = 600


def write_history(workload: Workload, files: list[Path]) -> list[list[str]]:
    """Deals the rows out among `files`, with mistakes. Returns the commands that mend those that remain."""
    table = workload.job.table
    columns = [column.partition("=") for column in workload.job.columns.split(",")[1:]]
    wrong_values = b"".join(b"\t1" if kind else b"\twrong" for _, _, kind in columns) + b"\n"
    with workload.rows_file.open("rb") as lines:
        command_every = max(2, sum(1 for _ in lines) // COMMANDS)
    commands: list[list[str]] = []

    with ExitStack() as stack, workload.rows_file.open("rb") as lines:
        parts = [stack.enter_context(file.open("wb")) for file in files]
        for number, line in enumerate(lines):
            part = parts[number % len(parts)]
            if number % command_every != 0:
                if number % OVERWRITTEN_EVERY == 1 and part is not parts[0]:
                    parts[0].write(line.partition(b"\t")[0] + wrong_values)
                part.write(line)
                continue
            key, *values = line.decode().removesuffix("\n").split("\t")
            cells = [f"{name}={value}" for (name, _, _), value in zip(columns, values, strict=True)]
            mistake = ("wrong", "missing", "surplus")[len(commands) % 3]
            if mistake == "wrong":
                part.write(key.encode() + wrong_values)
            elif mistake == "surplus":
                part.write(line + f"{key}x".encode() + wrong_values)
            commands.append(
                ["delete", table, f"{key}x"] if mistake == "surplus" else ["put", table, key, *cells]
            )
    return commands


def layers(rowmill: Rowmill) -> list[str]:
    """The table's segments and memtable bytes, which show that upkeep has not tidied its history away."""
    table = rowmill.workload.job.table
    regions = list(
        map(json.loads, rowmill.command("regions", table, "--format", "jsonl").output.splitlines())
    )
    segments, unflushed = (sum(region[name] for region in regions) for name in ("segments", "memtable_bytes"))
    if segments < 2 or unflushed == 0:
        raise BenchError(
            f"{table} is not lived-in: it has {segments} segments and {unflushed} unflushed bytes"
        )
    return [str(segments), f"{unflushed:,}"]


def time_both(workload: Workload, runs: int, scratch: Path) -> list[str]:
    job = workload.job
    lived_in, compacted = Rowmill(scratch / "lived-in", workload), Rowmill(scratch / "compacted", workload)
    files = [scratch / f"part-{number}.tsv" for number in range(IMPORTS)]
    commands = write_history(workload, files)
    with lived_in.serving(), compacted.serving():
        compacted.load(workload.rows_file)
        compacted.command("compact", job.table)
        for file in files:
            lived_in.load(file)
        for command in commands:
            lived_in.command(*command)
        with lived_in.scan(job.table) as cells, compacted.scan(job.table) as expected:
            compare(f"the lived-in table {job.table}", cells, expected)
        tidy, untidy = medians(runs, compacted.time_job, lived_in.time_job)
        times = [report.seconds(tidy), report.seconds(untidy), report.ratio(tidy / untidy)]
        return [f"`{job.name}`", *times, *layers(lived_in)]


def measure(workloads: list[Workload], runs: int, scratch: Path) -> str:
    rows = []
    for workload in workloads:
        if workload.job.columns:
            note(f"{workload.job.name}: timing a lived-in table")
            folder = scratch / workload.job.name
            folder.mkdir()
            rows.append(time_both(workload, runs, folder))
            shutil.rmtree(folder)
    results = report.table(
        ["Job", "Compacted, s", "Lived-in, s", "Speed", "Segments", "Memtable bytes"], rows
    )
    return f"## A lived-in table\n\n{results if rows else 'None of these jobs reads a table.'}"
