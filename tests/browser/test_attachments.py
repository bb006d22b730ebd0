import pytest
from playwright.sync_api import expect

from tests.browser.test_chat import send
from tests.support.agents import agent_on, sent
from tests.support.browser import PHONE, button, fits
from tests.support.homes import folder, write
from tests.support.images import image, shown

IMAGE = """(bytes) => {
    const files = new DataTransfer();
    files.items.add(new File([new Uint8Array(bytes)], "image.png", {type: "image/png"}));
    files.setData("text/html", "<img src='a.png'>");
    return files;
}"""
PASTE = "(at, clipboardData) => at.dispatchEvent(new ClipboardEvent('paste', {clipboardData}))"


def file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


@pytest.mark.parametrize("on_a_phone", [False, True])
def test_images_and_files_are_attached_shown_and_removed(page, home, chat_server, on_a_phone):
    agent_on(home, chat_server)
    if on_a_phone:
        page.set_viewport_size(PHONE)
    page.goto("/p/work/chat")
    chips, turn = page.locator("#attached li"), page.locator(".turn[data-turn]").last
    pasted, dropped = (page.evaluate_handle(IMAGE, [*image(c, (640, 400))]) for c in ("red", "tan"))
    page.dispatch_event("#thread", "drop", {"dataTransfer": dropped})
    page.locator("#message").evaluate(PASTE, pasted)
    page.locator("#files").set_input_files(file("rent.md", "The rent is 850."))
    expect(chips).to_have_text(["image.png", "image 2.png", "rent.md"])
    button(page, "Remove image 2.png").click()
    expect(chips).to_have_count(2)

    page.locator("#files").set_input_files(file("broken.docx", "no"))
    send(page, "What is the rent?")
    expect(page.locator("#composer").get_by_role("alert")).to_contain_text("was not sent")
    assert chat_server.requests == []
    page.keyboard.press("Enter")
    expect(turn.get_by_role("img", name="image.png")).to_have_js_property("naturalWidth", 640)
    assert len(shown(chat_server.requests[-1])) == 1
    assert fits(page)

    page.locator("#files").set_input_files(file("rent.md", "The rent is 900."))
    button(page, "Replace").click()
    send(page, "And now?")
    expect(page.locator(".turn[data-turn]")).to_have_count(2)
    assert "is 850" not in sent(chat_server.requests[-1])
    assert "is 900" in sent(chat_server.requests[-1])

    address = page.url
    page.goto("/p/work/files?folder=uploads")
    expect(page.locator(".thumbnail")).to_have_js_property("naturalWidth", 640)
    page.get_by_role("link", name="rent.md", exact=True).click()
    button(page, "Delete").click()
    button(page.locator("#confirm"), "Delete").click()
    expect(page.get_by_text("Deleted.")).to_be_visible()
    page.goto(address)
    expect(chips).to_have_text(["image.png"])
    button(page, "Why this context").last.click()
    expect(page.locator("#panel")).to_contain_text("removed or replaced")
    expect(page.locator("#main")).not_to_contain_text("attached-")
    expect(page.locator("#panel")).not_to_contain_text("900")


def test_a_citation_opens_at_its_place(page, home, chat_server):
    agent_on(home, chat_server, window=2048)
    page.goto("/p/work/chat")
    parts = "".join(f"# Part {n}\n\nThe garden is kept tidy in week {n}.\n\n" for n in range(120))
    page.locator("#files").set_input_files(file("lease.md", parts + "# Pets\n\nOne parrot."))
    chat_server.script("One [1].")
    send(page, "Is a parrot allowed?")
    expect(page.locator("#thread")).to_contain_text("too large for the model's window")
    button(page, "Source 1").click()
    page.get_by_role("link", name="Open the file").click()
    expect(page.locator(".cited")).to_contain_text("One parrot.")
    expect(page.locator(".cited")).to_be_in_viewport()
    expect(page.locator("#main")).not_to_contain_text("attached-")


def test_a_store_takes_a_revised_file_and_sync_says_what_changed(page, home, work):
    page.goto("/p/work/knowledge")
    chooser, sources = page.locator("#add input[type=file]"), page.locator("#sources li")
    chooser.set_input_files(file("rates.md", "The day rate is 520."))
    expect(sources).to_contain_text("Ready")
    chooser.set_input_files(file("rates.md", "The day rate is 580."))
    button(page, "Replace").click()
    expect(page.locator("#add form").first).not_to_have_attribute("aria-busy", "true")
    expect(sources).to_contain_text("Ready")
    assert [p.text for p in work.knowledge.search("day rate")] == ["The day rate is 580."]

    button(page, "Sync").click()
    expect(page.locator("#synced")).to_contain_text("no change")
    write(folder(home) / "workspace/uploads/rates.md", "The day rate is 1000.")
    button(page, "Sync").click()
    expect(page.locator("#synced")).to_contain_text("Changed: rates.md")
