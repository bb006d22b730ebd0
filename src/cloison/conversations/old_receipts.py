"""The migrations that turn stored receipts and citations from sentences into data.

The sentences here are those that were stored, so they never follow a change of wording.
"""

import json
import re
from typing import Any

from cloison.storage.database import Transaction

_CHANGE = r"(?P<file>[^\"]+) \(`undo (?P<change>\d+)` takes it back\)\."
_PATTERNS = (
    ("saved", rf"Saved in {_CHANGE}"),
    ("learnt", rf'For every conversation: "(?P<text>.*)" Saved in {_CHANGE}'),
    ("withdrawn", rf'No longer true: "(?P<text>.*)" Saved in {_CHANGE}'),
    ("retained", r"Retained in bank (?P<bank>\S+) as (?P<episode>\S+)\."),
    ("refused", r"Not saved\. (?P<text>.*)"),
    ("unchanged", r"Nothing was changed: the file says so already\."),
    (
        "proposed",
        r"(?:(?P<hold>This profile reads|The file is full|You may have changed|What you said).* )?"
        r"Not saved yet: the change to (?P<file>.+) waits for the owner's review "
        r"\(`review accept (?P<change>\d+)`\)\.",
    ),
)
_HOLDS = {
    "This profile reads": "bridge",
    "The file is full": "full",
    "You may have changed": "unsure",
    "What you said": "not_learnt",
}
_REMEDIES = {
    "memory_full": " Make room with `memory demote`, which moves a fact to the wiki and leaves a "
    "signpost, or with `memory remove`.",
    "mission": " Retain it in the profile where it belongs, or override the mission (--override).",
    "no_fact": " `memory show` lists them; those of USER.md take --user.",
    "no_note": " Try `wiki search`.",
    "note_exists": " Add to it (--append), rewrite it (--replace), or choose another title.",
}
_CITATION = r"\[(\d+)\] (https?://\S+?|.*?\.\w{1,8}|.*)(?:, (.*))?"


def convert_citations(tx: Transaction) -> None:
    """Give each passage its number, document and locator, which were only in its label."""
    for seq, stored in tx.rows("SELECT seq, pieces FROM entries WHERE pieces <> '[]'"):
        pieces = json.loads(stored)
        for piece in pieces:
            if found := re.fullmatch(_CITATION, piece["source"], re.DOTALL):
                piece |= {
                    "citation": int(found[1]),
                    "document": found[2],
                    "locator": found[3] or "",
                }
        if any("citation" in piece for piece in pieces):
            tx.execute("UPDATE entries SET pieces = ? WHERE seq = ?", json.dumps(pieces), seq)


def convert_receipts(tx: Transaction) -> None:
    for seq, stored in tx.rows("SELECT seq, outcome FROM entries WHERE outcome <> '{}'"):
        outcome = dict(json.loads(stored))
        outcome["receipts"] = [_parsed(sentence) for sentence in outcome.get("receipts", ())]
        sent_on = dict(outcome.get("sent_on", {}))
        outcome["sent_on"] = {text: _parsed(sentence) for text, sentence in sent_on.items()}
        tx.execute("UPDATE entries SET outcome = ? WHERE seq = ?", json.dumps(outcome), seq)


def _parsed(sentence: str) -> dict[str, Any]:
    """A receipt's fields. A sentence that is not recognised is kept whole, as a notice."""
    for code, pattern in _PATTERNS:
        if found := re.fullmatch(pattern, sentence, re.DOTALL):
            fields: dict[str, Any] = {"code": code, **found.groupdict()}
            if "change" in fields:
                fields["change"] = int(fields["change"])
            if "hold" in fields:
                fields["hold"] = _HOLDS.get(fields["hold"])
            return fields | _refusal(fields["text"]) if code == "refused" else fields
    return {"code": "notice", "text": sentence}


def _refusal(text: str) -> dict[str, str]:
    for error, remedy in _REMEDIES.items():
        if remedy in text:
            return {"error": error, "text": text.replace(remedy, "")}
    return {"error": "no_bank"} if "into no bank" in text else {}
