import pytest

from cloison.admin.audit.copies import copies
from cloison.admin.audit.owned_paths import HomeScan
from tests.support.homes import folder, write
from tests.support.operations import remember

RATE = "Orvanne pays 580 € a day before tax"


def found(home):
    copied, unread = copies(HomeScan(home), home.profiles())
    assert unread == []
    return [({(spot.path, spot.line) for spot in copy.places}, copy.leak) for copy in copied]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("MEMORY.md", f"## Work\n- {RATE}.\n"),
        ("wiki/Money.md", f"# Money\nRemember that {RATE.upper()}, at last.\r\n"),
        ("journal/2026-01-01.md", f"# 2026-01-01\n- 10:30 {RATE}\n"),
        ("skills/x/references/a.md", f"Steps\n1. Count. {RATE}.\n"),
        ("workspace/n.txt", f"Café\n{RATE}\n".encode("cp1252")),
    ],
)
def test_a_fact_in_another_domain_s_file_is_a_leak(home, file, text):
    write(folder(home) / "wiki/Clients.md", f"---\ntags: [a]\n---\n- {RATE}.\n")
    write(folder(home, "personal") / file, text)
    places = {("profiles/work/wiki/Clients.md", 4), (f"profiles/personal/{file}", 2)}
    assert found(home) == [(places, True)]


def test_an_episode_is_a_source_and_its_own_profile_may_repeat_it(home, work):
    text = "Belcastel a refusé notre proposition et demandé une remise."
    [receipt] = work.retain(text)
    remember(work, text)
    assert found(home) == []
    write(folder(home, "homelab") / "wiki/N.md", text)
    [(places, leak)] = found(home)
    assert leak
    assert {(f"banks/work/{receipt.id}", None), ("profiles/homelab/wiki/N.md", 1)} < places


def test_what_the_wiring_lets_a_profile_read_is_listed_and_is_no_leak(home):
    write(folder(home) / "wiki/Clients.md", RATE)
    write(folder(home, "common") / "journal/2026-01-01.md", RATE)
    assert [leak for _, leak in found(home)] == [False]


def test_habits_tone_and_procedures_are_no_domain_s_own(home):
    home.clone_profile("work", "work2", with_memory=True)
    skill = "---\ndescription: Merge\n---\nOpen every document and merge the pages in order.\n"
    for name in ("common", "work", "homelab"):
        user = (
            "- Noa lives in Nantes with two children and a cat.\n- Je préfère les réponses courtes."
        )
        write(folder(home, name) / "USER.md", user)
        write(
            folder(home, name) / "MEMORY.md", "- Always give dates with the day first and in full."
        )
        write(
            folder(home, name) / "SOUL.md", "Speak plainly, and admit doubt whenever you have it."
        )
        write(folder(home, name) / "skills/merge/SKILL.md", skill)
        write(
            folder(home, name) / "wiki/N.md", "## Things to do next week at home\nSee also below."
        )
    assert found(home) == []


def test_a_copied_secret_is_not_printed(home):
    for name in ("work", "homelab"):
        write(folder(home, name) / "wiki/N.md", "On 192.0.2.14 the password is Xk29!vbq77Lm today")
    [copy], _ = copies(HomeScan(home), home.profiles())
    assert "Xk29" not in copy.text


def test_the_same_episode_in_two_walled_banks_is_a_leak_and_the_same_question_is_not(home):
    profiles = [home.profile(name) for name in ("work", "personal")]
    for profile in profiles:
        profile.record("Could you explain how compound interest really works?", "It adds up daily.")
    assert found(home) == []
    ids = {p.name: p.retain(RATE, override=True)[0].id for p in profiles}
    assert found(home) == [({(f"banks/{bank}/{id_}", None) for bank, id_ in ids.items()}, True)]
