"""YAML frontmatter as people write it: every value keeps its written form.

Each top-level key is read by itself, so that one which is not valid YAML (`created: {{date}}`,
a colon in a description) is taken as plain text and spoils none of the others.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from cloison.errors import InputError
from cloison.language.validation import storable

MAX_CHARACTERS = 64_000
MAX_NESTING = 32

Value = str | Sequence["Value"] | Mapping[str, "Value"]

_OPENING = re.compile(r"\A\s*?^---[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$\n?", re.MULTILINE)
_KEY = re.compile(r"""["']?(\w[\w .-]{0,80}?)["']?[ \u00a0]*:(?!//)[ \t]*""")
_PLAIN = re.compile(r"\w(?:[^\n#]|(?<! )#)*")
_SAFE_UNQUOTED = re.compile(r"[^\W\d][\w ./-]*(?<! )")
_ONE_WORD = re.compile(r"""(["']?\w*["']?)(?:\s*#.*+)*\s*""")
_BRACKET = re.compile(r"""(?<=[:-] )"(?:[^"\\\n]|\\.)*+"$|([\[{])|([\]}])""", re.MULTILINE)
_NOT_TEXT_IN_YAML = {"true", "false", "yes", "no", "on", "off", "y", "n", "null"}


@dataclass(frozen=True)
class ParsedMarkdown:
    fields: Mapping[str, Value] = field(default_factory=dict)
    """By key in lower case."""
    body: str = ""
    body_line: int = 1
    """The line of the file on which the body starts."""
    problem: str | None = None

    def text(self, *keys: str) -> str:
        return next((v.strip() for k in keys if isinstance(v := self.fields.get(k), str)), "")

    def texts(self, *keys: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(t for key in keys for t in as_texts(self.fields.get(key, ()))))

    def flag(self, *keys: str) -> bool:
        return self.text(*keys).lower() in ("true", "yes", "on", "oui")


def parse(text: str) -> ParsedMarkdown:
    opening = _OPENING.match(text)
    if not opening:
        return ParsedMarkdown(body=text)
    closing = _CLOSING.search(text, opening.end(), opening.end() + MAX_CHARACTERS)
    if not closing:
        problem = f"No `---` line closes the frontmatter within {MAX_CHARACTERS:,} characters."
        return ParsedMarkdown(body=text, problem=f"{problem} Add one.")
    head = text[opening.end() : closing.start()]
    preamble, *blocks = _blocks(head)
    if not blocks and _has_content(preamble):
        return ParsedMarkdown(body=text)  # Prose between two horizontal rules.
    fields = dict(map(_field, blocks))
    stray = "The frontmatter starts with a line that is not `key: value`. Mend or remove it."
    body_line = text.count("\n", 0, closing.end()) + 1
    return ParsedMarkdown(
        fields, text[closing.end() :], body_line, stray if _has_content(preamble) else None
    )


def as_texts(value: Value, depth: int = 0) -> list[str]:
    """A list as it is, or one text split at its commas."""
    if isinstance(value, str):
        parts = [value] if depth else re.split(r",\s|,(?!\d)", value)
        return [part.strip() for part in parts if part.strip()]
    if isinstance(value, Mapping) or depth > 2:
        return []
    return [text for item in value for text in as_texts(item, depth + 1)]


def render(fields: Mapping[str, str | bool | Sequence[str] | Mapping[str, str]]) -> str:
    """Frontmatter that any YAML reader takes back as written. Empty values are left out."""
    lines = [f"{key}:{_rendered(value)}\n" for key, value in fields.items() if value]
    return f"---\n{''.join(lines)}---\n" if lines else ""


def with_flag(text: str, keys: Sequence[str], on: bool) -> str:
    """The text with one value changed, or one line added under the first of `keys`."""
    document, value = parse(text), str(on).lower()
    if document.problem:
        raise InputError(f"The note was left as it is. {document.problem}")
    if document.flag(*keys) == on:
        return text
    opening = _OPENING.match(text)
    if not opening or document.body_line == 1:
        return render({keys[0]: on}) + text
    end = text.rindex("\n", 0, len(text) - len(document.body) - 1) + 1
    preamble, *blocks = _blocks(text[opening.end() : end])
    head = "\n".join([preamble, *(_flagged(block, keys, value) for block in blocks)])
    if blocks and _KEY.match(text, opening.end()):
        head = head.removeprefix("\n")  # No preamble came before the first key.
    added = "" if document.fields.keys() & keys else f"{keys[0]}: {value}\n"
    return text[: opening.end()] + head + added + text[end:]


def _flagged(block: str, keys: Sequence[str], value: str) -> str:
    match = _KEY.match(block)
    assert match
    label, written = match[0], block[match.end() :]
    if match[1].lower() not in keys:
        # To other programs, a line after an open quote or bracket is part of that value.
        if _is_plain(written) or _yaml(f"value: {written}\n") is not None:
            return block
    elif old := _ONE_WORD.fullmatch(written):
        rest = written[old.end(1) :]
        before, after = " " * label.endswith(":"), " " * rest.startswith("#")
        return f"{label}{before}{value}{after}{rest}"
    raise InputError(
        f"The note was left as it is: `{match[1]}` in its frontmatter is not YAML that can be "
        "changed safely. Edit the note, and mend that line."
    )


def _is_plain(written: str) -> bool:
    return bool(_PLAIN.fullmatch(written.rstrip())) or written.startswith(("{{", "[[", "<%"))


def _rendered(value: str | bool | Sequence[str] | Mapping[str, str]) -> str:
    if isinstance(value, bool):
        return " true"
    if isinstance(value, str):
        return f" {_quoted(value)}"
    if isinstance(value, Mapping):
        return "".join(f"\n  {key}: {_quoted(item)}" for key, item in value.items())
    return "".join(f"\n  - {_quoted(item)}" for item in value)


def _quoted(text: str) -> str:
    if _SAFE_UNQUOTED.fullmatch(text) and text.lower() not in _NOT_TEXT_IN_YAML:
        return text
    return "".join(
        c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False)
    )


def _blocks(head: str) -> Iterator[str]:
    """What precedes the first key, then each key with the lines that belong to it."""
    block: list[str] = []
    for line in head.split("\n"):
        if _KEY.match(line):
            yield "\n".join(block)
            block = []
        block.append(line)
    yield "\n".join(block)


def _has_content(lines: str) -> bool:
    return any(line.strip() and not line.lstrip().startswith("#") for line in lines.split("\n"))


def _field(block: str) -> tuple[str, Value]:
    match = _KEY.match(block)
    assert match
    key, written = match[1].lower(), block[match.end() :]
    if _is_plain(written):
        return key, written.strip()
    value = _yaml(f"value: {written}\n")
    if value is None:
        kept = [line for line in written.split("\n") if not line.startswith("#")]
        return key, " ".join(" ".join(kept).split())
    return key, value


def _yaml(source: str) -> Value | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    # Counted first, since the parser is slow to find out.
    steps = (len(opening) - len(closing) for opening, closing in _BRACKET.findall(source))
    if max(accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0) > MAX_NESTING:
        return None
    try:
        reader = YAML(typ="base", pure=True)
        reader.composer.warn_double_anchors = False
        value = reader.load(source.replace("\n\t", "\n  "))["value"]
        return _as_tree(value, set(), 0)
    except (YAMLError, TypeError, ValueError, OverflowError, RecursionError):
        return None


def _as_tree(value: Value, seen: set[int], depth: int) -> Value:
    """Aliases of aliases would make a few lines stand for billions of values."""
    if isinstance(value, str):
        return storable(value)
    if id(value) in seen or depth >= MAX_NESTING:
        raise ValueError("not a shallow tree")
    seen.add(id(value))
    if isinstance(value, Mapping):
        return {key: _as_tree(item, seen, depth + 1) for key, item in value.items()}
    return [_as_tree(item, seen, depth + 1) for item in value]
