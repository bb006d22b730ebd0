"""One side of `benchmarks.peer`. It runs in that side's own environment, so it imports no other.

python contestant.py cloison|mem0 FOLDER fill|search < JSON list of texts
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

K = 10
MEM0_EMBEDDER, MEM0_DIMENSIONS = "sentence-transformers/all-MiniLM-L6-v2", 384

Search = Callable[[str], list[object]]


def open_cloison(folder: Path) -> Search:
    import cloison

    profile = cloison.Home.open(folder).profile("p0")
    return lambda question: profile.recall(question, k=K)


def open_mem0(folder: Path, fill_with: list[str]) -> Search:
    from mem0 import Memory

    store = {"path": str(folder / "qdrant"), "embedding_model_dims": MEM0_DIMENSIONS}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": MEM0_EMBEDDER}},
            "vector_store": {"provider": "qdrant", "config": {**store, "on_disk": True}},
            "llm": {"provider": "openai", "config": {"api_key": "never-used"}},
            "history_db_path": str(folder / "history.db"),
        }
    )
    for text in fill_with:
        memory.add(text, user_id="p0", infer=False)
    return lambda question: memory.search(question, top_k=K, filters={"user_id": "p0"})["results"]


def main() -> None:
    name, folder, action = sys.argv[1:]
    texts = json.load(sys.stdin)
    if action == "fill":
        open_mem0(Path(folder), texts)
        return
    search = open_mem0(Path(folder), []) if name == "mem0" else open_cloison(Path(folder))
    for question in texts:
        start = time.perf_counter()
        found = len(search(question))
        print(json.dumps({"seconds": time.perf_counter() - start, "found": found}), flush=True)


if __name__ == "__main__":
    main()
