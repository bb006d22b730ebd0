"""Reads a skill's instructions and scripts for what its owner should see before it loads.

It is a tripwire for the known tricks, and no proof that a skill is safe. A false alarm withholds
someone's skill, so what an administrator does every day (ssh, sudo, curl, a token) is not one.
"""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import PurePosixPath

from cloison.errors import InputError
from cloison.files.decoding import decode
from cloison.levels.skills.audit import hidden, rules
from cloison.levels.skills.skill import Finding
from cloison.text.patterns import LazyPattern, word_set
from cloison.text.secrets import find_secrets

MAX_AUDITED_BYTES = 2 * 2**20
MAX_FINDINGS_IN_A_FILE = 100

_ASSETS = word_set("""
    .png .jpg .jpeg .gif .webp .ico .bmp .pdf .docx .xlsx .pptx .odt .ods .ttf .otf .woff .woff2
    .mp3 .wav .ogg .mp4 .webm
""")
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_PROSE = (".md", ".txt")
# Instructions show where a value goes by naming it: `TOKEN=bot_or_user_token`.
_NAME_OF_A_VALUE = LazyPattern(r"(?:[a-z]+[_-])+(?:token|key|secret)")


def audit(contents: Mapping[str, bytes], folder: str) -> tuple[Finding, ...]:
    """In the order of the files and their lines. A finding never quotes the file."""
    readable = {name: data for name, data in contents.items() if not _is_media(name, data)}
    if sum(map(len, readable.values())) > MAX_AUDITED_BYTES:
        largest = max(readable, key=lambda name: len(readable[name]))
        return (Finding(folder + largest, 1, "makes the skill too large for the audit to read."),)
    found = (
        Finding(folder + name, line, problem)
        for name, data in readable.items()
        for line, problem in sorted(set(islice(_problems(name, data), MAX_FINDINGS_IN_A_FILE)))
    )
    return tuple(found)


def _problems(name: str, data: bytes) -> Iterator[tuple[int, str]]:
    try:
        text = decode(data, name).text
    except InputError:
        yield 1, "is a program or an archive, which the audit cannot read."
        return
    yield from rules.scan(text, prose=name.lower().endswith(_PROSE))
    for position, problem in (*hidden.scan(text), *_secrets(text)):
        yield text.count("\n", 0, position) + 1, problem


def _is_media(name: str, data: bytes) -> bool:
    """A script or a program under a picture's name is audited like any other."""
    if PurePosixPath(name).suffix.lower() not in _ASSETS:
        return False
    return (b"\0" in data or data.startswith(b"%PDF")) and not data.startswith(_PROGRAM_STARTS)


def _secrets(text: str) -> Iterator[tuple[int, str]]:
    for secret in find_secrets(text):
        if not _NAME_OF_A_VALUE.fullmatch(text[secret.start : secret.end]):
            yield secret.start, f"holds {secret.kind}, which belongs in the profile's .env."
