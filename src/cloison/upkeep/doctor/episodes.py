"""Level 4: episodes that their bank should not hold, or has outgrown. Paths are from the home."""

from collections.abc import Iterator, Sequence

from cloison.levels.banks.bank import Bank
from cloison.profile import Profile
from cloison.search.embedder import Embedder
from cloison.storage.database import Row
from cloison.text.secrets import redact
from cloison.text.tokens import shorten
from cloison.upkeep import promotion
from cloison.upkeep.doctor.finding import Symptom

_EPISODES_PER_READ = 2000
_SHOWN_CHARACTERS = 80
_BATCH = (
    "SELECT seq, id, text, withheld, "
    "(SELECT vector FROM vectors WHERE embedder = ? AND vectors.seq = episodes.seq "
    "AND verdict IS NULL) "  # A recorded passage was judged sentence by sentence.
    "FROM episodes WHERE seq > ? ORDER BY seq LIMIT ?"
)


def ripe(profile: Profile) -> Iterator[Symptom]:
    """What a note should say takes judgement, so `--fix` leaves this to `promote`."""
    if (writer := profile.banks.writable) is None:
        return
    for episode in promotion.ripe(profile):
        yield Symptom(
            *("ripe-episode", 4, f"banks/{writer.name}", None),
            f"Episode {episode.id}, {_quoted(episode.text)}, has become a lasting fact. "
            f"{episode.reason}",
            f"Write it into the wiki with `cloison -p {profile.name} promote {episode.id}`.",
            episode.id,
        )


def against_mission(bank: Bank, embedder: Embedder | None) -> Iterator[Symptom]:
    """As the mission reads now. Topics are judged by the stored vectors, not embedded again."""
    for rows in _batches(bank, embedder.name if embedder else ""):
        by_topic = _by_topic(bank, [row for row in rows if row[-1]], embedder)
        for _, episode, text, withheld, _ in rows:
            if why := withheld or bank.mission.refusal_by_pattern(text) or by_topic.get(episode):
                keep = f"`bank release {episode}`" if withheld else "widen the mission in bank.toml"
                yield Symptom(
                    *("against-mission", 4, f"banks/{bank.name}", None),
                    f"Episode {episode}, {_quoted(text)}, does not belong in this bank. {why}",
                    f"Retain it where it belongs and `forget {episode}`, or {keep}.",
                    episode,
                )


def _batches(bank: Bank, embedder: str) -> Iterator[list[Row]]:
    """Each in a read of its own, so that no writer waits for the whole examination."""
    last = 0
    while True:
        with bank.database.read() as tx:
            rows = tx.rows(_BATCH, embedder, last, _EPISODES_PER_READ)
        if not rows:
            return
        last = rows[-1][0]
        yield rows


def _by_topic(bank: Bank, rows: Sequence[Row], embedder: Embedder | None) -> dict[str, str | None]:
    if not (embedder and rows and bank.mission.topics):
        return {}
    import numpy as np

    _, ids, texts, _, packed = zip(*rows, strict=True)
    vectors = np.stack([np.frombuffer(vector, np.int8) for vector in packed]).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1)
    judged = zip(ids, texts, vectors, strict=True)
    return {i: bank.mission.refusal_by_topic(text, vector, embedder) for i, text, vector in judged}


def _quoted(text: str) -> str:
    return f'"{shorten(" ".join(redact(text).split()), _SHOWN_CHARACTERS)}"'
