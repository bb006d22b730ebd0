import pytest

from cloison.errors import InputError
from cloison.knowledge import keys, passages
from tests.support import documents
from tests.support.homes import folder, write
from tests.support.knowledge import cited, files, unwarned

HEADER = ("Réf", "Désignation", "Prix")
ROWS = [(f"TB-{n:04}", "Théière" if n == 417 else f"Bol {n}", "12,50") for n in range(1, 501)]
WANTED = "Réf: TB-0417 | Désignation: Théière | Prix: 12,50"


def csv(*rows):
    return "".join(f"{';'.join(row)}\r\n" for row in rows).encode("cp1252")


@pytest.mark.parametrize(
    ("name", "content", "locator"),
    [
        ("tarif.csv", csv(HEADER, *ROWS), "row 418"),
        (
            "tarif.xlsx",
            documents.xlsx({"Lisez-moi": [["Prix hors taxes"]], "Tarifs": [HEADER, *ROWS]}),
            "sheet Tarifs, row 418",
        ),
    ],
    ids=["csv", "xlsx"],
)
def test_a_key_gives_its_one_row_with_the_headers(work, tmp_path, name, content, locator):
    work.knowledge.add(write(tmp_path / name, content))
    work.knowledge.add(write(tmp_path / "mail.txt", "Quel est le prix de TB-0417 ? TB-0417 !"))

    for key in ("TB-0417", " tb\u20110417 ", "theiere"):
        [row] = work.knowledge.lookup(key)
        assert (row.text, *cited([row])) == (WANTED, (name, locator))
    with unwarned():
        for query in ("TB-0417", "Quel est le prix de TB-0417 ?", "TB-0417的价格"):
            first, second = work.knowledge.search(query, k=2)
            assert (first.text, first.score >= 1 > second.score) == (WANTED, True)


@pytest.mark.parametrize("key", ["TB-041", "TB-04170", "0417", "TB", "TB-0999"])
def test_no_near_miss_passes_for_the_row(work, tmp_path, key):
    work.knowledge.add(write(tmp_path / "tarif.csv", csv(HEADER, *ROWS[414:418])))
    assert work.knowledge.lookup(key) == []
    assert all(passage.score < 1 for passage in work.knowledge.search(key))


def test_each_row_with_the_key_is_shown_but_not_one_that_only_points_to_it(work, tmp_path):
    contents = {
        "tarif.csv": csv(("Réf", "Remplace"), ("A-2", "A-1"), ("A-1", "A-0"), ("A-1", "B-7")),
        "commandes.csv": csv(("Jour", "Réf"), ("lundi", "A-1"), ("mardi", "A-3")),
    }
    work.knowledge.add(files(tmp_path / "tables", contents))

    assert cited(work.knowledge.lookup("A-1")) == [
        ("tarif.csv", "row 3"),
        ("tarif.csv", "row 4"),
        ("commandes.csv", "row 2"),
    ]


def test_a_word_of_the_trade_names_its_row_only_when_it_is_the_question(work, tmp_path):
    prose = {f"{n}.txt": f"Le lien {n} passe en IPv6." for n in range(keys.MOST_MENTIONS)}
    table = csv(("Protocole", "Bits"), ("IPv4", "32"), ("IPv6", "128"))
    answer = "Le pare-feu du routeur bloque IPv6 par une règle."
    work.knowledge.add(files(tmp_path / "net", {**prose, "a.csv": table, "b.txt": answer}))
    work.index()

    assert cited(work.knowledge.search("ipv6 ?", k=1)) == [("a.csv", "row 3")]
    assert work.knowledge.search("comment bloquer IPv6 sur le pare-feu ?")[0].text == answer


def test_a_table_in_the_wiki_answers_too_and_its_prose_does_not(home, work):
    table = "# Parc\n\nhv-02 est bruyant.\n\n| Hôte | Rôle |\n|---|---|\n| `hv-01` | web |\n"
    write(folder(home) / "wiki/Parc.md", f"{table}| **hv-02** | sauvegardes |\n")

    [row] = work.knowledge.lookup("hv-02")

    assert (row.source, "Rôle: sauvegardes" in row.text) == ("wiki/Parc.md", True)
    assert work.knowledge.search("que fait hv-02 ?") == [row]
    assert work.knowledge.lookup("hv-02", store="workspace") == []


def test_a_long_table_is_not_embedded_and_its_rows_still_compete(work, tmp_path, monkeypatch):
    monkeypatch.setattr(passages, "MOST_ROWS_EMBEDDED", 100)
    contents = {"tarif.csv": csv(HEADER, *ROWS), "the.txt": "Le thé infuse trois minutes."}
    work.knowledge.add(files(tmp_path / "shop", contents))

    assert work.index().embedded == 1
    assert work.knowledge.search("combien coute la theiere ?")[0].text == WANTED


@pytest.mark.parametrize("key", ["", "—", "x" * 500, None])
def test_what_cannot_be_a_key_is_refused(work, key):
    with pytest.raises(InputError):
        work.knowledge.lookup(key)
