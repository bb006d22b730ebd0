from pathlib import Path

import pytest
from ruamel.yaml import YAML

import cloison.skills
from cloison.skills.audit import audit
from cloison.skills.skill import slug

MANIFESTS = sorted(Path(cloison.skills.__file__).parent.glob("bundled/*/*/SKILL.md"))
CALLS = {
    "Faisons le bilan de la semaine": "weekly-review",
    "Let's go through the week and set priorities": "weekly-review",
    "Turn this article into wiki notes": "ingest-source",
    "Ingère cet article": "ingest-source",
    "Ma mémoire résidente est pleine, fais de la place": "place-knowledge",
    "Where should I store this?": "place-knowledge",
}
ORDINARY = (
    "Quel est le tarif d'Orvanne ?",
    "What does the wiki say about the NAS?",
    "Search the wiki for the router",
    "Plan our meals for next week",
    "Review my diff",
    "Rédige le compte rendu de la réunion",
    "How much memory does hv-02 have?",
    "Retiens que je ne travaille pas le mercredi",
)


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda path: path.parent.name)
def test_a_bundled_skill_follows_the_format_and_passes_the_audit(manifest):
    fields = YAML(typ="safe").load(manifest.read_text(encoding="utf-8").split("---\n")[1])
    assert fields.keys() == {"name", "description", "license", "metadata"}
    assert fields["name"] == slug(fields["name"]) == manifest.parent.name
    assert len(fields["description"]) <= 1024
    assert all(isinstance(value, str) for value in fields["metadata"].values())
    assert audit({path.name: path.read_bytes() for path in manifest.parent.iterdir()}, "") == ()


def test_bundled_skills_load_for_their_task_and_no_other(place, embedder):
    skills = place.open(("category:knowledge",))
    loaded = {message: place.loaded(message, embedder, skills) for message in (*CALLS, *ORDINARY)}
    assert {message: names for message, names in loaded.items() if names} == {
        message: [name] for message, name in CALLS.items()
    }
