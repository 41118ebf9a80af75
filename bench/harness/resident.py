"""How much memory a process and its descendants hold, from /proc."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SAMPLE_SECONDS = 0.005
FIELDS = re.compile(rb"^(PPid|RssAnon|RssShmem):\s*(\d+)", re.MULTILINE)


def status(pid: int) -> dict[bytes, int]:
    """Empty if the process has gone."""
    try:
        return {name: int(value) for name, value in FIELDS.findall(Path(f"/proc/{pid}/status").read_bytes())}
    except (FileNotFoundError, ProcessLookupError):
        return {}


class Peak:
    """The greatest sum of RssAnon and RssShmem seen. Mapped files do not count: the system can drop them."""

    def __init__(self, root: int) -> None:
        self.root = root
        self.bytes = 0
        self.parents: dict[int, int] = {}

    @contextmanager
    def sampling(self, seconds: float = SAMPLE_SECONDS) -> Iterator[None]:
        done = threading.Event()

        def sample_until_done() -> None:
            while not done.wait(seconds):
                self.sample()

        self.sample()
        sampler = threading.Thread(target=sample_until_done)
        sampler.start()
        try:
            yield
        finally:
            done.set()
            sampler.join()

    def sample(self) -> None:
        self.parents = {
            pid: self.parents[pid] if pid in self.parents else status(pid).get(b"PPid", 0)
            for pid in map(int, filter(str.isdigit, os.listdir("/proc")))
        }
        family = [self.root]
        for member in family:
            family.extend(pid for pid, parent in self.parents.items() if parent == member)
        kibibytes = sum(sizes.get(b"RssAnon", 0) + sizes.get(b"RssShmem", 0) for sizes in map(status, family))
        self.bytes = max(self.bytes, kibibytes << 10)
