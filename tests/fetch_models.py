"""Fetch and prepare the models that the tests use, since the tests themselves run offline."""

from huggingface_hub import hf_hub_download

from cloison.search.local import LocalEmbedder, LocalReranker

# One model in both forms, to check our conversion against a published graph.
PUBLISHED = "Xenova/all-MiniLM-L6-v2"
CONVERTIBLE = "sentence-transformers/all-MiniLM-L6-v2"
RERANKERS = ["cross-encoder/ms-marco-MiniLM-L6-v2", "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"]


def main():
    for embedder in (LocalEmbedder(), LocalEmbedder(PUBLISHED)):
        embedder.embed(["ready"])
    for name in RERANKERS:
        LocalReranker(name).scores("ready?", ["ready"])
    for filename in ("config.json", "tokenizer.json", "model.safetensors"):
        hf_hub_download(CONVERTIBLE, filename)
    hf_hub_download(LocalEmbedder().name, "tokenizer.json")


if __name__ == "__main__":
    main()
