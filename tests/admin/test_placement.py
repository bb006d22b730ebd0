import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloison.placement import domain_fact, level_of
from cloison.placement.level import is_order
from cloison.search.terms import fold
from cloison.search.themes import domains, themes

LEVELS = {
    "You are a calm, frank assistant.": 0,
    "Ton ton est chaleureux, sans flatterie.": 0,
    "Prefers short answers.": 1,
    "Ne jamais inventer un chiffre.": 1,
    "Always quote prices before VAT.": 1,
    "Never spend more than 50 EUR without asking.": 1,
    "User is a freelance translator.": 1,
    "Day rates: see [[Rates]].": 1,
    "To add a disk: power off, slide it in, then extend the pool.": 2,
    "Fin de mois : exporter les heures, générer les factures, les envoyer.": 2,
    "1. Warm the pot\n2. Steep for three minutes": 2,
    "The exam is held in room 12.": 3,
    "Backups encrypted with age; key on a USB stick.": 3,
    "Closed on Mondays.": 3,
    "Les tomates sont plantées le long du mur.": 3,
    "Le SIRET figure en pied de chaque facture.": 3,
    "Passport expires in August 2029.": 3,
    "The router that we bought has four ports.": 3,
    "Chapter 4 explains how enzymes work.": 3,
    "Halden accepted the estimate on Friday.": 4,
    "We closed the account.": 4,
    "Le lave-vaisselle est tombé en panne.": 4,
    "La coupure a corrompu la carte SD.": 4,
    "2025-11-19: new power supply for the router.": 4,
}


@pytest.mark.parametrize(("text", "level"), LEVELS.items())
def test_grammar_gives_the_level_with_or_without_an_embedder(text, level, embedder):
    assert level_of(text).level == level
    assert level_of(text, embedder).level == level
    assert level_of(unicodedata.normalize("NFD", text).replace("'", "’")).level == level


def test_a_description_of_the_user_is_told_from_an_instruction():
    assert level_of("Prefers short answers.").about_user
    assert level_of("Je m'appelle Inès.").about_user
    assert level_of("Name: Sam Okafor").about_user
    assert not level_of("Always cite your sources.").about_user


@pytest.mark.parametrize(
    ("text", "excerpt"),
    [
        ("The printer is at 192.0.2.9.", "192.0.2.9"),
        ("Mon TJM est de 450 € HT.", "450 €"),
        ("Builds run on ci-03.", "ci-03"),
        ("The database runs on db01.example.org.", "db01.example.org"),
        ("Proxmox host: pve1", "pve1"),
        ("Mon tarif journalier est de 650.", "650"),
        ("I charge 80/hour.", "80/hour"),
        ("The agency's commission is 12 %.", "12 %"),
        ("Mon numéro étudiant est 22104577.", "22104577"),
        ("The dentist is Dr Amin.", "Dr Amin"),
        ("You are the keeper of nas.lan.", "nas.lan"),
    ],
)
def test_a_datum_is_a_domain_fact_and_is_quoted(text, excerpt):
    assert excerpt in domain_fact(text)
    assert level_of(text).level == 3


@pytest.mark.parametrize(
    "text",
    [
        "See [[hv-02]] for the host.",
        "Clients, rates and payment terms are in the wiki.",
        "Write dates as ISO-8601, in UTF-8, on the 24-hour clock.",
        "Cite docs.python.org, and say when the server is down.",
        "Keep replies under 150 words.",
        "Ask before spending more than 20 €.",
        "Uses Python 3.11 and follows PEP-484.",
        "",
    ],
)
def test_a_signpost_or_a_habit_is_no_domain_fact(text):
    assert domain_fact(text) is None


def test_a_reason_never_quotes_a_secret():
    assert "Tr0ub4dor" not in level_of("Log in at https://bob:Tr0ub4dor@nas.lan:8443").reason


@given(st.text(max_size=200))
def test_any_text_gets_a_level_and_a_reason(text):
    shelf = level_of(text)
    assert shelf.level in range(5)
    assert shelf.reason.endswith(".")


def test_every_listed_word_can_be_found():
    lists = [
        *domains().values(),
        *(v for t in themes() for v in (t.names, *t.vocabularies.values())),
    ]
    for vocabulary in lists:
        for entry in vocabulary.listing.split():
            parts = entry.removesuffix("*").split("_")
            assert entry == fold(entry)
            assert all(map(str.isalnum, parts)), entry
            assert len(parts) <= 4, entry


def test_a_french_preposition_is_no_english_article():
    assert not is_order("paie à 30 jours")
    assert is_order("payer à 30 jours")
