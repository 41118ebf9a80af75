"""The imports and the jobs, beside DuckDB."""

import shutil
from pathlib import Path
from statistics import geometric_mean

from harness import report
from harness.commands import medians, note
from harness.engines import DuckDb, Rowmill
from harness.workloads import Workload


def timings(name: str, ours: float, theirs: float) -> list[str]:
    return [f"`{name}`", report.seconds(ours), report.seconds(theirs), report.ratio(theirs / ours)]


def time_imports(rowmill: Rowmill, duckdb: DuckDb, runs: int) -> list[str]:
    def import_into_new_store() -> float:
        shutil.rmtree(rowmill.store, ignore_errors=True)
        with rowmill.serving():
            return rowmill.load(rowmill.workload.rows_file)

    ours, theirs = medians(runs, import_into_new_store, duckdb.load)
    sizes = (rowmill.workload.rows_file.stat().st_size, rowmill.disk_bytes(), duckdb.disk_bytes())
    return [*timings(rowmill.workload.job.table, ours, theirs), *map(report.megabytes, sizes)]


def measure(workloads: list[Workload], runs: int, scratch: Path) -> str:
    imports, jobs, speeds = [], [], []
    for workload in workloads:
        name = workload.job.name
        rowmill, duckdb = Rowmill(scratch / name, workload), DuckDb(scratch / f"{name}.duckdb", workload)
        if workload.job.columns:
            note(f"{name}: timing the import")
            imports.append(time_imports(rowmill, duckdb, runs))
        else:
            duckdb.load()
        note(f"{name}: timing the job")
        with rowmill.serving():
            ours, theirs = medians(runs, rowmill.time_job, duckdb.time_job)
        jobs.append(timings(name, ours, theirs))
        speeds.append(theirs / ours)
        shutil.rmtree(rowmill.store)
        duckdb.database.unlink()

    times = ["rowmill, s", "DuckDB, s", "Speed"]
    jobs.append(["Geometric mean", "", "", report.ratio(geometric_mean(speeds))])
    parts = [
        "## Beside DuckDB",
        "Speed is DuckDB's time over rowmill's.",
        report.table(["Job", *times], jobs),
    ]
    if imports:
        parts.append(report.table(["Import", *times, "TSV, MB", "rowmill, MB", "DuckDB, MB"], imports))
    return "\n\n".join(parts)
