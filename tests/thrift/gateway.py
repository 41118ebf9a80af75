"""A `rowmill serve` with a Thrift gateway, and clients for it."""

import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import happybase
import thriftpy2
from thriftpy2.protocol import TBinaryProtocolFactory, TCompactProtocolFactory
from thriftpy2.rpc import make_client
from thriftpy2.thrift import TClient
from thriftpy2.transport import TBufferedTransportFactory, TFramedTransportFactory

IDL = Path(__file__).parents[2] / "plugins/gateways/thrift"
v1 = thriftpy2.load(str(IDL / "thrift1.thrift"), module_name="rowmill1_thrift")
v2 = thriftpy2.load(str(IDL / "thrift2.thrift"), module_name="rowmill2_thrift")

TRANSPORTS = {"buffered": TBufferedTransportFactory, "framed": TFramedTransportFactory}
PROTOCOLS = {"binary": TBinaryProtocolFactory, "compact": TCompactProtocolFactory}
STACKS = [(transport, protocol) for transport in TRANSPORTS for protocol in PROTOCOLS]


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Server:
    def __init__(self, folder: Path, *flags: str) -> None:
        self.data = folder / "store"
        self.log_file = folder / "serve.log"
        with self.log_file.open("w") as log:
            command = ["rowmill", "serve", "--data", self.data, *flags]
            self.process = subprocess.Popen(command, stderr=log)

    def __enter__(self) -> Self:
        eventually(lambda: " is ready" in self.log() or self.process.poll() is not None)
        listening = re.search(r"listens at \S+:(\d+)\n.* is ready", self.log())
        assert listening, self.log()
        self.port = int(listening[1])
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(60)

    def log(self) -> str:
        return self.log_file.read_text()

    def gateway_pid(self) -> int | None:
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            try:
                for pid in children.read_text().split():
                    if Path(f"/proc/{pid}/comm").read_text() == "rowmill-gateway\n":
                        return int(pid)
            except OSError:  # that thread or child has just ended
                continue
        return None

    def happybase(self, transport: str = "buffered", protocol: str = "binary") -> happybase.Connection:
        return happybase.Connection("127.0.0.1", self.port, 60_000, transport=transport, protocol=protocol)

    def client(self, service: type, transport: str = "buffered", protocol: str = "binary") -> TClient:
        factories = {"proto_factory": PROTOCOLS[protocol](), "trans_factory": TRANSPORTS[transport]()}
        return make_client(service, "127.0.0.1", self.port, timeout=60_000, **factories)


def serving(folder: Path, *flags: str) -> Server:
    return Server(folder, "--thrift", "127.0.0.1:0", *flags)


def create(client: TClient, table: bytes, versions: int = 3) -> None:
    """With the families f and g."""
    families = [v2.Family(name, versions=versions) for name in (b"f", b"g")]
    client.createTable(v2.Table(v2.TableName(name=table), families), None)


def put(row: bytes, cells: dict[bytes, bytes], **more: object) -> v2.Put:
    return v2.Put(row, [v2.Cell(*column.split(b":"), value) for column, value in cells.items()], **more)


def shown(*rows: v2.Row) -> list[str]:
    """Each cell as "ROW F:Q=VALUE"."""
    cells = [(row.key, cell) for row in rows for cell in row.cells]
    return [(b"%s %s:%s=%s" % (key, c.family, c.qualifier, c.value)).decode("latin-1") for key, c in cells]
