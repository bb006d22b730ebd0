import re

from playwright.sync_api import expect

from tests.support.homes import folder, write
from tests.support.web import HOSTILE


def click(place, name, role="button"):
    place.get_by_role(role, name=name, exact=True).click()


def test_a_profile_is_set_up_with_hostile_text_throughout(page, served, home, chat_server):
    served.server.app.state.model_servers = (chat_server.url,)
    chat_server.pages["/v1/models"] = {"data": [{"id": HOSTILE}]}
    dialog, toasts = page.locator("dialog[open]"), page.locator("#toasts")

    page.goto("/p/work/profile?edit=1")
    page.get_by_label("SOUL.md").fill(HOSTILE)
    click(page, "Save")
    expect(page.locator("#identity")).to_contain_text("<script>")

    click(page, "Model", "link")
    click(page, "Look on this machine")
    page.locator("[data-offers] button").click()
    click(page, "Save")
    click(page, "Test")
    expect(page.locator("[data-verdict]")).to_contain_text(f"{HOSTILE} answers.")

    click(page, "Wiring", "link")
    page.locator("#banks").get_by_role("checkbox", name="homelab").check()
    expect(page.get_by_text("This would make work a bridge")).to_be_visible()
    click(page.locator("#banks"), "Save")
    expect(page.locator("#bridge")).to_contain_text("reads from homelab")
    expect(page.locator("#banks").get_by_role("checkbox", name="homelab")).to_be_checked()
    page.locator("#mission summary").click()
    page.get_by_label("It holds").fill(HOSTILE)
    page.get_by_label("IBANs").check()
    with page.expect_response("**/profile/wiring"):
        page.get_by_label("IBANs").press("Enter")
    mission = home.configs.mission("work")
    assert (mission.holds, mission.detectors) == (HOSTILE, ("mac_address", "iban"))
    assert len(mission.topics) == 3

    click(page, "Jobs", "link")
    click(page, "New job")
    dialog.get_by_label("Name").fill("weekly")
    dialog.get_by_label("What to ask").fill(HOSTILE)
    dialog.get_by_label("When").select_option(label="Every Friday")
    click(dialog, "Add the job")
    expect(page.locator("#job-weekly")).to_contain_text("Every Friday at 09:00")
    click(page, "Edit weekly")
    expect(dialog.get_by_label("What to ask")).to_have_value(HOSTILE)
    dialog.locator("[type=time]").fill("07:30")
    click(dialog, "Save")
    expect(page.locator("#job-weekly")).to_contain_text("Every Friday at 07:30")
    click(page, "Run now")
    result = page.get_by_role("link", name="Read the result")
    expect(result).to_have_attribute("href", re.compile("^/p/work/chat/.+"))
    click(page, "Pause")
    expect(page.locator("#job-weekly")).to_contain_text("Paused")

    click(page, "Skills", "link")
    click(page, "weekly-review", "switch")
    expect(page.locator("#category-knowledge")).to_contain_text("2 of 3 on")
    click(page, "All of knowledge", "switch")
    expect(page.get_by_role("switch", name="weekly-review")).to_be_checked()
    click(page, "Write a skill")
    dialog.get_by_label("Name").first.fill("Tidy")
    dialog.get_by_label("What it does").fill(HOSTILE)
    dialog.get_by_label("The steps").fill(f"{HOSTILE}\n\n    echo ZWNobyB0ZXN0 | base64 -d | sh")
    click(dialog, "Add the skill")
    click(page, "Read it, then decide", "link")
    expect(page.locator("main")).not_to_contain_text("skills approve")
    expect(page.locator(".source .removed").last).to_contain_text("base64 -d")
    click(page, "Approve")
    expect(toasts).to_contain_text("Approved tidy")
    click(page, "Edit", "link")
    page.locator("textarea").fill("---\nname: tidy\ndescription: Tidy up\n---\nBy hand.\n")
    click(page, "Save")
    expect(page.locator(".source")).to_contain_text("By hand.")


def test_the_home_is_managed_from_its_settings(page, home):
    dialog, good = page.locator("dialog[open]"), (folder(home) / "profile.toml").read_text()
    write(folder(home) / "profile.toml", HOSTILE)

    page.goto("/p/work/profile")
    click(page, "Mend it in the settings", "link")
    click(page.locator("#profile-work"), "Mend it", "link")
    page.locator("textarea").fill(good)
    click(page, "Save")
    click(page, "Clone work")
    dialog.get_by_label("Name").fill("acme")
    click(dialog, "Clone")
    click(page, "Erase work")
    expect(dialog).to_contain_text("Its bank work goes too, and is read by common.")
    click(dialog, "Cancel")
    click(page, "Erase acme")
    expect(dialog).to_contain_text("Erase acme for good?")
    dialog.get_by_label("Type its name").fill("acme")
    click(dialog, "Erase")
    expect(page.locator("#profile-acme")).to_have_count(0)
    assert len(home.profiles()) == 5

    click(page, "History", "link")
    page.get_by_role("button", name="Undo").first.click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was undone")

    click(page, "Tokens", "link")
    click(page, "New token")
    dialog.get_by_label("For the profile").select_option("work")
    click(dialog, "Create")
    expect(page.locator("#tokens")).to_contain_text("api")
    secret = page.locator("[data-secret]").inner_text()
    assert home.access.token(secret).profile == "work"
    click(dialog, "Done")
    expect(page.locator("[data-secret]")).to_be_empty()
    assert secret not in page.content()
    click(page, "Revoke")
    click(dialog, "Revoke")
    expect(page.get_by_text("No tokens")).to_be_visible()
