"""Comparing results, a line at a time."""

import math
from collections.abc import Iterable
from itertools import zip_longest

from harness.commands import BenchError

TOLERANCE = 1e-9


def nearly_equal(line: bytes, expected: bytes) -> bool:
    cell, _, value = line.rpartition(b"\t")
    expected_cell, _, expected_value = expected.rpartition(b"\t")
    try:
        return cell == expected_cell and math.isclose(float(value), float(expected_value), rel_tol=TOLERANCE)
    except ValueError:
        return False


def compare(subject: str, lines: Iterable[bytes], answer: Iterable[bytes], doubles: bool = False) -> None:
    """Raises at the first difference. With `doubles`, each line ends in a number that may be a little off."""
    for number, (line, expected) in enumerate(zip_longest(lines, answer, fillvalue=b""), start=1):
        if line != expected and not (doubles and nearly_equal(line, expected)):
            found, wanted = (
                repr(text.decode(errors="replace")) if text else "the end" for text in (line, expected)
            )
            raise BenchError(f"{subject} is wrong at line {number}: expected {wanted}, found {found}")
