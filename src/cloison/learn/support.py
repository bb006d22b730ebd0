"""What the user's messages support, for those who check a model's write against them."""

from collections.abc import Iterable, Sequence

from cloison.conversations.transcript import Entry
from cloison.handles import Handles
from cloison.language.patterns import LazyPattern
from cloison.language.verdict import STATED, Verdict
from cloison.language.wrapping import unwrapped
from cloison.search.terms import content_terms, fold, terms

_NEGATION = LazyPattern(
    r"\b(?: not | no | never | cannot | without | ne | pas | jamais | rien | aucune? | sans )\b"
    r"| n't\b | \bn'"
)
_THE_USER = frozenset(terms("user utilisateur utilisatrice"))
_BINDING = ("always", "perhaps always", "this conversation")
_MOST_NEW_TERMS = 3
_SAME_MEANING = 0.7
"""A cosine. It is loose, since it only chooses among the sentences of one message."""


def verdicts(handles: Handles, said: Entry | str) -> list[tuple[str, Verdict]]:
    """The sentences in the user's own voice. A message that was not learnt from is judged now."""
    if isinstance(said, Entry) and said.judged is not None:
        found = [(said.message.text[j.start : j.end], j.verdict) for j in said.judged]
    else:
        from cloison.learn.judge import Judge

        message = unwrapped(said if isinstance(said, str) else said.message.text)
        sentences = Judge(handles.embedder, lambda _: None).sentences(message)
        found = [(sentence.text, sentence.verdict) for sentence in sentences]
    return [(text, verdict) for text, verdict in found if verdict.voice == "user"]


def binding(handles: Handles, entries: Iterable[Entry]) -> list[str]:
    """The instructions that still hold later in the conversation, as they were written."""
    said = (found for e in entries if e.message.role == "user" for found in verdicts(handles, e))
    return [
        text
        for text, verdict in said
        if verdict.withdraws or (verdict.holds in _BINDING and verdict.kind != "identity")
    ]


def asked_to_remember(handles: Handles, said: Entry | str) -> str:
    return " ".join(text for text, verdict in verdicts(handles, said) if verdict.asked)


def supports(handles: Handles, messages: Iterable[Entry | str], text: str) -> bool:
    """Whether each sentence of the text is one that the user stated, or a part of it.

    It may drop words and change their endings. It may add none, reorder none, and lose no negation.
    """
    from cloison.language.split import sentences

    claims = [text[span.start : span.end] for span in sentences(text)]
    wanted = set(content_terms(text))
    stated = [
        sentence
        for said in messages
        if wanted.intersection(terms(said if isinstance(said, str) else said.message.text))
        for sentence, verdict in verdicts(handles, said)
        if verdict.kind in STATED or verdict.asked
    ]
    return bool(claims) and all(any(_follows(c, said) for said in stated) for c in claims)


def restated(handles: Handles, sentences: Sequence[str], text: str) -> str | None:
    """The sentence that a model's text puts in other words, with no figure and little else new."""
    from cloison.learn.judge import Judge

    claimed = set(content_terms(text)) - _THE_USER
    vector, *vectors = Judge(handles.embedder, lambda _: None).vectors([text, *sentences])
    nearness = {
        sentence: (
            len(claimed.intersection(terms(sentence))),
            0.0 if vector is None or other is None else float(vector @ other),
        )
        for sentence, other in zip(sentences, vectors, strict=True)
    }
    if (nearest := max(nearness, key=nearness.__getitem__, default=None)) is None:
        return None
    (shared, cosine), new = nearness[nearest], claimed - set(terms(nearest))
    most = min(_MOST_NEW_TERMS, len(content_terms(nearest)) - 1)
    adds = len(new) > most or any(character.isdigit() for term in new for character in term)
    return nearest if not adds and (shared > len(new) or cosine >= _SAME_MEANING) else None


def as_learnt(handles: Handles, message: str, text: str, old: str) -> str:
    """A model's replacement for the line `old`, in the user's words if they earn that line too.

    Learning then finds its line there, and adds no twin. A text that keeps a part of the old line
    stays as it is.
    """
    from cloison.learn.judge import Judge

    said = Judge(handles.embedder, lambda _: None).sentences(unwrapped(message))
    nearest = restated(handles, [sentence.text for sentence in said], text)
    earned = next((s for s in said if s.text == nearest and s.verdict.holds == "always"), None)
    kept = set(content_terms(text)).intersection(content_terms(old)) - _THE_USER
    return earned.line if earned and kept <= set(terms(earned.line)) else text


def is_denied(text: str) -> bool:
    return bool(_NEGATION.search(fold(text)))


def _follows(claim: str, said: str) -> bool:
    claimed, remaining = [t for t in content_terms(claim) if t not in _THE_USER], iter(terms(said))
    agree = is_denied(claim) == is_denied(said)
    return bool(claimed) and agree and all(term in remaining for term in claimed)
