"""Writes and gets on three nodes, beside one node."""

from harness import report, store
from harness.cluster import Cluster
from harness.commands import ROOT, execute, note

MEASURES = {
    "puts": "Batched puts",
    "pipelined puts": "Single puts, 128 in flight",
    "lone puts": "Single puts, one at a time",
    "gets": "Pipelined gets",
}
ROUTES = ("local socket", "TCP")
SPLITS = ",".join(f"user{digit}" for digit in range(2, 10))  # nine regions, three to a primary


def time_once(cluster: Cluster, route: str, settings: store.Settings) -> store.Figures:
    cluster.run("create", "bench", "f", "--splits", SPLITS)
    cluster.wait_healthy()
    node = cluster.nodes[0]
    target = node.address if route == "TCP" else node.data
    numbers = map(str, (settings.size, settings.seed, settings.seconds / 3))
    command = [
        "env",
        f"ROWMILL_KEYS={cluster.keys}",
        str(store.PROGRAM),
        str(target),
        *numbers,
        "replication",
    ]
    figures = store.figures_in(execute(command, ROOT).output)
    cluster.run("disable", "bench")
    cluster.run("drop", "bench")
    return figures


def measure(settings: store.Settings) -> str:
    rows = []
    with Cluster(1, etcd=0, parent=settings.scratch) as one, Cluster(3, parent=settings.scratch) as three:
        for route in ROUTES:
            note(f"replication: timing puts and gets by {route}")
            turns = [
                [time_once(side, route, settings) for side in (one, three)] for _ in range(settings.runs)
            ]
            alone, replicated = (store.medians(list(side)) for side in zip(*turns, strict=True))
            for key, name in MEASURES.items():
                rates = [f"{figures[key]:,.0f}" for figures in (alone, replicated)]
                rows.append([f"{name}, {route}", *rates, report.ratio(replicated[key] / alone[key])])
    table = report.table(["A second", "One node", "Three nodes", "Speed"], rows)
    summary = f"{settings.size:,} rows; medians of {settings.runs} runs. The aim for writes is 0.33x or more."
    return f"## Replication\n\n{summary}\n\n{table}"
