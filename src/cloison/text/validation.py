"""Checks on text that comes from outside, before anything is stored."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from cloison.errors import InputError, SecretError
from cloison.text.secrets import Secret, find_secrets

_T = TypeVar("_T")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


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
