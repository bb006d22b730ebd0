"""The password of `storage.url` never leaves the server, though cloison.toml is edited here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from cloison.errors import ConflictError, InputError
from cloison.language.secrets import REDACTED

# Wider than a URL's grammar, since the file that is shown may be one with a mistake in it.
_IN_A_URL = re.compile(r"(://[^\s:/]*:)[^\n]*(?=@)")
_AS_AN_OPTION = re.compile(r"""(password[ \t]*=[ \t]*["']?)[^\s&]*[^\s&"']""", re.IGNORECASE)


def masked(text: str) -> str:
    return _AS_AN_OPTION.sub(rf"\1{REDACTED}", _IN_A_URL.sub(rf"\1{REDACTED}", text))


def unmasked(draft: str, current: str) -> str:
    """Only an untouched line gets its password back, so that it is sent to no other server."""
    hidden: dict[str, list[str]] = {}
    for line in current.split("\n"):
        hidden.setdefault(masked(line), []).append(line)

    def restored(line: str) -> str:
        if originals := hidden.get(line):
            return originals.pop(0)
        if REDACTED in line:
            raise InputError(
                "A line that holds a password was changed, so nothing was saved. Leave it as it "
                "was, or change it in a text editor, on the machine where cloison runs."
            )
        return line

    return "\n".join(map(restored, draft.split("\n")))


@contextmanager
def masking_conflicts() -> Iterator[None]:
    try:
        yield
    except ConflictError as error:
        raise ConflictError(str(error), masked(error.current), masked(error.draft)) from error
