"""Each test talks to a real daemon, started from the `rowmill` on PATH."""

from __future__ import annotations

import itertools
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

import rowmill

_numbers = itertools.count()


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ROWMILL_DATA", raising=False)
    monkeypatch.delenv("ROWMILL_CONNECT", raising=False)
    monkeypatch.setenv("PYTHONPATH", os.fspath(Path(rowmill.__file__).parents[1]))


@pytest.fixture(scope="module")
def store(tmp_path_factory: pytest.TempPathFactory) -> Iterator[rowmill.Store]:
    with rowmill.connect(tmp_path_factory.mktemp("store"), create=True) as opened:
        yield opened


@pytest.fixture
def name() -> str:
    return f"t{next(_numbers)}"


@pytest.fixture
def table(store: rowmill.Store, name: str) -> rowmill.Table[str]:
    """Each of the family f's columns bool, short, int, long, float and double has that type."""
    types = {f"f:{kind}": kind for kind in ("bool", "short", "int", "long", "float", "double")}
    return store.create_table(name, ["g", rowmill.Family("f", versions=3)], types=types, splits=["m"])


def command(store: rowmill.Store, *words: str) -> str:
    return subprocess.check_output(["rowmill", "--data", store.folder, *words], text=True)


def fill_pages(table: rowmill.Table[str]) -> None:
    """Forty rows, which take several pages."""
    with table.batch() as batch:
        for number in range(40):
            batch.put(f"{number:02}", {"g:text": "x" * 100_000})
