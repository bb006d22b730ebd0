import csv
import tomllib
import zlib
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from cloison.episodes.mission import Mission
from cloison.search.embedder import unit_vectors
from cloison.search.terms import content_terms

EPISODES = Path(__file__).parents[2] / "benchmarks" / "data" / "missions.tsv"
GARDEN = Mission("gardening: roses, pruning, compost", ("money", "engines: piston, gearbox"))
ON_ENGINES = "the gearbox and one piston of these engines"


class WordEmbedder:
    """One dimension a word. `shared` adds a part common to all texts, as some real models have."""

    def __init__(self, shared=0.0):
        self.name = f"words+{shared}"
        self.shared = shared
        self.calls = 0

    def embed(self, texts):
        self.calls += 1
        vectors = np.zeros((len(texts), 4096))
        for vector, text in zip(vectors, texts, strict=True):
            vector[[zlib.crc32(term.encode()) % 4095 for term in content_terms(text)]] = 1
            vector /= np.linalg.norm(vector) or 1
            vector[-1] = self.shared
        return vectors


def refusals(mission, texts, embedder):
    pairs = zip(texts, unit_vectors(embedder, texts), strict=True)
    return [mission.refusal_by_topic(text, vector, embedder) for text, vector in pairs]


def starter(bank):
    path = files("cloison") / f"starter/{bank}/bank.toml"
    settings = tomllib.loads(path.read_text("utf-8"))
    return Mission(settings["mission"], tuple(settings["never"]))


def test_an_entry_is_a_detector_or_a_topic():
    assert (GARDEN.detectors, GARDEN.topics) == (("money",), ("engines: piston, gearbox",))


def test_a_detector_refuses_with_its_name_and_the_excerpt():
    reason = GARDEN.refusal_by_pattern("Le rosier a coûté 18 € au marché")
    assert reason == "Its mission forbids money, and the text holds '18 €'."


def test_only_the_named_detectors_refuse():
    assert GARDEN.refusal_by_pattern("The sprinkler is at 192.0.2.14") is None


@pytest.mark.parametrize("shared", [0, 1, 3])
def test_a_topic_refuses_alike_on_any_cosine_scale(shared):
    texts = [ON_ENGINES, "pruning the roses near the engines and compost", "nothing in particular"]
    assert refusals(GARDEN, texts, WordEmbedder(shared)) == [
        'Its mission forbids the topic "engines", and the text is about that.',
        None,
        None,
    ]


def test_a_word_or_two_is_never_judged():
    assert refusals(GARDEN, ["piston", "gearbox piston 12"], WordEmbedder()) == [None, None]


def test_an_embedder_that_tells_nothing_apart_refuses_nothing():
    assert refusals(GARDEN, [ON_ENGINES], WordEmbedder(shared=1e6)) == [None]


def test_a_mission_needs_no_description():
    assert refusals(Mission(never=GARDEN.never), [ON_ENGINES], WordEmbedder())[0]


def test_nothing_is_embedded_without_topics_or_texts():
    embedder = WordEmbedder()
    assert Mission("x", ("money", " ")).refusal_by_topic(ON_ENGINES, np.ones(2), embedder) is None
    assert refusals(GARDEN, [], embedder) == []
    assert embedder.calls == 0


def test_the_mission_is_embedded_once_for_each_embedder():
    mission, first, second = Mission(GARDEN.holds, GARDEN.never), WordEmbedder(), WordEmbedder(1)
    refusals(mission, [ON_ENGINES], first)
    calls_of_one_check = first.calls
    refusals(mission, [ON_ENGINES], second)
    refusals(mission, [ON_ENGINES], first)
    assert (first.calls, second.calls) == (calls_of_one_check + 1, calls_of_one_check)
    assert (mission, hash(mission)) == (GARDEN, hash(GARDEN))


@pytest.mark.parametrize(
    ("bank", "stray", "topic"),
    [
        ("homelab", "Orvanne signed the maintenance contract for a year", "client business"),
        ("personal", "J'ai migré les machines virtuelles vers Proxmox", "running a home server"),
        ("work", "Le médecin a renouvelé mon ordonnance pour l'asthme", "my health"),
        ("education", "J'ai reconfiguré le routeur wifi de la maison", "the homelab"),
    ],
)
def test_a_starter_mission_keeps_its_own_and_refuses_a_stray(bank, stray, topic, embedder):
    lines = [line for line in EPISODES.read_text("utf-8").splitlines() if line[0] != "#"]
    rows = csv.DictReader(lines, delimiter="\t")
    own = [row["text"] for row in rows if row["domain"] in (bank, "any")]
    mission = starter(bank)
    *kept, refused = refusals(mission, [*own, stray], embedder)
    assert not any(map(mission.refusal_by_pattern, own))
    assert [text for text, reason in zip(own, kept, strict=True) if reason] == []
    assert topic in refused


def test_a_topic_of_one_word_is_understood_in_another_language(embedder):
    mission = Mission("Servers and networks", ("cooking",))
    texts = [
        "Ma recette de soupe : poireaux, pommes de terre et crème",
        "Le serveur redémarre toutes les nuits",
    ]
    assert [bool(reason) for reason in refusals(mission, texts, embedder)] == [True, False]
