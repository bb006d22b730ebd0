"""Embeddings from an OpenAI-compatible server."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from cloison.errors import ModelError

if TYPE_CHECKING:
    import ssl

    import httpx2

_TEXTS_PER_REQUEST = 64
_CONNECT_SECONDS = 5.0
_QUOTED_CHARACTERS = 200


@dataclass(frozen=True)
class EndpointEmbedder:
    """`local` says that the server is the user's own, so no proxy may stand in between."""

    name: str
    base_url: str
    api_key: str | None = field(default=None, repr=False)
    local: bool = False
    timeout: float = 60.0

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        import httpx2

        size = _TEXTS_PER_REQUEST
        batches = [texts[start : start + size] for start in range(0, len(texts), size)]
        try:
            with self._client() as client:
                return [vector for batch in batches for vector in self._request(client, batch)]
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise self._failure(
                f"cannot be reached ({type(error).__name__}: {error})",
                "Check that the server is running and that its base URL is right.",
            ) from error

    def _client(self) -> httpx2.Client:
        import httpx2

        return httpx2.Client(
            headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
            timeout=httpx2.Timeout(self.timeout, connect=_CONNECT_SECONDS),
            trust_env=not self.local,
            verify=trusted_certificates(),
        )

    def _request(self, client: httpx2.Client, texts: Sequence[str]) -> list[list[float]]:
        # Some servers refuse an empty string, and with it the whole batch.
        body = {"model": self.name, "input": [text or " " for text in texts]}
        response = client.post(f"{self.base_url.rstrip('/')}/embeddings", json=body)
        if not response.is_success:
            raise self._refusal(response)
        try:
            rows = sorted(response.json()["data"], key=lambda row: row.get("index", 0))
            return [row["embedding"] for row in rows]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise self._failure(
                "answered with something other than embeddings",
                "Check its base URL, which usually ends in /v1.",
            ) from error

    def _refusal(self, response: httpx2.Response) -> ModelError:
        if response.status_code in (401, 403):  # not quoted: such answers tend to echo the key
            return self._failure(f"answered HTTP {response.status_code}", "Check its API key.")
        said = " ".join(response.text.split())[:_QUOTED_CHARACTERS]
        busy = response.status_code == 429 or response.is_server_error
        remedy = "Try again later." if busy else "Check the model's name and the base URL."
        return self._failure(f"answered HTTP {response.status_code} ({said})", remedy)

    def _failure(self, cause: str, remedy: str) -> ModelError:
        if self.api_key:
            cause = cause.replace(self.api_key, "[key]")
        return ModelError(f"The embedder {self.name!r} at {self.base_url} {cause}. {remedy}")


@cache
def trusted_certificates() -> ssl.SSLContext:
    """Load them once: it takes longer than a local server takes to answer."""
    import httpx2

    return httpx2.create_ssl_context()
