"""mem0's side of `versus_mem0`. It runs in mem0's own environment, where cloison is absent."""

import json
import os
import sys
import time
from pathlib import Path

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
USER = "user"


def open_memory(folder: Path):
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder), HF_HUB_DISABLE_TELEMETRY="1")
    from mem0 import Memory

    store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
    never_called = {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9/v1"}
    return Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": EMBEDDER}},
            "vector_store": {"provider": "qdrant", "config": store},
            "llm": {"provider": "openai", "config": never_called},
            "history_db_path": str(folder / "history.db"),
        }
    )


def main() -> None:
    action, folder = sys.argv[1], Path(sys.argv[2])
    texts, memory = json.load(sys.stdin), open_memory(folder)
    for text in texts:
        start = time.perf_counter()
        if action == "add":
            memory.add(text, user_id=USER, infer=False)
        elif not memory.search(text, top_k=10, filters={"user_id": USER}, threshold=0)["results"]:
            sys.exit(f"mem0 found nothing for {text!r}")
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
