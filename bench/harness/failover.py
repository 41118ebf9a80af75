"""For how long a fault keeps a table of 100 regions from taking writes."""

import math
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import rowmill
from harness import report, store
from harness.cluster import Cluster, Node
from harness.commands import BenchError, note
from harness.processes import wait_for

ROWS = [f"{region:02}" for region in range(100)]  # each starts a region


def kill_with_etcd_leader(cluster: Cluster, victim: Node) -> None:
    cluster.etcd_leader().kill()
    victim.kill()


# The name, whether the victim is the master, the fault, and the trials for each run.
CASES: list[tuple[str, bool, Callable[[Cluster, Node], None], int]] = [
    ("`kill -9`", False, lambda _, victim: victim.kill(), 4),
    ("`kill -9` of the master", True, lambda _, victim: victim.kill(), 1),
    ("`kill -9`, and of etcd's leader", False, kill_with_etcd_leader, 1),
    ("Paused", False, lambda _, victim: victim.pause(), 1),
    ("SIGTERM", False, lambda _, victim: victim.stop(), 1),
]


def longest_gap(table: rowmill.Table[str], fault: Callable[[], None]) -> float:
    """Between the answers to requests that each add one to a row of every region."""
    count = table.get(ROWS[0]).get("f:n", 0)
    changes = [rowmill.Change(row).increment("f:n", 1) for row in ROWS]
    answered, longest, is_last = time.monotonic(), 0.0, False
    with ThreadPoolExecutor(1) as pool:
        striking = pool.submit(fault)
        while not is_last:
            is_last = striking.done()
            count += 1
            for outcome in table.apply_many(changes):
                if isinstance(outcome, rowmill.Error) or outcome.values != [count]:
                    raise BenchError(f"an increment gave {outcome} in a failover, and not {count}")
            now = time.monotonic()
            answered, longest = now, max(longest, now - answered)
        striking.result()
    return longest


def fewest_led(cluster: Cluster) -> int:
    return min(map(cluster.primaries("bench").count, cluster.nodes))


def trial(
    cluster: Cluster, of_master: bool, fault: Callable[[Cluster, Node], None], chance: random.Random
) -> float:
    cluster.wait_healthy()
    wait_for("every node to lead a quarter of the regions", lambda: fewest_led(cluster) >= len(ROWS) // 4)
    master = cluster.master()
    victim = master if of_master else chance.choice([node for node in cluster.nodes if node is not master])
    survivor = next(node for node in cluster.nodes if node is not victim)
    time.sleep(chance.random())  # so that it falls anywhere between two renewals of the lease
    with rowmill.connect(survivor.address, keys=cluster.keys) as client:
        gap = longest_gap(client.table("bench"), lambda: fault(cluster, victim))
    cluster.revive()
    return gap


def measure(settings: store.Settings) -> str:
    chance = random.Random(settings.seed)
    rows = []
    with Cluster(3, etcd=3, parent=settings.scratch) as cluster:
        cluster.run("create", "bench", "f", "--type", "f:n=long", "--splits", ",".join(ROWS[1:]))
        for name, of_master, fault, trials in CASES:
            note(f"failover: {name}")
            gaps = sorted(trial(cluster, of_master, fault, chance) for _ in range(trials * settings.runs))
            ranks = (gaps[math.ceil(share * len(gaps)) - 1] for share in (0.5, 0.95, 1))
            rows.append([name, str(len(gaps)), *(f"{gap:.2f}" for gap in ranks)])
    table = report.table(["Fault", "Trials", "p50, s", "p95, s", "Longest, s"], rows)
    return f"## Failover\n\nUntil all 100 regions take writes. The aim for the first p95 is 5 s.\n\n{table}"
