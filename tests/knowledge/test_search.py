import pytest
from hypothesis import given
from hypothesis import strategies as st

import cloison
from cloison.errors import NotFoundError
from cloison.knowledge import ranking
from cloison.knowledge.passages import windows
from tests.support.homes import folder, write
from tests.support.knowledge import cited, files, found

SHELF = {
    "bail.md": "# Bail\n\n## Congé\n\nLe locataire peut partir avec un préavis de trois mois.",
    "reseau.txt": "Le proxy de hv-02 écoute sur 192.0.2.14:8443, selon conf/proxy.yml.",
    "devis.txt": "L'échéance du devis de main-d'œuvre, 1 250 €, tombe à Besançon.",
    "recette.txt": "Pour le clafoutis, ne dénoyautez pas les cerises.",
    "hetong.txt": "明天续签合同。",
}


@pytest.fixture
def shelf(work, tmp_path):
    work.knowledge.add(files(tmp_path / "shelf", SHELF))
    return work.knowledge


def test_words_and_meaning_both_find_their_passage(shelf):
    asked = {
        "how much notice must the tenant give?": "bail.md",
        "a cherry dessert": "recette.txt",
        **dict.fromkeys(["hv-02", "192.0.2.14:8443", "conf/proxy.yml", "reseau"], "reseau.txt"),
        **dict.fromkeys(["echeance", "oeuvre", "1250", "besancon", '"devis'], "devis.txt"),
        "合同": "hetong.txt",
    }
    assert {query: cited(shelf.search(query))[0][0] for query in asked} == asked


def test_a_passage_is_cited_and_scored(shelf, tmp_path):
    first, *others = shelf.search("preavis", k=3)
    assert isinstance(first, cloison.Passage)
    assert (first.source, first.locator) == (str(tmp_path / "shelf/bail.md"), "Bail > Congé")
    assert 1 > first.score > others[0].score >= others[1].score


def test_no_query_is_syntax(shelf):
    assert shelf.search("") == shelf.search("?!") == []
    assert all(len(shelf.search(query)) == 5 for query in ("NOT", "C++", "a' OR 1", "x " * 9000))


def test_stores_rank_as_one_collection_would(home, work, shelf, tmp_path):
    split = home.create_profile("split")
    for number, (name, text) in enumerate(SHELF.items()):
        split.knowledge.add(write(tmp_path / "split" / name, text), f"store-{number % 2}")

    whole, merged = (k.search("le devis du locataire") for k in (shelf, split.knowledge))

    assert cited(merged) == cited(whole)
    assert [p.score for p in merged] == pytest.approx([p.score for p in whole])
    assert {p.store for p in split.knowledge.search("devis", store="store-1")} == {"store-1"}
    with pytest.raises(NotFoundError, match="store-0, store-1"):
        split.knowledge.search("devis", store="contrats")


@pytest.mark.parametrize(
    ("scope", "file"),
    [
        ("workspace", "workspace/uploads/a.md"),
        ("memory", "MEMORY.md"),
        ("memory", "USER.md"),
        ("memory", "journal/2026-06-10.md"),
    ],
)
def test_a_hand_edit_shows_in_the_next_search_of_its_scope_only(home, work, scope, file):
    path = write(folder(home) / file, "- Le portail est vert.")
    assert work.knowledge.search("portail", store=scope)[0].source == file
    assert not found(work, "portail")

    write(path, "- Le portail est gris.")
    assert found(work, "portail", store=scope) == ["- Le portail est gris."]
    write(path, "")
    assert not found(work, "portail", store=scope)
    path.unlink()
    assert not found(work, "portail", store=scope)


def test_a_workspace_file_that_cannot_be_read_is_named(home, work):
    files(folder(home) / "workspace", {"a.docx": b"broken", "b.txt": "Un devis."})
    with pytest.warns(cloison.CloisonWarning, match=r"a\.docx"):
        assert found(work, "devis", store="workspace")


def test_the_weights_keep_a_score_below_that_of_a_named_row():
    weights = ("MEANING", "KEYWORDS", "ROOTS", "PHRASES", "ONE_SENTENCE")
    assert sum(getattr(ranking, name) for name in weights) == pytest.approx(1)


@given(st.lists(st.sampled_from(["Un mot", "x" * 90, ". ", "。", "\n", " ", "? é"]), max_size=30))
def test_windows_lose_no_word(parts):
    text = "".join(parts)
    assert "".join("".join(windows(text)).split()) == "".join(text.split())


@pytest.mark.parametrize("store", [[], (), {"memory"}, [["memory"]]])
def test_a_scope_that_names_no_store_is_an_error_and_no_empty_result(work, store):
    for ask in (work.knowledge.search, work.knowledge.lookup):
        with pytest.raises(cloison.CloisonError, match="store"):
            ask("colis", store=store)
