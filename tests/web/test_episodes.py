import re
from datetime import date, timedelta

import pytest

import cloison
from cloison.ops import review
from cloison.review_policy import AS_OWNER
from tests.support.web import ok, refused

WORK = "/api/profiles/work"


def test_a_token_retains_and_recalls_but_neither_forgets_nor_overrides(served):
    token = served.bearer()
    kept = ok(token.post(f"{WORK}/episodes", json={"text": "Orvanne signed", "at": "2026-03-02"}))

    [hit] = ok(token.get(f"{WORK}/recall", params={"q": "l'accord d'Orvanne \"NOT"}))
    assert (hit["id"], hit["at"]) == (kept["id"], "2026-03-02T00:00:00+01:00")
    refused(token.delete(f"{WORK}/episodes/{kept['id']}"), 403)
    refused(token.post(f"{WORK}/episodes", json={"text": "x", "override": True}), 403)
    refused(served.bearer("homelab").get(f"/api/profiles/homelab/episodes/{kept['id']}"), 404)


def test_a_refusal_is_no_success(served):
    def retain(profile, text):
        return served.owner.post(f"/api/profiles/{profile}/episodes", json={"text": text})

    assert "retains into no bank" in refused(retain("common", "A fact"), 403)["message"]
    assert "not saved" in refused(retain("work", "mot de passe : Faux-Mdp-42"), 422)["message"]


def test_a_tokens_episode_waits_for_review_in_a_bridge(served, home, work):
    home.configure("work", {"recall": ["work", "homelab"]})

    answer = ok(served.bearer().post(f"{WORK}/episodes", json={"text": "Orvanne signed"}))

    assert (
        answer["id"],
        work.handles().banks.timeline(),
        len(work.handles().changes.proposals()),
    ) == (None, [], 1)


def test_an_episode_that_waits_holds_no_secret_and_may_name_any_id(served, home, work):
    home.configure("work", {"recall": ["work", "homelab"]})
    token = served.bearer()

    def propose(**labels):
        return token.post(f"{WORK}/episodes", json={"text": "Orvanne signed", **labels})

    assert "not saved" in refused(propose(ref="password=Faux-Mdp-42"), 422)["message"]
    ok(propose(replaces="2026/04"))
    [proposal] = work.handles().changes.proposals()
    with pytest.raises(cloison.CloisonError, match="no episode '2026/04'"):
        review.accept(work.handles(), AS_OWNER, proposal.id)


def test_pages_of_one_bank_or_several_cover_every_episode_once(served, home):
    for place, name in enumerate(("work", "education")):
        days = [date(2026, 1, 1) + timedelta(2 * (n // 2) + place) for n in range(7)]
        home.profile(name).retain([cloison.Episode(f"{name} {n}", d) for n, d in enumerate(days)])

    for profile, total in (("work", 7), ("common", 14)):
        pages = [
            ok(served.owner.get(f"/api/profiles/{profile}/episodes?limit=3&offset={offset}"))
            for offset in range(0, total, 3)
        ]
        listed = [episode["id"] for page in pages for episode in page["items"]]
        assert listed == [record.id for record in home.profile(profile).handles().banks.timeline()]
        assert (len(listed), pages[-2]["more"], pages[-1]["more"]) == (total, True, False)


def test_a_promoted_episode_shows_its_note_once(served):
    episode = {"text": "Kervadec signed", "tags": ["clients"]}
    kept = ok(served.owner.post(f"{WORK}/episodes", json=episode))["id"]
    ok(served.owner.post(f"{WORK}/episodes/{kept}/promote", json={"note": "Kervadec"}))

    shown = served.owner.get("/p/work/episodes").text

    assert re.findall('"badge">#(.*?)<', shown) == ["clients"]
    assert "notes/read?note=Kervadec" in shown
