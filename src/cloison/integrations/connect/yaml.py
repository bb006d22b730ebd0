"""Plain values in YAML mappings. The parser only finds them: its writer would restyle the file."""

import json
import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError, YAMLFutureWarning, YAMLWarning
from ruamel.yaml.nodes import MappingNode

from cloison.integrations.connect.splices import (
    Keys,
    MalformedError,
    Splice,
    appended,
    line_end,
    line_start,
)

_REST_OF_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)?")
_INDENT = re.compile(r"^( +)\w", re.MULTILINE)
_END_OF_DOCUMENT = re.compile(r"(?<![^\r\n])\.\.\.(?!\S)|\Z")
_WORD = re.compile(r"(?ai)(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\w-]*")


def load(text: str) -> Any:
    try:
        data = _parsed("load", text)
    except (YAMLError, ValueError, TypeError, LookupError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        raise MalformedError(line + 1) from None
    return {} if data is None else data


def replace(text: str, keys: Keys, value: Any) -> list[Splice]:
    key, node = _find(text, keys)
    start, end = _span(text, key, node)
    return [Splice(start, end, _scalar(value) if start < end else f" {_scalar(value)}")]


def insert(text: str, keys: Keys, value: Any) -> list[Splice]:
    key, parent = _find(text, keys[:-1])
    is_mapping = isinstance(parent, MappingNode)
    if is_mapping and parent.flow_style:
        place = text.index("{", parent.start_mark.index) + 1
        pair = f"{keys[-1]}: {json.dumps(value)}"
        return [Splice(place, place, f"{pair}, " if parent.value else pair)]
    unit, end = found[1] if (found := _INDENT.search(text)) else "  ", line_end(text)
    if is_mapping:
        margin = " " * parent.value[0][0].start_mark.column
    else:
        margin = " " * key.start_mark.column + unit if key else ""
    lines = end.join(margin + line for line in _lines(keys[-1], value, unit))
    if key is None:
        return [appended(_END_OF_DOCUMENT.split(text, maxsplit=1)[0], lines)]
    added = appended(text[: _next_line(text, key.end_mark.index)], lines)
    return [added] if is_mapping else [added, Splice(*_span(text, key, parent))]


def remove(text: str, keys: Keys) -> list[Splice]:
    (_, parent), (key, node) = _find(text, keys[:-1]), _find(text, keys)
    start, end = key.start_mark.index, _span(text, key, node)[1]
    if not parent.flow_style:
        return [Splice(line_start(text, start), _next_line(text, end))]
    return [Splice(start, len(text) - len(text[end:].lstrip(", ")))]


def _parsed(method: str, text: str) -> Any:
    parser = YAML(typ="safe", pure=True)
    parser.version = (1, 1)  # As Hermes reads it: `no` is false.
    with warnings.catch_warnings():  # They quote the file.
        warnings.simplefilter("ignore", YAMLWarning)
        warnings.simplefilter("ignore", YAMLFutureWarning)
        return getattr(parser, method)(text)


def _find(text: str, keys: Keys) -> tuple[Any, Any]:
    pair = None, _parsed("compose", text)
    for name in keys:
        pair = {str(key.value): (key, node) for key, node in pair[1].value}[str(name)]
    return pair


def _span(text: str, key: Any, node: Any) -> tuple[int, int]:
    """A value that was left out is just after its colon."""
    if node.value == "" and not node.style:
        colon = text.index(":", key.end_mark.index)
        return colon + 1, colon + 1
    return node.start_mark.index, node.end_mark.index


def _next_line(text: str, place: int) -> int:
    return rest.end() if (rest := _REST_OF_LINE.match(text, place)) else place


def _lines(key: str | int, value: Any, unit: str) -> list[str]:
    if not isinstance(value, dict):
        return [f"{key}: {_scalar(value)}"]
    inner = (line for pair in value.items() for line in _lines(*pair, unit))
    return [f"{key}:", *(unit + line for line in inner)]


def _scalar(value: Any) -> str:
    return value if isinstance(value, str) and _WORD.fullmatch(value) else json.dumps(value)
