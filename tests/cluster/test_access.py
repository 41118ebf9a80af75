"""Keys, roles and the clients over TCP, against a store on one machine."""

import os
import stat
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import pytest
import zmq

import rowmill
from harness.cluster import ROWMILL, Cluster
from rowmill import _messages as wire
from rowmill._frames import MAX_REQUEST_BYTES, decode, encode
from rowmill._link import Link
from rowmill._nodes import read_keys


@pytest.fixture(scope="module")
def store(start_shared_cluster: Callable[..., Cluster]) -> Cluster:
    store = start_shared_cluster(1, etcd=0)
    store.run("create", "t", "f")
    store.run("put", "t", "r", "f:a=one two")
    for role in ("read", "write", "admin"):
        grant(store, role, role)
    return store


def grant(store: Cluster, name: str, role: str) -> Path:
    store.run("grant", name, "--role", role, "--out", name)
    return store.folder / name


def refusal(store: Cluster, keys: Path, *words: str) -> str:
    outcome = store.run(*words, keys=keys, check=False)
    assert (outcome.returncode, outcome.stdout) == (1, "")
    return outcome.stderr


def plainly(*words: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([ROWMILL, *words], capture_output=True, text=True, check=False, timeout=60, env={})


@pytest.fixture
def link(store: Cluster) -> Iterator[Link]:
    with zmq.Context() as context:
        opened = Link(context, store.addresses, read_keys(store.folder / "read"))
        yield opened
        opened.close()


def answer(link: Link, frame: bytes) -> wire.Message | None:
    """None if the connection ends instead."""
    link.send(frame)
    while not link.lost:
        assert link.sleep(60_000)
        for _, message in list(link.received()):
            if not isinstance(message, wire.Probe):
                return message
    return None


def test_each_role_may_do_what_the_one_before_may_and_more(store: Cluster) -> None:
    job = ["--input", "table:t", "--output", "table:out", "--replace"]
    commands = {
        "read": [
            ["get", "t", "r"],
            ["scan", "t"],
            ["count", "t"],
            ["list"],
            ["describe", "t"],
            ["status"],
            ["jobs"],
        ],
        "write": [
            ["put", "t", "w", "f:a=1"],
            ["incr", "t", "w", "f:n"],
            ["create", "u", "f"],
            ["run", "copy-table", *job],
        ],
        "admin": [
            ["run", "streaming", *job, "-D", "mapper=cat"],
            ["deploy", str(ROWMILL.parents[1] / "lib/rowmill/plugins/wordcount.so")],
            ["truncate", "u"],
            ["grant", "more", "--role", "admin", "--out", "more"],
            ["grants"],
            ["revoke", "more"],
        ],
    }
    roles = list(commands)
    for rank, role in enumerate(roles):
        for words in commands[role]:
            for lower in roles[:rank]:
                assert f"and this key has the role {lower}" in refusal(store, store.folder / lower, *words)
            store.run(*words, keys=store.folder / role)


def test_a_revoked_key_is_cut_off_at_once_and_for_good(store: Cluster) -> None:
    keys = grant(store, "ann", "write")
    grant(store, "anna", "read")
    assert "has a key already" in refusal(
        store, store.keys, "grant", "ann", "--role", "admin", "--out", "second"
    )
    assert not (store.folder / "second").exists()
    with rowmill.connect(store.addresses, keys=keys) as session:
        session.table("t").put("ann", {"f:a": "1"})
        store.run("revoke", "ann")
        with pytest.raises(rowmill.DeniedError, match="revoked"):
            session.table("t").put("ann", {"f:a": "2"})
    store.nodes[0].restart()
    assert "unknown or has been revoked" in refusal(store, keys, "list")
    assert store.run("get", "t", "ann", keys=store.folder / "anna").stdout == "ann\tf:a\t1\n"
    assert {one["name"]: one["role"] for one in store.records("grants")}.items() >= {("anna", "read")}
    assert "has no key" in refusal(store, store.keys, "revoke", "ann")


def test_a_stranger_is_told_why(store: Cluster, tmp_path: Path) -> None:
    plainly("keygen", tmp_path / "other")
    assert "another store's" in refusal(store, tmp_path / "other", "list")
    with pytest.raises(rowmill.DeniedError, match="another store's"):
        rowmill.connect(store.addresses, keys=tmp_path / "other")

    unknown = tmp_path / "unknown"
    unknown.touch(0o600)
    unknown.write_bytes(
        b"secret-key %s\nserver-key %s\n" % (zmq.curve_keypair()[1], read_keys(store.keys).server)
    )
    assert "unknown or has been revoked" in refusal(store, unknown, "list")
    with pytest.raises(rowmill.DeniedError, match="unknown or has been revoked"):
        rowmill.connect(store.addresses, keys=unknown)
    assert "needs a key file" in plainly("--connect", store.addresses, "list").stderr

    with zmq.Context() as context:
        plain = Link(context, store.addresses)
        assert answer(plain, encode(1, wire.ListTables())) is None
        plain.close()


def test_an_oversized_frame_ends_its_connection(link: Link) -> None:
    assert isinstance(answer(link, encode(1, wire.ListTables())), wire.TableNames)
    assert answer(link, bytes(MAX_REQUEST_BYTES + 2**20)) is None


def test_a_client_cannot_pass_for_a_worker(link: Link) -> None:
    failure = answer(link, msgpack.packb([1, 1, "worker_ready", {"token": 1}]))
    assert isinstance(failure, wire.Failure)
    assert failure.code == rowmill.ErrorCode.DENIED


def test_a_client_cannot_choose_its_routing_id(store: Cluster) -> None:
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger, socket.rcvtimeo, socket.routing_id = 0, 60_000, b"mine"
        socket.curve_publickey, socket.curve_secretkey, socket.curve_serverkey = read_keys(store.keys)
        socket.connect(store.addresses)
        socket.send(encode(1, wire.ListTables()))
        assert "routing id" in vars(decode(socket.recv())[1])["message"]


def test_key_files_and_data_are_their_owners_alone(store: Cluster, tmp_path: Path) -> None:
    before = store.keys.read_bytes()
    assert "never overwritten" in plainly("keygen", store.keys).stderr
    assert store.keys.read_bytes() == before
    data = store.nodes[0].data
    files = [
        store.keys,
        store.folder / "read",
        data,
        *(path for path in data.rglob("*") if not path.is_socket()),
    ]
    assert [path for path in files if not path.is_symlink() and path.stat().st_mode & 0o077] == []

    loose = tmp_path / "loose"
    loose.write_bytes(before)
    loose.chmod(0o640)
    assert f"chmod 600 {loose}" in refusal(store, loose, "list")
    with pytest.raises(rowmill.DeniedError, match="chmod 600"):
        rowmill.connect(store.addresses, keys=loose)

    for mode, expected in [(0o755, 0o700), (0o1777, 0o1777)]:
        folder = tmp_path / oct(mode)
        folder.mkdir()
        folder.chmod(mode)
        assert plainly("--data", folder, "create", "t", "f").returncode == 0
        assert stat.S_IMODE(folder.stat().st_mode) == expected


def test_serve_refuses_tcp_without_the_nodes_key(store: Cluster, tmp_path: Path) -> None:
    serve = ["serve", "--data", str(tmp_path), "--listen", store.addresses]
    assert "--listen needs --keys" in plainly(*serve).stderr
    assert "a client's key file" in plainly(*serve, "--keys", store.folder / "admin").stderr
    assert "cannot listen" in plainly(*serve, "--keys", store.keys).stderr


def test_serve_does_not_take_a_pipe_for_empty_settings(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "pipe")
    assert "is a pipe" in plainly("serve", "--data", tmp_path / "data", "--config", tmp_path / "pipe").stderr


def test_a_node_that_is_down_is_reported_soon(store: Cluster) -> None:
    node = store.nodes[0]
    for fault, reason in [(node.pause, "does not answer"), (node.kill, "no connection could be made")]:
        fault()
        began = time.monotonic()
        command = store.spawn("list", via=[node])
        with pytest.raises(rowmill.UnavailableError, match=reason):
            rowmill.connect(node.address, keys=store.keys)
        assert reason in command.communicate()[1]
        assert time.monotonic() - began < 30
    store.revive()


def test_restarts_fail_no_request_and_each_applies_once(store: Cluster) -> None:
    node = store.nodes[0]
    shell = store.spawn("shell")
    assert shell.stdin
    assert shell.stdout
    with rowmill.connect(node.address, keys=store.keys) as session, ThreadPoolExecutor() as pool:
        restarts = pool.submit(lambda: [node.restart() for _ in range(12)])
        rounds = 0
        while not restarts.done():
            rounds += 1
            session.create_table(f"python{rounds}", "f")
            assert session.table("t").increment("count", "f:python") == rounds
            print(f"create shell{rounds} f\nincr t count f:shell", file=shell.stdin, flush=True)
            assert shell.stdout.readline() == f"{rounds}\n"
        restarts.result()
    errors = shell.communicate()[1]
    assert shell.returncode == 0, errors
