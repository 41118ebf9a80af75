"""The jobs on three nodes, beside one node."""

import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from harness import report
from harness.cluster import Cluster
from harness.commands import note
from harness.engines import Rowmill
from harness.processes import wait_for
from harness.workloads import INPUTS, Workload

EXTRA_COPIES = 2


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


def cpu_when_quiet(cluster: Cluster) -> float:
    """Waits, so that no compaction or clearing up is charged to what comes next."""

    def is_quiet() -> bool:
        before = cluster.cpu_seconds()
        time.sleep(0.2)
        return cluster.cpu_seconds() - before < 0.025

    wait_for("the nodes to be idle", is_quiet, 600)
    return cluster.cpu_seconds()


def time_once(cluster: Cluster, workload: Workload, *, check: bool) -> Cost:
    rowmill = Rowmill(cluster.nodes[0].data, workload)
    before = cpu_when_quiet(cluster)
    wall = rowmill.run_unchecked().seconds
    cpu = cpu_when_quiet(cluster) - before
    if check:
        rowmill.check_result()
    return Cost(wall, cpu)


def time_both(sides: list[Cluster], workload: Workload, runs: int) -> list[Cost]:
    if workload.job.columns:
        for side in sides:
            Rowmill(side.nodes[0].data, workload).load(workload.rows_file)
    turns = [
        [time_once(side, workload, check=turn in (0, runs)) for side in sides] for turn in range(runs + 1)
    ]
    return [
        Cost(statistics.median(cost.wall for cost in costs), statistics.median(cost.cpu for cost in costs))
        for costs in zip(*turns[1:], strict=True)
    ]


def segment_bytes(cluster: Cluster, *tables: str) -> int:
    return sum(region["segment_bytes"] for table in tables for region in cluster.records("regions", table))


def cpu_per_copied_byte(cluster: Cluster) -> float:
    """Moves one copy of everything to a new node."""
    size = segment_bytes(cluster, *cluster.run("list").stdout.split())
    before = cpu_when_quiet(cluster)
    before += cluster.add_node().cpu_seconds()  # of its start
    cluster.run("drain", cluster.nodes[2].address, timeout=3600)
    return (cluster.cpu_seconds() - before) / size


def measure(workloads: list[Workload], runs: int, scratch: Path) -> str:
    settings = {"shared-paths": [INPUTS]}
    results = []
    with Cluster(1, etcd=0, parent=scratch) as one, Cluster(3, settings=settings, parent=scratch) as three:
        three.wait_healthy()
        for workload in workloads:
            note(f"{workload.job.name}: timing one node and three")
            costs = time_both([one, three], workload, runs)
            results.append((workload.job.name, costs, segment_bytes(three, workload.job.output)))
        copying = cpu_per_copied_byte(three)
    rows = [
        [
            f"`{name}`",
            *map(report.seconds, (alone.wall, spread.wall)),
            *(f"{cost.cpu:.2f}" for cost in (alone, spread)),
            report.megabytes(size),
            *(
                report.ratio((spread.cpu - less) / max(alone.cpu, 0.01))
                for less in (0, EXTRA_COPIES * size * copying)
            ),
        ]
        for name, (alone, spread), size in results
    ]
    heading = [
        "Job",
        "One, s",
        "Three, s",
        "One, CPU s",
        "Three, CPU s",
        "Output, MB",
        "CPU",
        "Less the copies",
    ]
    summary = (
        f"The last column leaves out two copies of the output, at the {copying * 1e9:.1f} CPU seconds a GB "
        "that moving the tables to a new node took. Its aim is 1.5x or less."
    )
    return f"## Jobs on three nodes\n\n{report.table(heading, rows)}\n\n{summary}"
