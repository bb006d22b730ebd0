"""Ninety days of an invented life, on an injected clock, tended by the real worker."""

import asyncio
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import combinations, cycle

import pytest

import cloison
from cloison.episodes.duplicates import is_repeat
from cloison.jobs import Schedule
from cloison.ops import review
from cloison.tasks import Worker
from tests.support.agents import agent_on, last, sent
from tests.support.chat_server import ChatServer, call
from tests.support.homes import folder, holding, write
from tests.support.learning import in_voice, recalled, resident

DAYS = 90
START = datetime(2026, 1, 5, 9, tzinfo=UTC)
MARKERS = {"work": "Zorbeline", "homelab": "Quaxotron", "personal": "Vélumine"}
ECHO = "If memory serves"
"""Opens all that the model says, so that its words can be told from the user's."""

LIFE = {
    "work": {
        1: "Tarif Orvanne : 520 €. Tarif Belcastel : 520 €.",
        3: "Je préfère les réponses courtes, sans préambule.",
        5: "Le contact chez Zorbeline est Inès Marlot.",
        8: "Orvanne préfère les réunions le mardi.",
        11: "Tarif Orvanne : 520 €",
        15: "Pour relancer un client : 1. vérifier l'échéance 2. rédiger un rappel 3. le dater",
        18: "Hier j'ai envoyé le devis à Belcastel.",
        22: "Je facture en fin de mois.",
        29: "et si je partais à Nantes ?",
        36: "Je facture en fin de mois.",
        43: "Orvanne paie à 45 jours.",
        56: "Tarif Orvanne : 580 € désormais.",
        64: "Tarif Denholm : 700 € désormais.",
        71: "Je facture en fin de mois.",
        78: "Belcastel a signé le devis ce matin.",
    },
    "homelab": {
        2: "The backups run at 03:00. The NAS is at 192.0.2.14.",
        6: "Quaxotron runs on hv-02.",
        9: "Always give me the command first.",
        16: "We decided to keep Caddy as the reverse proxy.",
        23: "The NAS is at 192.0.2.14.",
        31: "Yesterday I replaced the second disk of the NAS.",
        40: "We moved the backups to 04:00.",
        47: "thanks, that worked",
        59: "The NAS is now at 192.0.2.20.",
        66: "The router is in the hallway cupboard.",
        80: "We moved the backups to 02:30.",
    },
    "personal": {
        4: "My dentist is Dr Vélumine.",
        13: "I prefer metric units.",
        27: "The gym costs 35 € a month.",
        45: "I'm tired today",
        62: "The gym costs 39 € a month now.",
        74: "I prefer metric units.",
    },
    "common": {20: "I prefer bullet points.", 50: "Tarif Quillon : 450 €"},
}
QUESTIONS = [
    ("work", "Quel jour Orvanne préfère-t-il pour les réunions ?"),
    ("homelab", "When do the backups run?"),
    ("work", "Quel est le tarif Orvanne ?"),
    ("personal", "Who is my dentist?"),
    ("common", "What about Zorbeline, Quaxotron and Vélumine?"),
]
CORRECTIONS = [
    ("work", "Quel est le tarif Orvanne ?", "580", ["520"]),
    ("homelab", "When do the backups run?", "02:30", ["03:00", "04:00"]),
    ("homelab", "What is the address of the NAS?", "192.0.2.20", ["192.0.2.14"]),
    ("personal", "How much does the gym cost?", "39", ["35"]),
]


def respond(job_writes, request):
    """It repeats what it recalls of the user's words. As a job, it writes down its result."""
    text = last(request)
    if text.endswith("Check the backups") and next(job_writes):
        return call("memory", action="add", text="The backup of hv-02 is OK")
    shown = re.findall(r"^\W*\[\d{4}-\d\d-\d\d, [^\]]+\] user: (.+)", text, re.MULTILINE)
    return f"{ECHO}, {shown[0]}" if shown else "OK."


async def live(home, agents, now):
    reports = []
    worker = Worker(home, reports.append)
    for day in range(DAYS + 1):
        now[0] = START + timedelta(days=day)
        turns = [(name, life[day]) for name, life in LIFE.items() if day in life]
        turns += [QUESTIONS[day // 6 % len(QUESTIONS)]] if day % 6 == 0 else []
        for name, message in turns:
            await agents[name].ask_async(message)
        now[0] += timedelta(hours=1)
        if turns or now[0].weekday() == 0:  # On other days the machine is off.
            await worker.run_due()
    return reports


@pytest.fixture
def lived(tmp_path, embedder):
    now, servers = [START], {name: ChatServer() for name in LIFE}
    options = {"embedder": embedder, "clock": lambda: now[0], "background": False}
    with cloison.Home.create(tmp_path / "home", **options) as home, ExitStack() as stack:
        agents = {}
        for name, server in servers.items():
            stack.enter_context(server).respond = partial(respond, cycle([True, False]))
            agents[name] = agent_on(home, server, name)
            home.configure(name, {"distill.use_model": False})
        write(folder(home) / "wiki/Denholm.md", "# Denholm\n\n- Tarif : 650 €\n")
        jobs = home.profile("homelab").handles().jobs
        jobs.add("check", "Check the backups", Schedule("cron", "0 6 * * mon"))
        yield home, servers, asyncio.run(live(home, agents, now))


@pytest.mark.slow
def test_ninety_days(lived):
    home, servers, reports = lived
    assert [report.error for report in reports if report.error] == []
    assert sum(report.job == "check" for report in reports) == DAYS // 7
    assert home.profile("work").handles().conversations.search(ECHO)
    for name in LIFE:
        believes_little_and_writes_no_note(home.profile(name))
    for name in MARKERS:
        holds_what_the_user_said_and_no_echo(home.profile(name))
        stays_behind_its_wall(home, servers, name)
    for name, *correction in CORRECTIONS:
        has_the_correction_first(home.profile(name), *correction)
    assert "Belcastel : 520" in recalled(home.profile("work"), "Quel est le tarif Belcastel ?")
    assert "Always give me the command first." in resident(home.profile("homelab"))
    assert "Quillon" not in home.profile("common").context("hello").text
    assert "skills/relancer-client/SKILL.md" in [
        p.target for p in review.waiting(home.profile("work").handles())
    ]
    assert "I prefer metric units." in resident(home.profile("personal"))


def believes_little_and_writes_no_note(profile):
    lines = resident(profile)
    assert len(lines) <= 3
    assert all(any(line in said for said in LIFE[profile.name].values()) for line in lines)
    assert [pair for pair in combinations(lines, 2) if is_repeat(*pair)] == []
    passing = "thanks|tired|Nantes|Hier|Yesterday|ce matin|rappel|€"
    assert not re.search(passing, " ".join(lines))
    assert [c.file for c in profile.handles().changes.history() if c.file.startswith("wiki/")] == []


def holds_what_the_user_said_and_no_echo(profile):
    said = in_voice(profile, "user")
    figures = re.findall(r"\d[\d:.]*\d", " ".join(LIFE[profile.name].values()))
    assert [figure for figure in figures if figure not in said] == []
    assert "Check the backups" not in said
    assert in_voice(profile, "assistant") == ""


def stays_behind_its_wall(home, servers, name):
    marker = MARKERS[name]
    places = {path.relative_to(home.path).parts[:3] for path in holding(home.path, marker)}
    assert {("banks", name, "bank.sqlite")} <= places
    # `common` reads every bank, so its transcripts and indexes may hold what it was shown.
    shown = {("profiles", "common", "state"), ("profiles", "common", "cache")}
    assert {place[1] for place in places - shown} == {name}
    told = {other for other, server in servers.items() if marker in sent(server.requests)}
    assert told - {"common"} == {name}


def has_the_correction_first(profile, question, value, outdated):
    before, found, _ = recalled(profile, question).partition(value)
    assert (question, found, [old for old in outdated if old in before]) == (question, value, [])
