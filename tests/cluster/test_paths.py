"""A client's files over TCP, and plugins that spread."""

import gzip
import os
import shutil
import signal
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

import rowmill
from harness.cluster import BUILD, Cluster, Node
from harness.processes import wait_for
from rowmill import _messages as wire
from rowmill._transfer import Transfer

StartCluster = Callable[..., Cluster]
TEST_PLUGINS = BUILD / "test-plugins"
SECRET = "the combination is 1234"


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="module")
def machine(start_shared_cluster: StartCluster, shared: Path) -> Cluster:
    """One machine, which also shares the folder that holds its store and its keys."""
    machine = start_shared_cluster(1, etcd=0)
    machine.nodes[0].settings["shared-paths"] = [shared, machine.folder]
    machine.nodes[0].restart()
    return machine


@pytest.fixture(scope="module")
def trio(start_shared_cluster: StartCluster, shared: Path) -> Cluster:
    return start_shared_cluster(settings={"shared-paths": [shared]})


@pytest.fixture(params=["machine", "trio"])
def either(request: pytest.FixtureRequest) -> Cluster:
    cluster: Cluster = request.getfixturevalue(request.param)
    return cluster


@pytest.fixture
def store(machine: Cluster) -> Iterator[rowmill.Store]:
    with rowmill.connect(machine.addresses, keys=machine.keys) as store:
        yield store


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def lines_in(folder: Path) -> list[str]:
    assert (folder / "_SUCCESS").exists()
    return sorted(line for part in folder.glob("part-*") for line in part.read_text().splitlines())


def counts_in(folder: Path) -> dict[str, int]:
    return {line.split("\t")[0]: int(line.split("\t")[-1]) for line in lines_in(folder)}


def held_by(node: Node) -> list[str]:
    return os.listdir(node.data / "run" / "work")


def wait_until_clean(cluster: Cluster) -> None:
    wait_for("the nodes to drop all copies", lambda: not any(map(held_by, cluster.nodes)))


def ask(store: rowmill.Store, request: wire.Request[Any]) -> Any:  # noqa: ANN401
    return store._session.call(request)


def test_folders_globs_and_pipes_are_streamed(either: Cluster, tmp_path: Path) -> None:
    write(tmp_path, {f"many/{number}": f"small w{number % 7}\n" for number in range(10_000)})
    write(tmp_path, {"many/_hidden": "no", "here/empty.txt": "", "here/big.txt": "big words\n" * 400_000})
    (tmp_path / "packed.gz").write_bytes(gzip.compress(b"packed words\n"))
    inputs = ["text:../many", "text:{big,empty}.*", f"text:{tmp_path}/*.gz", "text:-"]
    words = [word for source in inputs for word in ("--input", source)]
    either.run(
        "run", "wordcount", *words, "--output", "text:out", stdin="piped\n" * 300_000, cwd=tmp_path / "here"
    )
    expected = Counter(f"w{number % 7}" for number in range(10_000))
    expected.update(small=10_000, big=400_000, words=400_001, packed=1, piped=300_000)
    assert counts_in(tmp_path / "here/out") == expected
    assert sorted(os.listdir(tmp_path / "here")) == ["big.txt", "empty.txt", "out"]
    wait_until_clean(either)


def test_jobs_and_messages_see_the_names_that_were_typed(either: Cluster, tmp_path: Path) -> None:
    script = '#!/bin/sh\ncat > /dev/null; echo "$mapreduce_map_input_file $(cat data/tag)"\n'
    write(tmp_path, {"in/a": "1\n", "b": "2\n", "map.sh": script, "data/tag": "T", "bad.csv": "r,1\ns,x\n"})
    (tmp_path / "map.sh").chmod(0o755)
    either.run(
        *("run", "streaming", "-D", "mapper=./map.sh", "--file", "tag=data/tag", "--output", "text:out"),
        *("--input", "text:in", "--input", f"text:{tmp_path}/b"),
        cwd=tmp_path,
    )
    assert [line.strip() for line in lines_in(tmp_path / "out")] == [f"{tmp_path}/b T", "in/a T"]

    columns = ("--columns", "ROW,f:n=int")
    for name in ("bad.csv", f"{tmp_path}/bad.csv"):
        refused = either.run("import", "typed", name, *columns, cwd=tmp_path, check=False)
        assert f": {name}: line 2" in refused.stderr
        skipped = either.run("import", "typed", name, *columns, "--skip-bad-lines", cwd=tmp_path)
        assert f"skipped {name}: line 2" in skipped.stderr
    piped = either.run("import", "typed", "csv:-", *columns, stdin="s,x\n", check=False)
    assert "standard input: line 1" in piped.stderr
    assert either.run("scan", "typed").stdout == "r\tf:n\t1\n"


def test_an_output_that_cannot_be_delivered_is_refused_first(machine: Cluster, tmp_path: Path) -> None:
    write(tmp_path, {"in": "a\n", "taken/file": ""})
    before = machine.records("jobs")
    job = ("run", "wordcount", "--input", "text:in", "--output")
    assert "must be new" in machine.run(*job, "text:taken", cwd=tmp_path, check=False).stderr
    assert "detached job" in machine.run(*job, "text:new", "--detach", cwd=tmp_path, check=False).stderr
    assert machine.records("jobs") == before
    assert sorted(os.listdir(tmp_path)) == ["in", "taken"]


def test_shared_paths_are_used_in_place(either: Cluster, shared: Path, tmp_path: Path) -> None:
    folder = shared / tmp_path.name
    write(folder, {"in/small": "small\n", "in/large": "large\n" * 100_000})
    write(tmp_path, {"mine": "mine\n"})
    (folder / "in/leads-out").symlink_to(tmp_path / "mine")
    job = either.run("run", "wordcount", "--input", "text:in", "--output", "text:out", "--detach", cwd=folder)
    either.run("job", job.stdout.strip(), "--wait")
    assert counts_in(folder / "out") == {"small": 1, "large": 100_000, "mine": 1}
    wait_until_clean(either)


def test_snapshots_travel_both_ways(either: Cluster, shared: Path, tmp_path: Path) -> None:
    rows = "".join(f"{number:06}\t{os.urandom(40).hex()}\n" for number in range(40_000))
    either.run("import", "kept", "tsv:-", "--columns", "ROW,f:v", stdin=rows)
    either.run("snapshot", "create", "kept", "monday")
    for name, folder in {"near": tmp_path / "backup", "far": shared / tmp_path.name}.items():
        either.run("snapshot", "export", "monday", folder)
        assert "must be new" in either.run("snapshot", "export", "monday", folder, check=False).stderr
        either.run("snapshot", "import", folder, name)
        either.run("snapshot", "clone", name, name)
        assert either.run("scan", name).stdout == rows.replace("\t", "\tf:v\t")
    wait_until_clean(either)


def test_python_streams_too(
    machine: Cluster, store: rowmill.Store, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"in/a.txt": "a b\n" * 600_000, "in/b.txt": "", "in/.c.txt": "no", "d.log": "d\n"})
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=("p\n" * (1 << 19),), daemon=True).start()
    store.run("wordcount", ["text:in", "text:{d,e}.l[^x]g", "text:pipe"], "text:out")
    assert counts_in(tmp_path / "out") == {"a": 600_000, "b": 600_000, "d": 1, "p": 1 << 19}
    with pytest.raises(rowmill.ConflictError, match="must be new"):
        store.run("wordcount", "text:in", "text:out")
    with pytest.raises(rowmill.NotFoundError, match="no file matches"):
        store.run("wordcount", "text:*.csv", "text:other")

    store.job(store.start("wordcount", "text:d.log", "table:from_python").id).wait()
    store.table("from_python").snapshot("python")
    store.export_snapshot("python", "backup")
    store.clone_snapshot(store.import_snapshot("backup", "python2"), "python2")
    assert machine.run("count", "python2").stdout == "1\n"
    wait_until_clean(machine)


def test_a_node_touches_no_other_file(
    machine: Cluster, store: rowmill.Store, shared: Path, tmp_path: Path
) -> None:
    """Sends what the client libraries never would."""
    data = machine.nodes[0].data
    write(tmp_path, {"secret": SECRET})
    write(shared, {"guard/open": "open\n", "guard/trap/plain": "plain\n"})
    (shared / "guard/trap/file").symlink_to(tmp_path / "secret")
    (shared / "guard/door").symlink_to(tmp_path)
    machine.run("create", "guarded", "f")
    machine.run("snapshot", "create", "guarded", "guarded")
    machine.run("snapshot", "export", "guarded", tmp_path / "snapshot")
    allowed = wire.Location("text", f"{shared}/guard/open")

    def run(**fields: Any) -> str:  # noqa: ANN401
        request = {"inputs": [allowed], "outputs": [wire.Location("table", "loot")], **fields}
        try:
            return str(ask(store, wire.RunJob("wordcount", **request)).error)
        except rowmill.Error as error:
            return str(error)

    outside = [f"{tmp_path}/secret", f"{shared}/../{tmp_path.name}/secret", f"{shared}/guard/door/secret"]
    outside += [
        f"{shared}/guard/trap/file",
        f"{shared}/guard/trap",
        f"{shared}/guard/door/missing",
        f"{tmp_path}/*",
    ]
    for refusal, paths in {"shared path": outside, "never shared": [machine.keys, data / "catalog"]}.items():
        for path in map(str, paths):
            assert refusal in run(inputs=[wire.Location("text", path)]), path
            assert refusal in run(inputs=[wire.Location("text", path, "a stream")]), path
            assert refusal in run(side_files={"x": wire.Location("", path)}), path
    assert "shared path" in run(inputs=[wire.Location("text", "secret")], directory=str(tmp_path))
    assert "No such file" in run(inputs=[wire.Location("text", f"{shared}/guard/*/secret")])

    for folder in (tmp_path / "new", shared / "guard/door/new", shared / "../new", data / "snapshots/new"):
        assert "cannot write to" in run(outputs=[wire.Location("text", str(folder))])
        with pytest.raises(rowmill.DeniedError):
            ask(store, wire.ExportSnapshot("guarded", str(folder)))
        assert not folder.exists()
    shutil.copytree(tmp_path / "snapshot", shared / "guard/linked", copy_function=os.symlink)
    for folder in (tmp_path / "snapshot", shared / "guard/linked", data / "snapshots/guarded"):
        with pytest.raises(rowmill.DeniedError):
            ask(store, wire.ImportSnapshot(str(folder), "loot"))

    for path, name in [("/../x", "/../x"), ("x", "x"), ("/x", "../../x"), ("/x", "/y"), ("/x\0", "/x\0")]:
        with pytest.raises(rowmill.InvalidError, match="cannot name an uploaded file"):
            ask(store, wire.BeginUpload(1, wire.FileList([wire.ListedFile(path)], "/", {"in": [name]})))
    claimed = wire.ListedFile("/x", shared=f"{tmp_path}/secret")
    ask(store, wire.BeginUpload(2, wire.FileList([claimed], "/", {"x": ["x"]})))
    assert "shared path" in run(inputs=[wire.Location("text", "x")], token=2)
    assert "loot" not in store.tables()
    assert run(directory=str(tmp_path)) == ""


def test_uploads_are_bounded_and_their_client_s(
    machine: Cluster, store: rowmill.Store, tmp_path: Path
) -> None:
    node = machine.nodes[0]

    def begin(client: rowmill.Store, token: int, size: int) -> None:
        ask(client, wire.BeginUpload(token, wire.FileList([wire.ListedFile("/x", size)], "/", {"x": ["x"]})))

    def upload(client: rowmill.Store, size: int, piece: wire.Piece) -> None:
        ask(client, wire.Upload(5, [wire.FilePart(0, 0, size)], piece))

    machine.run("grant", "reader", "--role", "read", "--out", tmp_path / "reader.key")
    with (
        rowmill.connect(node.address, keys=tmp_path / "reader.key") as reader,
        pytest.raises(rowmill.DeniedError),
    ):
        begin(reader, 5, 1)
    with pytest.raises(rowmill.Error, match="no room"):
        begin(store, 5, shutil.disk_usage(node.data).free)

    job = wire.RunJob("wordcount", [wire.Location("text", "x")], [wire.Location("table", "partial")], token=5)
    with rowmill.connect(node.address, keys=machine.keys) as owner:
        begin(owner, 5, 4)
        with pytest.raises(rowmill.ConflictError):
            upload(store, 2, wire.Piece(bytes=b"ab"))
        assert "no transfer" in ask(store, job).error
        bomb = wire.Piece(wire.Codec.ZLIB, zlib.compress(bytes(2 << 20)))
        for size in (4, 2 << 20):
            with pytest.raises(rowmill.InvalidError):
                upload(owner, size, bomb)
        upload(owner, 2, wire.Piece(bytes=b"ab"))
        assert "not uploaded whole" in ask(owner, job).error
        begin(owner, 6, 4)
        assert held_by(node)
    wait_until_clean(machine)

    for end in (signal.SIGKILL, signal.SIGINT, None):
        client = machine.spawn("import", "partial", "tsv:-", "--columns", "ROW,f:v")
        wait_for("the upload", lambda: held_by(node))
        if end:
            client.send_signal(end)
        else:
            node.kill()
            node.start()
        client.communicate("r\tv\n", 60)
        assert client.returncode != 0
        wait_until_clean(machine)
    assert "partial" not in store.tables()


def test_a_transfer_starts_again_at_another_node(trio: Cluster, tmp_path: Path) -> None:
    write(tmp_path, {"in": "word\n" * 10_000_000})
    client = trio.spawn("run", "wordcount", "--input", "text:in", "--output", "text:out", cwd=tmp_path)
    victim = wait_for("the upload", lambda: next(filter(held_by, trio.nodes), None))
    victim.kill()
    errors = client.communicate(timeout=120)[1]
    assert client.returncode == 0, errors
    assert counts_in(tmp_path / "out") == {"word": 10_000_000}
    trio.revive()


def test_an_upload_that_the_client_was_told_is_lost_runs_no_job_later(trio: Cluster) -> None:
    """As when a node freezes before it records the job, and wakes once the client has started again."""
    job = wire.RunJob("wordcount", [wire.Location("text", "x")], [wire.Location("table", "late")], token=7)
    with (
        rowmill.connect(trio.nodes[0].address, keys=trio.keys) as left,
        rowmill.connect(trio.nodes[1].address, keys=trio.keys) as found,
    ):
        ask(left, wire.BeginUpload(7, wire.FileList([wire.ListedFile("/x", 2)], "/", {"x": ["x"]})))
        ask(left, wire.Upload(7, [wire.FilePart(0, 0, 2)], wire.Piece(bytes=b"ab")))
        assert "no transfer" in ask(found, job).error
        assert "no transfer" in ask(left, job).error
        assert "late" not in left.tables()
    wait_until_clean(trio)


def test_a_download_whose_node_is_lost_starts_again(
    trio: Cluster, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    write(tmp_path, {"in": "once\n"})
    download, tokens = Transfer.download, []

    def lose_the_first(transfer: Transfer, folder: Path) -> None:
        tokens.append(transfer.token)
        if len(tokens) == 1:
            trio.nodes[0].kill()
        else:
            for node in trio.nodes[1:]:  # One of them has to pass it on.
                with rowmill.connect(node.address, keys=trio.keys) as other:
                    assert "/_SUCCESS" in [
                        file.path for file in ask(other, wire.BeginDownload(tokens[-1])).files
                    ]
        download(transfer, folder)

    monkeypatch.setattr(Transfer, "download", lose_the_first)
    trio.wait_healthy()
    with rowmill.connect(trio.nodes[0].address, keys=trio.keys) as store:
        store.run("wordcount", f"text:{tmp_path}/in", f"text:{tmp_path}/out")
    assert len(set(tokens)) == 2
    assert counts_in(tmp_path / "out") == {"once": 1}
    trio.revive()
    trio.wait_healthy()


def test_a_local_client_s_files_reach_the_other_nodes(trio: Cluster, tmp_path: Path) -> None:
    write(tmp_path, {f"in/{number}": "word\n" * 200_000 for number in range(12)})
    write(tmp_path, {"count.sh": "echo $(cat tag) $(wc -l)", "tag": "lines"})
    trio.run(
        *("run", "streaming", "-D", "mapper=sh count.sh", "--input", "text:in", "--input", "text:-"),
        *("--output", "text:out", "--file", "tag=tag"),
        stdin="piped\n",
        local=True,
        cwd=tmp_path,
    )
    assert sum(int(line.split()[1]) for line in lines_in(tmp_path / "out")) == 2_400_001
    wait_until_clean(trio)


def version_of(plugin: str, mark: str) -> bytes:
    """Bytes after its end change a library's hash and nothing else."""
    return (TEST_PLUGINS / f"{plugin}.so").read_bytes() + mark.encode()


def drop(node: Node, name: str, content: bytes) -> None:
    (node.data / "plugins" / name).write_bytes(content)


def content_of(node: Node, name: str) -> bytes | None:
    try:
        return (node.data / "plugins" / name).read_bytes()
    except FileNotFoundError:
        return None


def wait_for_all(nodes: list[Node], name: str, content: bytes | None) -> None:
    wait_for(f"{name} to spread", lambda: all(content_of(node, name) == content for node in nodes))


def test_a_dropped_plugin_spreads_once_it_is_whole(trio: Cluster) -> None:
    first, second, third = trio.nodes
    whole = version_of("sales", "")
    drop(first, "sales.so", whole[:-100])
    assert not any("sales" in plugin["path"] for plugin in trio.records("plugins", via=[second]))
    drop(first, "sales.so", whole)
    listings = [node.run("plugins").stdout for node in (third, second, first)]
    assert "\tplugins/sales.so\t" in listings[0]
    assert listings[0] == listings[1] == listings[2]

    drop(second, "sales.so", version_of("sales", "newer"))
    wait_for_all(trio.nodes, "sales.so", version_of("sales", "newer"))
    (third.data / "plugins/sales.so").unlink()
    wait_for_all(trio.nodes, "sales.so", None)

    rivals = [version_of("sales", node.name) for node in trio.nodes]
    for node, content in zip(trio.nodes, rivals, strict=True):
        drop(node, "sales.so", content)
    winner = wait_for(
        "one version", lambda: len(seen := {content_of(n, "sales.so") for n in trio.nodes}) == 1 and seen
    )
    for node in trio.nodes * 2:
        node.run("plugins")
    assert {content_of(node, "sales.so") for node in trio.nodes} == winner <= set(rivals)


def test_a_job_runs_the_version_that_was_just_dropped_on_any_node(trio: Cluster) -> None:
    trio.run("create", "versions", "f")
    trio.run("put", "versions", "r", "f:a=1")
    job = ("run", "row-count", "--input", "table:versions", "--output", "table:rows", "--replace")
    bundled = (BUILD / "lib/rowmill/plugins/row-count.so").read_bytes()
    first = trio.nodes[0]
    for node in trio.nodes:
        code = bundled + node.name.encode()
        drop(node, "rows.so", code)
        first.run(*job)
        holders = [one for one in trio.nodes if content_of(one, "rows.so") == code]
        assert first in holders
        assert len(holders) >= 2
        wait_for_all(trio.nodes, "rows.so", code)
    (first.data / "plugins/rows.so").unlink()
    wait_for_all(trio.nodes, "rows.so", None)


def test_all_workers_run_the_supervisor_s_code(trio: Cluster, shared: Path, tmp_path: Path) -> None:
    first, *others = trio.nodes
    code = (BUILD / "lib/rowmill/plugins/wordcount.so").read_bytes() + b"mine"
    drop(first, "counting.so", code)
    wait_for_all(trio.nodes, "counting.so", code)
    for node in others:
        drop(node, "counting.so", code[:1000])
    write(shared, {f"spread/{number}": f"w{number} all\n" * 500_000 for number in range(6)})
    (job,) = trio.records(
        "run",
        "wordcount",
        "--input",
        f"text:{shared}/spread",
        "--output",
        "text:out",
        via=[first],
        cwd=tmp_path,
    )
    assert job["counters"]["SHUFFLE_REMOTE_BYTES"] > 0
    assert counts_in(tmp_path / "out") == {"all": 3_000_000, **{f"w{number}": 500_000 for number in range(6)}}
    assert content_of(first, "counting.so") == code
    (first.data / "plugins/counting.so").unlink()
    wait_for_all(trio.nodes, "counting.so", None)


def test_a_deployed_plugin_reaches_nodes_that_were_away(start_cluster: StartCluster, tmp_path: Path) -> None:
    cluster = start_cluster(1)
    assert (
        "waiting for a second"
        in cluster.run("deploy", TEST_PLUGINS / "model.so", local=True, check=False).stderr
    )
    assert content_of(cluster.nodes[0], "model.so") is None
    first, second, third = cluster.nodes[0], cluster.add_node(), cluster.add_node()
    for name in ("model", "sales", "unruly"):
        first.run("deploy", TEST_PLUGINS / f"{name}.so")
        assert [content_of(node, f"{name}.so") for node in cluster.nodes] == [version_of(name, "")] * 3

    third.stop()
    drop(third, "model.so", version_of("model", "earlier"))
    drop(third, "unruly.so", version_of("unruly", "while away"))
    (tmp_path / "model.so").write_bytes(version_of("model", "later"))
    second.run("deploy", tmp_path / "model.so")
    (first.data / "plugins/sales.so").unlink()
    wait_for_all([first, second], "sales.so", None)
    third.start()
    cluster.add_node()
    (second.data / "plugins").rename(tmp_path / "lost")
    wait_for_all(cluster.nodes, "model.so", version_of("model", "later"))
    wait_for_all(cluster.nodes, "unruly.so", version_of("unruly", "while away"))
    wait_for_all(cluster.nodes, "sales.so", None)
