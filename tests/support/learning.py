"""A user who talks through `record`, and what their profile then holds."""

import warnings
from dataclasses import dataclass

from cloison import CloisonWarning
from cloison.language.outline import Outline


@dataclass(frozen=True)
class Told:
    conversation: str
    receipts: list[str]
    warnings: list[str]
    """Both are of the last turn."""


def say(profile, *turns, after=None):
    """Each turn is a message, or a message and its reply. `after` goes on with a conversation."""
    conversation = after and after.conversation
    for turn in turns:
        message, reply = (turn, "") if isinstance(turn, str) else turn
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", CloisonWarning)
            conversation = profile.record(message, reply, conversation=conversation)
    told = [str(each.message) for each in caught if each.category is CloisonWarning]
    return Told(conversation, conversation.receipts, told)


def recalled(profile, message):
    """The episodes that come with a message, in the order in which a model reads them."""
    return "\n".join(i.text for i in profile.context(message).items if i.trigger == "recall")


def passages(profile):
    return [(record.voice, record.text) for record in reversed(profile.handles().banks.timeline())]


def in_voice(profile, voice):
    return "\n".join(text for speaker, text in passages(profile) if speaker == voice)


def resident(profile):
    """The lines of USER.md and MEMORY.md that the starter files do not have."""
    first = {file.name: file.text() for file in profile.handles().memory.files}
    for change in profile.handles().changes.history():
        if change.file in first:
            first[change.file] = change.texts()[0]
    return [
        fact.text
        for file in profile.handles().memory.files
        for fact in Outline(file.text()).facts
        if fact.text not in first[file.name]
    ]


def suggested(profile):
    """The lines that wait in review to be added, oldest first."""
    waiting = sorted(profile.handles().changes.proposals(), key=lambda change: change.id)
    return [fact.text for c in waiting for fact in Outline("\n".join(c.lines()[1])).facts]


def noted(profile):
    """Today's journal, without the times."""
    return [fact.text.partition(" ")[2] for fact in Outline(profile.handles().journal.read()).facts]
