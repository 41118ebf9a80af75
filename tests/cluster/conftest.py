"""Each test talks to real daemons and a real etcd: see bench/harness/cluster.py."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from harness.cluster import Cluster
from harness.network import leave_host_network

StartCluster = Callable[..., Cluster]

_running: list[Cluster] = []


def pytest_configure() -> None:
    leave_host_network()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None]:
    yield
    for cluster in _running:
        cluster.check()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed:
        report.sections += [("the nodes' logs", cluster.log_tails()) for cluster in _running]
    return report


def _starter() -> Iterator[StartCluster]:
    """Takes the arguments of Cluster."""
    with ExitStack() as stack:

        def start(nodes: int = 3, **options: Any) -> Cluster:  # noqa: ANN401
            if options.get("namespaces") and not leave_host_network():
                pytest.skip("partitions need network namespaces, and so root")
            cluster = stack.enter_context(Cluster(nodes, **options))
            _running.append(cluster)
            stack.callback(_running.remove, cluster)
            return cluster

        yield start


start_cluster = pytest.fixture(_starter, name="start_cluster")
start_shared_cluster = pytest.fixture(_starter, name="start_shared_cluster", scope="module")


@pytest.fixture(scope="module")
def cluster(start_shared_cluster: StartCluster) -> Cluster:
    """Three nodes and one member of etcd, shared by a file's tests."""
    return start_shared_cluster()
