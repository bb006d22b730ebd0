"""A few lines in the journal for each conversation: what was decided, done and left open."""

from collections.abc import Mapping, Sequence

from cloison.conversations.progress import digest
from cloison.handles import Handles
from cloison.language.tokens import shorten
from cloison.learn.exchange import AUTHOR, Exchange, LearningReport
from cloison.learn.judge import Sentence

MOST_LINES = 5
"""For one conversation on one day."""
SURE = 0.6
_LONGEST = 200
LABELS = {"decision": "Decided", "choice": "Decided", "done": "Done", "todo": "Open"}


def note(
    handles: Handles,
    exchange: Exchange,
    sentences: Sequence[Sentence],
    options: Mapping[str, str],
    learned: LearningReport,
) -> None:
    entries = [entry for sentence in sentences if (entry := _entry(sentence, options))]
    if not entries or not exchange.conversation:
        return
    lines, file = handles.conversations.line_sources(), handles.journal.file(exchange.at.date())
    for entry in entries:
        written = lines.in_file(file, exchange.conversation)
        if digest(entry) in written or len(written) >= MOST_LINES:
            continue
        if entry in handles.journal.entries(exchange.at.date()):
            continue  # As after a kill between writing a line and noting its source.
        why = f"from {exchange.ref}"
        if change := handles.journal.add(entry, by=AUTHOR, why=why, at=exchange.at):
            lines.add(change.id, file, entry, exchange.conversation, exchange.ref)
            learned.journal.append(entry)


def _entry(sentence: Sentence, options: Mapping[str, str]) -> str | None:
    verdict = sentence.verdict
    if verdict.voice != "user" or sentence.held or verdict.sureness < SURE:
        return None
    text = options.get(sentence.text) if verdict.kind == "choice" else sentence.text
    label = LABELS.get(verdict.kind)
    return f"{label}: {shorten(' '.join(text.split()), _LONGEST)}" if label and text else None
