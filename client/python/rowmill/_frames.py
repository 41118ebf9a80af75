"""Messages to and from frames: the MessagePack array [version, id, type, body]."""

from __future__ import annotations

import dataclasses
from enum import IntEnum
from functools import cache
from typing import Any, Callable, Union, get_args, get_origin, get_type_hints

import msgpack

from ._errors import Error, InvalidError
from ._messages import MESSAGES, Message

PROTOCOL_VERSION = 1
MAX_REQUEST_BYTES = 64 << 20


def text_of(stored: bytes) -> str:
    return stored.decode("utf-8", "surrogateescape")


def encode(request_id: int, message: Message) -> bytes:
    try:
        frame: bytes = msgpack.packb(
            (PROTOCOL_VERSION, request_id, message.message_type, message),
            default=vars,
            unicode_errors="surrogateescape",
        )
    except (TypeError, ValueError, OverflowError) as cause:
        raise InvalidError(f"an argument of {message.message_type} has the wrong type or range") from cause
    if len(frame) > MAX_REQUEST_BYTES:
        raise InvalidError(
            f"a request of {len(frame)} bytes is over the limit of {MAX_REQUEST_BYTES}; send smaller parts"
        )
    return frame


def decode(frame: bytes) -> tuple[int, Message]:
    try:
        version, *rest = msgpack.unpackb(frame, raw=True, strict_map_key=False)
        if version != PROTOCOL_VERSION:
            raise ValueError(f"it has protocol version {version}, not {PROTOCOL_VERSION}")
        request_id, name, body = rest
        kind: type = MESSAGES[text_of(name)]
        return request_id, _reader(kind)(body)
    except (ValueError, TypeError, KeyError, AttributeError) as cause:
        raise Error(
            f"cannot read a message of the daemon's ({cause}); use the package of its release"
        ) from cause


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:  # noqa: ANN401
    """What turns an unpacked value into one with that annotation."""
    if kind is str:
        return text_of
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = get_type_hints(kind)
        members = [
            (one.name, one.name.encode(), _reader(hints[one.name])) for one in dataclasses.fields(kind)
        ]
        return lambda body: kind(**{name: read(body[key]) for name, key, read in members if key in body})
    origin, inner = get_origin(kind), [_reader(argument) for argument in get_args(kind)]
    if origin is Union:
        return lambda value: None if value is None else inner[0](value)
    if origin is list:
        return lambda values: list(map(inner[0], values))
    if origin is dict:
        return lambda pairs: {inner[0](key): inner[1](value) for key, value in pairs.items()}
    if isinstance(kind, type) and issubclass(kind, IntEnum):
        return kind
    return lambda value: value
