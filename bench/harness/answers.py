"""Comparing results of any size."""

import math
from io import BytesIO
from itertools import chain, zip_longest
from typing import IO

from harness.commands import BenchError

TOLERANCE = 1e-9
BLOCK_BYTES = 1 << 20


def nearly_equal(line: bytes, expected: bytes) -> bool:
    cell, _, value = line.rpartition(b"\t")
    expected_cell, _, expected_value = expected.rpartition(b"\t")
    try:
        return cell == expected_cell and math.isclose(float(value), float(expected_value), rel_tol=TOLERANCE)
    except ValueError:
        return False


def compare(subject: str, result: IO[bytes], answer: IO[bytes], doubles: bool = False) -> None:
    """Raises at the first difference. With `doubles`, each line ends in a number that may be a little off."""
    equal_lines = 0
    while True:
        block, expected_block = (stream.read(BLOCK_BYTES) + stream.readline() for stream in (result, answer))
        if not block or block != expected_block:
            break
        equal_lines += block.count(b"\n")
    rest = zip_longest(chain(BytesIO(block), result), chain(BytesIO(expected_block), answer), fillvalue=b"")
    for number, (line, expected) in enumerate(rest, start=equal_lines + 1):
        if line != expected and not (doubles and nearly_equal(line, expected)):
            found, wanted = (
                repr(text.decode(errors="replace")) if text else "the end" for text in (line, expected)
            )
            raise BenchError(f"{subject} is wrong at line {number}: expected {wanted}, found {found}")
