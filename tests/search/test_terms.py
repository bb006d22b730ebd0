import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cloison.search.terms import content_terms, fold, query_terms, terms


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("échéance", "echeance"),
        ("l’échéance du devis", "l'échéance"),
        ("main-d'œuvre", "oeuvre"),
        ("factures", "facture"),
        ("facturée", "facturation"),
        ("les réseaux", "reseau"),
        ("she was painting", "paints"),
        ("we bought it", "buy"),
        ("Straße", "strasse"),
        (unicodedata.normalize("NFD", "Besançon"), "besancon"),
        ("1\u202f250 €", "1250"),
        ("$1,250", "1250"),
        ("明天续签合同", "合同"),
        ("我的猫", "猫"),
        ("계약서를 갱신", "계약서"),
        ("नया अनुबंध", "अनुबंध"),
        ("sur hv-02.", "hv02"),
        ("https://192.0.2.14:8443/", "192.0.2.14"),
        ("conf/proxy.yml", "proxy"),
        ("écrit en C++", "c++"),
        ("do NOT reboot", "NOT"),
        ("le devis", '"devis'),
    ],
)
def test_every_term_of_the_query_is_indexed(written, asked):
    assert query_terms(asked)
    assert set(query_terms(asked)) <= set(terms(written))


@pytest.mark.parametrize(
    ("written", "asked"), [("hv-01 et 02", "hv-02"), ("en C", "C++"), ("12.5", "1.25")]
)
def test_near_identifiers_stay_apart(written, asked):
    assert not set(query_terms(asked)) <= set(terms(written))


def test_terms_keep_order_and_repeats():
    assert terms("NAS, proxy, NAS") == [*terms("nas"), *terms("proxy"), *terms("nas")]


def test_function_words_are_dropped_in_both_languages():
    assert query_terms("quelle est la date du devis ?") == terms("date devis")
    assert query_terms("Pourquoi a-t-on déménagé ?") == terms("déménagé")
    assert query_terms("What is the date of the date?") == terms("date")


def test_a_function_word_of_the_other_language_is_kept():
    assert query_terms("where is her son's car?") == terms("son car")
    assert query_terms("quel est le but de son voyage ?") == terms("but voyage")


def test_a_query_of_function_words_alone_is_searched_as_it_is():
    assert content_terms("to be or not") == []
    assert query_terms("to be or not") == terms("to be or not")
    assert query_terms(" ?! ") == []


@given(st.text())
@example("\U0002ebe1")  # Han is taken whole, with what this Python's Unicode has not assigned.
def test_any_text_gives_storable_terms_whatever_its_normal_form(text):
    assert terms(text) == terms(unicodedata.normalize("NFD", text))
    assert all(0 < len(term) <= 64 for term in terms(text))
    assert all(c.isprintable() or unicodedata.category(c) == "Cn" for c in "".join(terms(text)))


def test_folding_keeps_punctuation():
    assert fold("L’Été, Œuvre !") == "l'ete, oeuvre !"


def test_threads_agree():
    texts = [" ".join(f"{a}{b}tions" for b in "abcdefghij") for a in "klmnopqrstuvwxyz"]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(terms, texts)) == [terms(text) for text in texts]
