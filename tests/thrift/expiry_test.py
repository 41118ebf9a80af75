"""Abandoned scanners. This sleeps for a minute, so it is a test of its own that others can run beside."""

import time
from pathlib import Path

import pytest
from gateway import create, put, serving, v2


def test_the_idlest_scanner_of_any_connection_makes_room(tmp_path: Path) -> None:
    with serving(tmp_path, "--thrift-max-scanners", "4") as server:
        careless, slow, newcomer = (server.client(v2.Thrift2) for _ in range(3))
        create(careless, b"t")
        # More than a page, so that each scanner is open in the daemon too.
        careless.putMultiple(b"t", [put(b"%d" % n, {b"f:q": bytes(600_000)}) for n in range(6)])
        abandoned = [careless.openScanner(b"t", v2.Scan()) for _ in range(2)]
        own = newcomer.openScanner(b"t", v2.Scan())
        kept = slow.openScanner(b"t", v2.Scan())
        time.sleep(61)

        for _ in range(3):
            assert newcomer.getScannerRows(newcomer.openScanner(b"t", v2.Scan()), 1)[0].key == b"0"
        assert slow.getScannerRows(kept, 1)[0].key == b"0"
        with pytest.raises(v2.Failure, match="too many scanners"):
            newcomer.openScanner(b"t", v2.Scan())
        for client, scanner in [(careless, abandoned[0]), (careless, abandoned[1]), (newcomer, own)]:
            with pytest.raises(v2.BadArgument, match="idle for a minute"):
                client.getScannerRows(scanner, 1)
        assert careless.exists(b"t", v2.Get(b"0"))
        assert len(slow.getScannerRows(kept, 9)) == 5
