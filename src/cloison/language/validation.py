"""Checks on text that comes from outside: its size, names, keys and addresses."""

import ipaddress
import re
import unicodedata
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import TypeVar
from urllib.parse import urlsplit

from cloison.errors import InputError, SecretError
from cloison.language.secrets import Secret, find_secrets

_T = TypeVar("_T")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")
NAME_RULE = "Use up to 63 lower-case letters, digits, - and _, starting with a letter or a digit"


MAX_KEY_BYTES = 800
"""An index may hold two keys side by side."""
_SHOWN_CHARACTERS = 60


def require_text(value: object, what: str, *, may_be_empty: bool = False) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, not {type(value).__name__}. Pass a str.")
    if not may_be_empty and not value.strip():
        raise InputError(f"{what} is empty. Write something in it.")
    if bad := _UNSTORABLE.search(value):
        raise InputError(
            f"{what} holds {bad[0]!r} at character {bad.start() + 1}, which is not text. "
            "Remove it, or convert the text to UTF-8 first."
        )
    return value


def require_count(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise InputError(f"{what} is {value!r}. Give a whole number, 1 or more.")
    return value


def require_items(value: Iterable[_T], what: str) -> list[_T | str]:
    """One text stands for a list of it. A dict would be read as its keys, so it is refused."""
    if isinstance(value, Mapping | bytes) or not isinstance(value, Iterable):
        raise InputError(f"{what} must be a list, not {type(value).__name__}. Pass a list.")
    return [value] if isinstance(value, str) else list(value)


def secret_refusal(text: str) -> str | None:
    """Why this text may not be stored, if it holds a credential. Never repeats the credential."""
    return next((_refusal(secret) for secret in find_secrets(text)), None)


def refuse_new_secrets(old: str, new: str) -> None:
    """One that the owner wrote by hand does not block the edits around it."""
    for secret in find_secrets(new):
        value = new[secret.start : secret.end]
        if new.count(value) > old.count(value):
            raise SecretError(_refusal(secret))


def _refusal(secret: Secret) -> str:
    return (
        f"The text holds {secret.kind}, so it was not saved. Keep credentials in the "
        "profile's .env or a password manager, and save only where to find them."
    )


def storable(text: str) -> str:
    """For text that cannot be sent back to its author: what is not text is marked as such."""
    return _UNSTORABLE.sub("\ufffd", text)


def is_name(name: object) -> bool:
    return isinstance(name, str) and bool(_NAME.fullmatch(name))


def name_from(text: str) -> str:
    """The nearest valid name. Empty if there is none."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_]+", "-", plain).strip("-_")[:63]


def require_name(name: str, what: str) -> str:
    if not is_name(name):
        likely = name_from(str(name))
        example = f", such as {likely!r}" if likely else ""
        raise InputError(f"{name!r} cannot name a {what}. {NAME_RULE}{example}.")
    return name


def require_key(value: object, what: str, *, may_be_empty: bool = False) -> str:
    """For what its author can shorten."""
    key = require_text(value, what, may_be_empty=may_be_empty)
    if len(key.encode()) > MAX_KEY_BYTES:
        raise InputError(
            f"{what} is longer than {MAX_KEY_BYTES} bytes, which is the limit. Shorten it."
        )
    return key


def as_key(text: str) -> str:
    """For what cannot be refused: the text itself, or else its start and its digest."""
    if storable(text) == text and len(text.encode()) <= MAX_KEY_BYTES:
        return text
    digest = sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
    return f"{storable(text[:_SHOWN_CHARACTERS])}…{digest}"


def is_web_address(url: str) -> bool:
    return bool(_host(url))


def is_loopback(url: str) -> bool:
    try:
        return ipaddress.ip_address(_host(url)).is_loopback
    except ValueError:
        return _host(url) == "localhost"


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
    except ValueError:
        return ""
    return parts.hostname or "" if usable else ""
