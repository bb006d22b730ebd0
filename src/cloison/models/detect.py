"""The chat models that servers on this machine offer. It looks only when it is asked to."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from cloison.models.server import ModelServer, dig, rows, try_json
from cloison.settings import ModelSettings

# Ollama, llama.cpp, LM Studio, vLLM, Jan and KoboldCpp.
USUAL_URLS = tuple(f"http://127.0.0.1:{port}/v1" for port in (11434, 8080, 1234, 8000, 1337, 5001))


@dataclass(frozen=True)
class DetectedModel:
    name: str
    base_url: str


async def detect(urls: Sequence[str]) -> list[DetectedModel]:
    return [offer for offers in await asyncio.gather(*map(_offers, urls)) for offer in offers]


async def _offers(url: str) -> list[DetectedModel]:
    server = ModelServer(ModelSettings("compatible", "", url, local=True), lambda _name: None)
    async with server.client() as client:
        listed = await try_json(client, f"{server.url}/models")
    names = (dig(row, "id") for row in rows(listed, "data"))
    return [
        DetectedModel(n, server.url)
        for n in names
        if isinstance(n, str) and "embed" not in n.lower()
    ]
