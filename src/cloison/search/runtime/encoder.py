"""A prepared model, running.

Each sequence runs alone. Int8 activations are scaled over whatever is in the batch, so this is
what makes a text's vector its own; it also needs no padding, and memory stays flat.
"""

import json
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from cloison.errors import ModelError
from cloison.search.runtime.tokenizer import Tokenizer

GRAPH_FILE, SETTINGS_FILE = "model.onnx", "settings.json"

_THREADS = min(os.cpu_count() or 1, 4)
_ERRORS_ONLY = 3

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Settings:
    window: int
    first_token_only: bool
    prefix: str


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._settings = Settings(**json.loads((folder / SETTINGS_FILE).read_bytes()))
        self._tokenizer = Tokenizer(folder)
        self._session = _session(folder / GRAPH_FILE)
        self._inputs = [graph_input.name for graph_input in self._session.get_inputs()]
        self._prefix = self._tokenizer.ids(self._settings.prefix)

    def embed(self, texts: Sequence[str]) -> Floats:
        return _each(self._meaning, texts)

    def judge(self, question: str, passages: Sequence[str]) -> Floats:
        asked = self._tokenizer.ids(question)[: self._settings.window // 2]
        lead = [self._tokenizer.opening, *asked, *self._tokenizer.between]
        return _each(lambda passage: self._relevance(lead, passage), passages)

    def _meaning(self, text: str) -> Floats:
        """The mean over the text's windows, so that its end counts as much as its start."""
        lead = [self._tokenizer.opening, *self._prefix]
        pooled = [self._pooled(self._run(window)) for window in self._windows(lead, text)]
        return np.asarray(np.mean(pooled, axis=0))

    def _pooled(self, states: Floats) -> Floats:
        if states.ndim != 2:
            raise ModelError("This model is a classifier. Name a sentence embedding model.")
        return np.asarray(states[0] if self._settings.first_token_only else states.mean(axis=0))

    def _relevance(self, lead: list[int], passage: str) -> Floats:
        """A passage is as relevant as its best window."""
        logits = [self._run(window, len(lead)) for window in self._windows(lead, passage)]
        if logits[0].shape != (1,):
            raise ModelError("This model does not score pairs of texts. Name a cross-encoder.")
        return np.asarray(np.max(logits))

    def _windows(self, lead: list[int], text: str) -> list[list[int]]:
        """The text in equal parts that each fit the model, framed."""
        ids = self._tokenizer.ids(text)
        count = math.ceil(len(ids) / (self._settings.window - len(lead) - 1)) or 1
        cuts = [len(ids) * part // count for part in range(count + 1)]
        return [[*lead, *ids[cuts[n] : cuts[n + 1]], self._tokenizer.closing] for n in range(count)]

    def _run(self, ids: list[int], second_text_at: int | None = None) -> Floats:
        tokens = np.array([ids], np.int64)
        segments = np.zeros_like(tokens)
        if second_text_at is not None:
            segments[:, second_text_at:] = 1
        known = {
            "input_ids": tokens,
            "token_type_ids": segments,
            "attention_mask": np.ones_like(tokens),
        }
        outputs = self._session.run(None, {name: known[name] for name in self._inputs})
        return np.asarray(outputs[0][0], np.float32)


def _session(graph: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY
    options.intra_op_num_threads = 1  # sequences are short: one thread each wastes the least
    options.enable_mem_pattern = False  # it would keep one plan for each sequence length
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _each(compute: Callable[[str], Floats], texts: Sequence[str]) -> Floats:
    if len(texts) < 2:
        return np.array([compute(text) for text in texts], np.float32)
    with ThreadPoolExecutor(_THREADS, "cloison-encoder") as pool:
        return np.array(list(pool.map(compute, texts)), np.float32)
