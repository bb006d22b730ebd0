"""How many tokens a model is really served with, which is rarely what it was trained for."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cloison.models.catalogue import known_window
from cloison.models.server import ModelServer, dig, rows, try_json

if TYPE_CHECKING:
    import httpx2

_ASSUMED = 32_768
_ASSUMED_OF_OLLAMA = 4_096
_NUM_CTX = re.compile(r"^num_ctx\s+(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class WindowSize:
    tokens: int
    warning: str | None = None
    """Given when `tokens` is a guess."""


async def find_window(server: ModelServer, client: httpx2.AsyncClient) -> WindowSize:
    settings = server.settings
    if tokens := settings.context_window or known_window(settings):
        return WindowSize(tokens)
    served = await _served(server, client) if settings.provider == "compatible" else None
    return served or _guess(_ASSUMED, f"The context window of {settings.name!r} is unknown")


async def _served(server: ModelServer, client: httpx2.AsyncClient) -> WindowSize | None:
    name, root = server.settings.name, server.url.removesuffix("/v1")
    props, running, shown, listed, studio = await asyncio.gather(
        try_json(client, f"{root}/props"),
        try_json(client, f"{root}/api/ps"),
        try_json(client, f"{root}/api/show", {"model": name}),
        try_json(client, f"{server.url}/models"),
        try_json(client, f"{root}/api/v0/models"),
    )
    num_ctx = _NUM_CTX.search(str(dig(shown, "parameters")))
    listing = _entry(rows(listed, "data"), "id", name)
    answers = (
        dig(props, "default_generation_settings", "n_ctx"),  # llama.cpp
        dig(_entry(rows(running, "models"), "name", name), "context_length"),  # Ollama, loaded
        num_ctx and int(num_ctx[1]),  # Ollama, from a Modelfile
        dig(listing, "max_model_len"),  # vLLM
        dig(listing, "top_provider", "context_length"),  # OpenRouter
        dig(_entry(rows(studio, "data"), "id", name), "loaded_context_length"),  # LM Studio
    )
    if tokens := next((n for n in answers if type(n) is int and n > 0), None):
        return WindowSize(tokens)
    is_ollama = isinstance(dig(running, "models"), list) or dig(shown, "model_info")
    if is_ollama and not dig(shown, "remote_host"):
        why = f"Ollama has not loaded {name!r} yet, and drops without a word what does not fit"
        return _guess(_ASSUMED_OF_OLLAMA, why)
    return None


def _entry(entries: list[Any], key: str, name: str) -> Any:
    return next((entry for entry in entries if dig(entry, key) in (name, f"{name}:latest")), None)


def _guess(tokens: int, why: str) -> WindowSize:
    remedy = "Give the size that is served with `cloison model set NAME --context-window N`."
    return WindowSize(tokens, f"{why}, so a window of {tokens:,} tokens is assumed. {remedy}")
