"""Clients that work without rest, and what they must find afterwards."""

import itertools
import json
import random
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import rowmill
from harness.cluster import BUILD, Cluster, Node
from harness.commands import ROOT
from harness.processes import wait_for

CHECKER = ROOT / "build" / "linearizable"
VERIFY_LINKS = BUILD / "test-plugins" / "verify-links.so"
SPLITS = ["2", "4", "6", "8", "a", "c", "e"]  # keys start with random hexadecimal digits
# Faults may make a request fail, but not as bad input or as damage.
OF_FAULTS = (rowmill.ErrorCode.UNCERTAIN, rowmill.ErrorCode.UNAVAILABLE, rowmill.ErrorCode.FAILED)


def connect(cluster: Cluster, nodes: Sequence[Node]) -> rowmill.Store:
    return rowmill.connect(",".join(node.address for node in nodes), keys=cluster.keys)


def connect_for_good(node: Node) -> rowmill.Store:
    """Through its local socket, since over TCP a client moves on to other nodes. It starts no daemon."""
    return rowmill.connect(node.data, command="/nonexistent")


class Load:
    """Its clients run for the length of a `with` block."""

    def __init__(self, cluster: Cluster, seed: int, table: str, *options: str) -> None:
        cluster.run("create", table, "f", "--splits", ",".join(SPLITS), *options)
        self.cluster = cluster
        self.table = table
        self.errors: Counter[str] = Counter()  # by message
        self.uncertain = self.failed = 0
        self._seed = seed
        self._abandoned = False
        self._lock = threading.Lock()
        self._ending = threading.Event()
        self._pool = ThreadPoolExecutor(16)
        self._clients: list[Future[None]] = []

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._ending.set()
        if kind:
            self._pool.shutdown(wait=False)
            self._abandoned = True
            return
        for client in self._clients:
            client.result(timeout=120)
        self._pool.shutdown()

    def check(self) -> None:
        """Raises what has ended a client."""
        for client in self._clients:
            if client.done():
                client.result()

    def _add_client(
        self, work: Callable[[rowmill.Table[str], random.Random], None], nodes: list[Node]
    ) -> None:
        store = connect(self.cluster, nodes)
        chance = random.Random(f"{self._seed} {self.table} {len(self._clients)}")

        def run() -> None:
            with store:
                work(store.table(self.table), chance)

        self._clients.append(self._pool.submit(run))

    def _from(self, first: int) -> list[Node]:
        return self.cluster.nodes[first:] + self.cluster.nodes[:first]

    def _note(self, error: rowmill.Error) -> None:
        if error.code not in OF_FAULTS:
            raise error
        with self._lock:
            self.errors[f"{type(error).__name__}: {error}"] += 1
            self.uncertain += isinstance(error, rowmill.UncertainError)
            self.failed += not isinstance(error, rowmill.UncertainError)
        time.sleep(0.1)


class LinkedLists(Load):
    """After HBase's IntegrationTestBigLinkedList. Each writer builds rings side by side, a row of each per
    request, and each row points at one that was acknowledged before; only the first points ahead."""

    WIDTH, LENGTH = 25, 20

    def __init__(self, cluster: Cluster, seed: int) -> None:
        super().__init__(cluster, seed, "links")
        self.links: dict[str, str] = {}  # acknowledged
        self.longest_gap = 0.0
        self._last_started = 0.0

    def __enter__(self) -> Self:
        for first in (0, 2):
            self._add_client(self._write_rings, self._from(first))
        return self

    def wait_for_a_write(self) -> None:
        now = time.monotonic()
        wait_for("writes to go on", lambda: self.check() or self._last_started > now)

    def _write_rings(self, table: rowmill.Table[str], chance: random.Random) -> None:
        acknowledged = time.monotonic()
        while not self._ending.is_set():
            steps = [[chance.randbytes(8).hex() for _ in range(self.WIDTH)] for _ in range(self.LENGTH)]
            for number, rows in enumerate(steps):
                links = dict(zip(rows, steps[number - 1], strict=True))
                while not self._write(table, links):
                    if self._abandoned:
                        return
                self.longest_gap = max(self.longest_gap, time.monotonic() - acknowledged)
                acknowledged = time.monotonic()
                time.sleep(0.04)

    def _write(self, table: rowmill.Table[str], links: dict[str, str]) -> bool:
        started = time.monotonic()
        try:
            changes = (rowmill.Change(row).put({"f:previous": previous}) for row, previous in links.items())
            for outcome in table.apply_many(changes):
                if isinstance(outcome, rowmill.Error):
                    raise outcome
        except rowmill.Error as error:
            self._note(error)
            return False
        self.links.update(links)
        self._last_started = max(self._last_started, started)
        return True

    def run_job(self, folder: str) -> tuple[int, list[str]]:
        """The number of whole links, and a line for each broken one."""
        self.cluster.run("deploy", VERIFY_LINKS)
        (job,) = self.cluster.records(
            "run", "verify-links", "--input", "table:links", "--output", f"text:{folder}", local=True
        )
        parts = sorted((self.cluster.folder / folder).glob("part*"))
        return job["counters"].get("LINKED", 0), [
            line for part in parts for line in part.read_text().splitlines()
        ]

    def verify(self) -> None:
        cells = (line.split("\t") for line in self.cluster.run("scan", "links").stdout.splitlines())
        wrong = {(row, previous) for row, _, previous in cells} ^ self.links.items()
        assert not wrong, f"{len(wrong)} links are lost or made up, such as {sorted(wrong)[:10]}"
        assert self.run_job("verified") == (len(self.links), [])


class Registers(Load):
    """Gets, puts, increments and swaps of a few rows at a time, recorded in `history`. Each node also has a
    reader that asks no other, and so goes on asking a primary that has been replaced."""

    ROWS_AT_ONCE, OPERATIONS_PER_SET = 4, 2000  # the checker's work grows faster than a row's history

    def __init__(self, cluster: Cluster, seed: int) -> None:
        super().__init__(cluster, seed, "registers", "--type", "f:n=long")
        self.history = cluster.folder / "history.jsonl"
        self.operations = 0
        self._file = self.history.open("w")
        self._values = itertools.count(1 << 20, 1 << 20)
        self._seen: dict[str, int] = {}

    def __enter__(self) -> Self:
        for number, node in enumerate(self.cluster.nodes):
            self._add_client(self._mix, self._from(number))
            self._clients.append(self._pool.submit(self._read, node))
        return self

    def _row(self, chance: random.Random) -> str:
        latest = self.operations // self.OPERATIONS_PER_SET
        number = latest if chance.random() < 0.95 else chance.randint(0, latest)
        return (
            random.Random(number * self.ROWS_AT_ONCE + chance.randrange(self.ROWS_AT_ONCE)).randbytes(8).hex()
        )

    def _read(self, node: Node) -> None:
        chance = random.Random(f"{self._seed} {node.name}")
        while not self._ending.wait(0.1):
            try:
                with connect_for_good(node) as store:
                    while not self._ending.wait(chance.uniform(0, 0.04)):
                        self._perform(store.table(self.table), self._row(chance), "get")
            except rowmill.Error as error:  # its node may be down or wiped
                if error.code not in (*OF_FAULTS, rowmill.ErrorCode.NOT_FOUND):
                    raise

    def _mix(self, table: rowmill.Table[str], chance: random.Random) -> None:
        while not self._ending.wait(chance.uniform(0, 0.01)):
            kind = chance.choice(["get", "put", "increment", "increment", "swap"])
            value = chance.randrange(1, 1000) if kind == "increment" else next(self._values)
            try:
                self._perform(table, self._row(chance), kind, value)
            except rowmill.Error as error:
                self._note(error)

    def _perform(self, table: rowmill.Table[str], row: str, kind: str, value: int = 0) -> None:
        expected = self._seen.setdefault(row, 0)
        entry: dict[str, Any] = {"row": row, "kind": kind, "value": value, "expected": expected}
        entry["start"] = time.monotonic_ns()
        try:
            if kind == "get":
                entry["result"] = self._seen[row] = table.get(row).get("f:n", 0)
            elif kind == "increment":
                entry["result"] = self._seen[row] = table.increment(row, "f:n", value)
            else:
                when = ("f:n", "==", expected or None) if kind == "swap" else None
                entry["result"] = int(table.put(row, {"f:n": value}, when=when))
        except rowmill.UncertainError:
            self._record(entry | {"result": None})
            raise
        # Any other error means no effect; if it had one, the checker will find no explanation.
        self._record(entry)

    def _record(self, entry: dict[str, Any]) -> None:
        line = json.dumps(entry | {"end": time.monotonic_ns()})
        with self._lock:
            self._file.write(line + "\n")
            self.operations += 1

    def verify(self) -> None:
        with self._file, connect(self.cluster, self.cluster.nodes) as store:
            for row in list(self._seen):
                self._perform(store.table(self.table), row, "get")
        assert rows_not_linearizable(self.history) == []


def rows_not_linearizable(history: Path) -> list[str]:
    with history.open() as lines:
        checked = subprocess.run([CHECKER], stdin=lines, stdout=subprocess.PIPE, text=True, check=False)
    assert checked.returncode == (1 if checked.stdout else 0)
    return checked.stdout.splitlines()
