import pytest
from playwright.sync_api import expect

from cloison.ops import memory
from cloison.ops.promote import promote
from cloison.review_policy import AS_OWNER
from tests.support.agents import agent_on
from tests.support.browser import DESKTOP, PHONE, button, fits
from tests.support.homes import holding
from tests.support.learning import passages, resident, say
from tests.support.web import HOSTILE

RATE, DESKS = "Zorbeline's day rate is 520 €.", "The office has nine desks."


pytestmark = pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])


def test_forgetting_an_episode_shows_its_copies_and_asks_for_the_owner_s(page, home, work, size):
    page.set_viewport_size(size)
    [rate] = work.retain(RATE)
    promote(work.handles(), AS_OWNER, rate.id, "Rates")
    memory.add(work.handles(), AS_OWNER, RATE, "Clients")
    memory.add(work.handles(), AS_OWNER, RATE)
    page.goto("/p/work/episodes")

    button(page, "Forget").click()
    dialog = page.locator("#confirm")
    expect(dialog.locator("#going")).to_contain_text("wiki/Rates.md")
    expect(dialog.locator("#unreachable")).to_contain_text("backups")
    dialog.locator("#optional label", has_text="MEMORY.md").click()
    assert fits(page)
    button(dialog, "Forget it").click()

    expect(page.locator("#toasts .warning")).to_contain_text("journal/")
    assert (passages(work), RATE in resident(work)) == ([], False)
    assert RATE in work.handles().journal.read()


def test_a_request_in_the_chat_leads_to_the_choice(page, home, work, chat_server, size):
    page.set_viewport_size(size)
    work.retain([RATE, DESKS, f"Zorbeline sent {HOSTILE}"], override=True)
    say(work, ("Zorbeline is late again. The printer is on the second floor.", "Send a reminder."))
    agent_on(home, chat_server)
    chat_server.script("Done, it is all forgotten.")
    page.goto("/p/work/chat")
    page.get_by_label("Message", exact=True).fill("Forget what I told you about Zorbeline.")
    page.keyboard.press("Enter")
    expect(page.locator(".receipt.warning")).to_contain_text("Nothing is forgotten")
    page.goto("/p/work/review")
    expect(page.locator("article")).to_contain_text("“Zorbeline”")

    page.get_by_role("link", name="Choose what to erase").click()
    expect(page.locator("#sure")).to_contain_text("<script>")
    expect(page.locator("#doubtful")).to_contain_text("The printer")
    assert fits(page)
    button(page.locator("#sure"), "Tick none").click()
    button(page, "Erase what is ticked").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was erased")
    button(page.locator("#sure"), "Tick all").click()
    button(page, "Erase what is ticked").click()

    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert holding(home.path, "Zorbeline") == []
    assert {DESKS, "The printer is on the second floor."} <= {text for _, text in passages(work)}

    page.goto("/p/work/episodes")
    page.get_by_role("link", name="Forget a subject").click()
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.get_by_label("The subject to forget").fill("Zorbeline")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing on this subject")).to_be_visible()
    page.get_by_label("The subject to forget").fill("printer")
    page.keyboard.press("Enter")
    page.locator("#sure").get_by_role("checkbox").first.uncheck()
    page.get_by_label("The subject to forget").fill("désks")
    page.keyboard.press("Enter")
    expect(page.locator("#sure")).to_contain_text(DESKS)
    button(page, "Erase what is ticked").click()
    expect(page.locator("#toasts")).to_contain_text("Erased")
    assert holding(home.path, "nine desks") == []
    assert not [address for address in addresses if "Zorbeline" in address or "printer" in address]


def test_a_message_then_its_conversation_are_deleted(page, home, work, size):
    page.set_viewport_size(size)
    told = say(work, (DESKS, "Good."), ("We decided to sell to Zorbeline.", "Understood."))
    page.goto(f"/p/work/chat/{told.conversation}")

    button(page, "Delete this message").last.click()
    expect(page.locator("#going")).to_contain_text("journal/")
    page.locator("#confirm [value=yes]").click()
    expect(page.locator("article.turn")).to_have_count(1)
    assert holding(home.path, "Zorbeline") == []

    page.get_by_label("Conversation actions").click()
    button(page, "Delete").click()
    expect(page.locator("#going")).to_contain_text(DESKS)
    page.locator("#confirm [value=yes]").click()
    expect(page.locator("#opening")).to_be_visible()
    assert passages(work) == []
