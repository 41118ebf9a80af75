"""`./dev cluster`: etcd and three nodes on loopback, until Ctrl-C."""

import shlex
import signal
import sys

from harness.cluster import ROWMILL, Cluster
from harness.commands import ROOT, BenchError, note


def main() -> None:
    with Cluster(3, parent=ROOT / "build") as cluster:
        cluster.wait_healthy()
        note("etcd and three nodes are up. To reach them from another terminal:\n")
        print(f'export PATH={shlex.quote(str(ROWMILL.parent))}:"$PATH"')
        print(f"export ROWMILL_CONNECT={cluster.addresses}")
        print(f"export ROWMILL_KEYS={shlex.quote(str(cluster.keys))}", flush=True)
        note("")
        for node in cluster.nodes:
            note(f"{node.address} is process {node.pid}, and logs to {node.log}")
        note("Ctrl-C ends them and removes their data.")
        signal.pause()


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        main()
    except BenchError as error:
        sys.exit(f"cluster: {error}")
    except KeyboardInterrupt:
        note("")
