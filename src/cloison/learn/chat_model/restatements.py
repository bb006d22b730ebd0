"""Whether what the chat model restates is supported by the passages that it cites."""

from collections.abc import Sequence

from cloison.episodes.episode import Record
from cloison.language import split
from cloison.language.patterns import LazyPattern
from cloison.learn.chat_model.request import Statement
from cloison.learn.echoes import LIST_ITEM
from cloison.learn.support import is_denied
from cloison.search.terms import content_terms, is_english, is_french, terms, words

NEW_SHARE = 0.25
"""So many of its terms may be the model's own, and never more than one."""
LOST_SHARE = 0.5

_CAPITALISED = LazyPattern(r"\b [A-ZÀ-Þ] \w+")
_DIGIT = LazyPattern(r"\d")


def cited(text: str, statement: Statement, option: str) -> list[Record]:
    """The sentence's own passage, and each that lends the restatement a term."""
    added = set(content_terms(text)) - set(terms(statement.text))
    lenders = (p for p in statement.leans_on if added.intersection(terms(_usable(p, option))))
    return list(dict.fromkeys(filter(None, (statement.passage, *lenders))))


def fault(
    text: str, statement: Statement, option: str, sources: Sequence[Record], shown: str
) -> str | None:
    """Why it cannot be kept. `option` is what a choice picks, and `shown` the whole request."""
    is_choice = statement.judged.verdict.kind == "choice"
    said = option if is_choice and option else statement.text
    known = "\n".join([statement.text, *(_usable(passage, option) for passage in sources)])
    own, meant = set(content_terms(text)), set(content_terms(said))
    new, lost = own - set(terms(known)), meant - set(terms(text))
    if len(text) > split.PASSAGE_CHARACTERS:
        return "It is longer than a passage."
    if _figures(text) - _figures(known) or _names(text) & new:
        return "It holds a name or a figure that its passages lack."
    # A word taken from elsewhere in the request would outlive its source, if that is forgotten.
    if len(new) > min(NEW_SHARE * len(own), 1) or new.intersection(terms(shown)):
        return "It holds words that its passages lack."
    if is_choice:
        is_unfaithful = lost == meant  # It may shorten the option, but must name it.
    else:
        drops_a_value = _figures(said) - _figures(text) or _names(said.partition(" ")[2]) & lost
        # One word out and another in is how "accepts" becomes "rejects".
        is_unfaithful = bool(drops_a_value or (new and lost)) or len(lost) > LOST_SHARE * len(meant)
    if is_unfaithful:
        return "It leaves out what the sentence says."
    if is_denied(text) != is_denied(said):
        return "It adds or drops a negation."
    if {_language(text), _language(statement.text) or _language(known)} == {"en", "fr"}:
        return "It is in another language."
    if not own - new - set(terms(statement.text)):
        return "It adds nothing to the sentence."
    return None


def _usable(passage: Record, option: str) -> str:
    """Of a reply's list, only the item that the user picked."""
    text = passage.text
    if passage.voice != "assistant":
        return text
    parts = (text[span.start : span.end] for span in split.sentences(text))
    return "\n".join(p for p in parts if not LIST_ITEM.match(p) or (option and p.endswith(option)))


def _figures(text: str) -> set[str]:
    return {word for word in words(text) if _DIGIT.search(word)}


def _names(text: str) -> set[str]:
    return set(terms(" ".join(_CAPITALISED.findall(text))))


def _language(text: str) -> str:
    return "fr" if is_french(words(text)) else "en" if is_english(words(text)) else ""
