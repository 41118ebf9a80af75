"""The jobs on two worker processes, whose shuffle crosses ZeroMQ."""

import shutil
from pathlib import Path

from harness import report
from harness.commands import BenchError, medians, note
from harness.engines import Rowmill
from harness.workloads import Workload

COUNTER = "SHUFFLE_REMOTE_BYTES"


def time_both(rowmill: Rowmill, runs: int) -> list[str]:
    job = rowmill.workload.job
    shuffled: list[int] = []

    def on_two_workers() -> float:
        seconds, counters = rowmill.run_job("--workers", "2")
        if counters.get(COUNTER, 0) <= 0:
            raise BenchError(f"{job.name} ran with --workers 2, but {COUNTER} is not above 0: {counters}")
        shuffled.append(counters[COUNTER])
        return seconds

    with rowmill.serving():
        if job.columns:
            rowmill.load(rowmill.workload.rows_file)
        one, two = medians(runs, rowmill.time_job, on_two_workers)
    return [
        f"`{job.name}`",
        report.seconds(one),
        report.seconds(two),
        report.ratio(one / two),
        f"{shuffled[-1]:,}",
    ]


def measure(workloads: list[Workload], runs: int, scratch: Path) -> str:
    rows = []
    for workload in workloads:
        note(f"{workload.job.name}: timing two workers")
        rowmill = Rowmill(scratch / workload.job.name, workload)
        rows.append(time_both(rowmill, runs))
        shutil.rmtree(rowmill.store)
    heading = ["Job", "One worker, s", "Two workers, s", "Speed", "Bytes between workers"]
    return f"## Two workers\n\n{report.table(heading, rows)}"
