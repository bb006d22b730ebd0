"""The real local models, each loaded once for all the tests of a process."""

from functools import cache

import numpy as np

from cloison.search.embedder import DEFAULT_EMBEDDER
from cloison.search.local import ENGLISH_RERANKER, MULTILINGUAL_RERANKER, LocalEmbedder
from cloison.search.runtime import cache as prepared

_DEFAULTS = (DEFAULT_EMBEDDER, ENGLISH_RERANKER, MULTILINGUAL_RERANKER)


def share_default_models(monkeypatch):
    """Or each home that is opened with no embedder, or recalls deeply, would load its own."""
    load, folders = prepared.Encoder, [prepared.prepared_folder(name) for name in _DEFAULTS]
    load_once = cache(load)
    monkeypatch.setattr(
        prepared, "Encoder", lambda folder: (load_once if folder in folders else load)(folder)
    )


@cache
def real_embedder():
    """The default model. It embeds each text once."""
    model = LocalEmbedder()
    compute, vectors = model.embed, {}

    def embed(texts):
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, compute(new), strict=True))
        return np.array([vectors[text] for text in texts], np.float32)

    model.embed = embed
    return model
