"""From a model's published files to a folder that `Encoder` can load."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cloison.search.runtime import graph, tokenizer
from cloison.search.runtime.encoder import GRAPH_FILE, SETTINGS_FILE, Settings
from cloison.search.sources import Source

_INT8_GRAPHS = ("onnx/model_quint8_avx2.onnx", "onnx/model_quantized.onnx")
_FLOAT_GRAPHS = ("onnx/model.onnx", "model.onnx")
_DEFAULT_WINDOW = 256
_RESERVED_POSITIONS = 2  # RoBERTa counts positions from 2
_E5_FAMILY = re.compile(r"\be5-(small|base|large)\b")


def prepare(source: Source, folder: Path, announce: Callable[[str], None]) -> None:
    config = _read(_required(source, "config.json"))
    announce(f"Fetching the model {source.name} (once)...")
    definition = _read(_required(source, "tokenizer.json"))
    folder.mkdir()
    tokenizer.save(definition, folder)
    (folder / SETTINGS_FILE).write_text(json.dumps(asdict(_settings(source, config))), "utf-8")
    # Int8 first, whether published or made here: float takes four times the memory.
    if published := _first(source, _INT8_GRAPHS):
        shutil.copyfile(published, folder / GRAPH_FILE)
    elif graph.can_build(config) and (weights := source.find("model.safetensors")):
        announce("Converting it to int8 ONNX...")
        graph.build(config, weights, folder / GRAPH_FILE)
    elif published := _first(source, _FLOAT_GRAPHS):
        shutil.copyfile(published, folder / GRAPH_FILE)
    else:
        raise source.lacking("ONNX file, nor BERT or RoBERTa weights in model.safetensors")
    announce("The model is ready.")


def _settings(source: Source, config: dict[str, Any]) -> Settings:
    pooling = _read(source.find("1_Pooling/config.json"))
    trained_on = _read(source.find("sentence_bert_config.json")).get("max_seq_length")
    positions = config.get("max_position_embeddings", _DEFAULT_WINDOW) - _RESERVED_POSITIONS
    return Settings(
        window=min(trained_on or _DEFAULT_WINDOW, positions),
        first_token_only=bool(pooling.get("pooling_mode_cls_token")),
        # E5's authors prescribe this prefix on both sides when texts play the same role.
        prefix="query: " if _E5_FAMILY.search(source.name) else "",
    )


def _required(source: Source, filename: str) -> Path:
    if file := source.find(filename):
        return file
    raise source.lacking(filename)


def _first(source: Source, filenames: tuple[str, ...]) -> Path | None:
    return next(filter(None, map(source.find, filenames)), None)


def _read(file: Path | None) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file else {}
