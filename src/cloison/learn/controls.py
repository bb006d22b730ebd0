"""Invented sentences with plain answers. A model that gets one wrong is not believed."""

from dataclasses import dataclass
from random import Random

from cloison.search.analysis import words
from cloison.search.lexicon import is_french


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
