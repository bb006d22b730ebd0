"""What a reply only repeats is not recorded, or memory would feed on itself."""

from collections.abc import Iterable, Sequence

from cloison.handles import Handles
from cloison.learn.exchange import Exchange
from cloison.learn.judge import LIKELY, Judge, Sentence
from cloison.levels.banks.nearest import nearest
from cloison.records.verdict import STATED
from cloison.search.analysis import content_terms, terms
from cloison.search.classifier import Features, trained, wording
from cloison.text.patterns import LazyPattern

EPISODES_COMPARED = 5
NEW_SHARE = 0.25
"""A sentence with no more new terms than this, and no new name or figure, says nothing new."""
NEW_TERMS_OF_AN_ANSWER = 4
"""An answer from memory may wrap it in so many: "You told me earlier that…"."""
_FEWEST_TERMS_OF_AN_ITEM = 3
_LONGEST_GIVEN = 40_000

_NAME_OR_FIGURE = LazyPattern(r"(?<=[\w,]\ ) [A-ZÀ-Þ]\w+ | `[^`\n]+` | \w*[\d_/=]\w*")
LIST_ITEM = LazyPattern(r"[ \t*]* (?: [-*•] | \(? (?P<label> \d\d? | [A-Za-z] ) [.)] ) [ \t*]+")


def left_out(
    handles: Handles,
    exchange: Exchange,
    said: Sequence[Sentence],
    replied: list[Sentence],
    judge: Judge,
) -> list[Sentence]:
    """The reply, without the sentences that it took from memory or from the user's statements."""
    if not replied:
        return []
    typed = [sentence for sentence in said if sentence.reading]
    stated = (s.text for s in typed if s.verdict.kind in STATED or s.verdict.asked)
    hidden = (entry.message.text for entry in exchange.earlier if entry.hidden)
    sources = [*_shown(handles, exchange, typed, judge), *hidden]
    asked, own = _terms_of(sentence.text for sentence in typed), _terms_of(stated)
    # Each source alone, or common words scattered over several would add up to any sentence.
    known = [_terms_of([source]) for source in sources]
    from_memory = any(map(asks_of_the_past, typed))
    return [
        sentence
        for sentence in replied
        if not _repeats(sentence.text, own, set(), from_memory=False)
        and not any(_repeats(sentence.text, source, asked, from_memory) for source in known)
    ]


def shares(sentence: Sentence, texts: Sequence[str]) -> bool:
    """Whether it speaks of the same thing as one of these texts."""
    own = set(content_terms(sentence.text)) if texts else set()
    return any(len(own.intersection(content_terms(text))) > 1 for text in texts)


def asks_of_the_past(sentence: Sentence) -> bool:
    if sentence.reading is None or sentence.verdict.kind != "request":
        return False
    seen = Features(sentence.reading.vector, wording(sentence.text))
    aims = trained("questions").answers(seen)["aim"]
    return aims["own"] + aims["decided"] >= LIKELY


def _shown(
    handles: Handles, exchange: Exchange, typed: Sequence[Sentence], judge: Judge
) -> list[str]:
    """Another program does not say what it gave its model, so this is what it could have given."""
    levels = handles.levels
    shown = [
        *exchange.given,
        *(named.text for named in levels.reference.named_in(exchange.message)),
    ]
    shown += (line for file in levels.resident.files for line in file.text().split("\n"))
    if asking := max(typed, key=lambda s: (s.verdict.kind == "request", len(s.text)), default=None):
        for bank in levels.banks.readable:
            near = nearest(bank, judge.embedder, asking.text, asking.vector, EPISODES_COMPARED)
            shown += (each.record.text for each in near if each.record.ref != exchange.ref)
    return list(filter(None, shown))


def _repeats(text: str, source: set[str], asked: set[str], from_memory: bool) -> bool:
    own = set(content_terms(text))
    borrowed, new = (own & source) - asked, own - source - asked
    if not borrowed or new.intersection(terms(" ".join(_NAME_OR_FIGURE.findall(text)))):
        return False
    if LIST_ITEM.match(text) and len(own) < _FEWEST_TERMS_OF_AN_ITEM:
        return False  # An option that the user may pick.
    is_an_answer = from_memory and source & asked and len(new) <= NEW_TERMS_OF_AN_ANSWER
    return bool(is_an_answer) or len(new) <= max(NEW_SHARE * len(own), len(borrowed) > 2)


def _terms_of(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in terms(text[:_LONGEST_GIVEN])}
