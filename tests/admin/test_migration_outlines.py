"""What titles, nests and indexes mean to a migration. All the data is invented."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cloison import Episode
from cloison.admin.migration import apply, inbox, plan, sources
from cloison.admin.migration.sources import blocks as flat
from cloison.clock import Clock
from cloison.ops.promote import ripe
from tests.support.homes import folder, holding, write

STEPS = "1. Stop the proxy\n2. Copy the files"
WEEK = """
  - Léonie voit le pédopsychiatre le mardi
  - Tanguy me doit la facture de 3 200 € HT
  - le devis de Morvan est de 8 000 € HT"""
CARD = "\n  - TJM 610 € HT\n  - 12/03/2026 : ils ont validé le devis"


@pytest.fixture
def read(tmp_path):
    return lambda path: sources.read(path, tmp_path / "home", Clock())


@pytest.fixture
def planned(home, tmp_path):
    return lambda text: plan(home, write(tmp_path / "m.md", text))


def places(found):
    return [(e.profile, e.level) if e.sure else "?" for e in found.entries]


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("**Armorik**\na\nb\n\nc", [("Armorik", "a"), ("Armorik", "b"), ("", "c")]),
        ("**Armorik**\n\na\n\nb\n\n__Kerné__\nc",
         [("Armorik", "a"), ("Armorik", "b"), ("Kerné", "c")]),
        ("Armorik :\na\nb\nKerné :\n- c", [("Armorik", "a"), ("Armorik", "b"), ("Kerné", "c")]),
        ("**Kerné**\nSites:\n- a\nRates:\n- b", [("Kerné › Sites", "a"), ("Kerné › Rates", "b")]),
        ("**Clients**\n**Kerné**\na", [("Clients › Kerné", "a")]),
        (f"**Renewal**\n{STEPS}", [("Renewal", STEPS)]),
        ("**Hosts**\n| a | b |\n| c | d |", [("Hosts", "| a | b |\n| c | d |")]),
        ("Time zone:\nEurope/Paris", [("", "Time zone:\nEurope/Paris")]),
        ("**Allergic to nuts**\n\na", [("", "**Allergic to nuts**"), ("", "a")]),
        ("**Never use sudo**\na", [("", "**Never use sudo**"), ("", "a")]),
        ("**Loyer : 940 €**\na", [("", "**Loyer : 940 €**"), ("", "a")]),
        ("- Kerné\n\t- TJM 550 €\n\t- Sites\n\t\t- Le siège est à Brest",
         [("Kerné", "TJM 550 €"), ("Kerné › Sites", "Le siège est à Brest")]),
    ],
)  # fmt: skip
def test_a_title_heads_what_is_below_it(read, tmp_path, text, entries):
    found = read(write(tmp_path / "m.md", text)).entries
    assert [(entry.heading, entry.text) for entry in found] == entries


@pytest.mark.parametrize(
    "nest",
    [
        "Router upgrade\n- export the config\n- upgrade the firmware\n- reboot the router",
        "Mise à jour NAS\n- arrêter les conteneurs\n- lancer la mise à jour",
        f"Renewal\n{STEPS}",
        "Allergies\n- peanuts\n- shellfish",
        "Avoid\n- ssh to 192.0.2.1 as root",
        "Pet peeves\n- emojis in every answer\n- long preambles before the point",
        "Vegetarian since 2019\n- eats fish on holidays sometimes",
        "Married in 2015\n- the party was in Brest",
        "Vegetarian\n- prefers lentils to tofu",
        "The NAS is old\n- it has four disks",
        "Grafana\n- url : http://192.0.2.4:3000\n- password : Faux-Mdp-42",
    ],
)
def test_a_nest_that_only_makes_sense_whole_stays_whole(read, tmp_path, nest):
    file = write(tmp_path / "m.md", "- " + nest.replace("\n", "\n  "))
    assert [entry.text for entry in read(file).entries] == [nest]


FORMS = ["{}", "{} is here", "- {}", "  - {} is here", "1. {}", "{}:", "**{}**", "**{}:**", ""]


@given(st.lists(st.sampled_from(FORMS), max_size=10))
@example(["**{}**", "**{}**", "**{}**", "{}"])
@example(["**{}**", "{}:", "", "{} is here"])
def test_no_title_is_lost(forms):
    blocks = list(
        flat.split_blocks("\n".join(form.format(f"w{n}x") for n, form in enumerate(forms)))
    )
    kept = " ".join(f"{block.heading} {block.text}" for block in blocks)
    assert [n for n, form in enumerate(forms) if form and f"w{n}x" not in kept] == []


def test_each_client_s_rate_keeps_its_name_and_stays_at_work(home, planned):
    text = "**Armorik**\nTJM 430 €\n\n**Kerné**\nTJM 550 €\nFacturation :\nacompte de 900 €\n"
    apply(home, planned(text))
    wiki = folder(home) / "wiki"
    assert holding(wiki, "430 €") == [wiki / "Armorik.md"]
    assert holding(wiki, "550 €") == [wiki / "Kerné.md"]
    assert holding(wiki, "900 €") == [wiki / "Kerné - Facturation.md"]
    assert not holding(folder(home, "common"), "Armorik")


def test_a_title_above_nothing_is_not_sure_of_common(planned):
    assert places(planned("**Armorik**\n")) == ["?"]


def test_the_children_of_a_label_are_placed_one_by_one(planned):
    card = planned(f"- Atelier Morvan{CARD}")
    assert places(card) == [("work", 3), ("work", 4)]
    assert [(e.line, e.note) for e in card.entries] == [(2, "Atelier Morvan"), (3, "")]
    week = planned(f"- Semaine{WEEK}")
    assert [entry.profile for entry in week.entries] == ["personal", "work", "work"]
    assert "Semaine" not in [entry.note for entry in week.entries]


@pytest.mark.parametrize(
    "nest",
    [
        f"- Ce qui se passe cette semaine chez nous{WEEK}",
        f"- Atelier Morvan est un client de Brest{CARD}",
        "- Week\n  - call the doctor about my daughter\n  - send the invoice to the client\n"
        "  - send the quote to Halden",
    ],
)
def test_a_nest_whose_children_disagree_is_unsure(planned, nest):
    [entry] = planned(nest).entries
    assert not entry.sure
    assert "one of its lines" in entry.reason


def test_a_nest_whose_children_agree_is_sure(planned):
    nest = "- The NAS is in the cellar\n  - it has four disks in a ZFS pool\n  - bought used"
    assert [(e.profile, e.sure) for e in planned(nest).entries] == [("homelab", True)]


def test_what_stands_under_a_client_is_about_that_client(planned):
    found = planned(
        "## Client Tanguy\n- paie à 30 jours\n## Client Morvan\n- paie à 30 jours\n"
        "## Clients\n### Halden\n- Prefers short answers.\n"
    )
    assert places(found) == [("work", 3)] * 3
    assert [entry.note for entry in found.entries] == ["Client Tanguy", "Client Morvan", "Halden"]


@pytest.mark.parametrize(
    "above", ["## Client Tanguy", "## Unpaid invoices", "**Armorik**\nTJM 430 €"]
)
def test_a_habit_under_a_domain_s_heading_is_not_guessed_for_common(planned, above):
    assert planned(f"{above}\nAlways answer in French.").entries[-1].profile == "work"


@pytest.mark.parametrize("heading", ["Notes", "Preferences", "Tone"])
def test_a_habit_under_any_other_heading_is_for_common(planned, heading):
    found = planned(f"## {heading}\n- Always answer in French.\n- The NAS has four disks.")
    assert places(found)[0] == ("common", 1)


def test_the_inbox_says_where_each_entry_stood(cli, tmp_path):
    path = write(tmp_path / "m.md", "## Zibeline\n- Blue one.\n## Quokka\n- Blue one.\n")
    shown = cli("migrate", path)
    cli("migrate", path, "--apply")
    for listing in (shown, cli("inbox")):
        assert "m.md:2, Zibeline" in listing
        assert "m.md:4, Quokka" in listing


def test_the_console_s_inbox_says_so_too(served, home, planned):
    apply(home, planned("## Zibeline\n- Blue one.\n"))
    [waiting] = served.owner.get("/api/inbox").json()["items"]
    assert waiting["entry"]["heading"] == "Zibeline"
    assert "m.md, line 2, under Zibeline" in served.owner.get("/migrate/inbox").text


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        (
            " — le DNS est sur 192.0.2.53\n  - le VPN écoute sur le port 51820",
            [(1, "le DNS est sur 192.0.2.53"), (2, "le VPN écoute sur le port 51820")],
        ),
        (": the rack key is with Noa", [(1, "the rack key is with Noa")]),
        (f" — switch\n  {STEPS.replace(chr(10), chr(10) + '  ')}", [(2, STEPS)]),
        (" — le switch est un CRS305", []),
        (" — réseau, serveurs et sauvegardes", []),
        (" — how the home network is laid out", []),
        ("\n  - [Again](infra.md) — switch", []),
        ("", []),
    ],
)
def test_an_index_keeps_what_its_topic_file_lacks(read, tmp_path, line, kept):
    index = write(tmp_path / "memory/MEMORY.md", f"- [Infra](infra.md){line}\n")
    write(tmp_path / "memory/infra.md", "Le switch du garage est un Mikrotik CRS305.")
    found = read(index.parent)
    own = [entry for entry in found.entries if entry.source == index]
    assert [(e.line, e.text) for e in own] == kept
    assert all(entry.heading == "Infra" for entry in own)
    assert any("Line(s) 1" in left.reason for left in found.left_out) != (1 in dict(kept))


def test_a_pointer_to_an_unreadable_file_and_a_description_s_own_datum_are_kept(read, tmp_path):
    write(tmp_path / "memory/MEMORY.md", "- [Bad](bad.md) — hook\n- [DNS](dns.md) — 192.0.2.53")
    write(tmp_path / "memory/bad.md", b"\0\0\0\0\1\2")
    write(tmp_path / "memory/dns.md", "---\ndescription: DNS at 192.0.2.53\n---\nIt is Unbound.")
    assert [entry.text for entry in read(tmp_path / "memory").entries] == [
        "[Bad](bad.md) — hook",
        "DNS at 192.0.2.53",
        "It is Unbound.",
    ]


def test_a_heading_does_not_make_a_lasting_fact_of_an_event(home, tmp_path):
    work = home.profile("work")
    day = work.handles().clock.now().date() - timedelta(days=60)
    page = "## Matin\n- Envoyé la facture F-2026-014 à Tanguy\n## Orvanne\n- Envoyé le devis\n"
    page += "- relance client pour la facture\n- Le TJM est de 580 €\n"
    write(tmp_path / f"oc/memory/{day}.md", page)
    apply(home, plan(home, tmp_path / "oc"))
    assert not inbox.waiting(home)
    assert holding(home.path / "banks/work", "Envoyé la facture")
    assert not holding(home.path / "banks/work", "Matin")
    work.retain([Episode("Soir : Envoyé le contrat à Halden", day)])
    assert [episode.text for episode in ripe(work.handles())] == ["Orvanne: Le TJM est de 580 €"]


@pytest.mark.parametrize("level", [0, 1, 2, 3, 4])
@pytest.mark.parametrize(
    ("headings", "text"),
    [
        (["Dislikes"], "Long answers"),
        (["Do not"], "Use emojis in replies"),
        (["No longer true", "Grafana"], "Version: 11.2"),
        (["Things that I have tried over the years and would not ever want to do again"], "Tabs"),
    ],
)
def test_a_heading_s_meaning_goes_with_its_entry_to_any_level(home, planned, headings, text, level):
    above = "".join(f"{'#' * depth} {title}\n" for depth, title in enumerate(headings, 2))
    found = planned(f"{above}- {text}\n")
    entry = replace(found.entries[0].moved("homelab", level), about_user=True)
    apply(home, replace(found, entries=(entry,)), override=True)
    handles = home.profile("homelab").handles()
    written = [
        *(path.read_text() for path in folder(home, "homelab").rglob("*.md")),
        *(episode.text for episode in handles.banks.timeline()),
        *(proposal.texts()[1] for proposal in handles.changes.proposals()),
    ]
    [holder] = [each for each in written if text in each]
    assert all(title in holder for title in headings)


def test_a_dislike_is_offered_to_other_profiles_as_one(home, planned):
    found = planned("## Dislikes\n- Long answers\n")
    apply(home, replace(found, entries=(found.entries[0].moved("common", 1),)))
    [offer] = home.profile("work").handles().changes.proposals()
    assert "- Dislikes: Long answers" in offer.texts()[1]


@pytest.mark.parametrize("heading", ["Outdated", "Périmé", "Archive\n### Network"])
def test_what_may_no_longer_hold_is_unsure(planned, heading):
    assert places(planned(f"## {heading}\n- The router is at 192.0.2.1.\n")) == ["?"]


@pytest.mark.parametrize(
    "block",
    [
        "Do NOT approve changes that\npropose, for caches:\n- a longer life\n- a global key",
        "Ne jamais accepter un devis qui\nprévoit, pour le client :\n\n- un forfait\n- une régie",
        "Never restart the proxy during\nworking hours without asking.",
        "Never do any of these things in production:\nrestart the proxy\nDrop a table",
        "Step 1: the disk is unmounted\nStep 2: copy the files\n\nStep 3: 192.0.2.4 was pinged",
        "- **Étape 1** : arrêter le NAS\n- **Étape 2** : le disque est dans la baie 3",
        "### Step 1: Stop\nThe proxy is on hv-02.\n### Step 2: Copy\n- Always use rsync",
        "1. **Plan**: write the list\n2. **Host**: hv-02\n3. **Check**: the log is clean",
    ],
)
def test_a_block_that_only_makes_sense_whole_is_one_entry(read, tmp_path, block):
    file = write(tmp_path / "m.md", f"## Release\n{block}\n\n## Other\nThe NAS is old.")
    assert [entry.text for entry in read(file).entries] == [block, "The NAS is old."]


def test_what_the_other_agent_scored_by_itself_is_skipped(read, tmp_path):
    text = """\
        - Candidate: Ines Morel, for the sales job
        - Candidate: The NAS is old [score=0.81 recalls=0 source=memory/a.md:1-1]
        - Candidate: The NAS is slow
          - confidence: 0.62
          - recalls: 0
        <!-- openclaw:dreaming:rem:start -->
        - No strong patterns surfaced.
        <!-- openclaw:dreaming:rem:end -->
        - The NAS has four disks.
    """
    kept = [e.text for e in read(write(tmp_path / "MEMORY.md", text)).entries if not e.skip]
    assert kept == ["Candidate: Ines Morel, for the sales job", "The NAS has four disks."]


def test_a_repository_s_instructions_go_to_one_note(home, tmp_path):
    text = """\
        # Ledgerly
        Ledgerly sends the invoices of our clients.
        ## Commands
        - Always run `make test` before a commit.
        - `docker compose up` starts the proxy and the database server.
        ## Style
        - Prefer short functions.
        - Each quote and invoice has a VAT rate.
        - A client's deposit is billed first.
        - The tests are graded by a score.
    """
    found = plan(home, write(tmp_path / "repo/CLAUDE.md", text))
    assert {(e.profile, e.level, e.note) for e in found.entries} == {("work", 3, "Ledgerly")}


def test_a_file_that_mixes_a_life_is_still_sorted(planned):
    found = planned(
        "# Ines\n- Prefers short answers.\n- Always run `make test` before a commit.\n"
        "- The router at 192.0.2.1 serves DHCP.\n- The client Halden pays invoices at 60 days.\n"
    )
    assert places(found) == [("common", 1), "?", ("homelab", 3), ("work", 3)]
