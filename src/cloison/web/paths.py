"""A path as someone types it in a browser."""

from pathlib import Path

from cloison.errors import InputError, NotFoundError
from cloison.language.validation import require_text
from cloison.storage.disk import signature


def typed_path(written: str, or_else: str = "") -> Path:
    """A place on the server's machine, where a browser has no current folder."""
    text = require_text(written, "The path").strip().strip('"')
    path = Path.home() / text[2:] if text.startswith("~/") else Path(text)
    if not path.is_absolute():
        raise InputError(f"{text!r} is not a full path. Start it with / or ~/{or_else}.")
    if signature(path) is None:
        raise NotFoundError(
            f"There is nothing at {path} on the machine where cloison runs. Check the path."
        )
    return path
