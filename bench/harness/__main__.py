"""Time the reference jobs, check every result, and print a report in Markdown (see docs/benchmarks.md)."""

import argparse
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from harness import lived_in, peer, report, workers
from harness.commands import ROOT, BenchError, execute
from harness.engines import ROWMILL
from harness.workloads import INPUTS, JOBS, Workload, generate

# Each takes the workloads, the number of runs and an empty folder, and returns its part of the report.
SECTIONS: dict[str, Callable[[list[Workload], int, Path], str]] = {
    "duckdb": peer.measure,
    "workers": workers.measure,
    "lived-in": lived_in.measure,
}


def parse_arguments() -> argparse.Namespace:
    names = [*(job.name for job in JOBS), *SECTIONS, "all"]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"jobs (default: every one) and sections (default: duckdb), out of {', '.join(names)}",
    )
    parser.add_argument("--rows", type=int, metavar="N", default=10_000_000, help="default: %(default)s")
    parser.add_argument("--keys", type=int, metavar="N", help="distinct keys to draw from; default: by job")
    parser.add_argument("--seed", type=int, metavar="N", default=1, help="default: %(default)s")
    parser.add_argument("--runs", type=int, metavar="N", default=5, help="default: %(default)s")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name not in names]:
        parser.error(f"no job or section is named {unknown[0]}; use {', '.join(names)}")
    for option, least in {"rows": 100, "keys": 1, "seed": 0, "runs": 1}.items():
        if (value := getattr(arguments, option)) is not None and value < least:
            parser.error(f"--{option} must be at least {least}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    rows, keys, seed, runs = arguments.rows, arguments.keys, arguments.seed, arguments.runs
    jobs = [job for job in JOBS if job.name in arguments.names] or JOBS
    sections = [name for name in SECTIONS if name in arguments.names or "all" in arguments.names] or [
        "duckdb"
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        workloads = list(pool.map(lambda job: generate(job, rows, keys, seed), jobs))

    release = execute([ROWMILL, "--version"], ROOT).output.strip()
    print(f"{release} and DuckDB {version('duckdb-cli')} on {report.machine()}.")
    print(
        f"{rows:,} rows{f', {keys:,} keys' if keys else ''}, seed {seed}; medians of {runs} runs.", flush=True
    )
    for name in sections:
        # Beside the inputs, because the system's temporary folder may be in memory, where a sync is free.
        with tempfile.TemporaryDirectory(prefix="run-", dir=INPUTS.parent) as scratch:
            print(f"\n{SECTIONS[name](workloads, runs, Path(scratch))}", flush=True)
    print("\nEvery result matched the generator's answer.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the daemons are stopped
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
