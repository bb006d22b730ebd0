"""The score of an episode: a sum of named signals, each a measure times its weight."""

import numpy as np

from cloison.levels.banks.mirror import Table
from cloison.levels.banks.ranking.cues import Cues, Kind
from cloison.levels.banks.ranking.evidence import Evidence, Floats

# Fitted as a softmax over the episodes of a bank, then rounded. One point is about e to 1 odds.
WORDS = 5.5
MEANING = 0.6
THREAD_WORDS = 2.5
THREAD_MEANING = 0.4
ANSWER = 0.3  # of the meaning of the question that the episode replies to
SEQUEL = 0.3  # of the meaning of the turn before last, which is usually the same speaker's
SPEAKER = 2.5
DATE = 4.0
SAYS_WHEN = 1.5
SUBSTANCE = 1.0
VAGUENESS = -0.5  # for a turn with no name or figure, and again for one with no time
OPENING = 0.75  # a thread opens with its news
FOLLOWED_TOPIC, NEARBY_TOPIC = 3.0, 1.0
RERANKER = 0.5  # of a cross-encoder's logit

# Substance grows with the characters that a turn states, from a bare "ok" to a full statement.
BARE_STATEMENT, FULL_STATEMENT = 20, 200


def weigh(evidence: Evidence, cues: Cues) -> dict[str, Floats]:
    table, meaning = evidence.view.table, evidence.meaning
    in_thread = THREAD_WORDS * evidence.words + THREAD_MEANING * meaning
    topic = FOLLOWED_TOPIC if cues.kind is Kind.FOLLOW_UP else NEARBY_TOPIC
    return {
        "words": WORDS * evidence.words,
        "meaning": MEANING * meaning,
        "thread": _best_of_thread(table, in_thread),
        "lead-in": _lead_in(table, meaning),
        "speaker": np.float32(SPEAKER) * evidence.speaker,
        "date": DATE * evidence.time,
        "when": np.float32(SAYS_WHEN * cues.asks_when) * table.dated,
        "substance": _substance(table),
        "topic": topic * evidence.topic,
    }


def _best_of_thread(table: Table, scores: Floats) -> Floats:
    """An episode in no thread is its own, so facts and turns compete on equal terms."""
    best = np.full_like(scores, -np.inf)
    np.maximum.at(best, table.thread, scores)
    return best[table.thread]


def _lead_in(table: Table, meaning: Floats) -> Floats:
    lent = np.maximum(meaning, 0)
    passed_on = ANSWER * lent * table.asks + SEQUEL * lent[table.previous]
    return np.asarray(passed_on[table.previous], np.float32)


def _substance(table: Table) -> Floats:
    """A short turn is usually filler. A short fact that stands alone is not."""
    stated = np.minimum(table.stated, FULL_STATEMENT).astype(np.float32)
    fullness = np.log((stated + BARE_STATEMENT) / (FULL_STATEMENT + BARE_STATEMENT))
    replies, replied_to = table.previous > 0, table.following > 0
    opens = replied_to & ~replies
    vagueness = np.add(~table.specific, ~table.dated, dtype=np.float32)
    as_a_turn = SUBSTANCE * fullness + VAGUENESS * vagueness
    substance = as_a_turn * (replies | replied_to) + np.float32(OPENING) * opens
    return np.asarray(substance, np.float32)
