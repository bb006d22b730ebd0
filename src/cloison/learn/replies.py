"""Reads the model's JSON, however it is wrapped."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from cloison.errors import ModelError
from cloison.models import Completion
from cloison.text.patterns import LazyPattern

REMEDY = (
    "If that goes on, use another model, or set `use_model = false` under [distill] in "
    "profile.toml."
)
_VERDICTS = ("standing", "fact", "passing")
_OPENING = LazyPattern(r"[\[{]")
_LONGEST_REPLY = 50_000


class UnreadableError(ModelError):
    """The model answered, so other conversations may fare better."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"The model's reply {fault}, so these turns stay queued. {REMEDY}")


@dataclass(frozen=True)
class Answer:
    verdict: str
    replaces: str = ""
    """The letter of an episode."""
    alone: str = ""
    """The sentence, restated to stand alone."""


def answers(completion: Completion) -> dict[int, Answer]:
    """By the number of the sentence. A whole reply in some other form gives none."""
    text = completion.message.text.rpartition("</think>")[2]
    if completion.truncated:
        raise UnreadableError("was cut off")
    if len(text) > _LONGEST_REPLY:
        raise UnreadableError("was far longer than asked")
    if not text.strip():
        raise UnreadableError("was empty")
    listed: dict[int, Answer] = {}
    loose: dict[int, Answer] = {}
    is_broken = False
    for value in _values(text):
        is_broken |= value is None
        if isinstance(value, dict):
            loose |= _entry(value)
            value = next((inner for inner in value.values() if isinstance(inner, list)), None)
        if isinstance(value, list):  # The last one counts: a template or a draft may come first.
            listed = {n: answer for item in value for n, answer in _entry(item).items()} or listed
    if is_broken and not listed:
        raise UnreadableError("was broken JSON")
    return listed or loose


def _values(text: str) -> Iterator[object]:
    """Each JSON list or object in the text, and None for one that does not parse."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while opening := _OPENING.compiled.search(text, position):
        try:
            value, position = decoder.raw_decode(text, opening.start())
        except RecursionError:
            raise UnreadableError("was nested too deeply") from None
        except ValueError as error:
            position = max(getattr(error, "pos", 0), opening.end())
            if text[opening.end() :].lstrip().startswith(('"', "{", "[")):  # Or else it is prose.
                yield None
        else:
            yield value


def _entry(item: object) -> dict[int, Answer]:
    if not isinstance(item, dict):
        return {}
    number = str(item.get("n"))
    verdict, replaces, alone = (
        value.strip() if isinstance(value := item.get(key), str) else ""
        for key in ("verdict", "replaces", "alone")
    )
    if not (number.isdecimal() and len(number) < 4 and verdict.lower() in _VERDICTS):
        return {}
    return {int(number): Answer(verdict.lower(), replaces.upper(), alone)}
