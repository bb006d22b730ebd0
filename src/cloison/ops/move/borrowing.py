"""Finds the sentences that a model took from a profile's memory, which must not leave with a move.

A sentence that is cut for nothing is a smaller harm than one that crosses the wall.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from cloison.conversations.transcript import ATTACHED, Conversation, Entry
from cloison.episodes.episode import Record
from cloison.handles import Handles
from cloison.language.wrapping import unwrapped
from cloison.learn import journal
from cloison.learn.erasure.wording import Matcher, Wording, sentences
from cloison.past_conversations import ORIGIN
from cloison.search.terms import terms

EPISODES_COMPARED = 20
"""With each sentence, in each bank."""
NEW_TERMS_OF_AN_ANSWER = 4
TERMS_OF_A_QUOTE = 3


def in_conversation(
    handles: Handles,
    header: Conversation,
    entries: Sequence[Entry],
    records: Sequence[Record],
    learnt: Collection[str],
) -> set[str]:
    """Return those of a conversation's replies, of its `records` and of the lines `learnt` from it.

    What the user wrote, attached or had fetched is the conversation's own.
    """
    moving = {f"episode:{record.id}" for record in records} | {f"{ORIGIN}{e.seq}" for e in entries}
    own, shown = list[str](), list(header.view.standing.values())
    written = [header.title, *(record.text for record in records), *learnt]
    for entry in entries:
        text = entry.message.text
        if entry.message.role == "user":
            own.append(typed := unwrapped(text))
            shown += set(sentences(text)) - set(sentences(typed))
        else:
            (written if entry.message.role == "assistant" else shown).append(text)
        written += entry.replaced
        for piece in (piece for piece in entry.pieces if piece.origin not in moving):
            is_fetched = not piece.origin and piece.source.startswith(("http://", "https://"))
            is_own = is_fetched or piece.origin == f"store:{ATTACHED}{header.id}"
            (own if is_own else shown).append(piece.text)
    own += (record.text for record in records if record.voice == "user")  # As they corrected it.
    return among(handles, written, own, records, shown, learnt)


def among(
    handles: Handles,
    written: Iterable[str],
    own: Iterable[str],
    moving: Iterable[Record],
    shown: Iterable[str] = (),
    learnt: Collection[str] = (),
) -> set[str]:
    """Return the sentences of `written` that draw on anything but `own`, `moving` and `learnt`.

    `shown` is what a model is known to have been sent. Another program does not say, so each
    sentence is also compared with resident memory, and with the episodes that are most like it.
    """
    said, ids = terms_of(own), {record.id for record in moving}
    standing = [handles.identity.read(), *(file.text() for file in handles.memory.files)]
    lines = {line for text in (*shown, *standing) for line in sentences(text)}.difference(learnt)
    matcher = Matcher(map(Wording.of, lines))

    def sources(sentence: str) -> Iterator[tuple[Wording, bool]]:
        yield from ((source, True) for _, near in matcher.near(sentence) for source in near)
        for bank in handles.banks.readable:
            alike = (r.text for r in bank.alike(sentence, EPISODES_COMPARED) if r.id not in ids)
            yield from ((Wording.of(part), False) for text in alike for part in sentences(text))

    new = {s: Wording.of(s) for text in written for s in sentences(text) if not is_within(s, said)}
    return {
        sentence
        for sentence, worded in new.items()
        if any(
            _draws_on(worded, source, said, was_shown=known) for source, known in sources(sentence)
        )
    }


def terms_of(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in terms(text)}


def is_within(text: str, covered: set[str]) -> bool:
    """Whether it has no term of its own, apart from the journal's label, a date and a source."""
    labels = terms_of(journal.LABELS.values())
    return all(Wording.of(sentence).terms - labels <= covered for sentence in sentences(text))


def _draws_on(sentence: Wording, source: Wording, said: set[str], *, was_shown: bool) -> bool:
    """Whether a sentence has words of the source's that the user did not supply, beyond chance."""
    shared = sentence.terms & source.terms
    if not (taken := shared - said):
        return False
    is_named = any(len(term) > 1 for term in taken & (sentence.specific | source.specific))
    is_most = 2 * len(shared) >= min(len(sentence.terms), len(source.terms))
    adds_little = len(sentence.terms - shared - said) <= NEW_TERMS_OF_AN_ANSWER
    answers = adds_little and 2 * len(source.terms & said) >= len(source.terms)
    is_quoted = was_shown and (is_named or len(taken) >= TERMS_OF_A_QUOTE)
    return answers or is_quoted or (len(shared) > 1 and (is_named or is_most))
