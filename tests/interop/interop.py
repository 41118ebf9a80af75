"""Check rowmill against a real HBase and its Java client (see docs/hbase-differences.md)."""

import argparse
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import java
from harness.commands import ROOT, BenchError, Command, note
from harness.engines import ROWMILL, serving

PARTS = {
    "orders": "compare.SixOrders",
    "exchange": "compare.Exchange",
    "differential": "compare.Differential",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev test interop", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="default: every part")
    parser.add_argument("--operations", type=int, metavar="N", default=100_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, metavar="N", default=1, help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.operations < 1000:
        parser.error("--operations must be at least 1000")
    return arguments


def passes(command: Command, folder: Path, log: Path) -> bool:
    """HBase's client prints a trace for each refusal, so its errors are shown only after a failure."""
    with log.open("wb") as errors:
        if subprocess.run(command, cwd=folder, stderr=errors, check=False).returncode == 0:
            return True
    note(f"Failed. The end of {log}:\n{log.read_text(errors='replace')[-4000:]}")
    return False


def main() -> None:
    arguments = parse_arguments()
    parts = [name for name in PARTS if name in (arguments.only or PARTS)]
    java.build()
    with tempfile.TemporaryDirectory(prefix="run-", dir=java.OUTPUT) as scratch:
        hbase, store = java.HBase(Path(scratch, "hbase")), Path(scratch, "store")
        with hbase.serving():
            port = java.free_port()
            words = [
                ROWMILL,
                store,
                port,
                arguments.operations,
                arguments.seed,
                ROOT / "docs",
            ]
            failed = 0
            with serving(store, "--thrift", f"127.0.0.1:{port}"):
                for name in parts:
                    print(f"== {name}", flush=True)
                    command = hbase.command(PARTS[name], *map(str, words))
                    failed += not passes(command, hbase.scratch, java.OUTPUT / f"{name}.log")
    print(f"\n{len(parts) - failed} passed, {failed} failed")
    sys.exit(failed != 0)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    try:
        main()
    except BenchError as error:
        sys.exit(f"interop: {error}")
    except KeyboardInterrupt:
        sys.exit("interop: interrupted")
