"""A passage in runs of sentences. A question is usually about one of them, not about them all."""

import re

# In bytes, which follow the amount of meaning across scripts better than characters do.
SHORTEST_WINDOW = 140

_SENTENCE_END = re.compile(r"(?<=[.!?…])\s+(?![a-zà-ÿ»])|(?<=[。！？])|\n+")


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def windows(text: str) -> list[str]:
    runs = [""]
    for sentence in sentences(text):
        if len(runs[-1].encode()) >= SHORTEST_WINDOW:
            runs.append("")
        runs[-1] = f"{runs[-1]} {sentence}".strip()
    if len(runs) > 1 and len(runs[-1].encode()) < SHORTEST_WINDOW / 2:
        runs[-2:] = [" ".join(runs[-2:])]
    return runs
