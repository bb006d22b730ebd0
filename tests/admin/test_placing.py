import json

import pytest

import cloison
from benchmarks import placement as benchmark
from benchmarks.missions import read_rows
from cloison.admin.choose_profile import Placer, TextToPlace
from cloison.errors import InputError
from tests.support.chat_server import status
from tests.support.embedding_server import EmbeddingServer
from tests.support.homes import folder, snapshot, write
from tests.support.operations import remember

VAGUE = "Zorbek is the one on the left."


def placed(home, *pieces, model=None):
    return Placer(home, model).place(
        [p if isinstance(p, TextToPlace) else TextToPlace(p) for p in pieces]
    )


def sure_profiles(home, *pieces):
    return [one.profile if one.sure else "?" for one in placed(home, *pieces)]


def test_the_tuning_set_stays_well_placed(home, tmp_path):
    rows = read_rows(benchmark.OWN / "placement-tuning.tsv")[::3]
    shares = benchmark.shares(rows, benchmark.planned(home, rows, tmp_path))
    assert min(shares["right profile"], shares["right level"]) >= 0.88
    assert shares["sure"] >= 0.75
    assert shares["wrong profile while sure"] <= 0.05


def test_an_entry_that_borrows_another_domain_s_words_is_seldom_sure_of_it(home, tmp_path):
    rows = read_rows(benchmark.OWN / "placement-borrowed.tsv")
    shares = benchmark.shares(rows, benchmark.planned(home, rows, tmp_path))
    assert shares["wrong profile while sure"] <= 0.2


def test_a_preference_is_common_unless_it_has_a_domain(home):
    general, technical = placed(home, "Prefers short answers.", "Prefers Debian on servers.")
    assert (general.profile, general.level, general.about_user) == ("common", 1, True)
    assert (technical.profile, technical.level) == ("homelab", 1)


def test_no_third_party_and_no_chore_is_sure_of_common(home):
    doubtful = (
        "Works as a freelance translator for Quillard",
        "Always write to Brannock in a formal tone.",
        "Toujours répondre à Maëlle en français.",
        "buy stamps",
    )
    assert sure_profiles(home, *doubtful) == ["?"] * 4
    general = ("Habite à Lyon.", "Always translate to English.", "Cite your sources.")
    assert sure_profiles(home, *general) == ["common"] * 3


def test_a_habit_follows_the_name_in_it(home):
    texts = ("Sent the invoice to our client Zorbek.", *["Always be formal with Zorbek."] * 3)
    assert {one.profile for one in placed(home, *texts)} == {"work"}


def test_the_setting_outweighs_the_subject(home):
    found = placed(home, "The exam covers routers.", "The client hosts it on Debian.")
    assert [one.profile for one in found] == ["education", "work"]


def test_what_says_nothing_is_unsure(home):
    assert sure_profiles(home, VAGUE, "", "???") == ["?"] * 3
    assert placed(home) == []


def test_a_sure_entry_lends_its_names(home):
    _, helped = placed(home, "Sent the invoice to our client Zorbek.", VAGUE)
    assert helped.profile == "work"
    assert "Zorbek" in helped.reason


@pytest.mark.parametrize("level", ["memory", "wiki", "bank"])
def test_a_name_that_a_profile_holds_points_to_it_and_nothing_is_written(home, level):
    education, fact = home.profile("education"), "The seminar is led by Zorbek."
    if level == "wiki":
        write(folder(home, "education") / "wiki" / "Seminar.md", fact)
    elif level == "memory":
        education.handles().memory.memory.add(fact)
    else:
        education.retain(fact)
    before = snapshot(home.path)
    assert placed(home, VAGUE)[0].profile == "education"
    assert snapshot(home.path) == before


def test_a_heading_decides_when_it_names_a_profile_or_a_theme(home):
    pieces = [TextToPlace(VAGUE, heading) for heading in ("Homelab", "Études", "Santé")]
    assert sure_profiles(home, *pieces) == ["homelab", "education", "personal"]
    assert sure_profiles(home, TextToPlace(VAGUE, "Notes")) == ["?"]


def test_custom_profiles_take_what_their_missions_say_and_no_more(home):
    home.create_profile("acme", mission="The client Acme: meetings, invoices and deliverables.")
    home.create_profile("plants", mission="My vegetable patch: sowing, watering and harvests.")
    home.create_profile("bees", mission="Beekeeping: hives, queens, swarms and honey.")
    expected = {
        "Acme wants its invoices as PDF.": "acme",
        "Halden pays invoices at 60 days.": "work",
        "Le compost est au fond du jardin.": "plants",
        "The second hive swarmed in May.": "bees",
        "The dentist is Dr Amin.": "personal",
    }
    assert sure_profiles(home, *expected) == list(expected.values())


def test_renamed_and_missing_profiles(tmp_path, embedder):
    with cloison.Home.create(tmp_path / "other", profiles=[], embedder=embedder) as home:
        assert placed(home, "The NAS has four disks.")[0].profile is None
        home.create_profile("boulot")
        home.create_profile(
            "cave", mission="Mes serveurs, le wifi, les sauvegardes et la domotique"
        )
        home.create_profile("soir", mission="Everything about my studies")
        texts = ("The invoice is unpaid.", "The NAS has four disks.", "The exam lasts an hour.")
        assert sure_profiles(home, *texts) == ["boulot", "cave", "soir"]
        homeless = placed(home, "The dentist is Dr Amin.", "Prefers short answers.")
        assert [(one.profile, one.sure) for one in homeless] == [(None, False)] * 2


def test_with_no_embedder_it_goes_by_words_and_says_so(tmp_path):
    with (
        cloison.Home.create(tmp_path / "other", embedder="none") as home,
        pytest.warns(cloison.CloisonWarning, match="words alone"),
    ):
        assert sure_profiles(home, "The NAS has four disks.", VAGUE) == ["homelab", "?"]


def test_a_remote_embedder_gets_nothing_when_a_profile_is_local_only(home, cli):
    with EmbeddingServer() as server:
        home.configure("personal", {"local_only": True})
        remote = {"name": "far", "base_url": server.base_url, "local": False}
        home.configure_defaults({"embedder": remote})
        home.configure("common", {"local_only": True})
        assert cli.json("place", "The dentist is Dr Amin.")["profile"] == "personal"
        assert server.texts == []


def test_the_model_sees_only_unsure_entries_and_missions(home, chat_server):
    remember(home.profile("work"), "The code name is Marker7731.")
    chat_server.script('```json\n[{"id": 0, "profile": "personal", "level": 3}]\n```')
    texts = ("The NAS has four disks.", VAGUE, "Its password is Tr0ub4dor&3")
    sure, asked, secret = placed(home, *texts, model=chat_server.settings())
    assert (sure.profile, asked.profile, asked.sure) == ("homelab", "personal", True)
    assert "scripted" in asked.reason
    assert not secret.sure
    [request] = chat_server.requests
    assert json.loads(request["messages"][-1]["content"])["entries"] == [{"id": 0, "text": VAGUE}]
    assert "Marker7731" not in json.dumps(request)


def test_impossible_answers_leave_the_entry_unsure(home, chat_server):
    answers = [
        {"id": 0, "profile": "elsewhere", "level": 3},
        {"id": 0, "profile": ["work"], "level": 3},
        {"id": 0, "profile": "work", "level": 0},
        {"id": 0, "profile": "common", "level": 4},
        {"id": 1, "profile": "work", "level": 3},
        "work",
    ]
    chat_server.script(json.dumps(answers))
    assert not placed(home, VAGUE, model=chat_server.settings())[0].sure


@pytest.mark.parametrize("reply", ["I would say work.", status(401)])
def test_a_failing_model_is_reported(home, chat_server, reply):
    chat_server.script(reply)
    with pytest.warns(cloison.CloisonWarning, match="1 left unsure"):
        assert not placed(home, VAGUE, model=chat_server.settings())[0].sure


def test_a_remote_model_is_refused_when_a_profile_is_local_only(home, chat_server):
    home.configure("personal", {"local_only": True})
    with pytest.raises(InputError, match="'personal' is local_only"):
        placed(home, VAGUE, model=chat_server.settings(local=False))
    assert chat_server.requests == []


def test_the_command_uses_a_model_only_when_it_is_named(cli, chat_server):
    cli("model", "set", "scripted", "--base-url", chat_server.url)
    assert cli("place", "-", stdin="The NAS has four disks.").startswith("homelab, level 3")
    assert "unsure" in cli("place", VAGUE)
    assert chat_server.requests == []
    chat_server.script('[{"id": 0, "profile": "work", "level": 3}]')
    named = cli.json("place", VAGUE, "--model", "scripted", "--base-url", chat_server.url)
    assert (named["profile"], named["sure"]) == ("work", True)
    assert "--model" in cli.refused("place", VAGUE, "--base-url", chat_server.url)
    assert "empty" in cli.refused("place", " ")
