"""A turn's receipt, read again: the change that it names may have been undone or reviewed since."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from cloison.learn.exchange import PROPOSED, RETAINED, SAVED
from cloison.storage.history import Changes

Status = Literal[
    "saved", "undone", "proposed", "reviewed", "rejected", "retained", "refused", "unchanged"
]

_SAVED, _PROPOSED = (
    re.compile(
        "(.*?)" + re.escape(words).replace(r"\{file\}", '([^"]+)').replace(r"\{id\}", r"(\d+)"),
        re.DOTALL,
    )
    for words in (SAVED, PROPOSED)
)


@dataclass(frozen=True)
class Receipt:
    text: str
    status: Status
    change: int | None = None
    """While it can be undone, or waits for review."""


def read(text: str, changes: Changes) -> Receipt:
    """`text` is in the words of `Bench.receipt`, which are never a model's."""
    if named := _SAVED.fullmatch(text) or _PROPOSED.fullmatch(text):
        lead, file, number = named[1], named[2], int(named[3])
        change = changes.find(number)
        status = change.status if change and change.file == file else None
        receipt = (_saved if named.re is _SAVED else _proposed)(file, number, status)
        return replace(receipt, text=lead + receipt.text)
    if text.startswith(RETAINED):
        return Receipt(text, "retained")
    return Receipt(text, "refused" if text.startswith("Not saved") else "unchanged")


def _saved(file: str, number: int, status: str | None) -> Receipt:
    if status == "undone":
        return Receipt(f"Saved in {file}, then undone.", "undone")
    return Receipt(f"Saved in {file}.", "saved", number if status == "applied" else None)


def _proposed(file: str, number: int, status: str | None) -> Receipt:
    if status == "proposed":
        return Receipt(f"Not saved yet: the change to {file} waits for review.", "proposed", number)
    if status == "rejected":
        return Receipt(f"Not saved: the change to {file} was rejected.", "rejected")
    return Receipt(f"The change to {file} has been reviewed.", "reviewed")
