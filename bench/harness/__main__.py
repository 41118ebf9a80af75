"""Time the jobs, the tools and the store, check every result, and print a report (see docs/benchmarks.md)."""

import argparse
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from harness import (
    export,
    failover,
    hbase,
    lived_in,
    memory,
    peer,
    replication,
    report,
    spread_jobs,
    store,
    streaming,
    tools,
    workers,
)
from harness.commands import ROOT, BenchError, execute
from harness.engines import ROWMILL
from harness.workloads import INPUTS, JOBS, Workload, generate

# Each takes the workloads, the number of runs and an empty folder, and returns its part of the report.
JOB_SECTIONS: dict[str, Callable[[list[Workload], int, Path], str]] = {
    "duckdb": peer.measure,
    "workers": workers.measure,
    "lived-in": lived_in.measure,
    "memory": memory.measure,
    "cluster-jobs": spread_jobs.measure,
}
TOOL_SECTIONS = {
    "join": tools.join,
    "top-n": tools.top_n,
    "copy": tools.copy,
    "export": export.measure,
    "streaming": streaming.measure,
}
STORE_SECTIONS = {
    "ycsb": store.ycsb,
    "store": store.rates,
    "shapes": store.shapes,
    "replication": replication.measure,
    "failover": failover.measure,
}
CLUSTER_SECTIONS = ["cluster-jobs", "replication", "failover"]
SECTIONS = [*JOB_SECTIONS, *TOOL_SECTIONS, *STORE_SECTIONS]
JOB_ROWS = 10_000_000
RUNS = 5


def parse_arguments() -> argparse.Namespace:
    names = [*(job.name for job in JOBS), *SECTIONS, "cluster", "all", "hbase"]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"jobs (default: every one) and sections (default: duckdb), out of {', '.join(names)}",
    )
    parser.add_argument(
        "--rows", type=int, metavar="N", help=f"default: {JOB_ROWS} for jobs, else by section"
    )
    parser.add_argument("--keys", type=int, metavar="N", help="distinct keys to draw from; default: by job")
    parser.add_argument("--seed", type=int, metavar="N", default=1, help="default: %(default)s")
    parser.add_argument("--runs", type=int, metavar="N", help=f"default: {RUNS}, or {hbase.RUNS} for hbase")
    parser.add_argument(
        "--seconds", type=float, metavar="N", default=3, help="of each timed loop on the store; default: 3"
    )
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name not in names]:
        parser.error(f"no job or section is named {unknown[0]}; use {', '.join(names)}")
    for option, least in {"rows": 100, "keys": 1, "seed": 0, "runs": 1, "seconds": 0.1}.items():
        if (value := getattr(arguments, option)) is not None and value < least:
            parser.error(f"--{option} must be at least {least}")
    if "cluster" in arguments.names:
        arguments.names += CLUSTER_SECTIONS
    if arguments.runs is None:
        arguments.runs = hbase.RUNS if "hbase" in arguments.names else RUNS
    return arguments


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # Beside the inputs, because the system's temporary folder may be in memory, where a sync is free.
    INPUTS.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="run-", dir=INPUTS.parent) as scratch:
        yield Path(scratch)


def generate_named(arguments: argparse.Namespace, rows: int) -> list[Workload]:
    jobs = [job for job in JOBS if job.name in arguments.names] or JOBS
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(lambda job: generate(job, rows, arguments.keys, arguments.seed), jobs))


def time_beside_hbase(arguments: argparse.Namespace) -> None:
    rows = arguments.rows or hbase.ROWS
    with scratch_folder() as folder:
        settings = store.Settings(rows, arguments.seed, arguments.runs, arguments.seconds, folder)
        for part in hbase.measure(generate_named(arguments, rows), settings):
            print(f"\n{part}", flush=True)


def time_jobs(arguments: argparse.Namespace, sections: list[str]) -> None:
    rows, keys, seed, runs = arguments.rows or JOB_ROWS, arguments.keys, arguments.seed, arguments.runs
    workloads = generate_named(arguments, rows) if JOB_SECTIONS.keys() & sections else []
    print(
        f"{rows:,} rows{f', {keys:,} keys' if keys else ''}, seed {seed}; medians of {runs} runs.", flush=True
    )
    for name in sections:
        with scratch_folder() as scratch:
            if name in JOB_SECTIONS:
                part = JOB_SECTIONS[name](workloads, runs, scratch)
            else:
                part = TOOL_SECTIONS[name](tools.Settings(rows, keys, seed, runs, scratch))
        print(f"\n{part}", flush=True)


def main() -> None:
    arguments = parse_arguments()
    sections = [name for name in SECTIONS if {name, "all"} & set(arguments.names)]
    if not sections and "hbase" not in arguments.names:
        sections = ["duckdb"]
    release = execute([ROWMILL, "--version"], ROOT).output.strip()
    print(f"{release} and DuckDB {version('duckdb-cli')} on {report.machine()}.", flush=True)
    if job_sections := [name for name in sections if name not in STORE_SECTIONS]:
        time_jobs(arguments, job_sections)
    for name in sections:
        if name in STORE_SECTIONS:
            with scratch_folder() as folder:
                settings = store.Settings(
                    arguments.rows, arguments.seed, arguments.runs, arguments.seconds, folder
                )
                print(f"\n{STORE_SECTIONS[name](settings)}", flush=True)
    if "hbase" in arguments.names:
        time_beside_hbase(arguments)
    print("\nEvery result was checked and was right.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the daemons are stopped
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
