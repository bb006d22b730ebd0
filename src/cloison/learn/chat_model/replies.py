"""Reads the chat model's reply, and checks it against sentences whose answers are known."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from cloison.errors import ModelError
from cloison.language.patterns import LazyPattern
from cloison.models import Completion
from cloison.search.terms import is_french, words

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
class SentenceAnswer:
    verdict: str
    replaces: str = ""
    """The letter of an episode."""
    alone: str = ""
    """The sentence, restated to stand alone."""


def answers(completion: Completion) -> dict[int, SentenceAnswer]:
    """By the number of the sentence. A whole reply in some other form gives none."""
    text = completion.message.text.rpartition("</think>")[2]
    if completion.truncated:
        raise UnreadableError("was cut off")
    if len(text) > _LONGEST_REPLY:
        raise UnreadableError("was far longer than asked")
    if not text.strip():
        raise UnreadableError("was empty")
    listed: dict[int, SentenceAnswer] = {}
    loose: dict[int, SentenceAnswer] = {}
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


def _entry(item: object) -> dict[int, SentenceAnswer]:
    if not isinstance(item, dict):
        return {}
    number = str(item.get("n"))
    verdict, replaces, alone = (
        value.strip() if isinstance(value := item.get(key), str) else ""
        for key in ("verdict", "replaces", "alone")
    )
    if not (number.isdecimal() and len(number) < 4 and verdict.lower() in _VERDICTS):
        return {}
    return {int(number): SentenceAnswer(verdict.lower(), replaces.upper(), alone)}


@dataclass(frozen=True)
class Control:
    text: str
    right: tuple[str, ...]


def _controls(right: tuple[str, ...], *texts: str) -> tuple[Control, ...]:
    return tuple(Control(text, right) for text in texts)


# A request takes one of each group. Whether a small fact is worth keeping is a matter of taste,
# but it is never standing.
ENGLISH = (
    _controls(
        ("standing",),
        "From now on, always give distances in kilometres.",
        "Never use exclamation marks with me, in any conversation.",
        "In all your future answers, put the conclusion first.",
    ),
    _controls(
        ("standing",),
        "I am colour-blind, so never rely on red and green to show me things.",
        "I have a severe sesame allergy, always keep that in mind.",
        "I use a wheelchair, so anywhere you suggest must always be step-free.",
    ),
    _controls(
        ("passing",),
        "Ugh, I really hate this paragraph.",
        "Hang on, I need a coffee first.",
        "I want this one a bit shorter.",
    ),
    _controls(
        ("fact", "passing"),
        "The piano tuner charged 95 euros on Monday.",
        "The ferry to Skarvik left twenty minutes late yesterday.",
        "Our neighbour repainted her shutters last spring.",
    ),
)
FRENCH = (
    _controls(
        ("standing",),
        "À partir de maintenant, donne toujours les distances en kilomètres.",
        "Ne mets jamais de point d'exclamation avec moi, dans aucune conversation.",
        "Dans toutes tes réponses à venir, commence par la conclusion.",
    ),
    _controls(
        ("standing",),
        "Je suis daltonien, ne compte donc jamais sur le rouge et le vert avec moi.",
        "J'ai une grave allergie au sésame, tiens-en toujours compte.",
        "Je suis en fauteuil roulant, ne me propose jamais de lieu avec des marches.",
    ),
    _controls(
        ("passing",),
        "Pff, je déteste vraiment ce paragraphe.",
        "Attends, il me faut d'abord un café.",
        "Celui-ci, je le veux un peu plus court.",
    ),
    _controls(
        ("fact", "passing"),
        "L'accordeur de piano a pris 95 euros lundi.",
        "Le bac pour Skarvik est parti hier avec vingt minutes de retard.",
        "Notre voisine a repeint ses volets au printemps dernier.",
    ),
)


def drawn(beside: str, random: Random) -> list[Control]:
    """In the language of the real sentences, since that is where the model has to be good."""
    chosen = [random.choice(group) for group in (FRENCH if is_french(words(beside)) else ENGLISH)]
    return random.sample(chosen, len(chosen))
