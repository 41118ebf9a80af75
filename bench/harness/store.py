"""The store's sections. bench/store has the program that times and checks; this gives it daemons."""

import shutil
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from harness import report
from harness.commands import ROOT, execute, note
from harness.engines import serving

PROGRAM = ROOT / "build" / "release" / "bench" / "store-bench"
YCSB_ROWS = (1_000_000, 10_000_000)
YCSB_WORKLOADS = {
    "A": "50% reads, 50% updates",
    "B": "95% reads, 5% updates",
    "C": "reads",
    "D": "95% reads of the latest, 5% inserts",
    "E": "95% scans, 5% inserts",
    "F": "50% reads, 50% read-modify-writes",
}
SHAPES = ("wide-row", "many-qualifiers", "many-regions")
FULL_SIZE = 1_000_000

Figures = dict[str, float]


def figures_in(output: str) -> Figures:
    return {name: float(text) for name, text in (line.split("\t") for line in output.splitlines())}


@dataclass(frozen=True)
class Settings:
    rows: int | None
    seed: int
    runs: int
    seconds: float
    scratch: Path

    @property
    def store(self) -> Path:
        return self.scratch / "store"

    @property
    def size(self) -> int:
        return min(self.rows or FULL_SIZE, FULL_SIZE)

    def run(self, size: int, *benchmark: str) -> Figures:
        """Also gives the seconds that the daemon took to start, as `start`."""
        numbers = map(str, (size, self.seed, self.seconds))
        started = time.perf_counter()
        with serving(self.store):
            start = time.perf_counter() - started
            output = execute([PROGRAM, self.store, *numbers, *benchmark], ROOT).output
        return {"start": start} | figures_in(output)

    def run_and_clear(self, size: int, *benchmark: str) -> Figures:
        figures = self.run(size, *benchmark)
        shutil.rmtree(self.store)
        return figures


def medians(runs: list[Figures]) -> Figures:
    return {name: statistics.median(figures[name] for figures in runs) for name in runs[0]}


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.2f}"


def ycsb(settings: Settings) -> str:
    parts = ["## YCSB"]
    for rows in [settings.rows] if settings.rows else YCSB_ROWS:
        note(f"ycsb: {rows:,} rows")
        figures = settings.run_and_clear(rows, "ycsb")
        results = [
            [f"{name}: {mix}", f"{figures[f'{name} rate']:,.0f}", milliseconds(figures[f"{name} p99"])]
            for name, mix in YCSB_WORKLOADS.items()
        ]
        parts += [
            f"{rows:,} rows, loaded in {figures['load']:.1f} s. Each workload ran once for "
            f"{settings.seconds:g} s, with {figures['in flight']:.0f} operations in flight.",
            report.table(["Workload", "Operations a second", "p99, ms"], results),
        ]
    return "\n\n".join(parts)


def rates(settings: Settings) -> str:
    note("store: timing puts and gets")
    figures = medians([settings.run_and_clear(settings.size, "rates") for _ in range(settings.runs)])
    get, trip = figures["lone get"], figures["round trip"]
    results = [
        ["Pipelined gets a second", f"{figures['gets']:,.0f}", "100,000"],
        ["Batched puts a second", f"{figures['puts']:,.0f}", "300,000"],
        ["A lone get, µs", f"{get * 1e6:.1f}", ""],
        ["A bare ZeroMQ round trip, µs", f"{trip * 1e6:.1f}", ""],
        ["A lone get, in round trips", report.ratio(get / trip), "within 3x"],
    ]
    table = report.table(["Measure", "Result", "Aim"], results)
    return f"## Gets and puts\n\n{settings.size:,} rows; medians of {settings.runs} runs.\n\n{table}"


def time_shape(settings: Settings, shape: str, cells: int) -> Figures:
    steps = settings.run(cells, "shape", shape)
    del steps["start"]
    return steps | {"Reopen": sum(settings.run_and_clear(cells, "first-get", shape).values())}


def shapes(settings: Settings) -> str:
    sizes = (settings.size // 10, settings.size)
    results = []
    for shape in SHAPES:
        note(f"shapes: timing {shape}")
        small, full = (
            medians([time_shape(settings, shape, cells) for _ in range(settings.runs)]) for cells in sizes
        )
        results += [
            [f"`{shape}`: {step}", milliseconds(tenth), milliseconds(whole), report.ratio(whole / tenth)]
            for (step, tenth), whole in zip(small.items(), full.values(), strict=True)
        ]
    table = report.table(["Step", *(f"{cells:,} cells, ms" for cells in sizes), "Ratio"], results)
    return f"## Shapes\n\nMedians of {settings.runs} runs. A ratio should be near 10 or below.\n\n{table}"
