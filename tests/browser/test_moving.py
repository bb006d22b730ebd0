import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, button, fits, logged_in
from tests.support.homes import folder, holding, write

pytestmark = pytest.mark.filterwarnings("ignore::cloison.CloisonWarning")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_stray_an_episode_a_conversation_and_a_note_are_moved(browser, served, home, viewport):
    work, acme = home.profile("work"), home.create_profile("acme", mission="")
    work.record("My doctor prescribed zorvex 20 mg for my migraines, to take every morning.")
    conversation = work.record("We decided to invoice zorvex at the end of the month.")
    work.retain("The zorvex gate closes at six")
    write(folder(home) / "wiki/Gate.md", "The code is zorvex-41.")

    def move_to(name):
        dialog = page.locator("#move-to-profile")
        dialog.get_by_role("combobox").select_option(name)
        assert fits(page)
        button(dialog, "Move").click()

    with logged_in(browser, served, viewport=viewport) as page:
        page.goto("/p/work/review")
        page.locator("#held a").click()
        expect(button(page, "Move to personal")).to_be_visible()
        assert fits(page)
        button(page, "Move to personal").click()
        expect(page.get_by_text("Nothing is held back")).to_be_visible()
        assert "zorvex" in home.profile("personal").recall("migraines")[0].text

        page.goto("/p/work/episodes")
        button(page.locator("li", has_text="gate closes"), "Move to another profile").click()
        move_to("common")
        expect(page.locator("#move-to-profile")).to_contain_text("retains into no bank")
        move_to("acme")
        expect(page.locator(".day li", has_text="gate closes")).to_have_count(0)

        page.goto(f"/p/work/chat/{conversation}")
        page.get_by_label("Conversation actions").click()
        button(page, "Move to another profile").click()
        move_to("acme")
        expect(page.locator("#toasts")).to_contain_text("Moved the conversation")

        page.goto("/p/work/notes/read?note=Gate")
        button(page, "Move to another profile").click()
        move_to("acme")
        expect(page.locator("#toasts")).to_contain_text("Moved the note")

    assert len(acme.recall("zorvex")) == 2
    assert not holding(folder(home), "zorvex") + holding(home.path / "banks/work", "zorvex")
