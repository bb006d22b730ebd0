"""Where a local model's files come from: a folder, or the Hugging Face hub."""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cloison.errors import ModelError

_PROBE_SECONDS = 5.0
_SAMPLED_BYTES = 1 << 16
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def name(self) -> str:
        """Follows the weights, not the path: moving them changes nothing, replacing them does."""
        digest = hashlib.sha256()
        for pattern in ("*.safetensors", "*.onnx", "onnx/*.onnx"):
            for weights in sorted(self.path.glob(pattern)):
                digest.update(_sample(weights))
        return f"{self.path.name}@{digest.hexdigest()[:12]}"

    def find(self, filename: str) -> Path | None:
        file = self.path / filename
        return file if file.is_file() else None

    def lacking(self, what: str) -> ModelError:
        return ModelError(
            f"The model folder {self.path} has no {what}. "
            "Name a folder that holds config.json, tokenizer.json and the weights."
        )


@dataclass(frozen=True)
class Hub:
    name: str

    def find(self, filename: str) -> Path | None:
        """Download one file, or return None if the model has none of that name."""
        from huggingface_hub import errors, hf_hub_download

        offline = self._obstacle is not None
        try:
            return Path(hf_hub_download(self.name, filename, local_files_only=offline))
        except errors.EntryNotFoundError as error:
            # A mirror's plain 404 arrives wrapped, just as a dropped connection does.
            response = getattr(error.__cause__ or error, "response", None)
            if offline or getattr(response, "status_code", None) in (403, 404):
                return None
            raise

    def lacking(self, what: str) -> ModelError:
        cause = self._obstacle or f"it has no {what}"
        return ModelError(
            f"The model {self.name!r} could not be downloaded ({cause}). "
            "Check its name and the network, or name a local model folder instead."
        )

    @cached_property
    def _obstacle(self) -> str | None:
        """Why the hub cannot be used. Asked once, since a download would retry for a minute."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        try:
            get_hf_file_metadata(hf_hub_url(self.name, "config.json"), timeout=_PROBE_SECONDS)
        except Exception as error:  # noqa: BLE001 - reported by `lacking`, unless the cache suffices
            return f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")
        return None


Source = Folder | Hub


def source_of(name_or_folder: str | Path) -> Source:
    path = Path(name_or_folder).expanduser()
    if isinstance(name_or_folder, str) and _HUB_NAME.fullmatch(name_or_folder):
        return Folder(path.absolute()) if (path / "config.json").is_file() else Hub(name_or_folder)
    return Folder(path.absolute())


def assets_folder() -> Path:
    """Where the hub's client keeps derived files, found without the cost of importing it."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    hub_home = os.environ.get("HF_HOME") or Path(caches, "huggingface")
    return Path(os.environ.get("HF_ASSETS_CACHE") or Path(hub_home, "assets")).expanduser()


def _sample(weights: Path) -> bytes:
    """The size and a piece from the end, where the layers are: hashing it all takes a second."""
    try:
        with weights.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _SAMPLED_BYTES, 0))
            return b"%d:%b" % (size, file.read())
    except OSError as error:
        raise ModelError(f"{weights} cannot be read ({error.strerror}). Restore it.") from error
