"""Finds the sentences that a model took from a profile's memory, which must not leave with a move.

A sentence that is cut for nothing is a smaller harm than one that crosses the wall.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from cloison import attachments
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
USES_OF_A_RARE_NAME = 2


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
    for source in attachments.present(handles, ATTACHED + header.id):
        own += attachments.passages(handles, ATTACHED + header.id, source)
    own += (record.text for record in records if record.voice == "user")  # As they corrected it.
    # Only our own agent has a prefix, and tells what its model was sent.
    return among(handles, written, own, None if header.view.prefix else records, shown, learnt)


def among(
    handles: Handles,
    written: Iterable[str],
    own: Iterable[str],
    moving: Iterable[Record] | None,
    shown: Iterable[str] = (),
    learnt: Collection[str] = (),
) -> set[str]:
    """Return the sentences of `written` that draw on anything but `own`, `moving` and `learnt`.

    `shown` is what a model is known to have been sent, beside resident memory. Unless `moving` is
    None, it may have been sent any other episode too, since another program does not say.
    """
    messages = [set(terms(text)) for text in own]
    said, ids = set[str]().union(*messages), {record.id for record in moving or ()}
    standing = [handles.identity.read(), *(file.text() for file in handles.memory.files)]
    lines = {line for text in (*shown, *standing) for line in sentences(text)}.difference(learnt)
    matcher = Matcher(map(Wording.of, lines))

    @cache
    def is_asked_for(source: Wording) -> bool:
        return any(2 * len(source.terms & message) >= len(source.terms) for message in messages)

    def is_borrowed(text: str) -> bool:
        sentence = Wording.of(text)
        given = [source for _, near in matcher.near(text) for source in near]
        banks = () if moving is None else handles.banks.readable
        alike = (
            r for bank in banks for r in bank.alike(text, EPISODES_COMPARED) if r.id not in ids
        )
        stored = [Wording.of(part) for record in alike for part in sentences(record.text)]
        uses = Counter(term for source in (*given, *stored) for term in source.terms)
        for source in (*given, *stored):
            shared, was_shown = sentence.terms & source.terms, source in given
            taken, new = shared - said, sentence.terms - shared - said
            names = {term for term in taken & (sentence.specific | source.specific) if term[1:]}
            if was_shown and (names or len(taken) >= TERMS_OF_A_QUOTE):
                return True
            is_named = any(uses[name] <= USES_OF_A_RARE_NAME for name in names) and len(shared) > 1
            is_most = len(shared) > 1 and len(shared) > len(source.terms) / 2
            is_short = len(new) <= NEW_TERMS_OF_AN_ANSWER
            is_reworded = len(shared) > 1 and len(shared) > len(sentence.terms) / 2
            if taken and (
                is_named or is_most or is_reworded or (is_short and is_asked_for(source))
            ):
                return True
        return False

    found = {sentence for text in written for sentence in sentences(text)}
    return {text for text in found if not is_within(text, said) and is_borrowed(text)}


def terms_of(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in terms(text)}


def is_within(text: str, covered: set[str]) -> bool:
    """Whether it has no term of its own, apart from the journal's label, a date and a source."""
    labels = terms_of(journal.LABELS.values())
    return all(Wording.of(sentence).terms - labels <= covered for sentence in sentences(text))
