"""Trains the classifiers from the examples beside this file."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from cloison.learn import features
from cloison.learn.features import Reading
from cloison.search.classifier import WEIGHTS, Classifier, Features, trained, wording
from cloison.search.embedder import Embedder, unit_vectors
from cloison.search.local import LocalEmbedder
from training.network import Example, Recipe, fit

FLAGS = ("change", "withdraw", "remember", "always", "next", "onward")
HELD_BACK = 5
"""With --check, one group of examples in so many is kept out of training, and then tried."""
_UNRELATED_AMONG = 40

Groups = list[list[Example]]


def rows(folder: str) -> Iterator[list[str]]:
    for file in sorted((Path(__file__).parent / folder).glob("*.tsv")):
        lines = file.read_text("utf-8").split("\n")
        yield from (line.split("\t") for line in lines if line.strip() and line[0] != "#")


def messages(embedder: Embedder) -> Groups:
    written: list[list[tuple[list[str], str]]] = []
    for labels, text in rows("messages"):
        if not labels.startswith("+"):
            written.append([])
        written[-1].append((labels.lstrip("+").split(), text))
    groups = []
    for message in written:
        texts = [text for _, text in message]
        vectors = unit_vectors(embedder, texts)
        seen = (features.of_sentence(texts, place, vector) for place, vector in enumerate(vectors))
        groups.append(list(zip(seen, (_answers(labels) for labels, _ in message), strict=True)))
    return groups


def _answers(labels: list[str]) -> dict[str, str]:
    answers = {"kind": labels[0]} | {flag: "yes" if flag in labels else "no" for flag in FLAGS}
    return answers | {"subject": label for label in labels[1:] if label not in FLAGS}


def pairs(embedder: Embedder) -> Groups:
    """Most sentences replace nothing, so each also meets one that is merely somewhat like it."""
    written = list(rows("pairs"))
    texts = list(dict.fromkeys(text for _, *pair in written for text in pair))
    vectors, random = unit_vectors(embedder, texts), np.random.default_rng(0)
    places = {text: place for place, text in enumerate(texts)}

    def read(text: str, sighted: bool) -> Reading:
        vector = vectors[places[text]] if sighted else None
        answers = trained("messages").answers(features.of_sentence([text], 0, vector))
        return Reading(text, vector, answers)

    groups: dict[str, list[Example]] = {}
    for number, (relation, earlier, later) in enumerate(written):
        drawn = random.choice(len(texts), _UNRELATED_AMONG)
        other = texts[max(drawn, key=lambda place: vectors[place] @ vectors[places[later]])]
        cases = [(earlier, relation), *([] if other in (earlier, later) else [(other, "adds")])]
        groups.setdefault(earlier, []).extend(
            (features.of_pair(read(text, sighted), read(later, sighted)), {"relation": answer})
            for sighted in ((True, False) if number % 3 == 0 else (True,))
            for text, answer in cases
        )
    return list(groups.values())


def labelled(folder: str, question: str) -> Callable[[Embedder], Groups]:
    def load(embedder: Embedder) -> Groups:
        answers, texts = zip(*rows(folder), strict=True)
        parts = zip(answers, texts, unit_vectors(embedder, texts), strict=True)
        return [[(Features(vector, wording(text)), {question: a})] for a, text, vector in parts]

    return load


CLASSIFIERS = {
    "messages": (messages, Recipe(members=3, hidden=48)),
    "pairs": (pairs, Recipe(hidden=12, epochs=12, blind_share=1)),
    "areas": (labelled("areas", "area"), Recipe(hidden=8)),
    "questions": (labelled("questions", "aim"), Recipe(hidden=8)),
}
"""In this order, since `pairs` reads what `messages` answers."""


def check(name: str, groups: Groups, recipe: Recipe) -> None:
    seen = [example for n, group in enumerate(groups) if n % HELD_BACK for example in group]
    unseen = [example for group in groups[::HELD_BACK] for example in group]
    classifier, question = Classifier(fit(seen, recipe)), next(iter(seen[0][1]))
    for title, blind in (("with vectors", False), ("by words alone", True)):
        right = []
        for shown, answers in unseen:
            chances = classifier.answers(replace(shown, vector=None) if blind else shown)[question]
            right.append(max(chances, key=chances.get) == answers[question])
        print(f"{name:10}{title:16}{np.mean(right):.3f} of {len(right)} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="measure, and write nothing")
    options, embedder = parser.parse_args(), LocalEmbedder()
    for name, (load, recipe) in CLASSIFIERS.items():
        if options.check:
            check(name, load(embedder), recipe)
        else:
            examples = [example for group in load(embedder) for example in group]
            np.savez_compressed(WEIGHTS / f"{name}.npz", **fit(examples, recipe))
            print(f"{name}: {len(examples):,} examples")


if __name__ == "__main__":
    main()
