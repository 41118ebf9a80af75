"""The package as a user gets it: installed by pip, and running the examples of docs/python.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_installed_package_runs_the_manual(tmp_path: Path) -> None:
    site = tmp_path / "site"
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", site, ROOT / "client/python"]
    subprocess.run(install, check=True)
    assert (site / "rowmill/py.typed").exists()
    version = re.search(r"project\(rowmill VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert (site / f"rowmill-{version}.dist-info").exists()

    # Each `print` has what it prints as its comment.
    program = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL))
    expected = re.findall(r"^ *print\(.*\)  # (.*)$", program, re.MULTILINE)
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env={**os.environ, "PYTHONPATH": str(site)}, text=True
    )
    assert expected
    assert printed.splitlines() == expected
