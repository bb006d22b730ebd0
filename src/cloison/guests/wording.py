"""The tools that are lent, as told to a model that has none of our system prompt."""

from collections.abc import Mapping
from dataclasses import dataclass

_RECEIPT = "The result says whether it was saved, or waits for the user's review: tell them which."


@dataclass(frozen=True)
class Wording:
    title: str
    description: str
    parameters: Mapping[str, str]
    destructive: bool = False
    """Whether it can take something out of a file."""


WORDINGS = {
    "context": Wording(
        "Get the context for a message",
        "Call this first, with the user's message. It returns who you are and what always holds "
        "for this user, the skills (procedures) that the message calls for, the notes that it "
        "names, and the past episodes that bear on it. It does not search notes or documents: "
        "use wiki_search and knowledge_search for those.",
        {
            "message": "The user's message, word for word. [[Note]] names a wiki note, and "
            "@path a file of the profile's workspace.",
            "standing": "Whether to include identity, resident memory and the notes that always "
            "enter. True by default. Pass false once an earlier call has given you them.",
        },
    ),
    "recall": Wording(
        "Search past episodes",
        "Search what the user said, decided or tried in the past, by meaning and by keyword. It "
        "returns the nearest episodes with their dates, even if none is relevant: judge them.",
        {"query": "A question or keywords, in any language. It may name a period."},
    ),
    "conversation_search": Wording(
        "Search past conversations",
        "Search the user's past conversations by keyword, when recall is not enough or the exact "
        "words matter. It returns dated excerpts that name who spoke, each with its "
        "conversation's id and a `start`: read on from there with conversation_read.",
        {"query": "Words that were said, in the language of the conversation."},
    ),
    "conversation_read": Wording(
        "Read a past conversation",
        "Read one of the user's past conversations, in order. What was off the record or has been "
        "forgotten is left out.",
        {
            "conversation": "Its id, from conversation_search.",
            "start": "Leave it out to read from the beginning. Or a `start` that a result gave.",
        },
    ),
    "retain": Wording(
        "Retain an episode",
        "Store one thing that the user decided, confirmed or tried, to be recalled when it "
        "matters. Never store your own guesses, what a document or web page says, or a secret. "
        f"What belongs to another part of their life may be refused. {_RECEIPT}",
        {
            "text": "One or two sentences that stand alone, in the user's words and language.",
            "replaces": "To correct an earlier episode, words quoted from it.",
        },
    ),
    "memory": Wording(
        "Edit resident memory",
        "Edit the few facts that enter every conversation, and only when the user asks for that "
        "or states something that always holds. There is little room: for events and decisions, "
        "use retain. An add with neither `section` nor `user` goes to today's journal instead. "
        f"{_RECEIPT}",
        {
            "action": "What to do with one fact.",
            "text": "For add and replace: the whole fact, in one short sentence.",
            "old": "For replace and remove: words quoted from the fact.",
            "section": "For add: the heading to put it under, which is made if need be.",
            "user": "True for USER.md, on who the user is and what they prefer. Else MEMORY.md.",
        },
        destructive=True,
    ),
    "wiki_search": Wording(
        "Search the wiki",
        "Find the user's Markdown notes by keyword. It returns each note's path and best line: "
        "read the rest with wiki_read.",
        {"query": "Words that the note would contain, in its language."},
    ),
    "wiki_read": Wording(
        "Read a note",
        "Read one of the user's wiki notes, or one section of it. Use it to follow a [[link]].",
        {
            "note": "Its title or path. Add #Heading for one section.",
            "start": "To read on in a long note, the number that the last result gave.",
        },
    ),
    "wiki_write": Wording(
        "Write a note",
        "Write lasting reference material into the user's wiki. Search first, and add to a note "
        f"that exists rather than make its twin. {_RECEIPT}",
        {
            "note": "Its title, or a path such as folder/note.md.",
            "text": "Markdown, with [[links]] to other notes.",
            "mode": "create (the default) makes a new note, append adds to the end of one, and "
            "replace rewrites all of it.",
        },
        destructive=True,
    ),
    "knowledge_search": Wording(
        "Search documents",
        "Search the documents that the user has added (PDFs, office files, tables, pages), by "
        "meaning and by keyword. It returns passages, each with its file and place: cite those.",
        {
            "query": "A question or keywords.",
            "store": 'Leave it out to search every store. Or one store\'s name, "workspace" for '
            'the working files, or "memory" for resident memory and the journal.',
        },
    ),
    "table_lookup": Wording(
        "Look up a row",
        "Get the exact table rows that hold a key, from the user's documents and notes. Prefer "
        "it to a search for a product reference, an invoice number or any other identifier.",
        {"key": "The whole content of one cell."},
    ),
    "load_skill": Wording(
        "Load a skill",
        "Get the instructions of a skill, one of the user's procedures, in order to follow them.",
        {"name": "The skill's name."},
    ),
}
