"""The gateway's life, its limits, and bad input. Every socket here is on loopback."""

import os
import random
import re
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from gateway import STACKS, Server, create, eventually, put, serving, shown, v1, v2
from thriftpy2.thrift import TApplicationException, TClient

STOP, I32, STRING, STRUCT, MAP, LIST = b"\0", 8, 11, 12, 13, 15


def string(text: bytes) -> bytes:
    return struct.pack(">i", len(text)) + text


def field(number: int, kind: int, value: bytes = b"") -> bytes:
    return struct.pack(">bh", kind, number) + value


def call(name: bytes, arguments: bytes = STOP) -> bytes:
    """In the binary protocol."""
    return b"\x80\x01\x00\x01" + string(name) + bytes(4) + arguments


def exchange(server: Server, request: bytes, source: str = "127.0.0.1") -> bytes:
    """All that the gateway sends before it hangs up."""
    host = "::1" if ":" in source else "127.0.0.1"
    with socket.create_connection((host, server.port), 60, (source, 0)) as link:
        try:
            link.sendall(request)
            link.shutdown(socket.SHUT_WR)
            return link.makefile("rb").read()
        except TimeoutError:
            raise
        except OSError:
            return b""


def is_served(server: Server, source: str = "127.0.0.1") -> bool:
    return b"rowmill-" in exchange(server, call(b"getClusterId"), source)


def peak_memory(pid: int | None) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) << 10


def has_ended(pid: int | None) -> bool:
    try:
        return "(zombie)" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def refusal(folder: Path, *flags: str) -> str:
    server = Server(folder, *flags)
    try:
        assert server.process.wait(60) == 1
    finally:
        server.process.kill()
    assert not re.search(r"\bready\b", server.log())
    return server.log()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--thrift 9090", "HOST:PORT"),
        ("--thrift 127.0.0.1:65536", "HOST:PORT"),
        ("--thrift ::1:9090", "HOST:PORT"),
        ("--thrift 0.0.0.0:0", "--thrift-allow"),
        ("--thrift [::]:0", "--thrift-allow"),
        ("--thrift 127.0.0.1:0 --thrift-allow 127.0.0.0/33", "not a network"),
        ("--thrift 127.0.0.1:0 --thrift-allow 127.0.0.1/3", "bits set"),
        ("--thrift 127.0.0.1:0 --thrift-max-message 2G", "at most"),
        ("--thrift 127.0.0.1:0 --thrift-max-scanners 0", "from 1"),
    ],
)
def test_bad_settings_fail_serve(tmp_path: Path, flags: str, reason: str) -> None:
    assert reason in refusal(tmp_path, *flags.split())


def test_a_port_in_use_fails_serve(server: Server, tmp_path: Path) -> None:
    assert "the port is in use" in refusal(tmp_path, "--thrift", f"127.0.0.1:{server.port}")


def test_a_gateway_that_does_not_start_fails_serve(tmp_path: Path) -> None:
    subprocess.run(["rowmill", "--data", tmp_path / "store", "create", "t", "f"], check=True)
    plugin = Path(os.environ["ROWMILL_BUILD_DIR"]) / "test-plugins/unwilling.so"
    subprocess.run(["rowmill", "--data", tmp_path / "store", "deploy", plugin], check=True)
    assert "cannot start the thrift gateway: not today" in refusal(tmp_path, "--thrift", "127.0.0.1:0")
    assert "exit status 3" in refusal(tmp_path, "--thrift", "127.0.0.1:0", "--thrift-max-scanners", "1")


def test_only_allowed_networks_are_served_and_flags_beat_the_file(tmp_path: Path) -> None:
    config = tmp_path / "rowmill.toml"
    config.write_text('thrift = "127.0.0.1:0"\nthrift-allow = ["127.0.0.2/31", "::/0"]\n')
    with Server(tmp_path, "--config", str(config)) as server:
        assert [is_served(server, f"127.0.0.{host}") for host in (1, 2, 3, 4)] == [False, True, True, False]
        assert "turned away 127.0.0.4" in server.log()
    with Server(tmp_path, "--config", str(config), "--thrift-allow", "127.0.0.1,127.0.0.4") as server:
        assert [is_served(server, f"127.0.0.{host}") for host in (1, 2, 3, 4)] == [True, False, False, True]


@pytest.mark.parametrize(("allowed", "served"), [("::1", True), ("fd00::/8,0.0.0.0/0", False)])
def test_ipv6(tmp_path: Path, allowed: str, served: bool) -> None:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    with Server(tmp_path, "--thrift", "[::1]:0", "--thrift-allow", allowed) as server:
        assert is_served(server, "::1") == served


def test_the_gateway_is_restarted_and_ends_with_its_daemon(tmp_path: Path) -> None:
    with serving(tmp_path) as server:
        create(server.client(v2.Thrift2), b"t")
        os.kill(server.gateway_pid(), signal.SIGKILL)
        eventually(lambda: "restarting the thrift gateway: it ended with signal 9" in server.log())
        connection = server.happybase()
        assert connection.tables() == [b"t"]
        second = server.gateway_pid()
        server.process.kill()
    with Server(tmp_path, "--thrift", f"127.0.0.1:{server.port}") as server:
        assert has_ended(second)
        assert server.happybase().tables() == [b"t"]
        third = server.gateway_pid()
    assert has_ended(third)
    assert server.process.returncode == 0


def test_it_is_listed_among_the_plugins(server: Server) -> None:
    listing = subprocess.check_output(["rowmill", "--data", server.data, "plugins"], text=True)
    assert re.search(r"^thrift\tgateway\t", listing, re.MULTILINE)


def test_the_connection_outlasts_unknown_and_malformed_calls(server: Server) -> None:
    unknown = call(b"grant", field(1, STRUCT, field(1, STRING, string(b"ann")) + STOP) + STOP)
    incomplete = call(b"put", field(1, STRING, string(b"t")) + field(2, STRUCT, STOP) + STOP)
    mistyped = call(b"getRow", field(1, I32, bytes(4)) + STOP)
    for frame in (lambda request: request, string):
        replies = exchange(
            server, b"".join(map(frame, [unknown, incomplete, mistyped, call(b"getClusterId")]))
        )
        assert re.search(
            rb"(?s)support the Thrift call 'grant'.*put: an arg.*getRow: an arg.*rowmill-", replies
        )


def test_the_old_binary_form_is_served_and_http_is_not(server: Server) -> None:
    old = string(b"getClusterId") + b"\x01" + bytes(4) + STOP
    assert b"rowmill-" in exchange(server, old)
    assert b"rowmill-" in exchange(server, string(old))
    assert exchange(server, b"POST / HTTP/1.1\r\n\r\n" + call(b"getClusterId")) == b""
    eventually(lambda: "HTTP" in server.log())


def test_claims_cost_no_memory(tmp_path: Path) -> None:
    def cells(count: int) -> bytes:
        return call(b"put", field(2, STRUCT, field(2, LIST, struct.pack(">bi", STRUCT, count))))

    with serving(tmp_path) as server:
        assert is_served(server)
        before = peak_memory(server.gateway_pid())
        for request, reason in [
            (cells(2**31 - 1), b"over the limit"),
            (cells(1_900_000), b""),
            (string(cells(1_900_000)), b"within its frame"),
            (cells(-1), b"egative"),
            (call(b"getRow", field(1, STRING, struct.pack(">i", 60 << 20))), b""),
            (call(b"getRow", field(1, STRING, struct.pack(">i", 2**31 - 1))), b"over the limit"),
            (struct.pack(">i", 60 << 20) + call(b"getClusterId"), b""),
            (struct.pack(">i", (64 << 20) + 1) + call(b"getClusterId"), b"limit of 67108864 bytes"),
            (call(b"getRow", field(9, STRUCT) * 100_000), b"nested too deeply"),
            (b"\x82\x21\0\x0bputMultiple\x29\xfc\xff\xff\xff\xff\x07", b"over the limit"),
            (b"\x82\x21\0\x0bputMultiple\x29\xfc\xff\xff\x70", b""),
            (b"\x82\x21\0\x06getRow\x18\xff\xff\xff\x1e", b""),
            (b"\x82\x21\0\x06getRow" + b"\x9c" * 100_000, b"nested too deeply"),
        ]:
            reply = exchange(server, request)
            assert reason in reply if reason else reply == b""
        assert peak_memory(server.gateway_pid()) - before < 40 << 20
        assert "restarting" not in server.log()


def test_entries_are_bounded_by_the_message_limit(tmp_path: Path) -> None:
    def changes(count: int) -> bytes:
        entries = field(2, LIST, struct.pack(">bi", STRUCT, count) + STOP * count)
        return call(b"mutateRow", field(2, STRUCT, field(1, STRING, string(b"r")) + entries + STOP) + STOP)

    def attributes(count: int) -> bytes:
        entries = b"".join(string(b"%x" % n) + string(b"") for n in range(count))
        return call(b"getRow", field(3, MAP, struct.pack(">bbi", STRING, STRING, count) + entries) + STOP)

    with serving(tmp_path, "--thrift-max-message", "1M") as server:
        client = server.client(v2.Thrift2, "framed", "compact")
        create(client, b"t")
        before = peak_memory(server.gateway_pid())
        for request in (changes(700_000), attributes(70_000)):
            assert b"65536 list and map entries" in exchange(server, request)
        assert peak_memory(server.gateway_pid()) - before < 40 << 20
        client.putMultiple(
            b"t", [put(b"%010d" % n, {b"f:q": bytes(8)}) for n in range(32_000)]
        )  # 1,024,000 bytes
        assert client.exists(b"t", v2.Get(b"0000031999"))


def test_updates_of_one_column_are_merged(tmp_path: Path) -> None:
    with serving(tmp_path) as server:
        client = server.client(v2.Thrift2)
        create(client, b"t")
        client.put(b"t", put(b"r", {b"f:q": bytes(1 << 20)}))
        before = peak_memory(server.gateway_pid())
        digits = [b"%d" % (n % 10) for n in range(100)]
        cells = [v2.Cell(family, b"q", digit) for digit in digits for family in (b"g", b"f")]
        assert client.append(b"t", v2.Append(b"r", cells, wants_result=False)).cells == []
        values = server.client(v1.Thrift1).append(
            v1.Append(b"t", b"r", [b"g:q", b"f:q"] * 100, [b"a", b"b"] * 100)
        )
        suffix = b"".join(digits)
        assert [cell.value for cell in values] == [bytes(1 << 20) + suffix + b"b" * 100, suffix + b"a" * 100]
        assert peak_memory(server.gateway_pid()) - before < 40 << 20
        amounts = [v2.Amount(b"f", b"n", amount) for amount in (2**63 - 1, 5, -(2**63))]
        assert [cell.value for cell in client.increment(b"t", v2.Increment(b"r", amounts)).cells] == [
            struct.pack(">q", 4)
        ]


def test_an_update_whose_reply_is_too_large_says_if_it_applied(tmp_path: Path) -> None:
    with serving(tmp_path, "--thrift-max-message", "64K") as server:
        client = server.client(v2.Thrift2)
        create(client, b"t")
        with pytest.raises(v2.Failure, match="nothing was changed"):
            client.increment(b"t", v2.Increment(b"r", [v2.Amount(b"f", b"%d" % n) for n in range(1500)]))
        assert not client.exists(b"t", v2.Get(b"r"))
        append = v2.Append(b"r", [v2.Cell(b"f", b"q", bytes(40_000))])
        client.append(b"t", append)
        with pytest.raises(v2.Failure, match="was applied, so do not repeat it") as failure:
            client.append(b"t", append)
        assert not failure.value.can_retry
        with pytest.raises(v1.Failure, match="was applied"):
            server.client(v1.Thrift1).append(v1.Append(b"t", b"r", [b"f:q"], [b"x"]))
        (length,) = client.get(b"t", v2.Get(b"r", filter=b"KeyOnlyFilter(true)")).cells
        assert length.value == struct.pack(">i", 80_001)


def test_only_what_a_get_returns_counts_towards_its_reply(tmp_path: Path) -> None:
    with serving(tmp_path, "--thrift-max-message", "64K") as server:
        client = server.client(v2.Thrift2)
        create(client, b"t")
        for start in range(0, 3000, 100):  # more than a page
            client.put(b"t", put(b"r", {b"f:%04d" % n: bytes(500) for n in range(start, start + 100)}))
        client.put(b"t", put(b"r", {b"f:z": b"1", b"g:a": b"2"}))
        gets = [
            v2.Get(b"r", family_offset=3000),
            v2.Get(b"r", family_offset=3001),
            v2.Get(b"r", existence_only=True),
        ]
        assert [shown(row) for row in client.getMultiple(b"t", gets)] == [["r f:z=1"], [], []]
        assert client.existsAll(b"t", gets) == [True, False, True]
        cells = client.get(b"t", v2.Get(b"r", family_limit=2)).cells
        assert [cell.qualifier for cell in cells] == [b"0000", b"0001", b"a"]
        assert client.exists(b"t", v2.Get(b"r", filter=b"ColumnPrefixFilter('')"))
        assert client.existsAll(b"t", [v2.Get(b"r", [v2.Column(b"g")])] * 1000) == [True] * 1000


def test_damaged_requests_do_not_crash_it(server: Server, client: TClient, name: bytes) -> None:
    create(client, name)
    column = field(1, STRING, string(b"f")) + field(2, STRING, string(b"q")) + field(3, STRING, string(b"v"))
    row = field(1, STRING, string(b"r")) + field(2, LIST, struct.pack(">bi", STRUCT, 1) + column + STOP)
    arguments = field(1, STRING, string(name)) + field(2, STRUCT, row + STOP) + STOP
    chance = random.Random(1)
    for _ in range(300):
        request = bytearray(call(chance.choice([b"put", b"get", b"append", b"mutateRow"]), arguments))
        for _ in range(chance.randint(1, 3)):
            request[-chance.randint(1, len(row) + 5)] = chance.choice([0, 1, 2, 11, 12, 13, 15, 127, 255])
        exchange(server, chance.choice([bytes, string])(request))
    assert client.tableExists(v2.TableName(name=name))


@pytest.mark.parametrize(("transport", "protocol"), STACKS)
def test_messages_are_bounded_both_ways(tmp_path: Path, transport: str, protocol: str) -> None:
    with serving(tmp_path, "--thrift-max-message", "64K") as server:
        client = server.client(v2.Thrift2, transport, protocol)
        create(client, b"t")
        client.put(b"t", put(b"full", {b"f:q": bytes(65_400)}))
        for row in (b"a", b"b", b"c", b"d"):
            client.put(b"t", put(row, {b"f:q": bytes(20_000)}))
        with pytest.raises(v2.Failure, match="reply is over the limit"):
            client.getMultiple(b"t", [v2.Get(b"a"), v2.Get(b"full")])
        scanner = client.openScanner(b"t", v2.Scan(stop=b"e"))
        assert [len(client.getScannerRows(scanner, 9)) for _ in range(3)] == [2, 2, 0]
        with pytest.raises(TApplicationException, match="limit of 65536 bytes"):
            client.putMultiple(b"t", [put(b"refused", {b"f:q": bytes(1000)})] * 5000)
        assert not server.client(v2.Thrift2).exists(b"t", v2.Get(b"refused"))


def test_a_batch_near_the_default_limit_applies_in_order(client: TClient, name: bytes) -> None:
    create(client, name)
    puts = [put(b"r", {b"f:last": b"%d" % n, b"g:%d" % n: bytes(9 << 20)}) for n in range(7)]
    client.putMultiple(name, puts)
    cells = client.get(name, v2.Get(b"r")).cells
    assert [cells[0].value, *(len(cell.value) for cell in cells[1:])] == [b"6", *[9 << 20] * 7]


def test_connections_and_scanners_are_bounded(tmp_path: Path) -> None:
    with serving(tmp_path, "--thrift-max-connections", "2", "--thrift-max-scanners", "2") as server:
        first, second = server.client(v2.Thrift2), server.client(v2.Thrift2)
        assert not is_served(server)
        create(first, b"t")
        first.put(b"t", put(b"r", {b"f:q": b""}))
        for _ in range(300):  # never closed, but read to the end
            assert len(second.getScannerRows(second.openScanner(b"t", v2.Scan()), 1)) == 1
        scanner, _ = first.openScanner(b"t", v2.Scan()), first.openScanner(b"t", v2.Scan())
        with pytest.raises(v2.Failure, match="too many scanners"):
            second.openScanner(b"t", v2.Scan())
        with pytest.raises(v2.BadArgument):
            second.getScannerRows(scanner, 1)
        first.close()
        eventually(lambda: is_served(server))
        assert second.openScanner(b"t", v2.Scan()) != second.openScanner(b"t", v2.Scan())
