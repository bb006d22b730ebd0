"""Fetch and prepare the models that the tests use, since the tests themselves run offline."""

from huggingface_hub import hf_hub_download

from cloison.search.local import (
    ENGLISH_RERANKER,
    MULTILINGUAL_RERANKER,
    CrossEncoder,
    LocalEmbedder,
)

# One model in both forms, to check our conversion against a published graph.
PUBLISHED = "Xenova/all-MiniLM-L6-v2"
CONVERTIBLE = "sentence-transformers/all-MiniLM-L6-v2"
RERANKERS = [ENGLISH_RERANKER, MULTILINGUAL_RERANKER]


def main():
    for embedder in (LocalEmbedder(), LocalEmbedder(PUBLISHED)):
        embedder.embed(["ready"])
    for name in RERANKERS:
        CrossEncoder(name).scores("ready?", ["ready"])
    for filename in ("config.json", "tokenizer.json", "model.safetensors"):
        hf_hub_download(CONVERTIBLE, filename)
    hf_hub_download(LocalEmbedder().name, "tokenizer.json")


if __name__ == "__main__":
    main()
