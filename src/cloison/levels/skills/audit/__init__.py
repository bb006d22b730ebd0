"""Reads a skill's instructions and scripts for what its owner should see before it loads.

It is a tripwire for the known tricks, and no proof that a skill is safe. A false alarm withholds
someone's skill, so what an administrator does every day (ssh, sudo, curl, a token) is not one.
"""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from cloison.errors import InputError
from cloison.files.decoding import decode
from cloison.levels.skills.audit import hidden, rules
from cloison.levels.skills.skill import Finding
from cloison.text.patterns import LazyPattern, word_set
from cloison.text.secrets import find_secrets

_ASSETS = word_set("""
    .png .jpg .jpeg .gif .webp .ico .bmp .pdf .docx .xlsx .pptx .odt .ods .ttf .otf .woff .woff2
    .mp3 .wav .ogg .mp4 .webm
""")
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_PROSE = word_set(".md .txt")
# Instructions show where a value goes by naming it: `TOKEN=bot_or_user_token`.
_NAME_OF_A_VALUE = LazyPattern(r"(?:[a-z]+[_-])+(?:token|key|secret)")


def audit(contents: Mapping[str, bytes], folder: str) -> tuple[Finding, ...]:
    """In the order of the files and their lines. A finding never quotes the file."""
    found = (
        Finding(folder + name, line, problem)
        for name, data in contents.items()
        for line, problem in sorted(set(_problems(name, data)))
    )
    return tuple(found)


def _problems(name: str, data: bytes) -> Iterator[tuple[int, str]]:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in _ASSETS and _is_media(data):
        return
    try:
        text = decode(data, name).text
    except InputError:
        yield 1, "is a program or an archive, which the audit cannot read."
        return
    yield from rules.scan(text, prose=suffix in _PROSE)
    for position, problem in (*hidden.scan(text), *_secrets(text)):
        yield text.count("\n", 0, position) + 1, problem


def _is_media(data: bytes) -> bool:
    """A script or a program under a picture's name is audited like any other."""
    return (b"\0" in data or data.startswith(b"%PDF")) and not data.startswith(_PROGRAM_STARTS)


def _secrets(text: str) -> Iterator[tuple[int, str]]:
    for secret in find_secrets(text):
        if not _NAME_OF_A_VALUE.fullmatch(text[secret.start : secret.end]):
            yield secret.start, f"holds {secret.kind}, which belongs in the profile's .env."
