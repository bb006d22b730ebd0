"""Each rule finds its fault on the right line, and leaves its look-alikes alone."""

import textwrap
from datetime import UTC, datetime, timedelta

import pytest

import cloison
from cloison.admin.doctor import examine, memory_checks
from cloison.admin.doctor.contradictions import contradictions
from cloison.conversations.messages import Message
from cloison.wiki.note import Note
from tests.support.homes import folder, write

SKILL = "---\nname: quote\ndescription: Write a quote\n{}---\n{}"
RATES = "| Client | Rate |\n|---|---|\n| Orvanne | 580 |\n| Belcastel | 520 |\n"
CLAUSE = (
    "Le prestataire s'engage à livrer les travaux décrits en annexe dans les délais convenus. "
    "Toute modification du périmètre fait l'objet d'un avenant signé par les deux parties.\n\n"
)


@pytest.fixture
def alone(tmp_path):
    with cloison.Home.create(tmp_path / "alone", profiles=["work"], embedder="none") as made:
        yield made


def seen(home, profile="work"):
    prefix = f"profiles/{profile}/"
    return [(f.rule, f.level, f.path.removeprefix(prefix), f.line) for f in examine(home, profile)]


@pytest.mark.parametrize(
    ("file", "text", "rule", "level", "line"),
    [
        ("SOUL.md", "Be brief,\nand exact. The NAS is at 192.0.2.14.\n", "identity-fact", 0, 2),
        ("SOUL.md", "Sois bref.\n\n- Orvanne paie 580 € par jour\n", "identity-fact", 0, 3),
        ("SOUL.md", "Be brief.\nOur main client is Orvanne.\n", "identity-fact", 0, 2),
        ("SOUL.md", "Be brief.\n" * 401, "identity-full", 0, 401),
        ("MEMORY.md", "- Be kind\n" * 198, "resident-full", 1, 198),
        ("USER.md", "- Be kind\n- Le NAS est en 192.0.2.14\n", "resident-domain-fact", 1, 2),
        ("MEMORY.md", f"- Be kind\n\n{CLAUSE * 4}", "resident-document", 1, 3),
        ("MEMORY.md", "- Be kind\n- See [[Gone]].\n", "dead-pointer", 1, 2),
        ("skills/q/SKILL.md", SKILL.format("", f"Use:\n\n{RATES}"), "skill-table", 2, 7),
        ("skills/q/SKILL.md", SKILL.format("", "password: Xk29!vbq77Lm\n"), "skill-secret", 2, 5),
        ("skills/q/SKILL.md", SKILL.format("cloison-wiki: Gone\n", ""), "dead-pointer", 2, 4),
        ("skills/q/SKILL.md", SKILL.format("cloison-stores: gone\n", ""), "dead-pointer", 2, 4),
        (
            "skills/q/SKILL.md",
            SKILL.format("cloison-banks: homelab\n", ""),
            "unwired-pointer",
            2,
            4,
        ),
        ("skills/q/SKILL.md", SKILL.format("", "Read [[Gone]].\n"), "dead-pointer", 2, 5),
        ("skills/q/SKILL.md", SKILL.format("cloison-wiki: B\n", "[[B]]"), "dead-pointer", 2, 4),
        ("skills/q/SKILL.md", "No frontmatter", "skill-broken", 2, None),
        ("wiki/A.md", "Alone.", "orphan", 3, None),
        ("wiki/A.md", "---\nauto-inject: true\nreview_after: 2020-01-01\n---\n", "overdue", 3, 3),
        ("wiki/A.md", "---\nauto-inject: true\n---\n[[Gone]]", "broken-link", 3, 4),
        ("journal/2026-01-01.md", "#\nMot de passe : Xk29!vbq77Lm\n", "secret", 3, 2),
        ("workspace/a.yml", "a: b\npassword: Xk29!vbq77Lm\n", "secret", 3, 2),
        ("state/stores/s/sources.txt", "#\nworkspace/gone.pdf\n", "dead-pointer", 3, 2),
        ("MEMORY.md", b"\0\1\2\0\0\3", "unreadable", 1, None),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_one_fault_is_one_finding(alone, file, text, rule, level, line):
    write(folder(alone) / file, text)
    assert seen(alone) == [(rule, level, file, line)]
    assert "Xk29" not in str(examine(alone, "work"))


def test_in_common_every_fact_of_one_domain_is_a_domain_fact(home):
    general = [
        "Prefers short answers.",
        "Works as a freelance translator.",
        "Ne jamais lancer une commande destructive sans demander.",
        "Invoices and servers are in their own wiki.",
    ]
    particular = ["Jellyfin runs in Docker.", "Le partiel dure trois heures.", "Wife is Anna."]
    for name in ("common", "homelab"):
        write(folder(home, name) / "MEMORY.md", "".join(f"- {f}\n" for f in general + particular))
    assert seen(home, "common") == [("resident-domain-fact", 1, "MEMORY.md", n) for n in (5, 6, 7)]
    assert seen(home, "homelab") == []


def test_careful_use_is_clean_in_both_languages(home, work):
    write(
        folder(home) / "SOUL.md",
        "You are Noa's assistant. Answer in 3 sentences at most.\n"
        "Never spend more than 50 € without asking.\nTutoie Noa, et écris les heures en 24 h.\n",
    )
    habits = [f"Noa likes answer number {n} to be short and to the point" for n in range(12)]
    write(folder(home) / "MEMORY.md", "\n".join([*habits, "- Tarifs : [[Clients]]. `[[ -f x ]]`"]))
    write(folder(home) / "USER.md", "Noa vit à Nantes.\n§\nUses Python 3.12, and UTC+1.\n")
    write(folder(home) / "wiki/Clients.md", f"{RATES}\nThe password is in the vault.\n")
    write(folder(home) / "wiki/Guides/One.md", "A guide.")
    write(folder(home) / ".env", "OPENAI_API_KEY=sk-proj-Xk29vbq77LmXk29vbq77LmXk29vbq77Lm\n")
    write(folder(home) / "workspace/photo.png", b"\x89PNG\0\0\1\2")
    options = "| Code | Sens |\n|---|---|\n| 0 | fini |\n| 1 | échec |\n| 2 | usage |\n"
    steps = "```sh\nssh admin@192.0.2.1\nexport TOKEN=$TOKEN\n```\n"
    pointers = "metadata:\n  cloison-wiki: Guides/\n  cloison-banks: work\n"
    write(folder(home) / "skills/q/SKILL.md", SKILL.format(pointers, options + steps))
    work.retain(["Orvanne confirmed 30 June.", "Belcastel a signé le devis."])
    assert examine(home) == []


@pytest.mark.parametrize(
    "text",
    [
        RATES,
        "Hôte | Adresse\n--|--\nnas | 192.0.2.1\nhv | 192.0.2.2",
        "".join(f"- Client {name} : 5{n}0 € par jour\n" for n, name in enumerate("ABCD")),
        "```csv\nref;prix\nA;12\nB;14\nC;15\n```",
    ],
)
def test_data_is_found_in_each_form_of_table(text):
    assert list(memory_checks.data_tables(text.strip().split("\n"))) == [
        range(text.strip().count("\n") + 1)
    ]


@pytest.mark.parametrize(
    "text",
    [
        textwrap.fill(CLAUSE.replace("\n", " ") * 4, 72),
        "- " + CLAUSE.replace("\n", " ") * 4,
        f"De : Maëlle\nObjet : contrat\n\nBonjour,\n\n{CLAUSE * 3}Cordialement",
        "\n".join(
            f"Article {n}. The supplier shall deliver within thirty days." for n in range(12)
        ),
        "```\n" + "key: value\n" * 8 + "```",
    ],
    ids=["wrapped", "bullet", "mail", "clauses", "code"],
)
def test_a_pasted_document_is_found_whole_and_a_list_of_entries_is_not(text):
    assert list(memory_checks.documents(f"- Be kind\n\n{text}\n")) == [
        range(2, text.count("\n") + 3)
    ]
    assert list(memory_checks.documents("§\n".join([CLAUSE] * 6))) == []


def clashes(notes):
    return [s.path for s in contradictions(Note.parse(f"wiki/{n}.md", t) for n, t in notes.items())]


@pytest.mark.parametrize(
    "notes",
    [
        {"A": "- NAS IP: 192.0.2.14", "B": "The NAS is at 192.0.2.15."},
        {"A": "nas_ip: 192.0.2.14", "B": "nas_ip = 192.0.2.15"},
        {"A": "- Tarif Orvanne : 520 €", "B": "- **Tarif Orvanne** : 580 € HT"},
        {"A": "Orvanne day rate: 520", "B": "Orvanne day rate: 580"},
        {"A": "[[Orvanne]] pays 520 € a day.", "B": "Orvanne pays 580 € a day."},
        {"Orvanne": "# Orvanne\nRate: 520 €", "B": RATES.replace("580", "580 €")},
        {"A": "hv-02 listens on port 8006", "B": "hv-02 listens on port 8007"},
        {"A": "NAS filesystem: ZFS", "B": "- NAS filesystem: btrfs"},
        {"A": "Statut Orvanne : actif", "B": "Statut Orvanne : clos"},
        {"B": "- port: 8006\n- port: 8443"},
        {"A": "Le loyer de Nantes est de 900 €.", "B": "Le loyer de Nantes est de 950 €."},
    ],
)
def test_one_key_with_two_values_is_a_contradiction(notes):
    assert clashes(notes) == ["wiki/B.md"]


@pytest.mark.parametrize(
    "notes",
    [
        {"A": "Day rate: 580 €", "Orvanne": "Day rate: 520 €"},
        {"A": "Payment terms: 45 days", "Orvanne": "Payment terms: 30 days"},
        {"A": "Cooking Time: 20 min\nPortions : 4", "B": "Cooking Time: 40 min\nPortions : 6"},
        {"A": "## nas\nIP: 192.0.2.1\n## hv\nIP: 192.0.2.2"},
        {"A": "- nas\n  - IP: 192.0.2.1\n- hv\n  - IP: 192.0.2.2"},
        {"A": "**nas**\nIP: 192.0.2.1\n\nRouteur :\nIP: 192.0.2.2\n\nhv\nIP: 192.0.2.3"},
        {"A": "Tarif Orvanne : 1 200,00 €", "B": "Tarif Orvanne : 1200 €"},
        {"A": "Tarif Orvanne : 580 € par jour", "B": "Tarif Orvanne : 90 € de l'heure"},
        {"A": "Tarif Orvanne : 580 €", "2024": "Tarif Orvanne : 520 €"},
        {"A": "Tarif Orvanne : 580 €\n## Avant\nTarif Orvanne : 520 €"},
        {"A": "NAS IP: 192.0.2.1", "B": "NAS IP: 192.0.2.1/24\nNAS IP: 2001:db8::1"},
        {"A": "- DNS: 192.0.2.1\n- DNS: 192.0.2.2\n- Note: one\n- Note: two"},
        {"A": "- Déjeuner : 12 €\n- Déjeuner : 15 €\nNoa: 3 ideas\nNoa: 2 more"},
        {"A": "Hotel price: 80 €\nBus costs 5 €.", "B": "Hotel price: 95 €\nBus costs 9 €."},
        {"A": "Name: nas\nIP: 192.0.2.1\n\nName: hv\nIP: 192.0.2.2"},
        {"A": "Call Orvanne: Monday\nStatus: open", "B": "Call Orvanne: Friday\nStatus: done"},
        {"A": "Note on Orvanne: slow\nNAS: noisy", "B": "Note on Orvanne: kind\nNAS: full"},
        {"A": "The rate is 520 €.", "B": "The rate is 580 €."},
        {"A": "```\nport: 80\nport: 443\n```"},
    ],
)  # fmt: skip
def test_look_alikes_are_no_contradiction(notes):
    assert clashes(notes) == []


def test_episodes_are_judged_by_the_mission_as_it_is_now(home):
    personal = home.profile("personal")
    personal.retain("Walked the dog by the river with Léa.")
    strays = [
        "The box is at 192.0.2.14",
        "Sent the quote to my client and chased the unpaid invoice.",
    ]
    ids = [receipt.id for receipt in personal.retain(strays, override=True)]
    findings = examine(home, "personal")
    assert [(f.rule, f.level, f.path) for f in findings] == [
        ("against-mission", 4, "banks/personal")
    ] * 2
    assert all(episode in finding.message for episode, finding in zip(ids, findings, strict=True))
    assert examine(home, "common") == []
    with cloison.Home.open(home.path, embedder="none") as bare:
        assert [ids[0] in finding.message for finding in examine(bare)] == [True]


def test_a_lasting_episode_is_ripe(home, work):
    days = [datetime.now(UTC) - timedelta(days=n) for n in (200, 150, 100)]
    work.retain([cloison.Episode("Orvanne's day rate is 580 €.", at) for at in days])
    assert seen(home) == [("ripe-episode", 4, "banks/work", None)]


def test_work_that_waits_is_a_backlog_until_it_is_done(home, work):
    work.retain([f"Met client number {n}." for n in range(33)])
    assert seen(home) == [("backlog", 4, "banks/work", None)]
    work.index()
    conversations = work.handles().conversations
    conversation = conversations.start("library")
    for _ in range(50):
        conversations.append(conversation, Message("user", "Hello"))
    assert seen(home) == [("backlog", None, "state/conversations", None)]
