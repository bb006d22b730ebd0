"""What a message names on purpose: `[[Note]]` and `@path`."""

import re

from cloison.text.markdown import Link, wikilinks, without_code

_PATH = re.compile(r"""(?<![^\s(«"'])@(?:"([^"\n]{1,500})"|([^\s"@]{1,500}))""")
_SENTENCE_MARKS = ".,;:!?)]»'’…"


def notes_named(message: str) -> list[Link]:
    return [link for link in wikilinks(message) if link.target]


def paths_named(message: str) -> list[str]:
    found = _PATH.findall(without_code(message))
    paths = (quoted or bare.rstrip(_SENTENCE_MARKS) for quoted, bare in found)
    return list(dict.fromkeys(filter(None, paths)))


def looks_like_a_file(path: str) -> bool:
    """`@noa` is a person, and no cause for a complaint when there is no such file."""
    return "/" in path or "." in path
