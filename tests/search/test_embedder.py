import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from cloison.errors import ModelError
from cloison.search.embedder import pack, unit_vectors
from cloison.search.matrix import Matrix
from cloison.search.query import Query


@dataclass
class Scripted:
    answer: object
    name: str = "scripted"
    calls: int = 0

    def embed(self, texts):
        self.calls += 1
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


def test_vectors_are_normalised_and_a_zero_vector_stays_zero():
    vectors = unit_vectors(Scripted([[3, 4], [0, 0]]), ["a", "b"])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [[0.6, 0.8], [0, 0]])


@pytest.mark.parametrize(
    "answer",
    [RuntimeError("down"), None, [[1.0]], [[1.0], [1.0, 2.0]], [[], []], [[1.0], [np.nan]], "ab"],
)
def test_any_misbehaviour_is_a_model_error(answer):
    with pytest.raises(ModelError, match="'scripted'"):
        unit_vectors(Scripted(answer), ["a", "b"])


def test_packing_keeps_cosines_and_a_missing_row_scores_zero():
    vectors = unit_vectors(Scripted(np.random.default_rng(0).normal(size=(20, 384))), [""] * 20)
    matrix = Matrix.unpack([*pack(vectors), None, b"short"], 384)
    expected = [*(vectors @ vectors[0]), 0, 0]
    np.testing.assert_allclose(matrix.cosines(vectors[0]), expected, atol=0.005)


def test_a_query_is_embedded_once():
    query = Query("deadline?", embedder := Scripted([[0, 2]]))
    assert query.vector.tolist() == query.vector.tolist() == [0, 1]
    assert (embedder.calls, query.warnings) == (1, [])


def test_one_query_does_not_wait_for_anothers_embedder():
    both_embedding = threading.Barrier(2, timeout=10)
    slow = SimpleNamespace(name="slow", embed=lambda _: [[1, both_embedding.wait()]])
    with ThreadPoolExecutor(2) as pool:
        vectors = list(pool.map(lambda text: Query(text, slow).vector, "ab"))
    assert [len(vector) for vector in vectors] == [2, 2]


def test_a_failing_embedder_degrades_the_query_with_one_warning():
    query = Query("deadline?", Scripted(OSError("no route")))
    assert query.vector is None
    query.warn(query.warnings[0])
    [warning] = query.warnings
    assert "keywords" in warning
    assert "no route" in warning


def test_keywords_by_choice_are_not_a_degradation():
    query = Query("deadline?", None)
    assert (query.vector, query.warnings) == (None, [])


def test_a_long_paste_is_searched_by_its_two_ends():
    query = Query(f"proxy {'x ' * 2000} middle {'x ' * 2000} timeout", None)
    assert query.terms == Query("proxy x timeout", None).terms


def test_naming_an_embedder_imports_nothing_heavy():
    script = (
        "import sys; from cloison.search import endpoint, local, query;"
        "local.LocalEmbedder().name; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "onnxruntime", "tokenizers", "httpx2", "huggingface_hub"} & set(loaded)
