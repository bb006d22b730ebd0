from datetime import date, datetime, timedelta

import pytest

from cloison import Episode, Home
from tests.support.recall import KEYWORDS_ONLY, NOW, filled, injected, scratch_home, texts

OLD, NEW = "tarif Orvanne : 520 €", "tarif Orvanne : 580 € désormais"
OTHER = "tarif Belcastel : 520 €"


@pytest.fixture(params=[None, KEYWORDS_ONLY], ids=["hybrid", "keywords"])
def home(request, tmp_path):
    with scratch_home(tmp_path, request.param) as opened:
        yield opened


@pytest.fixture
def rates(home):
    said_thrice = [Episode(OLD, at=date(2026, 1, day)) for day in (10, 11, 12)]
    others = [Episode(NEW, at=date(2026, 3, 2)), Episode(OTHER, at=date(2026, 4, 1))]
    return filled(home, [*others, *said_thrice])


def test_the_newer_value_comes_first_and_repeats_collapse_to_the_latest(rates):
    hits = rates.recall("tarif Orvanne")
    assert texts(hits) == [NEW, OLD, OTHER]
    assert hits[1].at.date() == date(2026, 1, 12)
    assert texts(rates.recall("tarif Orvanne", k=1)) == [NEW]
    assert injected(rates, "tarif Orvanne ?")[0] == NEW


def test_the_older_value_can_be_asked_for(rates):
    assert rates.recall("tarif Orvanne en janvier")[0].text == OLD
    assert rates.recall("Orvanne 520")[0].text == OLD
    assert rates.recall("tarif Belcastel")[0].text == OTHER


def test_a_value_that_goes_back_is_current_again(rates):
    rates.retain(Episode("Tarif Orvanne : 520 euros", at=date(2026, 5, 1)))
    assert [hit.at.month for hit in rates.recall("tarif Orvanne", k=2)] == [5, 3]


def test_at_the_same_moment_the_later_arrival_is_the_newer(home):
    assert filled(home, [OLD, NEW]).recall("tarif Orvanne")[0].text == NEW


def test_the_latest_of_many_values_is_found(home):
    days = [date(2026, 1, 1) + timedelta(n) for n in range(30)]
    history = [Episode(f"tarif Orvanne : {500 + n} €", at=day) for n, day in enumerate(days)]
    profile = filled(home, [*history, Episode(NEW, at=date(2026, 3, 2))])
    assert texts(profile.recall("tarif Orvanne", k=1)) == [NEW]


def test_a_flood_of_repeats_crowds_nothing_out(home):
    noise = [Episode("sauvegarde OK", ref=str(run)) for run in range(60)]
    profile = filled(home, ["On passe la sauvegarde du NAS à la nuit", *noise])
    assert len(profile.recall("sauvegarde", k=2)) == 2


def test_a_replacement_inherits_the_questions_that_found_what_it_replaces(home):
    profile = filled(home, ["Le chat est malade"])
    [first] = profile.retain("Livraison Orvanne prévue le 30 juin")
    [second] = profile.retain(Episode("Plutôt le 8 juillet", replaces=first.id))
    [third] = profile.retain(Episode("Finalement le 15", replaces=second.id))
    current, history = profile.recall("livraison Orvanne", k=2)
    assert (current.id, history.id, history.replaced_by) == (third.id, first.id, second.id)
    assert injected(profile, "livraison Orvanne ?") == ["Finalement le 15"]


def test_forgetting_a_correction_does_not_revive_the_old_episode(home):
    profile = filled(home, [])
    [old] = profile.retain(OLD)
    [new] = profile.retain(Episode(NEW, replaces=old.id))
    assert injected(profile, "tarif Orvanne ?") == [NEW]
    profile.forget(new.id)
    assert injected(profile, "tarif Orvanne ?") == []


def test_yesterday_said_on_two_days_is_two_facts(home):
    disk = "Hier j'ai changé le disque"
    moments = map(datetime.fromisoformat, ["2026-03-03T09", "2026-05-12T09", "2026-05-12T15"])
    profile = filled(home, [Episode(disk, at=at) for at in moments])
    may, march = profile.recall("disque")
    assert (may.at.month, may.at.hour, march.at.month) == (5, 15, 3)

    profile.retain(Episode("En fait, c'était la barrette", replaces=may.id))
    assert [r.at.month for r in profile.handles().banks.timeline() if r.replaced_by] == [5, 5]
    assert profile.forget(march.id) == []


def test_an_undated_yesterday_is_stored_again_on_another_day(tmp_path):
    def retained(days_later):
        now = NOW + timedelta(days=days_later)
        with Home.open(tmp_path / "home", embedder=KEYWORDS_ONLY, clock=lambda: now) as home:
            return [r.id for r in home.profile("work").retain(["Hier j'ai vu Orvanne", OLD])]

    Home.create(tmp_path / "home").close()
    first, same_day, later = map(retained, (0, 0, 7))
    assert same_day == first
    assert later[0] != first[0]
    assert later[1] == first[1]


def test_a_second_correction_of_one_episode_supersedes_the_first(home):
    profile = home.create_profile("notes")
    [original] = profile.retain("Acompte Weiss : 30 %")
    first = Episode("Acompte Weiss : 40 %", at=date(2026, 3, 1), replaces=original.id)
    profile.retain(first)
    profile.retain(Episode("Acompte Weiss : 50 %", replaces=original.id))
    assert injected(profile, "acompte Weiss ?") == ["Acompte Weiss : 50 %"]
    profile.retain(first)
    assert injected(profile, "acompte Weiss ?") == ["Acompte Weiss : 50 %"]


def test_going_back_to_the_first_of_three_values_leaves_it_current(home):
    profile, latest = home.create_profile("notes"), None
    for share in (30, 40, 50, 30):
        episode = Episode(f"Acompte Weiss : {share} %", at=date(2026, 3, 1), replaces=latest)
        latest = profile.retain(episode)[0].id
    assert injected(profile, "acompte Weiss ?") == ["Acompte Weiss : 30 %"]
