"""Passage recall on PIAF and XQuAD, beside plain BM25.

PIAF 1.0: Etalab and its volunteers, on French Wikipedia text, CC BY-SA. XQuAD: Artetxe, Ruder and
Yogatama 2020, CC BY-SA 4.0. Each paragraph is one document, under its article's title, and a
question is answered at k if its own paragraph is the source of one of the first k passages.
"""

import argparse
import json
import math
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, median

import cloison

SETS = {
    "piaf": "piaf/piaf.json",
    **{f"xquad-{language}": f"xquad/xquad.{language}.json" for language in ("en", "de", "zh")},
}
CUTS = (1, 5)
K1, B = 1.2, 0.75

Search = Callable[[str], list[int]]
"""The numbers of the documents that a question finds, best first."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds piaf/ and xquad/")
    parser.add_argument("--only", choices=SETS, action="append", help="run just this set")
    options = parser.parse_args()

    print(f"{'set':10}{'questions':>10}  {'ranking':12}{'recall@1':>9}{'recall@5':>10}{'ms':>7}")
    with (
        tempfile.TemporaryDirectory() as folder,
        cloison.Home.create(Path(folder, "home"), profiles=[]) as home,
    ):
        for name in options.only or SETS:
            documents, questions = load(options.data / SETS[name])
            print(f"{name}: indexing {len(documents)} paragraphs", file=sys.stderr)
            ours = knowledge_base(home.create_profile(name), documents, Path(folder, name))
            for ranking, search in (("plain BM25", plain_bm25(documents)), ("cloison", ours)):
                print(f"{name:10}{len(questions):10}  {ranking:12}{measure(search, questions)}")


def load(path: Path) -> tuple[list[str], list[tuple[str, int]]]:
    documents, questions = [], []
    for article in json.loads(path.read_bytes())["data"]:
        for paragraph in article["paragraphs"]:
            questions += [(qa["question"], len(documents)) for qa in paragraph["qas"]]
            documents.append(f"{article['title']}\n{paragraph['context']}")
    return documents, questions


def knowledge_base(profile: cloison.Profile, documents: Sequence[str], folder: Path) -> Search:
    folder.mkdir()
    for number, text in enumerate(documents):
        (folder / f"p{number}.txt").write_text(text, "utf-8")
    profile.knowledge.add(folder)
    profile.index()
    return lambda question: [
        int(Path(passage.source).stem[1:])
        for passage in profile.knowledge.search(question, k=max(CUTS))
    ]


def plain_bm25(documents: Sequence[str]) -> Search:
    """No stemming, folding or stop words."""
    counts = [Counter(tokens(text)) for text in documents]
    mean_length = fmean(count.total() for count in counts)
    strengths: dict[str, dict[int, float]] = defaultdict(dict)
    for number, count in enumerate(counts):
        dilution = K1 * (1 - B + B * count.total() / mean_length)
        for token, times in count.items():
            strengths[token][number] = times * (K1 + 1) / (times + dilution)

    def search(question: str) -> list[int]:
        scores: dict[int, float] = defaultdict(float)
        for holders in (strengths[token] for token in tokens(question)):
            rarity = math.log(1 + (len(counts) - len(holders) + 0.5) / (len(holders) + 0.5))
            for number, strength in holders.items():
                scores[number] += rarity * strength
        return sorted(scores, key=lambda number: -scores[number])

    return search


def tokens(text: str) -> list[str]:
    """Lower-case words. Chinese has no spaces, and is fairly cut into pairs of characters."""
    pairs = re.findall(r"(?=([\u3400-\u9fff]{2}))", text)
    return [*re.findall(r"[^\W\u3400-\u9fff]+", text.lower()), *pairs]


def measure(search: Search, questions: Sequence[tuple[str, int]]) -> str:
    found, seconds = [], []
    for question, wanted in questions:
        start = time.perf_counter()
        ranked = search(question)
        seconds.append(time.perf_counter() - start)
        found.append([wanted in ranked[:cut] for cut in CUTS])
    first, five = map(fmean, zip(*found, strict=True))
    return f"{first:9.3f}{five:10.3f}{median(seconds) * 1000:7.1f}"


if __name__ == "__main__":
    main()
