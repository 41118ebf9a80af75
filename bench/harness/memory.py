"""The imports and the jobs within a bound on their memory, beside the same without one."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import report
from harness.answers import compare
from harness.commands import medians, note
from harness.engines import Rowmill
from harness.resident import Peak
from harness.workloads import Workload

BOUND = ("--memory", "128M")
AIM_MEBIBYTES = 256
AIM_SLOWDOWN = 2


class Side:
    """A store that is only ever used with `options`, so that its daemon holds nothing of the other side's."""

    def __init__(self, store: Path, workload: Workload, *options: str) -> None:
        self.rowmill = Rowmill(store, workload)
        self.options = options
        self.peak_bytes = 0

    def sampled(self, daemon: int, work: Callable[[], float]) -> float:
        peak = Peak(daemon)
        with peak.sampling():
            seconds = work()
        self.peak_bytes = max(self.peak_bytes, peak.bytes)
        return seconds

    def time_import(self) -> float:
        shutil.rmtree(self.rowmill.store, ignore_errors=True)
        with self.rowmill.serving() as daemon:
            return self.sampled(
                daemon, partial(self.rowmill.load, self.rowmill.workload.rows_file, *self.options)
            )

    def time_job(self, daemon: int) -> float:
        seconds = self.sampled(daemon, lambda: self.rowmill.run_unchecked(*self.options).seconds)
        self.rowmill.check_result()
        return seconds

    def take_peak(self) -> float:
        """In MiB, since the last call."""
        peak, self.peak_bytes = self.peak_bytes, 0
        return peak / 2**20


def result(name: str, times: list[float], free: Side, bound: Side) -> list[str]:
    slowdown, peaks = times[1] / times[0], (free.take_peak(), bound.take_peak())
    verdict = "met" if peaks[1] < AIM_MEBIBYTES and slowdown <= AIM_SLOWDOWN else "missed"
    figures = [*map(report.seconds, times), report.ratio(slowdown), *(f"{peak:,.0f}" for peak in peaks)]
    note(f"{name}: {', '.join(figures)}")  # a large run takes long to reach its report
    return [name, *figures, verdict]


def time_both(workload: Workload, runs: int, folder: Path) -> list[list[str]]:
    job = workload.job
    free, bound = Side(folder / "free", workload), Side(folder / "bound", workload, *BOUND)
    rows = []
    if job.columns:
        rows.append(
            result(
                f"Import of `{job.table}`", medians(runs, free.time_import, bound.time_import), free, bound
            )
        )
    with free.rowmill.serving() as free_daemon, bound.rowmill.serving() as bound_daemon:
        times = medians(runs, partial(free.time_job, free_daemon), partial(bound.time_job, bound_daemon))
        if job.columns:
            with bound.rowmill.scan(job.table) as cells, free.rowmill.scan(job.table) as expected:
                compare(f"the table {job.table}, imported with {' '.join(BOUND)},", cells, expected)
    return [*rows, result(f"`{job.name}`", times, free, bound)]


def measure(workloads: list[Workload], runs: int, scratch: Path) -> str:
    rows = []
    for workload in workloads:
        note(f"{workload.job.name}: timing {' '.join(BOUND)}")
        folder = scratch / workload.job.name
        folder.mkdir()
        rows += time_both(workload, runs, folder)
        shutil.rmtree(folder)
    heading = ["Run", "Unbounded, s", "Bounded, s", "Time", "Unbounded, MiB", "Bounded, MiB", "Aims"]
    aims = f"a peak under {AIM_MEBIBYTES} MiB and at most {AIM_SLOWDOWN}x the time"
    return f"## Memory\n\nWith `{' '.join(BOUND)}`, the aims are {aims}.\n\n{report.table(heading, rows)}"
