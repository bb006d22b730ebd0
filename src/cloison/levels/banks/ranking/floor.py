"""The relevance floor: whether a message is about anything in the banks at all.

A score only orders episodes, and some episode always comes first. Relevance is absolute.
"""

import math

import numpy as np

from cloison.levels.banks.ranking.cues import Cues, Kind
from cloison.levels.banks.ranking.evidence import Evidence, Floats

# Relevance is the cosine plus these shares of the other evidence.
COVERAGE = 0.4
KNOWN_TERMS = 0.2
NAMED_SPEAKER = 0.1
FOLLOWED_TOPIC = 0.4
FLOOR = 0.45

# A long request is mostly instructions, which dilute its subject and blur its vector. Its coverage
# is counted as if it had only this many terms, and a name that it shares with an episode counts.
LONGEST_SUBJECT = 10
SHARED_NAME = 0.3

# Without a vector, relevance is the coverage itself. A term that no episode has then weighs as an
# average one, not as the rarest: a small bank lacks most words, however ordinary.
KEYWORD_FLOOR = 0.24

# The more episodes, the better the best chance resemblance: the floor rises with their logarithm.
RISE = 0.04
SMALL_BANK, LARGE_BANK = 5, 10_000

# "And the capital of Peru?" continues nothing: the topic only lifts what has this much relevance.
FOOTHOLD = 0.15

# Once one episode has cleared the floor, others may join it from just below, if they score near it.
SLACK = 0.1
SCORE_GAP = 5.0


def clearance(evidence: Evidence, cues: Cues) -> Floats:
    """How far above the floor each episode stands. Below it, the number is negative."""
    if cues.kind is Kind.RECAP:
        return np.where(evidence.time == 1, np.float32(0), np.float32(-np.inf))
    size = min(max(evidence.episodes, SMALL_BANK), LARGE_BANK)
    rise = RISE * math.log(size / SMALL_BANK)
    if cues.kind is Kind.FOLLOW_UP and not cues.has_subject:  # a bare "why?" has only the topic
        return np.asarray(np.square(evidence.topic) - FLOOR - rise, np.float32)
    relevance, floor = _relevance(evidence, cues)
    relevance += np.float32(NAMED_SPEAKER) * evidence.speaker
    if len(cues.terms) > LONGEST_SUBJECT:
        relevance += np.float32(SHARED_NAME) * evidence.proper
    if cues.kind is Kind.FOLLOW_UP:
        relevance += FOLLOWED_TOPIC * evidence.topic * (relevance >= FOOTHOLD)
    return relevance - floor - rise


def _relevance(evidence: Evidence, cues: Cues) -> tuple[Floats, Floats | float]:
    coverage = evidence.coverage * max(len(cues.terms) / LONGEST_SUBJECT, 1)
    keywords = np.minimum(coverage * (evidence.known_by_count / (evidence.known or 1)), 1)
    if evidence.cosines is None:
        return keywords, KEYWORD_FLOOR
    embedded = evidence.view.table.embedded
    hybrid = evidence.cosines + COVERAGE * np.minimum(coverage, 1) + KNOWN_TERMS * evidence.known
    floors = np.where(embedded, np.float32(FLOOR), np.float32(KEYWORD_FLOOR))
    return np.where(embedded, hybrid, keywords), floors
