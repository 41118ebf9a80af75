"""A real HBase and its clients, from the Maven project in tests/interop."""

import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from harness.commands import ROOT, BenchError, execute, note

PROJECT = ROOT / "tests" / "interop"
OUTPUT = ROOT / "build" / "interop"
SERVER_MEMORY = ("-Xmx6g", "-XX:+UseG1GC")  # HBase's own choice of collector
CLIENT_MEMORY = ("-Xmx4g", "-XX:+UseParallelGC")
OPENED = ("java.nio", "java.lang", "java.lang.reflect", "java.util", "sun.nio.ch", "jdk.internal.misc")
JVM_OPTIONS = (
    "-Dfile.encoding=UTF-8",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED),
)


def build() -> None:
    note("building tests/interop; the first time, Maven fetches HBase")
    if subprocess.run(["mvn", "--batch-mode", "--quiet", "compile"], cwd=PROJECT, stdout=2).returncode != 0:
        raise BenchError("Maven could not build tests/interop")


def hbase_version() -> str:
    return str(ElementTree.parse(PROJECT / "pom.xml").findtext("{*}properties/{*}hbase.version"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Jvm:
    """A program that answers in lines."""

    process: "subprocess.Popen[str]"
    log: Path

    def answer(self) -> str:
        assert self.process.stdout is not None
        if line := self.process.stdout.readline():
            return str(line.strip())
        raise BenchError(f"{self.log.stem} ended early:\n{self.log.read_text(errors='replace')[-8000:]}")

    def ask(self, *words: str | Path) -> str:
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        return self.answer()


class HBase:
    """Its programs share a scratch folder and a ZooKeeper port."""

    def __init__(self, scratch: Path) -> None:
        scratch.mkdir()
        self.scratch = scratch
        self.port = free_port()

    def command(
        self, main: str, *arguments: str | Path, memory: Sequence[str] = CLIENT_MEMORY
    ) -> list[str | Path]:
        # In a file, so that a message about a failed command stays readable.
        options = self.scratch / "options"
        settings = {"scratch": self.scratch, "java.io.tmpdir": self.scratch, "zookeeper.port": self.port}
        classes = f"{OUTPUT / 'classes'}:{(OUTPUT / 'classpath').read_text()}"
        words = [*JVM_OPTIONS, *(f"-D{name}={value}" for name, value in settings.items()), "-cp", classes]
        if not options.exists():
            options.write_text("".join(f'"{word}"\n' for word in words))
        return ["java", *memory, f"@{options}", main, *arguments]

    def run(self, main: str, *arguments: str | Path) -> str:
        return execute(self.command(main, *arguments), self.scratch).output

    @contextmanager
    def started(self, main: str, memory: Sequence[str] = CLIENT_MEMORY) -> Iterator[Jvm]:
        log, pipe = self.scratch / f"{main}.log", subprocess.PIPE
        command = self.command(main, memory=memory)
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                command, cwd=self.scratch, stdin=pipe, stdout=pipe, stderr=errors, text=True
            ) as jvm,
        ):
            try:
                yield Jvm(jvm, log)
            finally:
                jvm.kill()

    @contextmanager
    def serving(self) -> Iterator[int]:
        """Gives the server's process id, once tables can be made."""
        with self.started("server.Server", SERVER_MEMORY) as server:
            while server.answer() != "ready":
                pass
            yield server.process.pid
