"""JSON, with the comments and trailing commas that editors allow."""

import json
import re
from dataclasses import dataclass
from typing import Any

from cloison.integrations.connect.splices import Keys, MalformedError, Splice, line_end, line_start

# A string or a comment that is never closed is kept whole, for the parser to refuse.
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
_COMMENT = re.compile(rf"//[^\r\n]*|/\*.*?\*/|({_STRING}|/\*.*)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*,)|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")
_END_OF_LINE = re.compile(r"[ \t]*[\r\n]")
_INDENT = re.compile(r'[\r\n]([ \t]+)"')
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value: int
    end: int


def load(text: str) -> Any:
    plain = _plain(text)
    try:
        return json.loads(plain) if plain.strip() else {}
    except json.JSONDecodeError as error:
        raise MalformedError(text.count("\n", 0, error.pos) + 1) from None
    except ValueError:  # A number of thousands of digits. Python does not say where.
        raise MalformedError(1) from None


def replace(text: str, keys: Keys, value: Any) -> list[Splice]:
    member = _find(_plain(text), keys)
    return [Splice(member.value, member.end, json.dumps(value))]


def insert(text: str, keys: Keys, value: Any) -> list[Splice]:
    """After the last member of its container, and laid out as that one is."""
    plain, end, key = _plain(text), line_end(text), keys[-1]
    if not plain.strip():
        whole = json.dumps({key: value}, indent=2).replace("\n", end)
        return [Splice(0, 0, whole + end)]
    parent = _find(plain, keys[:-1])
    members, close = _members(plain, parent.value), parent.end - 1
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    unit = found[1] if (found := _INDENT.search(plain)) else "  "
    outer = _margin(text, parent.start)
    margin = _margin(text, members[-1].start) if members else outer + unit
    block = f"\n{label}{json.dumps(value, indent=unit)}".replace("\n", end + margin)
    place = len(text[:close].rstrip())
    if not members:
        return [Splice(place, place, block if end in text[place:close] else block + end + outer)]
    last = members[-1]
    if plain[line_start(text, last.start) : last.start].strip():
        return [Splice(last.end, last.end, f", {label}{json.dumps(value)}")]
    if _COMMA.match(_blanked(_COMMENT, text), last.end):
        return [Splice(place, place, block + ",")]
    return [Splice(place, place, block), Splice(last.end, last.end, ",")]


def remove(text: str, keys: Keys) -> list[Splice]:
    plain, bare = _plain(text), _blanked(_COMMENT, text)
    parent, member = _find(plain, keys[:-1]), _find(plain, keys)
    inside, close = parent.value + 1, parent.end - 1
    if not (text[inside : member.start] + text[member.end : close]).strip(", \t\r\n"):
        return [Splice(inside, close)]
    following = _COMMA.match(bare, member.end)
    ends_line = _END_OF_LINE.match(text, following.end() if following else member.end)
    start = len(text[: member.start].rstrip(" \t\r\n" if ends_line else " \t"))
    own, before = Splice(start, member.end), bare[: member.start].rstrip()
    if following:
        return [Splice(following.end() - 1, following.end()), own]
    return [own, Splice(len(before) - 1, len(before))] if before.endswith(",") else [own]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or " " * len(found[0]), text)


def _plain(text: str) -> str:
    """Strict JSON, in which every value is at the same place."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _margin(text: str, place: int) -> str:
    line = text[line_start(text, place) : place]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _find(plain: str, keys: Keys) -> _Member:
    start = _past_gap(plain, 0)
    member = _Member("", start, start, len(plain.rstrip()))
    for key in keys:
        member = {each.key: each for each in _members(plain, member.value)}[key]
    return member


def _members(plain: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    end = opening + 1
    while plain[start := _past_gap(plain, end)] not in "]}":
        key, value = len(members), start
        if plain[opening] == "{":
            key, end = _DECODER.raw_decode(plain, start)
            value = _past_gap(plain, end)
        _, end = _DECODER.raw_decode(plain, value)
        members.append(_Member(key, start, value, end))
    return members


def _past_gap(plain: str, place: int) -> int:
    return gap.end() if (gap := _GAP.match(plain, place)) else place
