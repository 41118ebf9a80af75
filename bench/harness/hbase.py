"""The jobs and YCSB, beside a real HBase (see docs/benchmarks-hbase.md)."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from harness import java, report, store
from harness.commands import ROOT, Command, execute, medians, note
from harness.engines import Rowmill, check, serving
from harness.peer import timings
from harness.resident import Peak
from harness.workloads import Workload

ROWS = 1_000_000
RUNS = 3
RESULT_TYPES = {"order-totals": "double", "wordcount": "int", "column-count": "int"}
UNOBTRUSIVE_SAMPLE_SECONDS = 0.25


def with_tsv_input(workload: Workload) -> Workload:
    """Hadoop reads RCFile only with Hive's classes, so both sides read those rows as TSV."""
    if not workload.job.source.startswith("rcfile:"):
        return workload
    return replace(workload, job=replace(workload.job, source=f"tsv:{workload.rows_file.name}"))


def time_job(workload: Workload, driver: java.Jvm, runs: int, scratch: Path) -> tuple[float, float, int]:
    """rowmill's seconds, HBase's seconds and rowmill's peak of memory."""
    job, result = workload.job, scratch / "result.tsv"
    rowmill = Rowmill(scratch / job.name, workload)
    source = job.table if job.columns else workload.folder / job.source.partition(":")[2]

    def hbase_job() -> float:
        seconds = float(driver.ask("run", job.name, source, job.output))
        driver.ask("dump", job.output, result, RESULT_TYPES.get(job.name, "string"))
        check("HBase", workload, result.open("rb"))
        driver.ask("drop", job.output)
        return seconds

    if job.columns:
        note(f"{job.name}: loading")
        rowmill.load(workload.rows_file)
        driver.ask("load", job.table, workload.rows_file, job.columns)
    note(f"{job.name}: timing the job")
    with rowmill.serving() as daemon:
        peak = Peak(daemon)
        with peak.sampling():
            rowmill.run_unchecked()
        ours, theirs = medians(runs, rowmill.time_job, hbase_job)
    if job.columns:
        driver.ask("drop", job.table)
    shutil.rmtree(rowmill.store)
    return ours, theirs, peak.bytes


def memory_row(name: str, ours: int, theirs: int) -> list[str]:
    return [f"{name}, MB", report.megabytes(ours), report.megabytes(theirs), report.ratio(theirs / ours)]


def jobs(workloads: list[Workload], runs: int, scratch: Path) -> tuple[str, list[list[str]]]:
    """The table of times, and rows for that of costs."""
    hbase = java.HBase(scratch / "hbase-jobs")
    with hbase.serving() as pid, hbase.started("bench.JobDriver") as driver:
        server, tasks = Peak(pid), Peak(driver.process.pid)
        with server.sampling(UNOBTRUSIVE_SAMPLE_SECONDS), tasks.sampling(UNOBTRUSIVE_SAMPLE_SECONDS):
            results = {
                each.job.name: time_job(with_tsv_input(each), driver, runs, scratch) for each in workloads
            }
    shutil.rmtree(hbase.scratch)
    rows = [timings(name, ours, theirs) for name, (ours, theirs, _) in results.items()]
    mean = geometric_mean(theirs / ours for ours, theirs, _ in results.values())
    rows.append(["Geometric mean", "", "", report.ratio(mean)])
    peak = max(size for _, _, size in results.values())
    costs = [memory_row("Peak memory in the jobs", peak, server.bytes + tasks.bytes)]
    return report.table(["Job", "rowmill, s", "HBase, s", "Speed"], rows), costs


def ycsb(settings: store.Settings) -> tuple[str, list[list[str]]]:
    """The table of rates, and rows for that of costs."""
    numbers = [str(number) for number in (settings.rows, settings.seed, settings.seconds)]
    hbase = java.HBase(settings.scratch / "hbase-ycsb")
    sides: dict[str, tuple[AbstractContextManager[int], Command]] = {
        "rowmill": (serving(settings.store), [store.PROGRAM, settings.store, *numbers, "ycsb"]),
        "HBase": (hbase.serving(), hbase.command("bench.Ycsb", *numbers)),
    }
    figures, starts, idle, busy = [], [], [], []
    for name, (server, client) in sides.items():
        note(f"ycsb: {name}")
        os.sync()  # so that neither side waits for the other's files
        started = time.perf_counter()
        with server as pid:
            starts.append(time.perf_counter() - started)
            peak = Peak(pid)
            with peak.sampling(UNOBTRUSIVE_SAMPLE_SECONDS):
                idle.append(peak.bytes)
                figures.append(store.figures_in(execute(client, ROOT).output))
            busy.append(peak.bytes)
    ours, theirs = figures
    rows = [
        [
            f"{name}: {mix}",
            *(f"{side[f'{name} rate']:,.0f}" for side in figures),
            report.ratio(ours[f"{name} rate"] / theirs[f"{name} rate"]),
            *(store.milliseconds(side[f"{name} p99"]) for side in figures),
        ]
        for name, mix in store.YCSB_WORKLOADS.items()
    ]
    heading = [
        "Workload",
        "rowmill, a second",
        "HBase, a second",
        "Speed",
        "rowmill p99, ms",
        "HBase p99, ms",
    ]
    costs = [
        memory_row("The server's peak memory in YCSB", *busy),
        memory_row("The server's memory once started", *idle),
        ["Start with no data, s", *map(report.seconds, starts), report.ratio(starts[1] / starts[0])],
    ]
    return report.table(heading, rows), costs


def measure(workloads: list[Workload], settings: store.Settings) -> Iterator[str]:
    """Gives the report in parts, as they are measured."""
    java.build()
    yield (
        f"## Beside HBase {java.hbase_version()}\n\n"
        "rowmill syncs its log before it answers a write, and a job's output before the job ends. "
        "HBase syncs nothing here."
    )
    table, job_costs = jobs(workloads, settings.runs, settings.scratch)
    yield f"{settings.rows:,} rows, seed {settings.seed}; medians of {settings.runs} runs.\n\n{table}"
    table, ycsb_costs = ycsb(settings)
    yield f"YCSB: each workload was timed once, for {settings.seconds:g} s.\n\n{table}"
    yield report.table(["Cost", "rowmill", "HBase", "Ratio"], job_costs + ycsb_costs)
