from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from cloison.episodes.ranking.question import MOST_PERIODS, MOST_TERMS, Kind, ParsedQuestion
from cloison.search.query import Query
from cloison.search.terms import terms

WORDS = [
    "ok", "merci", "et", "when", "it", "hier", "en mai", "Orvanne", "hv-02", "a-t-on", "1 250",
    "l'été", "合同", "C++", "?", "İ", "²", "NOT", '"',
]  # fmt: skip
messages = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12).map(" ".join)


def cues(text, history=()):
    return ParsedQuestion.read(Query(text, None, history), date(2026, 6, 10))


@given(messages, st.lists(messages, max_size=3))
def test_any_message_asks_only_for_terms_that_its_own_words_are_indexed_under(text, history):
    read = cues(text, history)
    assert {*read.terms, *read.proper} <= set(terms(text))
    assert set(read.vocabulary) <= {term for said in (text, *history) for term in terms(said)}
    assert len(read.terms) <= MOST_TERMS
    assert len(read.periods) <= MOST_PERIODS
    assert history or read.kind is not Kind.FOLLOW_UP


@given(messages)
def test_a_message_that_names_something_is_never_small_talk(text):
    assert cues(f"{text} Belcastel").kind is Kind.QUESTION
