"""A passage in runs of sentences. A question is usually about one of them, not about them all."""

from cloison.language.sentences import sentences

# In bytes, which follow the amount of meaning across scripts better than characters do.
SHORTEST_WINDOW = 140


def windows(text: str) -> list[str]:
    runs = [""]
    for sentence in sentences(text):
        if len(runs[-1].encode()) >= SHORTEST_WINDOW:
            runs.append("")
        runs[-1] = f"{runs[-1]} {sentence}".strip()
    if len(runs) > 1 and len(runs[-1].encode()) < SHORTEST_WINDOW / 2:
        runs[-2:] = [" ".join(runs[-2:])]
    return runs
