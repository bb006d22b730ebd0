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
from cloison.text.patterns import word_set
from cloison.text.secrets import find_secrets

_ASSETS = word_set("""
    .png .jpg .jpeg .gif .webp .ico .bmp .pdf .docx .xlsx .pptx .odt .ods .ttf .otf .woff .woff2
    .mp3 .wav .ogg .mp4 .webm
""")
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_UNREADABLE = "is a program or an archive, which the audit cannot read."


def audit(contents: Mapping[str, bytes], folder: str) -> tuple[Finding, ...]:
    """In the order of the files and their lines. A finding never quotes the file."""
    found = (
        Finding(folder + name, line, problem)
        for name, data in contents.items()
        for line, problem in sorted(set(_problems(name, data)))
    )
    return tuple(found)


def _problems(name: str, data: bytes) -> Iterator[tuple[int, str]]:
    if PurePosixPath(name).suffix.lower() in _ASSETS and b"\0" in data[:4096]:
        yield from [(1, _UNREADABLE)] if data.startswith(_PROGRAM_STARTS) else []
        return
    try:
        text = decode(data, name).text
    except InputError:
        if not data.startswith(b"%PDF"):
            yield 1, _UNREADABLE
        return
    yield from rules.scan(text)
    secrets = [(s.start, f"holds {s.kind}, which belongs in .env.") for s in find_secrets(text)]
    for position, problem in (*hidden.scan(text), *secrets):
        yield text.count("\n", 0, position) + 1, problem
