"""A cluster of real processes on this machine, for the tests, the benchmarks and `./dev cluster`."""

import json
import os
import re
import subprocess
import sysconfig
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from harness.commands import ROOT, BenchError, Command, failure
from harness.network import Loopback, Namespaces
from harness.processes import PATIENCE, Server, Yard, wait_for

BUILD = Path(os.environ.get("ROWMILL_BUILD_DIR", ROOT / "build" / "release"))
ROWMILL = BUILD / "bin" / "rowmill"
FAKETIME = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "faketime", "libfaketimeMT.so.1")
# Each server has an address of its own. The ports lie below those that the system gives out.
NODE_PORT, ETCD_PORT, ETCD_PEER_PORT = 27000, 23790, 23800

Settings = Mapping[str, object]  # as in rowmill.toml
Word = str | Path

_SANITIZER_REPORT = re.compile(
    r"^.*(?:ERROR: \w+Sanitizer|WARNING: ThreadSanitizer|runtime error:)", re.MULTILINE
)


class EtcdMember(Server):
    def __init__(self, yard: Yard, name: str, host: str, entrance: Command, members: list[Self]) -> None:
        super().__init__(yard, name, host, entrance)
        self.url = f"http://{host}:{ETCD_PORT}"
        self.peer_url = f"http://{host}:{ETCD_PEER_PORT}"
        self._members = members

    def command(self) -> Command:
        return [
            *("etcd", "--name", self.name, "--data-dir", self.data, "--logger", "zap", "--pre-vote"),
            *("--listen-client-urls", self.url, "--advertise-client-urls", self.url),
            *("--listen-peer-urls", self.peer_url, "--initial-advertise-peer-urls", self.peer_url),
            *("--initial-cluster", ",".join(f"{one.name}={one.peer_url}" for one in self._members)),
            *("--auto-compaction-mode", "revision", "--auto-compaction-retention", "1000"),
        ]

    def ask(self, path: str, request: Mapping[str, object]) -> dict[str, Any]:
        """Empty if it fails."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.url}/v3/{path}", json.dumps(request).encode(), timeout=2) as answer:
                return dict(json.load(answer))
        except OSError:
            return {}

    def is_ready(self) -> bool:
        return bool(self.ask("kv/range", {"key": "AA=="}))

    def is_leader(self) -> bool:
        status = self.ask("maintenance/status", {})
        return bool(status) and status.get("leader") == status["header"]["member_id"]


class Node(Server):
    """`settings`, `environment` and `data` may be changed between starts."""

    def __init__(self, cluster: "Cluster", name: str, host: str, entrance: Command) -> None:
        super().__init__(cluster.yard, name, host, entrance)
        self.address = f"tcp://{host}:{NODE_PORT}"
        self.settings = dict(cluster.settings)
        self._cluster = cluster
        self._clock = self.log.with_suffix(".clock")

    def command(self) -> Command:
        file = self.log.with_suffix(".toml")
        lines = (f"{key} = {json.dumps(value, default=str)}\n" for key, value in self.settings.items())
        file.write_text("".join(lines))
        urls = ",".join(member.url for member in self._cluster.etcd)
        network = ["--listen", self.address, *(["--etcd", urls] if urls else [])]
        return [
            ROWMILL,
            "serve",
            "--data",
            self.data,
            "--config",
            file,
            "--keys",
            self._cluster.keys,
            *network,
        ]

    def launch(self) -> None:
        super().launch()
        if self._clock.exists():  # libfaketime leaves these when it is killed
            self._yard.remove_later(
                f"/dev/shm/faketime_shm_{self.pid}", f"/dev/shm/sem.faketime_sem_{self.pid}"
            )

    def is_ready(self) -> bool:
        return bool(re.search(r"\bready\b", self.output()))

    def skew(self, seconds: int) -> None:
        """Sets its wall clock off by so much, within a second. The first call must come before its start."""
        draft = self._clock.with_suffix(".draft")
        draft.write_text(f"{seconds:+}\n")
        draft.rename(self._clock)
        self.environment |= {
            "LD_PRELOAD": str(FAKETIME),
            "FAKETIME_TIMESTAMP_FILE": str(self._clock),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }

    def run(self, *words: Word, **options: Any) -> "subprocess.CompletedProcess[str]":  # noqa: ANN401
        """As Cluster.run, through this node alone."""
        return self._cluster.run(*words, via=[self], **options)


class Cluster:
    """Use it in a `with` block. With no member of etcd, each node is a store of its own."""

    def __init__(
        self,
        nodes: int = 3,
        *,
        etcd: int = 1,
        settings: Settings | None = None,
        namespaces: bool = False,
        parent: Path | None = None,
    ) -> None:
        self.yard = Yard(parent)
        self.folder = self.yard.folder
        self.keys = self.folder / "cluster.key"
        self.settings = dict(settings or {})
        self.etcd: list[EtcdMember] = []
        self.nodes: list[Node] = []
        self._checked: dict[Path, int] = {}
        try:
            self.namespaces = Namespaces(self.yard) if namespaces else None
            self._network = self.namespaces or Loopback()
            for number in range(etcd):
                self.etcd.append(EtcdMember(self.yard, f"etcd{number}", *self._network.add_host(), self.etcd))
            for member in self.etcd:
                member.launch()
            subprocess.run([ROWMILL, "keygen", self.keys], check=True, capture_output=True)
            for _ in range(nodes):
                self.add_node(start=False)
            self.revive()
        except BaseException:
            self.yard.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self.check()
        finally:
            self.yard.close()

    @property
    def addresses(self) -> str:
        """For --connect."""
        return ",".join(node.address for node in self.nodes)

    def add_node(self, *, start: bool = True) -> Node:
        node = Node(self, f"node{len(self.nodes)}", *self._network.add_host())
        self.nodes.append(node)
        if start:
            node.start()
        return node

    def node_at(self, address: str) -> Node:
        return next(node for node in self.nodes if node.address == address)

    def primaries(self, table: str) -> list[Node]:
        """Of each region, in key order."""
        return [self.node_at(region["primary"]) for region in self.records("regions", table)]

    def master(self) -> Node:
        return self.node_at(next(line["node"] for line in self.records("status") if line.get("master")))

    def etcd_leader(self) -> EtcdMember:
        running = [member for member in self.etcd if member.is_started and not member.is_paused]
        return wait_for("etcd's leader", lambda: next(filter(EtcdMember.is_leader, running), None))

    def revive(self) -> None:
        """Heals the network, and resumes or starts every server."""
        if self.namespaces:
            self.namespaces.heal()
        for servers in (self.etcd, self.nodes):
            for server in servers:
                server.resume()
                if not server.is_started:
                    server.launch()
            for server in servers:
                server.wait_ready()

    def wait_healthy(self) -> None:
        self.run("status", "--wait-healthy")

    def spawn(
        self,
        *words: Word,
        via: Sequence[Node] | None = None,
        keys: Path | None = None,
        local: bool = False,
        cwd: Path | None = None,
    ) -> "subprocess.Popen[str]":
        """Starts `rowmill WORD...` with pipes. By default it is given every node that runs and the
        administrator's key. With `local` it uses the socket in the first node's folder."""
        nodes = via or [node for node in self.nodes if node.is_started and not node.is_paused]
        target: list[Word] = [
            "--connect",
            ",".join(one.address for one in nodes),
            "--keys",
            keys or self.keys,
        ]
        return self.yard.spawn(
            [ROWMILL, *(["--data", nodes[0].data] if local else target), *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd or self.folder,
        )

    def run(
        self,
        *words: Word,
        stdin: str = "",
        check: bool = True,
        timeout: float = PATIENCE,
        **options: Any,  # noqa: ANN401
    ) -> "subprocess.CompletedProcess[str]":
        """As `spawn`, and waits. With `check`, it raises unless the status is 0."""
        process = self.spawn(*words, **options)
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            process.kill()
            raise failure(words, -9, f"after {timeout:g} s\n{process.communicate()[1]}") from None
        if (check and process.returncode != 0) or _SANITIZER_REPORT.search(errors):
            raise failure(words, process.returncode, errors)
        return subprocess.CompletedProcess(words, process.returncode, output, errors)

    def records(self, *words: Word, **options: Any) -> list[Any]:  # noqa: ANN401
        """What the command prints with --format jsonl."""
        return list(map(json.loads, self.run(*words, "--format", "jsonl", **options).stdout.splitlines()))

    def cpu_seconds(self) -> float:
        """Of the nodes and their workers."""
        return sum(node.cpu_seconds() for node in self.nodes)

    def check(self) -> None:
        """Raises if a server has ended unasked, or a sanitizer has reported, since the last call."""
        for server in [*self.etcd, *self.nodes]:
            server.check()
        for node in self.nodes:
            for log in [node.log, *node.data.glob("logs/*.log")]:
                text = log.read_text(errors="replace") if log.exists() else ""
                report = _SANITIZER_REPORT.search(text, self._checked.get(log, 0))
                self._checked[log] = len(text)
                if report:
                    raise BenchError(f"a sanitizer reported in {log.name}:\n{text[report.start() :][:8000]}")

    def log_tails(self, lines: int = 40) -> str:
        return "\n".join(
            line
            for node in self.nodes
            for line in [
                f"== {node.name} {node.address}",
                *node.log.read_text(errors="replace").splitlines()[-lines:],
            ]
        )
