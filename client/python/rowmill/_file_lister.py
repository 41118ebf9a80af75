"""Finding the files that a request names, by the rules of docs/files.md."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from . import _messages as wire
from ._errors import InvalidError, NotFoundError

_MOST_FILES = 100_000
_INNERMOST_BRACES = re.compile(r"(?<!\\)\{([^{}]*)\}")


def listed_path(directory: str, name: str) -> str:
    """Absolute, with no '.' or '..'. It looks at no file."""
    return "/" + os.path.normpath(os.path.join("/", directory, name)).lstrip("/")


def names_a_stream(path: str) -> bool:
    """Whether it is a pipe or a device, or stands for one of this process's descriptors."""
    if not os.path.exists(path) or os.path.isdir(path):
        return False
    return not os.path.isfile(path) or listed_path("", path).startswith(("/dev/std", "/dev/fd/", "/proc/"))


def _is_hidden(path: str) -> bool:
    return os.path.basename(path).startswith(("_", "."))


def _alternatives(pattern: str) -> Iterator[str]:
    """As glob(3) reads it: Python's knows neither braces nor backslashes, nor [^...]."""
    braces = _INNERMOST_BRACES.search(pattern)
    if braces is None:
        yield re.sub(r"\\(.)|\[\^", lambda found: glob.escape(found[1]) if found[1] else "[!", pattern)
        return
    for choice in braces[1].split(","):
        yield from _alternatives(pattern[: braces.start()] + choice + pattern[braces.end() :])


class FileLister:
    def __init__(self, directory: str, shared_paths: Iterable[str]) -> None:
        self.list = wire.FileList(directory=os.path.realpath(directory))
        self.origins: list[str] = []
        self.streams: set[int] = set()
        self._shared_paths = {os.path.realpath(path): path for path in shared_paths}
        self._origin_of: dict[str, str] = {}

    def shared_name(self, name: str) -> str:
        """The name by which every node reaches `name`, which need not exist, or else nothing."""
        real = PurePath(os.path.realpath(self._origin(name)) if self._shared_paths else "")
        for here, there in self._shared_paths.items():
            if real.is_relative_to(here):
                return listed_path(there, str(real.relative_to(here)))
        return ""

    def add(self, source: str) -> None:
        """A file, a folder or a glob."""
        if source in self.list.sources:
            return
        if re.search(r"[*?\[{]", source) and not os.path.exists(self._origin(source)):
            paths = [path for path in self._match(source) if _is_hidden(source) or not _is_hidden(path)]
            lack = f"no file matches {source}"
        else:
            paths, lack = [source], f"the folder {source} has no input files"
        self.list.sources[source] = [name for path in paths for name in self._add_path(path, is_named=True)]
        if not self.list.sources[source]:
            raise NotFoundError(lack)

    def add_stream(self, path: str) -> str:
        """Returns a name for it that no file has."""
        name = f"/.rowmill-stream-{len(self.streams):06}"
        self.streams.add(len(self.origins))
        self.origins.append(path)
        self.list.files.append(wire.ListedFile(name))
        self.list.sources[name] = [name]
        return name

    def add_programs(self, commands: Iterable[str]) -> None:
        """The files that words of the commands, or texts between their quotes, name by a relative path."""
        for command in commands:
            for word in [*re.split(r"""[\s'"=;|&<>()]""", command), *command.split("'"), *command.split('"')]:
                if not os.path.isabs(word) and os.path.isfile(self._origin(word)):
                    self.add(word)

    def _origin(self, name: str) -> str:
        return os.path.join(self.list.directory, name)

    def _match(self, pattern: str) -> list[str]:
        start = "" if os.path.isabs(pattern) else self._origin("")
        found = {path for each in _alternatives(pattern) for path in glob.glob(glob.escape(start) + each)}
        return sorted((path[len(start) :] for path in found), key=os.fsencode)

    def _add_path(self, name: str, *, is_named: bool) -> Iterator[str]:
        status = os.stat(self._origin(name))
        if stat.S_ISREG(status.st_mode):
            self._add_file(name, status.st_size)
            yield name
        elif not stat.S_ISDIR(status.st_mode):
            raise InvalidError(f"{name} is neither a regular file nor a folder")
        elif not is_named:
            example = os.path.join(os.path.dirname(name), "*/*")
            raise InvalidError(
                f"{name} is a folder within an input folder; name the files with a glob, such as '{example}'"
            )
        else:
            for entry in sorted(os.listdir(self._origin(name)), key=os.fsencode):
                if not _is_hidden(entry):
                    yield from self._add_path(os.path.join(name, entry), is_named=False)

    def _add_file(self, name: str, size: int) -> None:
        origin, path = self._origin(name), listed_path(self.list.directory, name)
        if path in self._origin_of:
            if os.path.samefile(origin, self._origin_of[path]):
                return
            raise InvalidError(
                f"{origin} and {self._origin_of[path]} are two files, but only a symbolic link tells them "
                "apart; name them without '..'"
            )
        if len(self.origins) == _MOST_FILES:
            raise InvalidError(f"at most {_MOST_FILES} files can be sent to a node; join them into fewer")
        self._origin_of[path] = origin
        self.origins.append(origin)
        self.list.files.append(
            wire.ListedFile(path, size, os.access(origin, os.X_OK), self.shared_name(name))
        )
