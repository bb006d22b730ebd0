import pytest
from playwright.sync_api import expect

from cloison import CloisonWarning
from tests.support.browser import button

HEALTH = "My doctor says that my blood test results are bad."


def test_each_passage_shows_its_voice(page, work):
    work.retain("The export runs on Mondays")
    work.record("why did the export break?\nERROR export: the ledger is locked", "A job locks it.")
    page.goto("/p/work/episodes")
    voices = page.locator("[data-voice]")
    expect(voices).to_have_count(3)
    assert sorted(voices.all_inner_texts()) == ["assistant", "quoted", "user"]


def test_review_leads_to_a_held_passage_which_is_then_kept(page, work):
    with pytest.warns(CloisonWarning, match="holds back"):
        work.record(HEALTH)
    page.goto("/p/work/review")
    expect(page.locator("#held")).to_contain_text("1 passage")
    page.get_by_role("link", name="Move, keep or erase").click()
    expect(page.get_by_text(HEALTH, exact=True)).to_be_visible()
    button(page, "Allow it").click()
    expect(page.get_by_text("Nothing is held back")).to_be_visible()
    assert [hit.text for hit in work.recall("blood test")] == [HEALTH]
    page.goto("/p/work/review")
    expect(page.locator("#held")).to_have_count(0)
