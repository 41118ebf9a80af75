from collections.abc import Iterator

import pytest
from gateway import Server, serving, v2
from thriftpy2.thrift import TClient


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    with serving(tmp_path_factory.mktemp("thrift")) as running:
        yield running
        assert "restarting" not in running.log()
    assert running.process.returncode == 0


@pytest.fixture
def client(server: Server) -> Iterator[TClient]:
    connection = server.client(v2.Thrift2)
    yield connection
    connection.close()


@pytest.fixture
def name(request: pytest.FixtureRequest) -> bytes:
    """A table name that no other test has."""
    return "".join(letter if letter.isalnum() else "_" for letter in request.node.name)[:200].encode()
