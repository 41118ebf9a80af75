"""filterBytes: filters as the protobuf messages that Java's client makes of them."""

import struct

import pytest
from gateway import Server, create, put, shown, v2
from thriftpy2.thrift import TClient

TABLE = b"java_filters"
LESS, AT_MOST, EQUAL, UNEQUAL, AT_LEAST, GREATER, NO_OP = range(7)
ALL, ANY = 1, 2

Field = int | bytes | list[bytes] | None


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def message(*fields: Field) -> bytes:
    """Its fields are numbered from 1."""
    encoded = b""
    for number, field in enumerate(fields, start=1):
        if isinstance(field, int):
            encoded += varint(number << 3) + varint(field)
        elif field is not None:
            for value in field if isinstance(field, list) else [field]:
                encoded += varint(number << 3 | 2) + varint(len(value)) + value
    return encoded


def java(name: str, *fields: Field) -> bytes:
    return message(f"org.apache.hadoop.hbase.filter.{name}".encode(), message(*fields))


def binary(operand: bytes, kind: str = "Binary") -> bytes:
    return java(f"{kind}Comparator", message(operand))


def compare(part: str, relation: int, comparator: bytes) -> bytes:
    return java(f"{part}Filter", message(relation, comparator))


def row_regex(pattern: str, flags: int = 32, charset: bytes = b"UTF-8") -> bytes:
    return compare("Row", EQUAL, java("RegexStringComparator", pattern.encode(), flags, charset, b"JAVA"))


def prefix(start: bytes) -> bytes:
    return java("PrefixFilter", start)


A1, A2, A3 = "a f:x=One", "a f:y=two", "a g:x=3"
B, LINES, QUOTE, ACCENT = "b f:x=" + "\xff" * 8, "c\nd f:y=", "it's\\x41 f:y=", "\xc3\xa9 f:y="
EVERYTHING = [A1, A2, A3, B, LINES, QUOTE, ACCENT]
IS_ONE = (b"f", b"x", EQUAL, binary(b"One"))

CASES = {
    "row": (compare("Row", AT_MOST, binary(b"b")), [A1, A2, A3, B]),
    "family": (compare("Family", GREATER, binary(b"f")), [A3]),
    "qualifier": (compare("Qualifier", UNEQUAL, binary(b"y")), [A1, A3, B]),
    "value prefix": (compare("Value", EQUAL, binary(b"tw", "BinaryPrefix")), [A2]),
    "substring": (compare("Value", EQUAL, java("SubstringComparator", b"on")), [A1]),
    "long": (compare("Value", LESS, binary(struct.pack(">q", 0), "Long")), [B]),
    "null": (compare("Value", EQUAL, java("NullComparator")), []),
    "not null": (compare("Value", UNEQUAL, java("NullComparator")), EVERYTHING),
    "no op": (compare("Row", NO_OP, binary(b"b")), []),
    "regex": (row_regex("^c.d"), [LINES]),
    "regex without dotall": (row_regex("^c.d", 0), []),
    "regex in any case": (row_regex("^B", 2), [B]),
    "regex by lines": (row_regex("^d", 8), [LINES]),
    "literal regex": (row_regex("'s\\x", 16), [QUOTE]),
    "regex of characters": (row_regex("^[^a-z]$"), [ACCENT]),
    "regex of bytes": (row_regex("^\xc3.$", 32, b"ISO-8859-1"), [ACCENT]),
    "prefix": (prefix(b"it's\\x41"), [QUOTE]),
    "stop": (java("InclusiveStopFilter", b"b"), [A1, A2, A3, B]),
    "page": (java("PageFilter", 1), [A1, A2, A3]),
    "column prefix": (java("ColumnPrefixFilter", b"x"), [A1, A3, B]),
    "column prefixes": (java("MultipleColumnPrefixFilter", [b"w", b"x"]), [A1, A3, B]),
    "column range": (java("ColumnRangeFilter", None, False, b"y", False), [A1, A3, B]),
    "column count": (java("ColumnCountGetFilter", 2), [A1, A2, B, LINES, QUOTE, ACCENT]),
    "pagination": (java("ColumnPaginationFilter", 1, 1), [A2]),
    "first key": (java("FirstKeyOnlyFilter"), [A1, B, LINES, QUOTE, ACCENT]),
    "timestamps": (java("TimestampsFilter", varint(300) + varint(5)), [B]),
    "column value": (java("ColumnValueFilter", *IS_ONE), [A1]),
    "single column": (
        java("SingleColumnValueFilter", *IS_ONE, False, True),
        [*EVERYTHING[:3], *EVERYTHING[4:]],
    ),
    "excluded": (java("SingleColumnValueExcludeFilter", message(*IS_ONE, True, True)), [A2, A3]),
    "dependent": (java("DependentColumnFilter", message(NO_OP), b"g", b"x", True), [A1, A2]),
    "ranges": (
        java("MultiRowRangeFilter", [message(b"a", False, b"b", True), message(b"j", True, b"", False)]),
        [B, ACCENT],
    ),
    "fuzzy": (java("FuzzyRowFilter", [message(b"\0\xa9", b"\2\xff")], True), [ACCENT]),
    "nothing": (java("FilterAllFilter"), []),
    "empty list": (java("FilterList", ANY), EVERYTHING),
    "lists": (
        java(
            "FilterList",
            ALL,
            [java("FilterList", ANY, [prefix(b"b"), prefix(b"c")]), java("KeyOnlyFilter", 0)],
        ),
        ["b f:x=", LINES],
    ),
    "skip": (java("SkipFilter", compare("Qualifier", EQUAL, binary(b"x"))), [B]),
    "while": (java("WhileMatchFilter", compare("Row", UNEQUAL, binary(b"b"))), [A1, A2, A3]),
}


def nested(depth: int) -> bytes:
    inner = prefix(b"a")
    for _ in range(depth):
        inner = java("SkipFilter", inner)
    return inner


REFUSED = {
    "RandomRowFilter": java("RandomRowFilter"),
    "com.example.PrefixFilter": message(b"com.example.PrefixFilter"),
    "BitComparator": compare("Value", EQUAL, binary(b"a", "Bit")),
    "from a qualifier": java("ColumnPaginationFilter", 1, None, b"x"),
    "lookaround": row_regex("a(?=b)"),
    "intersection": row_regex("[a-z&&[^b]]"),
    "UNICODE_CHARACTER_CLASS": row_regex(r"(?iU:\w)"),
    "COMMENTS": row_regex("a b", 4),
    "UTF-16": row_regex("a", 32, b"UTF-16"),
    "not a protobuf": prefix(b"a")[:-1],
    "nested": nested(2000),
}


@pytest.fixture(scope="module", autouse=True)
def rows(server: Server) -> None:
    client = server.client(v2.Thrift2)
    create(client, TABLE)
    for cell in EVERYTHING:
        row, column, value = cell.encode("latin-1").replace(b"=", b" ").split(b" ")
        client.put(TABLE, put(row, {column: value}, timestamp=300 if row == b"b" else 1))


@pytest.mark.parametrize("case", CASES)
def test_translation(client: TClient, case: str) -> None:
    encoded, expected = CASES[case]
    scan = v2.Scan(java_filter=encoded, filter=b"PrefixFilter('loses to the bytes')")
    assert shown(*client.getScannerResults(TABLE, scan, 9)) == expected


# A regex, its flags, texts in which Java finds it, and texts in which it does not.
REGEXES = [
    ("^abc$", 32, ["abc", "abc\n", "abc\r\n", "abc\r"], ["abc\n\n", "abc\nd", "abc\n\r"]),
    ("^abc$", 33, ["abc\n"], ["abc\r\n"]),
    ("(?m)^b$", 32, ["a\nb\nc", "a\r\nb\r\nc"], ["a\nbc"]),
    ("a(,|$)", 32, ["a,b", "a\n"], ["a\nb"]),
    ("^a.*$", 0, ["ab\n"], ["a\nb"]),
    ("(?-s)^a.*$", 32, ["ab\n"], ["a\nb"]),
    (r"^.*b.*$", 32, ["a\nb\nc"], ["a"]),
    (r"a\.*$", 32, ["a..\n"], ["ab"]),
    (r"^[$(?U]\$\Q$\s\E", 32, ["$$$\\s", "U$$\\s"], ["\r$$\\s"]),
    (r"(?m)c\Z", 32, ["c", "c\n"], ["c\nd"]),
    (r"a\sb[\s-x]\S[^\S]", 32, ["a\vb\vc\v", "a b-é "], ["a b \v ", "a bac "]),
    (r"\\s", 32, ["\\s"], [" "]),
    (r"^\p{Digit}+[\p{Upper}_]\P{XDigit}\p{L}", 32, ["12Agé", "1_ a"], ["1agé", "1Afé"]),
]


def test_regexes_match_as_in_java(client: TClient, name: bytes) -> None:
    create(client, name)
    for pattern, flags, found, missed in REGEXES:
        texts = [text.encode() for text in found + missed]
        client.putMultiple(name, [put(text, {b"f:q": b""}) for text in texts])
        gets = [v2.Get(text, java_filter=row_regex(pattern, flags)) for text in texts]
        assert client.existsAll(name, gets) == [True] * len(found) + [False] * len(missed), pattern


@pytest.mark.parametrize("reason", REFUSED)
def test_what_cannot_be_translated_is_named(client: TClient, reason: str) -> None:
    with pytest.raises(v2.Failure, match=reason):
        client.get(TABLE, v2.Get(b"a", java_filter=REFUSED[reason]))


def test_the_rest_of_javas_syntax_is_refused(client: TClient) -> None:
    patterns = r"""(a)\1 (?>a) a*+ a{1001} \p{IsLatin} \p{InGreek} \p{javaLowerCase} \G \R \X \h \v \e \cA
        \N{SPACE} \01 \uD83D (?d)a (?u)a (?x)a (?U)a"""
    for pattern in patterns.split():
        with pytest.raises(v2.Failure, match="regex"):
            client.get(TABLE, v2.Get(b"a", java_filter=row_regex(pattern)))
