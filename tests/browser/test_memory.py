import subprocess
import sys

from playwright.sync_api import expect

from tests.support.browser import button
from tests.support.homes import folder, write
from tests.support.operations import remember
from tests.support.web import HOSTILE

MEMORY = (
    "## Habits\n\n<!-- mine -->\n- Bills at month end\n- Échéances le mardi\n\n"
    "## Tools\n\n- Uses vim\n"
)


def test_facts_are_added_filtered_reworded_demoted_and_undone(page, home, work):
    file = write(folder(home) / "MEMORY.md", MEMORY)
    page.goto("/p/work/memory")

    page.get_by_label("A new fact").fill("Quotes in euros")
    page.get_by_label("Section", exact=True).fill("Habits")
    page.keyboard.press("Enter")
    expect(page.locator("[data-group=Habits]")).to_contain_text("Quotes in euros")
    page.get_by_label("A new fact").fill("Called the accountant")
    page.keyboard.press("Enter")
    expect(page.locator("#toasts")).to_contain_text("Saved in journal/")
    assert "accountant" in work.handles().journal.read()
    assert "accountant" not in file.read_text()

    page.get_by_label("Filter the facts").fill("echeance")
    expect(page.locator("[data-item]:visible")).to_have_text(["Échéances le mardi"])
    button(page, "Reword").click()
    page.get_by_label("The fact", exact=True).fill("Échéances le jeudi")
    button(page, "Save").click()
    expect(page.locator("[data-item]:visible")).to_have_text(["Échéances le jeudi"])
    button(page, "Move to the wiki").click()
    expect(page.get_by_text("No fact has these words")).to_be_visible()
    assert "jeudi" in (folder(home) / "wiki/Habits.md").read_text()

    page.get_by_role("link", name="History").click()
    page.locator("main").get_by_role("button", name="Undo").first.click()
    expect(page.locator(".badge")).to_have_text("Undone")
    assert "- Échéances le jeudi" in file.read_text()


def test_a_hand_edit_shows_without_losing_what_is_being_typed(page, home):
    file = write(folder(home) / "MEMORY.md", MEMORY)
    page.goto("/p/work/memory")
    page.get_by_label("A new fact").fill("half a thou")
    page.locator("[data-group=Habits] summary").click()

    write(file, MEMORY + "- Added by hand\n")

    expect(page.get_by_text("Added by hand")).to_be_visible()
    expect(page.get_by_label("A new fact")).to_have_value("half a thou")
    expect(page.locator("#outline").get_by_text("Bills at month end")).to_be_hidden()


def test_lost_update(page, home):
    """The editor is open while a shell and four processes add facts."""
    file = write(folder(home) / "MEMORY.md", MEMORY)
    page.goto("/p/work/memory?view=edit")
    editor = page.get_by_role("textbox", name="MEMORY.md")
    editor.fill(draft := MEMORY + "- My draft\n")
    add = (
        "import cloison, sys; work = cloison.Home.open(sys.argv[1]).profile('work')\n"
        "for n in range(5): work.handles().memory.memory.add(f'fact {sys.argv[2]}{n}', 'Habits')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", add, home.path, who]) for who in "abcd"]
    with file.open("a") as appended:
        appended.write("- By the shell\n")
    assert [writer.wait() for writer in writers] == [0] * 4

    expect(page.get_by_text("has changed since you opened it")).to_be_visible()
    editor.press("Control+s")

    expect(page.locator("[data-theirs] .removed")).to_have_count(21)
    expect(page.locator("[data-mine] .added")).to_have_text(["- My draft"])
    expect(editor).to_have_value(draft)
    kept = file.read_text()
    assert (kept.count("- fact "), "By the shell" in kept, "<!-- mine -->" in kept) == (20, 1, 1)

    page.on("dialog", lambda leaving: leaving.accept())
    page.reload()
    expect(editor).to_have_value(draft)
    button(page, "Overwrite").click()
    assert file.read_text() == kept
    page.locator("#confirm").get_by_role("button", name="Overwrite").click()
    expect(page.locator("#outline")).to_contain_text("My draft")
    assert file.read_text() == draft


def test_reloading_takes_the_newer_version_and_a_save_keeps_the_line_ends(page, home):
    file = write(folder(home) / "MEMORY.md", b"\r\n- caf\xe9\r\n")
    page.goto("/p/work/memory?view=edit")
    editor = page.get_by_role("textbox", name="MEMORY.md")
    write(file, b"\r\n- caf\xe9\r\n- th\xe9\r\n")

    button(page, "Reload").click()
    expect(editor).to_have_value("\n- café\n- thé\n")
    editor.fill("x" * 2201)
    button(page, "Save").click()
    expect(page.locator("[data-refusal]")).to_contain_text("its budget is 2,200")
    editor.fill("\n- café\n- thé vert\n")
    button(page, "Save").click()

    expect(page.locator("#toasts")).to_contain_text("Saved in MEMORY.md")
    assert file.read_bytes() == b"\r\n- caf\xe9\r\n- th\xe9 vert\r\n"


def test_hostile_text_stays_text_in_every_view(page, home, work):
    file = write(folder(home) / "MEMORY.md", f"## {HOSTILE}\n")
    remember(work, HOSTILE, HOSTILE)
    remember(work, HOSTILE)

    for view in ("", "?view=read", "?view=raw", "?view=edit", "/journal", "/history"):
        page.goto(f"/p/work/memory{view}")
        expect(page.locator("main")).to_contain_text("<script>window.ran = 1</script>")
        expect(page.locator("main :is(img, script, [href^=javascript])")).to_have_count(0)
        assert page.evaluate("window.ran") is None

    page.goto("/p/work/memory")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_text() == file.read_text()


def test_a_slow_or_doubled_action_loses_nothing(page, home):
    file = write(
        folder(home) / "MEMORY.md", "## Tools\n\n- Uses vim\n- Uses vim daily\n- Uses git\n"
    )
    page.goto("/p/work/memory")
    facts, field = page.locator("[data-item]"), page.get_by_label("A new fact")
    button(page, "Remove").first.click()
    expect(facts).to_have_count(2)
    button(page, "Remove").first.dispatch_event("click", {"detail": 2})

    held = []
    page.route("**/api/**/memory", lambda route: held.append(route))
    field.fill("Called the bank")
    with page.expect_request("**/api/**/memory"):
        page.keyboard.press("Enter")
    field.fill("The next thought")
    held.pop().continue_()
    expect(page.locator("#toasts")).to_contain_text("Saved in journal/")
    expect(field).to_have_value("The next thought")
    assert file.read_text().endswith("\n- Uses vim daily\n- Uses git\n")


def test_a_warning_follows_to_the_next_page_with_a_link_for_its_command(page, monkeypatch):
    from cloison.errors import warn_of

    monkeypatch.setattr(
        "cloison.memory.resident.ResidentFile.save",
        lambda *_, by: warn_of(
            ["See `kb list`, `kb add`, `cloison -p homelab jobs list` or `<b>`."]
        ),
    )
    page.goto("/p/work/memory?view=edit")
    button(page, "Save").click()

    expect(button(page, "Copy")).to_be_visible()
    expect(page.locator("#toasts code")).to_have_count(4)
    links = page.locator("#toasts a").evaluate_all("all => all.map((a) => a.pathname)")
    assert links == ["/p/work/knowledge", "/p/homelab/profile/jobs"]
