"""Text in numpy arrays of bytes, which are written many times faster than Python's strings."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

Texts = NDArray[np.bytes_]
Numbers = NDArray[np.int64]
Mask = NDArray[np.bool_]


def encode(strings: Iterable[str]) -> Texts:
    return np.array([text.encode() for text in strings])


@cache
def decimals(count: int) -> Texts:
    """The numbers below `count`."""
    return np.arange(count).astype(f"S{len(str(count))}")


@cache
def padded(digits: int) -> Texts:
    """Every number of so many digits, with zeros in front."""
    return np.strings.zfill(decimals(10**digits), digits)


def hexadecimal(numbers: Numbers, size: int) -> Texts:
    """Two digits for each of `size` bytes."""
    return np.frombuffer(numbers.astype(f">u{size}").tobytes().hex().encode(), f"S{2 * size}")


def concatenate(*fields: Texts | bytes) -> bytes:
    """The first element of each field, then the second of each, and so on. None may hold a zero byte."""
    columns = np.broadcast_arrays(*fields)
    records = np.empty(len(columns[0]), [("", column.dtype) for column in columns])
    for name, column in zip(records.dtype.names or (), columns, strict=True):
        records[name] = column
    return records.tobytes().translate(None, b"\0")


def separated(words: Texts, count: int) -> list[Texts | bytes]:
    """The fields that put each `count` words on one line, with spaces between them."""
    fields: list[Texts | bytes] = []
    for place in range(count):
        fields += [words[place::count], b" "]
    return fields[:-1]
