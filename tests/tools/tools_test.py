"""The checks that the lint and the benchmark rely on must be able to fail."""

import os
import subprocess
import sys
import tempfile
import unittest
from io import BytesIO
from pathlib import Path

from check_includes import violations
from harness.answers import compare
from harness.commands import BenchError, medians
from harness.lived_in import write_history
from harness.resident import Peak
from harness.workloads import JOBS, Workload


class ScratchTest(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, text: str = "") -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)


class Includes(ScratchTest):
    def test_each_folder_keeps_to_the_table(self) -> None:
        for header in (
            "kernel/base/a.hpp",
            "kernel/base/rowmill/b.hpp",
            "kernel/wire/c.hpp",
            "storage/d.hpp",
        ):
            self.write(header)
        self.write("plugins/sdk/rowmill/job.hpp")
        for folder, header, allowed in [
            ("storage", '"kernel/base/a.hpp"', True),
            ("storage", "<vector>", True),
            ("storage", '"kernel/wire/c.hpp"', False),
            ("storage", '"../kernel/wire/c.hpp"', False),
            ("storage", "<caf/actor.hpp>", False),
            ("storage", "<zmq.hpp>", False),
            ("storage", "<rowmill/job.hpp>", False),
            ("actors/daemon", '"storage/d.hpp"', True),
            ("client", '"storage/d.hpp"', False),
            ("kernel/loader", '"storage/d.hpp"', False),
            ("kernel/base", '"kernel/wire/c.hpp"', False),
            ("plugins/jobs", "<rowmill/b.hpp>", True),
            ("plugins/jobs", '"kernel/base/a.hpp"', False),
            ("tests", '"storage/d.hpp"', True),
        ]:
            with self.subTest(folder=folder, header=header):
                self.write(f"{folder}/x.cpp", f"#include {header}\n")
                self.assertEqual(len(list(violations(self.root, f"{folder}/x.cpp"))), 0 if allowed else 1)


class Bench(ScratchTest):
    def test_only_doubles_may_differ_and_only_a_little(self) -> None:
        answer = b"a\tf:q\t2700.0\n"
        compare("it", BytesIO(b"a\tf:q\t2700.0000001\n"), BytesIO(answer), doubles=True)
        for lines in (b"", answer * 2, b"b\tf:q\t2700.0\n", b"a\tf:q\t2700.0001\n", b"a\tf:q\tx\n"):
            with self.subTest(lines=lines), self.assertRaises(BenchError):
                compare("it", BytesIO(lines), BytesIO(answer), doubles=True)
        with self.assertRaisesRegex(BenchError, "it is wrong at line 1"):
            compare("it", BytesIO(b"a\tf:q\t2700\n"), BytesIO(answer))

    def test_a_difference_after_many_blocks_has_its_line(self) -> None:
        same = b"a\tf:q\t1\n" * 300_000
        compare("it", BytesIO(same), BytesIO(same))
        for found, expected in ((b"x\n", b"y\n"), (b"", b"y\n"), (b"x\n", b"")):
            with self.subTest(found=found), self.assertRaisesRegex(BenchError, "at line 300001:"):
                compare("it", BytesIO(same + found), BytesIO(same + expected))

    def test_the_peak_has_the_private_and_shared_memory_of_children(self) -> None:
        script = (
            "import mmap, time; private = b'x' * (40 << 20); shared = mmap.mmap(-1, 40 << 20);"
            "shared.write(private); time.sleep(0.3)"
        )
        alone, both = Peak(os.getpid()), Peak(os.getpid())
        with alone.sampling():
            pass
        with both.sampling():
            subprocess.run([sys.executable, "-c", script], check=True)
        self.assertGreater(alone.bytes, 0)
        self.assertAlmostEqual((both.bytes - alone.bytes) / 2**20, 90, delta=12)

    def test_contenders_take_turns_after_a_warm_up(self) -> None:
        clock = iter([100, 100, 1, 10, 9, 20, 2, 90]).__next__
        self.assertEqual(medians(3, clock, clock), [2, 20])

    def test_a_history_has_mistakes_and_ends_in_the_input(self) -> None:
        rows = {f"u{number}": [f"name {number}", str(number)] for number in range(9000)}
        self.write("invert.tsv", "".join("\t".join([key, *values]) + "\n" for key, values in rows.items()))
        files = [self.root / name for name in "abc"]
        commands = write_history(Workload(JOBS[-1], self.root), files)
        lines = [line.split("\t") for file in files for line in file.read_text().splitlines()]
        table = {key: values for key, *values in lines}
        self.assertLess(len(table), len(lines))
        self.assertTrue(table.keys() - rows.keys() and rows.keys() - table.keys())
        for verb, _, key, *cells in commands:
            if verb == "delete":
                del table[key]
            else:
                self.assertNotEqual(table.get(key), rows[key])
                table[key] = [cell.partition("=")[2] for cell in cells]
        self.assertEqual(table, rows)


if __name__ == "__main__":
    unittest.main()
