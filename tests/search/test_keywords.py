import math

import numpy as np
import pytest

from cloison.search.keywords import Statistics, best
from cloison.storage.postings import Matches


def matches(documents=10, **postings):
    rows = {term: np.array(found, np.int64) for term, found in postings.items()}
    return Matches(documents, documents * 8, rows)


def test_one_mention_at_mean_length_scores_the_rarity():
    assert best(matches(nas=[(7, 1, 8)]), 5) == [(7, pytest.approx(math.log(1 + 9.5 / 1.5)))]


def test_both_terms_beat_the_rare_one_which_beats_the_common_one():
    found = matches(rare=[(1, 1, 8), (2, 1, 8)], common=[(doc, 1, 8) for doc in range(2, 9)])
    assert [doc for doc, _ in best(found, 3)] == [2, 1, 3]


def test_repeats_help_and_length_hurts():
    found = matches(nas=[(1, 1, 40), (2, 1, 8), (3, 3, 8)])
    assert [doc for doc, _ in best(found, 9)] == [3, 2, 1]


def test_nothing_matches():
    assert best(matches(documents=0), 5) == []


def test_pooled_statistics_are_those_of_one_index():
    apart = Statistics.of([matches(2, nas=[(1, 1, 8)]), matches(8, nas=[(1, 1, 8)])])
    assert apart == Statistics.of([matches(10, nas=[(1, 1, 8), (3, 1, 8)])])
