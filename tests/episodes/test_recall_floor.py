from datetime import date
from itertools import product

import numpy as np
import pytest

from cloison import Episode
from cloison.search.embedder import unit_vectors
from tests.support.local_models import real_embedder
from tests.support.recall import KEYWORDS_ONLY, filled, injected, scratch_home

BILLING = "Facturation Orvanne à 45 jours"
ORVANNE = "The Orvanne deadline is 30 June"
BELCASTEL = "The Belcastel deadline is in the autumn"
DRILL = "J'ai prêté la perceuse à Maël"
BOILER = "Thanks to the plumber, the boiler is OK"
FIVE = [BILLING, ORVANNE, BELCASTEL, Episode(DRILL, at=date(2026, 6, 9)), BOILER]


class Crowded:
    """The real embedder with every cosine squeezed above 0.75, as some models have them."""

    name = "crowded"

    def embed(self, texts):
        vectors = unit_vectors(real_embedder(), texts)
        return np.hstack([vectors, np.full((len(texts), 300), 0.1)])


@pytest.fixture(
    scope="module", params=[None, KEYWORDS_ONLY, Crowded()], ids=["hybrid", "keywords", "crowded"]
)
def five(request, tmp_path_factory):
    with scratch_home(tmp_path_factory.mktemp("five"), request.param) as home:
        yield filled(home, FIVE)


@pytest.mark.parametrize(
    ("message", "episode"),
    [
        ("facturation ?", BILLING),
        ("Où est ma perceuse ?", DRILL),
        ("What did I do about my boiler?", BOILER),
        ("Qu'est-ce que j'ai fait hier ?", DRILL),
    ],
)
def test_a_small_bank_gives_what_is_asked_and_no_more(five, message, episode):
    assert injected(five, message) == [episode]


@pytest.mark.parametrize(
    "message",
    [
        "une recette de clafoutis ?",
        "Who painted the Mona Lisa?",
        "Quel temps fera-t-il demain ?",
        "ok merci",
        "Thanks!",
        "how are you today?",
        "why?",
        "👍",
        "",
    ],
)
def test_a_small_bank_is_silent_on_anything_else(five, message):
    assert injected(five, message) == []


@pytest.mark.parametrize(("client", "episode"), [("Orvanne", ORVANNE), ("Belcastel", BELCASTEL)])
def test_a_follow_up_takes_its_subject_from_the_turns_before(five, client, episode):
    history = [f"Let's prepare the call with {client}", "Of course.", "ok thanks"]
    assert injected(five, "and the deadline?", history)[0] == episode


def test_a_long_request_recalls_by_the_name_that_it_holds(five):
    request = (
        "Write a short, warm letter to Belcastel: thank the whole team for their patience, "
        "suggest lunch, and keep a formal tone throughout."
    )
    assert injected(five, request)[0] == BELCASTEL


def test_a_bare_follow_up_has_only_the_turns_before(five):
    assert injected(five, "et pourquoi ?", ["Maël a ma perceuse"]) == [DRILL]
    assert injected(five, "why?", ["Do migrating swallows cross the Sahara in autumn?"]) == []


@pytest.mark.parametrize(
    "message",
    [
        "ok merci",
        "2",
        "une recette de clafoutis ?",
        "Quel temps fera-t-il demain ?",
        "and who painted the Mona Lisa?",
    ],
)
def test_a_new_subject_does_not_drag_the_old_one_in(five, message):
    assert injected(five, message, ["Où en est la facturation Orvanne ?", BILLING]) == []


def test_by_keywords_a_few_unknown_words_do_not_hide_the_only_episode(tmp_path):
    deadline = "Orvanne confirmed the deadline of 30 June"
    with scratch_home(tmp_path, KEYWORDS_ONLY) as home:
        profile = filled(home, [deadline])
        assert injected(profile, "When is Orvanne's deadline? Be brief, please.") == [deadline]
        (home.path / "profiles" / "notes" / "wiki" / "Rates.md").write_text("580 a day")
        assert injected(profile, "When is Orvanne's deadline? See [[Rates]].") == [deadline]
        assert injected(profile, "Which Alpine passes stay closed until June?") == []


def test_by_keywords_a_subject_is_recalled_although_many_episodes_share_it(tmp_path):
    billing = [f"Billing went out to client {letter}" for letter in "BEFGHKPQ"]
    with scratch_home(tmp_path, KEYWORDS_ONLY) as home:
        profile = filled(home, [*billing, *(f"Rebooted node{n}" for n in range(70))])
        found = injected(profile, "Where do we stand on billing?")
    assert found
    assert set(found) <= set(billing)


def test_two_hundred_facts_stay_silent_until_one_is_asked_for(tmp_path):
    services = ["Le proxy", "Le DNS", "La sauvegarde", "Le VPN", "La supervision"]
    events = ["tourne sur", "a redémarré sur", "manque de mémoire sur", "est à jour sur"]
    facts = [f"{s} {e} hv-{n:02}" for s, e, n in product(services, events, range(1, 11))]
    reason = "On a quitté hv-01 parce que son alimentation lâchait"
    with scratch_home(tmp_path) as home:
        profile = filled(home, [reason, *facts])
        assert injected(profile, "une recette de clafoutis ?") == []
        assert injected(profile, "ok merci") == []
        items = profile.context("pourquoi a-t-on quitté hv-01 ?").items
    found = [item for item in items if item.level == 4]
    assert found[0].text == f"[2026-06-10, notes] {reason}"
    assert all(item.source.startswith("banks/notes/") for item in found)
    assert len(found) <= 5
    assert sum(item.tokens for item in found) <= 600
