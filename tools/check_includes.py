"""Check C++ includes against the table of which folder may use which (docs/architecture.md).

Usage, from the root of the repository: check_includes.py FILE...
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = ("kernel/base/rowmill/", "plugins/sdk/rowmill/")

# Besides itself. A file goes by the longest of these that its path starts with; other files may use anything.
MAY_USE: dict[str, tuple[str, ...]] = {
    "kernel/": ("ZeroMQ",),
    "kernel/base/": (),
    "kernel/base/rowmill/": (),
    "kernel/wire/": ("kernel/base/", "ZeroMQ"),
    "storage/": ("kernel/base/",),
    "actors/": ("kernel/", "storage/", "CAF", "ZeroMQ"),
    "client/": ("kernel/base/", "kernel/wire/", "ZeroMQ"),
    "plugins/": PUBLIC,
    "plugins/sdk/": PUBLIC,
    "plugins/formats/": PUBLIC,
    "plugins/jobs/": PUBLIC,
    "plugins/gateways/": (*PUBLIC, "client/library/", "kernel/base/", "kernel/wire/"),
}
CONFINED_LIBRARIES = {"caf/": "CAF", "zmq": "ZeroMQ"}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def resolve(root: Path, source: str, header: str) -> str | None:
    """The header's path in the repository, the name of its library if that is confined, or None."""
    for folder in (os.path.dirname(source), "", "kernel/base", "plugins/sdk"):
        if (root / folder / header).is_file():
            return os.path.relpath(root / folder / header, root)
    return next((name for start, name in CONFINED_LIBRARIES.items() if header.startswith(start)), None)


def violations(root: Path, source: str) -> Iterator[str]:
    folder = max((folder for folder in MAY_USE if source.startswith(folder)), key=len, default=None)
    if folder is None:
        return
    allowed = tuple(dict.fromkeys((folder, *MAY_USE[folder])))
    for number, line in enumerate((root / source).read_text(encoding="utf-8").splitlines(), start=1):
        include = INCLUDE.match(line)
        used = include and resolve(root, source, include[1])
        if used and not used.startswith(allowed):
            yield f"{source}:{number}: {folder} may not use {used}; it may use {', '.join(allowed)}"


if __name__ == "__main__":
    found = [violation for source in sys.argv[1:] for violation in violations(Path.cwd(), source)]
    sys.exit("\n".join(found) or None)
