"""Run clang-tidy on every core, skipping the files that have passed as they are now.

Usage, from the root of the repository: tidy.py BUILD_FOLDER FILE...
Headers among the files are checked through the .cpp files that include them. A pass is remembered in the
user's cache folder, under a hash of clang-tidy, its settings, the compile command and every file read.
With TIDY_DEADLINE, in seconds since the Unix epoch, the latest changed go first and none starts after it.
"""

import hashlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path.cwd()
CORES = len(os.sched_getaffinity(0))
DEADLINE = float(os.environ.get("TIDY_DEADLINE") or math.inf)
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rowmill" / "tidy"

Commands = dict[Path, list[dict[str, str]]]


@cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def compile_commands(build: Path, sources: list[Path]) -> Commands:
    known: Commands = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        known[Path(entry["file"]).resolve()].append(entry)
    if unbuilt := [str(source) for source in sources if source not in known]:
        sys.exit(f"no CMake target compiles {', '.join(unbuilt)}")
    return {source: known[source] for source in sources}


def files_read(commands: Commands) -> dict[Path, set[Path]]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump([entry for entries in commands.values() for entry in entries], database)
        database.flush()
        command = ["clang-scan-deps-19", "-format=experimental-full", "-compilation-database", database.name]
        scan = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if scan.returncode != 0:
        sys.exit("cannot list the files that the sources include")
    read: dict[Path, set[Path]] = defaultdict(set)
    for unit in json.loads(scan.stdout)["translation-units"]:
        for step in unit["commands"]:
            read[Path(step["input-file"]).resolve()].update(map(Path, step["file-deps"]))
    return read


def pass_marker(source: Path, commands: list[dict[str, str]], read: set[Path], version: str) -> Path:
    """The same in every clone of the repository."""
    settings = {path for folder in source.parents if (path := folder / ".clang-tidy").is_file()}
    facts = [version, *(entry["command"] for entry in commands)]
    facts += [f"{path} {content_hash(path)}" for path in read | settings | {Path(__file__)}]
    text = "\n".join(sorted(fact.replace(str(ROOT), "") for fact in facts))
    return PASSES / hashlib.sha256(text.encode()).hexdigest()


def change_ranks() -> dict[Path, int]:
    """The higher, the later a commit has changed the file."""
    log = ["git", "log", "--reverse", "--name-only", "--format="]
    names = subprocess.run(log, capture_output=True, text=True, check=False).stdout.splitlines()
    return {ROOT / name: rank for rank, name in enumerate(names)}


def check(build: Path, source: Path, marker: Path) -> bool | None:
    """None if it is too late to start."""
    if time.time() > DEADLINE:
        return None
    started = time.monotonic()
    run = subprocess.run([TIDY, "--quiet", "-p", build, source], capture_output=True, text=True, check=False)
    passed = run.returncode == 0
    heading = (
        f"{'ok' if passed else 'FAILED'} {source.relative_to(ROOT)} ({time.monotonic() - started:.0f} s)"
    )
    print(heading if passed else f"{heading}\n{run.stdout}{run.stderr}", flush=True)
    if passed:
        marker.touch()
    return passed


def main() -> None:
    build = Path(sys.argv[1])
    sources = [Path(name).resolve() for name in sys.argv[2:] if name.endswith(".cpp")]
    if not sources:
        sys.exit("name a .cpp file; a header is checked through the files that include it")
    commands = compile_commands(build, sources)
    read = files_read(commands)
    version = subprocess.check_output([TIDY, "--version"], text=True)
    markers = {source: pass_marker(source, commands[source], read[source], version) for source in sources}
    # The largest go first, so that the cores finish together.
    due = sorted((source for source in sources if not markers[source].exists()), key=lambda s: -len(read[s]))
    if math.isfinite(DEADLINE):
        ranks = change_ranks()
        due.sort(key=lambda source: -ranks.get(source, math.inf))
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(CORES) as pool:
        outcomes = list(pool.map(lambda source: check(build, source, markers[source]), due))
    failures, left = outcomes.count(False), outcomes.count(None)
    earlier = len(sources) - len(due)
    print(f"checked {len(due) - left} files, of which {failures} failed; {earlier} had passed before")
    if left:
        print(f"the deadline left {left} files unchecked, those that have gone longest without a change")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
