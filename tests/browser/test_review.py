from playwright.sync_api import expect

from cloison.storage.change import Hold
from tests.support.browser import button
from tests.support.homes import folder, write
from tests.support.talk import episodes, talk
from tests.support.web import HOSTILE


def test_proposals_are_decided_findings_fixed_and_turns_learnt(page, home, work):
    hold = Hold("other", conversation=HOSTILE, text=HOSTILE)
    work.handles().changes.edit(
        "MEMORY.md", lambda _: f"- {HOSTILE}\n", by=HOSTILE, why=HOSTILE, propose=hold
    )
    work.handles().changes.edit(
        "USER.md", lambda _: "- Pays late\n", by="agent", why=HOSTILE, propose=True
    )
    soul = write(folder(home) / "SOUL.md", "Be brief.\n\nThe NAS is at 192.0.2.14.\n")
    write(folder(home) / "wiki/<img src=x onerror='window.ran=1'>.md", "[[<script>]]")
    talk(work, "We decided to bill Orvanne at the end of each month.")

    page.goto("/cabinet")
    page.get_by_role("link", name="2 to review").click()
    expect(page.locator("article").first).to_contain_text(HOSTILE)
    button(page, "Accept").first.press("Enter")
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article")).to_be_focused()
    assert HOSTILE in work.handles().memory.file(user=False).text()
    button(page, "Reject").click()
    button(page.get_by_role("dialog"), "Reject").click()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()

    page.get_by_role("link", name="Health").click()
    finding = page.get_by_role("listitem").filter(has_text="SOUL.md, line 3")
    button(finding, "Fix").click()
    expect(finding).to_have_count(0)
    assert "192.0.2.14" not in soul.read_text()
    button(page, "Learn now").click()
    expect(page.locator("#learning")).to_contain_text("read 1 message, kept 1 episode")
    assert len(episodes(work)) == 1
    page.get_by_role("link", name="Open the note").first.click()
    expect(page.locator("main")).to_contain_text("<script>")
