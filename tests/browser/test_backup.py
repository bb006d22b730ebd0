from playwright.sync_api import expect

from cloison.jobs import Schedule
from tests.support.homes import folder


def test_a_profile_is_downloaded_and_added_again(page, home, work, tmp_path):
    work.handles().jobs.add("bilan", "Fais le bilan", Schedule("every", "2h"))
    (folder(home) / "workspace/out").symlink_to(tmp_path)
    page.goto("/settings")
    page.get_by_role("link", name="Backup").click()

    page.get_by_label("What to put in it").select_option(label="Only work")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    assert file.match("cloison-work-*.zip")
    expect(page.locator("#toasts")).to_contain_text("workspace/out leads out")

    page.get_by_label("A profile's archive").set_input_files(file)
    page.get_by_role("button", name="Add the profile").click()
    expect(page.get_by_role("alert")).to_contain_text("There is a profile 'work' already")
    page.get_by_label("Another name for it").fill("twin")
    page.get_by_role("button", name="Add the profile").click()
    expect(page.locator("#profile-twin")).to_be_visible()
    expect(page.locator("#toasts")).to_contain_text("Its jobs are paused")
