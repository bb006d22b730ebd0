"""New notes: a safe file name for any title, and frontmatter that reads back as written."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from cloison.errors import InputError
from cloison.levels.reference.wiki.note import review_day
from cloison.text import frontmatter

_UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|#^\[\]]+')
_MAX_NAME_BYTES = 200


@dataclass(frozen=True)
class Properties:
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    owner: str = ""
    review_after: str = ""
    auto_inject: bool = False

    def __post_init__(self) -> None:
        if self.review_after and review_day(self.review_after) is None:
            raise InputError(f"{self.review_after!r} is not a day. Write it as YYYY-MM-DD.")


def file_stem(title: str) -> str:
    safe = _UNSAFE_IN_NAMES.sub("-", unicodedata.normalize("NFC", title))
    stem = safe.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(" .-")
    if not stem:
        raise InputError(f"{title!r} cannot name a note. Give it a title with a letter or digit.")
    return stem


def draft(title: str, text: str, properties: Properties) -> str:
    """A text that brings its own frontmatter is kept as it is."""
    body = text.strip("\n") + "\n"
    if frontmatter.parse(body).fields:
        if properties != Properties():
            raise InputError("The text has its own frontmatter. Put the properties in it instead.")
        return body
    fields: dict[str, str | bool | Sequence[str]] = {
        "title": title,
        "tags": properties.tags,
        "aliases": properties.aliases,
        "sources": properties.sources,
        "owner": properties.owner,
        "review_after": properties.review_after,
        "auto-inject": properties.auto_inject,
    }
    return f"{frontmatter.render(fields)}\n{body}"


def appended(current: str, text: str) -> str:
    """The text as a new paragraph, or as the next line of a list or a table."""
    addition = text.strip("\n") + "\n"
    if not current or current.endswith("\n\n"):
        return current + addition
    last_line = current.rstrip("\n").rpartition("\n")[2]
    runs_on = addition[:2] in ("- ", "* ", "| ") and last_line[:2] == addition[:2]
    return current.removesuffix("\n") + ("\n" if runs_on else "\n\n") + addition


def with_body(current: str, text: str) -> str:
    """The text under the note's frontmatter, unless it brings its own."""
    body = text.strip("\n") + "\n"
    head = current.removesuffix(frontmatter.parse(current).body)
    return body if frontmatter.parse(body).fields or not head else f"{head.rstrip()}\n\n{body}"
