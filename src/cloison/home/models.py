"""The embedder that a profile gets. Local models keep no text, so all profiles share them."""

import os
from pathlib import Path

from cloison.errors import ConfigError, InputError
from cloison.files.env import read_secret
from cloison.files.fence import Folder
from cloison.home.config import NO_EMBEDDER, EmbedderConfig
from cloison.search.embedder import Embedder
from cloison.search.endpoint import EndpointEmbedder
from cloison.search.local import LocalEmbedder
from cloison.search.reranker import LocalReranker


class Models:
    def __init__(self, home: Path, supplied: Embedder | str | os.PathLike[str] | None) -> None:
        self.reranker = LocalReranker()
        self._home = home
        self._local: dict[str, LocalEmbedder] = {}
        if isinstance(supplied, str | os.PathLike):
            folder = Path(supplied).expanduser()
            name = str(folder.absolute()) if folder.is_dir() else os.fspath(supplied)
            self._supplied: Embedder | EmbedderConfig | None = EmbedderConfig(name)
        elif supplied is None or (hasattr(supplied, "name") and hasattr(supplied, "embed")):
            self._supplied = supplied
        else:
            raise InputError(
                f"`embedder` is a {type(supplied).__name__}. Pass a model's name, a folder, or an "
                "object with a `name` and an `embed(texts)` method."
            )

    def is_remote(self, configured: EmbedderConfig) -> bool:
        """An embedder that a program supplies counts as local, unless its `local` is false."""
        return not getattr(self._supplied or configured, "local", True)

    def embedder(
        self, configured: EmbedderConfig, local_only: bool, own: Folder
    ) -> Embedder | None:
        chosen = self._supplied or configured
        if local_only and self.is_remote(configured):
            chosen = EmbedderConfig()
        if not isinstance(chosen, EmbedderConfig):
            return chosen
        if chosen.name == NO_EMBEDDER:
            return None
        if chosen.base_url:
            key = _secret(own, chosen.api_key_env) if chosen.api_key_env else None
            return EndpointEmbedder(chosen.name, chosen.base_url, key, chosen.local)
        if chosen.name not in self._local:
            folder = self._home / chosen.name
            self._local[chosen.name] = LocalEmbedder(folder if folder.is_dir() else chosen.name)
        return self._local[chosen.name]


def _secret(own: Folder, name: str) -> str:
    value = read_secret(own, name)
    if not value:
        raise ConfigError(
            f"The embedder's key is to be read from {name} (`embedder.api_key_env` in "
            f"cloison.toml), which is not set. Set it in {own.root / '.env'} or in the environment."
        )
    return value
