"""Judges again what the first release's folding wrote, and proposes to remove what fails."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import PurePosixPath

from cloison.changes import Change, Hold
from cloison.errors import CloisonError, InputError, warn_of
from cloison.handles import Handles
from cloison.learn.ledger import Ledger
from cloison.records.verdict import STATED
from cloison.text.outline import Outline
from cloison.text.patterns import LazyPattern

AUTHOR = "upgrade"

_FOLD = "fold"
_OLD_MARK = "last day"
"""In folding's ledger. Only the first release gave it a value."""
_WHY = "remove what the old folding should not have written"
_HOLD = Hold("The old folding wrote this by itself, and it would not be written today.", "journal")
_SUBJECT = LazyPattern(r"\A \( [^()]+ \) \ ")


def propose_once(handles: Handles) -> list[int]:
    """At the first upkeep of an old profile. Any other pays for one look at its ledger."""
    return propose(handles) if Ledger(handles, "folding").get(_OLD_MARK) else []


def propose(handles: Handles) -> list[int]:
    """The proposals that wait, one a file. A file on which the owner has decided gets no other."""
    ledger, changes, wanted = Ledger(handles, "folding"), handles.changes, list[int]()
    if changes.made_by(_FOLD):
        with Ledger(handles, "upgrade").held(wait=True):
            wanted = sorted(change.id for change in _Removals(handles).proposed())
            for earlier in changes.made_by(AUTHOR):
                if earlier.status == "proposed" and earlier.id not in wanted:
                    changes.discard(earlier)
    if ledger.get(_OLD_MARK):
        ledger.put({_OLD_MARK: ""})
    return wanted


def notice(proposals: Sequence[int], profile: str = "") -> str:
    command = f"cloison -p {profile} review" if profile else "review"
    return (
        f"The old folding wrote lines in {len(proposals)} file(s) that would not be written today. "
        f"`{command}` shows them, and `{command} accept {' '.join(map(str, proposals))}` "
        "removes them all."
    )


class _Removals:
    def __init__(self, handles: Handles) -> None:
        from cloison.upkeep.upgrading.judging import strict_judge

        self._changes = changes = handles.changes
        self._resident = [file.name for file in handles.levels.resident.files]
        self._judge = strict_judge(handles)
        self._folded = [change for change in changes.made_by(_FOLD) if _is_unasked(change)]
        self._decided = [c for c in changes.made_by(AUTHOR) if c.status != "proposed"]

    def proposed(self) -> list[Change]:
        """All is judged before anything is proposed, so that one review has the whole of it."""
        files = {change.file for change in self._folded} - {c.file for c in self._decided}
        failing = {f: lines for f in sorted(files) if (lines := self._failing(f)) is not None}
        deleted = {
            c.file for c in self._decided if c.new is None and not self._changes.exists(c.file)
        }
        for _ in range(2):  # The notes, then the index, which their going may leave empty.
            deleted |= {f for f in failing if self._is_emptied(f, failing[f], deleted)}
        made = [
            self._deletion(file) if file in deleted else self._edit(file, failing[file], deleted)
            for file in failing
        ]
        return [change for change in made if change]

    def _failing(self, file: str) -> list[str] | None:
        """None for a file that is gone, or cannot be read."""
        from cloison.upkeep import signposts

        try:
            if not self._changes.exists(file):
                return None
            text = self._changes.read(file).text
        except CloisonError as error:
            warn_of([f"What the old folding wrote in {file} was not judged again. {error}"])
            return None
        page, writers = text.split("\n"), self._changes.provenance(file)
        return [
            fact.text
            for fact in Outline(text).facts
            # With more than one line, the owner has written under it.
            if len(fact.lines) == 1 and not signposts.is_signpost(fact.text)
            if any(map(_is_unasked, writers.get(page[fact.lines.start].strip(), [])[:1]))
            if not self._passes(file, fact.text)
        ]

    def _passes(self, file: str, line: str) -> bool:
        from cloison.upkeep.lines import Line

        said = _SUBJECT.sub("", Line(file, line).text)
        verdicts = [s.verdict for s in self._judge.sentences(said) if s.verdict.voice == "user"]
        if file in self._resident:
            return any(verdict.holds == "always" for verdict in verdicts)
        return any(verdict.kind in STATED or verdict.asked for verdict in verdicts)

    def _is_emptied(self, file: str, failing: Collection[str], deleted: Collection[str]) -> bool:
        """Folding made the note, and only the title that it gave it would be left."""
        if file in self._resident or all(c.old is not None for c in self._of(file)):
            return False
        text = self._changes.read(file).text
        rest = self._cleaned(file, failing, deleted, text)
        return rest != text and rest.strip() == f"# {PurePosixPath(file).stem}"

    def _cleaned(
        self, file: str, failing: Collection[str], deleted: Collection[str], text: str
    ) -> str:
        from cloison.levels.reference import WIKI
        from cloison.upkeep import signposts

        cleaned = text
        for fact in reversed(Outline(text).facts):
            cleaned = Outline(cleaned).removing(fact) if fact.text in failing else cleaned
        cleaned = signposts.without_links(cleaned, [note.removeprefix(WIKI) for note in deleted])
        added = {line for change in self._of(file) for line in change.lines()[1]}
        return text if cleaned == text else _without_empty_sections(cleaned, added)

    def _edit(self, file: str, failing: Collection[str], deleted: Collection[str]) -> Change | None:
        clean = partial(self._cleaned, file, failing, deleted)
        text = self._changes.read(file).text
        if clean(text) == text:
            return None
        return self._changes.edit(file, clean, by=AUTHOR, why=_WHY, propose=_HOLD)

    def _deletion(self, file: str) -> Change | None:
        try:
            change = self._changes.remove(file, by=AUTHOR, why=_WHY, propose=True)
        except InputError as error:  # The owner has made it a link.
            warn_of([str(error)])
            return None
        return change and self._changes.explain(change, _HOLD)

    def _of(self, file: str) -> list[Change]:
        return [change for change in self._folded if change.file == file]


def _is_unasked(change: Change) -> bool:
    """One that the owner accepted keeps the reason why it waited."""
    return change.author == _FOLD and change.status == "applied" and change.hold is None


def _without_empty_sections(text: str, headings: Collection[str]) -> str:
    """Only those that have one of these lines for a heading."""
    lines = text.split("\n")
    starts = [heading.line for heading in Outline(text).headings]
    for start, end in reversed(list(zip(starts, [*starts[1:], len(lines)], strict=False))):
        is_empty = not "".join(lines[start + 1 : end]).strip()
        if is_empty and lines[start].startswith("## ") and lines[start] in headings:
            del lines[start:end]
    return "\n".join(lines)
