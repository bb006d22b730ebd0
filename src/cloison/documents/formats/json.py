"""JSON and JSON Lines, as `path: value` lines. Numbers keep their written form."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from cloison.documents.document import (
    MAX_CHARACTERS,
    MAX_NESTING,
    MAX_ROWS,
    PIECE_CHARACTERS,
    Chunk,
    Document,
    InputFile,
    label,
    spans,
    split,
    within,
)
from cloison.errors import InputError

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN_KEY = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class _Object:
    """Unlike a dict, it keeps both values of a key that is written twice."""

    members: list[tuple[str, "Value"]]


Value = _Object | list["Value"] | str | bool | None


def read(source: InputFile) -> Document:
    roots, problems = _roots(source)
    pieces, characters = [], 0
    for place, root in source.paced(roots):
        for piece in source.paced(_pieces(root, "$", place, source, 0)):
            pieces.append(piece)
            characters += len(piece.text) + len(piece.locator)
            source.check(len(pieces), MAX_ROWS, "records")
            source.check(characters, MAX_CHARACTERS, "characters")
    return Document("", pieces, problems)


def _roots(source: InputFile) -> tuple[list[tuple[str, Value]], list[str]]:
    """The file's one value, or one for each line: either is found under either suffix."""
    text = source.text()
    try:
        whole = _parse(text, source)
    except json.JSONDecodeError as error:
        if source.name.lower().endswith(".json") and error.msg != "Extra data":
            raise _invalid(source, error) from error
        roots, broken = _lines(text, source)
        if len(broken) > len(roots) or not roots:
            raise _invalid(source, error) from error
        problem = f"The JSON is not valid on {spans('line', broken)}. Mend it to have it read."
        return roots, [problem] if broken else []
    is_one_record = not source.name.lower().endswith(".json") and "\n" not in text.rstrip()
    return [("line 1" if is_one_record else "", whole)], []


def _lines(text: str, source: InputFile) -> tuple[list[tuple[str, Value]], list[int]]:
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    records = ((n, line) for n, line in lines if line and not line.startswith(("//", "#")))
    counted = list(islice(records, MAX_ROWS + 1))
    source.check(len(counted), MAX_ROWS, "records")
    roots, broken = [], []
    for number, line in source.paced(counted):
        try:
            roots.append((f"line {number}", _parse(line.rstrip(", \t"), source)))
        except json.JSONDecodeError:
            broken.append(number)
    return roots, broken


def _parse(text: str, source: InputFile) -> Value:
    try:
        return _strictly(text, source)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text[error.pos] != "/":
            raise
    # Settings files have comments and trailing commas. Lines are kept, for the error's sake.
    uncommented = _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    return _strictly(_TRAILING_COMMA.sub(lambda match: match[1] or " ", uncommented), source)


def _strictly(text: str, source: InputFile) -> Value:
    try:
        value: Value = _DECODER.decode(text)
    except RecursionError:
        source.check(MAX_NESTING + 1, MAX_NESTING, "levels of nesting")
        raise
    return value


_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object, parse_int=str, parse_float=str, parse_constant=str, strict=False
)


def _invalid(source: InputFile, error: json.JSONDecodeError) -> InputError:
    return InputError(
        f"{source.name} is not valid JSON at line {error.lineno}, column {error.colno} "
        f"({error.msg}). Mend it, or rename it to .txt to have it read as text."
    )


def _pieces(value: Value, path: str, place: str, source: InputFile, depth: int) -> Iterator[Chunk]:
    """A value stays whole, but for the records that it lists and the members too long for it."""
    source.check(depth, MAX_NESTING, "levels of nesting")
    locator = within(place, path) if depth or not place else place
    own: list[tuple[str, str]] = []
    apart = []
    for step, member in _members(value) if _is_nested(value) else [("", value)]:
        is_record = isinstance(value, list) and _is_nested(member)
        leaves = None if is_record else _few_leaves(member, step, source, depth)
        if leaves is None:
            apart.append((step, member))
        else:
            own += ((name.removeprefix("."), text) for name, text in leaves)
    text = "\n".join(f"{name}: {text}" if name else text for name, text in own)
    is_row = path.endswith("]") or (place and not depth)
    row = dict(own) if is_row and isinstance(value, _Object) else None
    for part in filter(None, map(str.strip, split(text))):
        yield Chunk(part, locator, row=row if len(text) <= PIECE_CHARACTERS else None)
    for step, member in apart:
        yield from _pieces(member, path + step, place, source, depth + 1)


def _few_leaves(
    value: Value, path: str, source: InputFile, depth: int
) -> list[tuple[str, str]] | None:
    """The values within this one by path, or None if it makes pieces of its own."""
    source.check(depth, MAX_NESTING, "levels of nesting")
    if not _is_nested(value):
        return [(path, _written(value))]
    leaves: list[tuple[str, str]] = []
    size = 0
    for step, member in _members(value):
        found = _few_leaves(member, path + step, source, depth + 1)
        if found is None or isinstance(value, list):
            return None
        leaves += found
        size += sum(len(name) + len(text) for name, text in found)
        if size > PIECE_CHARACTERS // 2:
            return None
    return leaves


def _is_nested(value: Value) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, list | _Object) for item in value)
    return isinstance(value, _Object) and bool(value.members)


def _members(value: Value) -> Iterator[tuple[str, Value]]:
    if isinstance(value, list):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    elif isinstance(value, _Object):
        for key, member in value.members:
            name = label(_written(key))
            yield f".{name}" if _PLAIN_KEY.fullmatch(name) else f'."{name}"', member


def _written(value: Value) -> str:
    if isinstance(value, str):
        return _LONE_SURROGATE.sub("\ufffd", value).replace("\0", "")
    if isinstance(value, list):
        return ", ".join(map(_written, value))
    return "" if isinstance(value, _Object) else json.dumps(value)
