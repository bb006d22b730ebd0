"""Text to token ids, never truncated.

`tokenizers` takes most of a second and 250 MB to build its trie of a multilingual Unigram
vocabulary. A dictionary loads ten times faster, so the search for the best split is done here,
and the library keeps the rest: normalising, splitting into words, and every other kind of model.
"""

import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer as LibraryTokenizer

_DEFINITION_FILE, _PIECES_FILE, _SCORES_FILE = "tokenizer.json", "pieces.json", "scores.npy"
_LONGEST_PIECE = 16  # SentencePiece's default
_UNKNOWN_PENALTY = 10.0  # SentencePiece's too
_SURROGATES = re.compile("[\ud800-\udfff]")


def save(definition: dict[str, Any], folder: Path) -> None:
    """Write a tokenizer.json's contents in the form that `Tokenizer` loads."""
    definition = {**definition, "truncation": None, "padding": None}
    model = definition["model"]
    if _is_plain_unigram(definition):
        pieces, scores = zip(*model["vocab"], strict=True)
        (folder / _PIECES_FILE).write_text(json.dumps([model["unk_id"], pieces]), "utf-8")
        np.save(folder / _SCORES_FILE, np.array(scores))
        stub = {**model, "vocab": model["vocab"][: model["unk_id"] + 1]}
        definition |= {"model": stub, "added_tokens": []}
    (folder / _DEFINITION_FILE).write_text(json.dumps(definition), "utf-8")


def _is_plain_unigram(definition: dict[str, Any]) -> bool:
    model = definition["model"]
    return bool(
        model.get("type") == "Unigram"
        and model.get("unk_id") is not None
        and not model.get("byte_fallback")
        and definition.get("normalizer")
        and definition.get("pre_tokenizer")
        and all(len(piece) <= _LONGEST_PIECE for piece, _ in model["vocab"])
    )


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._library = LibraryTokenizer.from_file(str(folder / _DEFINITION_FILE))
        self._unigram = _Unigram(folder) if (folder / _PIECES_FILE).exists() else None
        # The special tokens that frame one text, and those that stand between two.
        self.opening, *self.between, self.closing = self._library.encode("", "").ids

    def ids(self, text: str) -> list[int]:
        """The text's own tokens, without the frame."""
        text = _SURROGATES.sub(" ", text)
        if self._unigram is None:
            return list(self._library.encode(text, add_special_tokens=False).ids)
        normalised = self._library.normalizer.normalize_str(text)
        words = self._library.pre_tokenizer.pre_tokenize_str(normalised)
        return [token for word, _ in words for token in self._unigram.split(word)]


class _Unigram:
    def __init__(self, folder: Path) -> None:
        self._unknown, pieces = json.loads((folder / _PIECES_FILE).read_bytes())
        self._ids: dict[str, int] = dict(zip(pieces, range(len(pieces)), strict=True))
        scores = np.load(folder / _SCORES_FILE)
        self._scores = memoryview(scores)
        self._unknown_score = float(scores.min()) - _UNKNOWN_PENALTY

    def split(self, word: str) -> list[int]:
        """The likeliest sequence of pieces (Viterbi). A run of unknown characters is one token."""
        best = [(0.0, 0, 0)]  # for each prefix: its score, where its last piece starts, that piece
        for end in range(1, len(word) + 1):
            best.append(self._best_ending(word, end, best))
        tokens: list[int] = []
        end = len(word)
        while end:
            _, end, token = best[end]
            if token != self._unknown or tokens[-1:] != [token]:
                tokens.append(token)
        return tokens[::-1]

    def _best_ending(
        self, word: str, end: int, best: list[tuple[float, int, int]]
    ) -> tuple[float, int, int]:
        winner = (-math.inf, 0, 0)
        for start in range(max(end - _LONGEST_PIECE, 0), end):
            token = self._ids.get(word[start:end])
            if token is not None and (score := best[start][0] + self._scores[token]) > winner[0]:
                winner = (score, start, token)
        unknown = best[end - 1][0] + self._unknown_score
        return winner if winner[0] >= unknown else (unknown, end - 1, self._unknown)
