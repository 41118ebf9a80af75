"""The bundled tools and examples, each beside a peer."""

from dataclasses import dataclass
from pathlib import Path

from harness import peer, report
from harness.commands import medians, note
from harness.engines import DuckDb, Rowmill
from harness.workloads import Job, generate

ORDERS = "ROW,cf:cents=int,cf:customer,cf:product"
JOIN = Job("join", "table:orders", "joined", ("--input", "table:customers", "-D", "left=cf:customer"), ORDERS)
TOP_N = Job("top-n", "table:orders", "best", ("-D", "group=cf:customer", "-D", "by=cf:cents"), ORDERS)
COPY = Job("copy-table", "table:orders", "copy", columns=ORDERS)


@dataclass(frozen=True)
class Settings:
    rows: int
    keys: int | None
    seed: int
    runs: int
    scratch: Path

    def engines(self, job: Job) -> tuple[Rowmill, DuckDb]:
        """Each with the job's tables loaded."""
        workload = generate(job, self.rows, self.keys, self.seed)
        rowmill, duckdb = Rowmill(self.scratch / "store", workload), DuckDb(self.scratch / "duckdb", workload)
        rowmill.load(workload.rows_file)
        duckdb.load()
        return rowmill, duckdb


def beside_duckdb(title: str, settings: Settings, rowmill: Rowmill, duckdb: DuckDb) -> str:
    name = rowmill.workload.job.name
    note(f"{name}: timing the job")
    with rowmill.serving():
        ours, theirs = medians(settings.runs, rowmill.time_job, duckdb.time_job)
    table = report.table(["Job", "rowmill, s", "DuckDB, s", "Speed"], [peer.timings(name, ours, theirs)])
    return f"## {title}\n\n{table}"


def join(settings: Settings) -> str:
    rowmill, duckdb = settings.engines(JOIN)
    rowmill.command("import", "customers", "customers.tsv", "--columns", "ROW,cf:name")
    return beside_duckdb("Join", settings, rowmill, duckdb)


def top_n(settings: Settings) -> str:
    return beside_duckdb("Top N", settings, *settings.engines(TOP_N))


def copy(settings: Settings) -> str:
    return beside_duckdb("Copy", settings, *settings.engines(COPY))
