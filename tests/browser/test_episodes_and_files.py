from base64 import b64decode
from datetime import date

from playwright.sync_api import expect

import cloison
from tests.support.browser import button
from tests.support.homes import folder, write
from tests.support.web import HOSTILE

PIXEL = b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")


def test_an_episode_is_found_corrected_promoted_and_forgotten(page, home, work):
    work.retain([cloison.Episode("Orvanne's day rate is 520 €", date(2026, 1, 10))])
    work.retain([cloison.Episode(HOSTILE, speaker=HOSTILE, thread=HOSTILE, tags=[HOSTILE])])
    page.goto("/p/work/episodes")
    expect(page.locator(".day").first).to_contain_text("<script>")
    rate = page.locator("li", has_text="520 €")

    button(rate, "Correct").click()
    page.get_by_label("As it should read").fill("Orvanne's day rate is 580 €")
    button(page, "Save the correction").click()
    expect(rate).to_contain_text("Corrected since")

    page.get_by_label("Search the episodes").fill("what does Orvanne pay?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The closest episodes")).to_be_visible()
    best = page.locator(".day li").first
    expect(best).to_contain_text("580 €")
    button(best, "Promote to a note").click()
    page.get_by_label("Note", exact=True).fill("Rates")
    button(page, "Promote").click()
    expect(best.locator("a.badge")).to_be_visible()
    assert "580 €" in (folder(home) / "wiki/Rates.md").read_text()

    button(best, "Forget").click()
    expect(page.locator("#going")).to_contain_text("wiki/Rates.md")
    button(page, "Forget it").click()
    expect(page.locator("#toasts")).to_contain_text("Forgotten.")
    assert not [hit for hit in work.recall("Orvanne") if "day rate" in hit.text]
    assert not (folder(home) / "wiki/Rates.md").exists()

    page.goto("/p/common/episodes")
    expect(page.locator(".day li")).to_contain_text("work")
    expect(button(page, "Forget")).to_have_count(0)


def test_files_are_uploaded_previewed_downloaded_and_deleted(page, home):
    name = '<img src=x onerror="window.ran=1"> #&?%20\'.md'
    write(folder(home) / "workspace/made" / name, HOSTILE)
    page.goto("/p/work/files")

    page.get_by_role("link", name="made").click()
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator("article")).to_contain_text("<script>")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert (download.value.path().read_text(), page.evaluate("window.ran")) == (HOSTILE, None)

    page.goto("/p/work/files")
    picture = {"name": "été.gif", "mimeType": "image/gif", "buffer": PIXEL}
    page.get_by_label("Choose files").set_input_files(picture)
    page.get_by_role("link", name="été.gif", exact=True).click()
    expect(page.locator("figure img")).to_have_js_property("naturalWidth", 1)
    button(page, "Delete").click()
    button(page.locator("#confirm"), "Delete").click()
    expect(page.get_by_text("This folder is empty")).to_be_visible()
