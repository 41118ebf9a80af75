"""The package, tests/data/protocol.json and docs/protocol.md agree with each other and the C++ headers.

tests/protocol/vectors_test.cpp checks the C++ encoding against the same vectors.
"""

from __future__ import annotations

import dataclasses
import json
import re
from enum import IntEnum
from pathlib import Path
from typing import Any, Union, get_args, get_origin, get_type_hints

import msgpack
import pytest

import rowmill
from rowmill import _frames, _pages
from rowmill import _messages as wire

ROOT = Path(__file__).parents[2]
VECTORS = json.loads((ROOT / "tests/data/protocol.json").read_text())
HEADERS = "".join(
    re.sub(r"//.*", "", path.read_text())
    for folder in ("wire", "base")
    for path in (ROOT / "kernel" / folder).rglob("*.hpp")
)
CLASSES = {name: kind for name, kind in vars(wire).items() if isinstance(kind, type)}
STRUCTURES = {name: kind for name, kind in CLASSES.items() if dataclasses.is_dataclass(kind)}
ENUMS = {name: kind for name, kind in CLASSES.items() if issubclass(kind, IntEnum) and kind is not IntEnum}


def stored(text: str | bytes) -> bytes:
    return text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text


def as_json(value: object) -> object:
    if isinstance(value, wire.Page):
        cells = []
        if size := value.cells[0]:
            page = _pages._Page(value.cells, None)
            fields = [
                field.cut(0, size) for field in (page.keys, page.families, page.qualifiers, page.values)
            ]
            fields.insert(3, memoryview(page.timestamps).cast("q").tolist())
            cells = list(map(list, zip(*fields)))
        return as_json({**vars(value), "cells": cells})
    if dataclasses.is_dataclass(value):
        return as_json(vars(value))
    if isinstance(value, dict):
        return {str(as_json(key)): as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    return stored(value).decode("latin-1") if isinstance(value, (str, bytes)) else value


def without_str(frame: bytes) -> object:
    """The protocol lets a string be str or bin."""
    return msgpack.unpackb(frame, raw=True, strict_map_key=False, object_pairs_hook=list)


def structures_in(value: object) -> list[object]:
    own = [value] if dataclasses.is_dataclass(value) else []
    members = vars(value) if own else value
    inner = members.values() if isinstance(members, dict) else members if isinstance(members, list) else []
    return own + [found for item in inner for found in structures_in(item)]


@pytest.mark.parametrize("vector", VECTORS["messages"], ids=lambda vector: vector["type"])
def test_a_message_decodes_and_encodes_as_recorded(vector: dict[str, Any]) -> None:
    frame = bytes.fromhex(vector["frame"])
    request_id, message = _frames.decode(frame)
    assert (request_id, message.message_type) == (vector["id"], vector["type"])
    assert as_json(message) == vector["body"]
    assert without_str(_frames.encode(request_id, message)) == without_str(frame)


def test_the_defaults_are_as_recorded() -> None:
    assert {name: as_json(kind()) for name, kind in STRUCTURES.items()} == VECTORS["defaults"]


def test_every_message_of_the_headers_has_a_vector_and_a_class() -> None:
    declared = set(re.findall(r'ROWMILL_MESSAGE\(\s*"(\w+)"', HEADERS))
    assert declared == {vector["type"] for vector in VECTORS["messages"]} == set(wire.MESSAGES)


def test_every_field_differs_from_its_default_in_some_vector() -> None:
    unused = {(name, field) for name, kind in STRUCTURES.items() for field in vars(kind())}
    for vector in VECTORS["messages"]:
        for found in structures_in(_frames.decode(bytes.fromhex(vector["frame"]))[1]):
            usual = vars(type(found)())
            unused -= {
                (type(found).__name__, name) for name, value in vars(found).items() if value != usual[name]
            }
    assert not unused


def reply_of(request: type) -> type[wire.Message]:
    return get_args(request.__orig_bases__[0])[0]


def test_replies_are_those_of_the_headers() -> None:
    declared = dict(re.findall(r"struct (\w+) \{\s*using Reply = (\w+);", HEADERS))
    requests = {name: kind for name, kind in STRUCTURES.items() if issubclass(kind, wire.Request)}
    assert {name: reply_of(kind).__name__ for name, kind in requests.items()} == declared


@pytest.mark.parametrize("name", ENUMS)
def test_an_enum_has_the_numbers_of_the_headers(name: str) -> None:
    members = re.search(rf"enum class {name}\b[^{{]*\{{([^}}]*)", HEADERS)[1]
    if name == "Type":
        members = re.search(r"type_names = \{([^}]*)", HEADERS)[1]
    found = re.findall(r"(\w+)(?: = (\d+))?", members)
    declared = {member.upper(): int(number or place) for place, (member, number) in enumerate(found)}
    assert {member.name: member.value for member in ENUMS[name]} == declared


def spelled(kind: object) -> str:
    inner = list(map(spelled, get_args(kind)))
    forms = {Union: "{}?", list: "[{}]", dict: "{{{}: {}}}"}
    if get_origin(kind) in forms:
        return "batch" if inner == ["any"] else forms[get_origin(kind)].format(*inner)
    return {str: "string", bytes: "string", Any: "any"}.get(kind) or kind.__name__


def documented_row(kind: type) -> str:
    """How the type's row in docs/protocol.md starts."""
    if issubclass(kind, IntEnum):
        return f"| {kind.__name__} | {', '.join(f'{one.value} {one.name.lower()}' for one in kind)} |"
    fields = []
    for name, default in vars(kind()).items():
        shown = ""
        if isinstance(default, int) and default:
            shown = " = true" if default is True else f" = {int(default)}"
        fields.append(f"`{name}` {spelled(get_type_hints(kind)[name])}{shown.replace(str(wire.NOW), 'NOW')}")
    cells = [f"`{kind.message_type}`" if issubclass(kind, wire.Message) else kind.__name__, ", ".join(fields)]
    if issubclass(kind, wire.Request):
        cells += [f"`{reply_of(kind).message_type}`", kind.recovery.name.lower()]
    return "| " + " | ".join(cells) + " |"


def test_the_manual_has_every_message_field_default_and_number() -> None:
    manual = (ROOT / "docs/protocol.md").read_text()
    rows = [documented_row(kind) for kind in (*STRUCTURES.values(), *ENUMS.values())]
    assert [row for row in rows if f"\n{row}" not in manual] == []


def test_unknown_fields_are_ignored_and_missing_ones_have_their_defaults() -> None:
    frame = msgpack.packb([1, 5, "table", {"table": "t", "colour": [1]}])
    assert _frames.decode(frame) == (5, wire.TableInfo("t", enabled=True))


@pytest.mark.parametrize("frame", [b"", b"\xc1", msgpack.packb([2, 1, "done", {}]), msgpack.packb([1, 1])])
def test_an_unreadable_frame_is_an_error(frame: bytes) -> None:
    with pytest.raises(rowmill.Error, match="use the package of its release"):
        _frames.decode(frame)
