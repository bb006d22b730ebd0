"""Corrects an episode, and the lines of files that were copied from it.

A correction mends the wording of one event, which keeps its date, speaker, tags and source. An
episode that `replaces` another is a later event: its value takes the old one's place in resident
memory and in notes, and the journal stays as it was on that day.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import partial

from cloison.conversations.progress import digest
from cloison.episodes.episode import Episode, Record
from cloison.errors import BudgetError, CloisonError, WallError, warn_of
from cloison.handles import Handles
from cloison.language.markdown import WIKI
from cloison.language.outline import Outline
from cloison.language.patterns import LazyPattern
from cloison.language.tokens import shorten
from cloison.language.validation import require_text
from cloison.learn import from_journal
from cloison.learn.turns import one_at_a_time
from cloison.ops.facts import facts_of
from cloison.review_policy import Actor, Target, needs_review, takes_unasked
from cloison.search.terms import content_terms, terms, words
from cloison.storage.change import Change, Hold, Operation
from cloison.wiki.note import NOTE_SUFFIX

FEWEST_WORDS_OF_A_PART = 4
"""A shorter text could be part of any line, and is a copy only if it is the whole of one."""
SHARE_OF_AN_EDITED_LINE = 0.6
"""Of the old wording's terms."""
_NOTES_SEARCHED = 50
_EPISODES_COMPARED = 20

# What cloison writes around the words that it copies: a time and a label, then a date and a source.
_LINE = LazyPattern(r"""(?s) (?P<before> (?:\d\d:\d\d\s+)? (?:(?:Decided|Done|Open):\ )? )
    (?P<said> .*? ) (?P<after> …? (?: \ \( \d{4}-\d\d-\d\d (?:,\ [^()]*)? \) )? ) \Z""")
_TOKEN = LazyPattern(r"\w+ | \s+ | .")


@dataclass(frozen=True)
class LeftLine:
    """A line that still gives the old wording, in other words than the episode's."""

    file: str
    text: str
    problem: str = ""
    """Why the file could not be written, if the line is a plain copy."""

    def __str__(self) -> str:
        why = self.problem or "It is not in the episode's own words, so change it yourself."
        return f'{self.file} still says "{shorten(self.text, 120)}". {why}'


@dataclass(frozen=True)
class Corrected:
    id: str
    """Of the new wording. The old one stays in the bank, as superseded."""
    changes: list[Change] = field(default_factory=list)
    """One operation, whose undo makes the old wording current again."""
    left: list[LeftLine] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(c.file for c in self.changes if c.status == "applied"))


def correct(
    handles: Handles, actor: Actor, episode_id: str, text: str, *, override: bool = False
) -> Corrected:
    """Give an episode a new wording, there and in every line that was copied from it.

    `override` waives the bank's mission. Run again after a kill, it finishes the lines.
    """
    actor.require_owner("correct an episode")
    writer, notices = handles.banks.writer(), list[str]()
    require_text(episode_id, "The episode's id")
    others = (bank for bank in handles.banks.readable if bank.name != writer.name)
    if holder := next((bank for bank in others if bank.holds(episode_id)), None):
        raise WallError(
            f"Episode {episode_id} is in bank {holder.name!r}, which this profile only reads. "
            "Correct it from the profile that retains into that bank."
        )
    with one_at_a_time(handles):
        old, new = writer.reword(episode_id, Episode(text).text.strip(), override, notices.append)
        warn_of(notices)
        return _Copies(handles, actor, old, new, is_same_event=True).follow()


def follow_replacement(handles: Handles, actor: Actor, old: Record, new: Record) -> Corrected:
    """Put a later value in the place of the old one, in resident memory and in notes."""
    return _Copies(handles, actor, old, new, is_same_event=False).follow()


def follow_undo(handles: Handles, undo: Operation) -> None:
    """Where an undo put a corrected line back as it was, make that wording current again."""
    if (bank := handles.banks.own) is None:
        return
    for taken, restored in (change.lines() for change in undo.changes):
        gone = [fact.text for fact in Outline("\n".join(taken)).facts]
        for line in Outline("\n".join(restored)).facts if gone else ():
            for old in bank.alike(line.text, _EPISODES_COMPARED):
                for new in bank.find([old.replaced_by] if old.replaced_by else []):
                    is_one_event = (new.at, new.ref) == (old.at, old.ref) and not new.replaced_by
                    if is_one_event and _reworded(line.text, old, new) in gone:
                        handles.banks.writer().reinstate(old.id, new.id)


@dataclass(frozen=True)
class _Copies:
    handles: Handles
    actor: Actor
    old: Record
    new: Record
    is_same_event: bool

    def follow(self) -> Corrected:
        done, changes = Corrected(self.new.id), self.handles.changes
        if self.old.id == self.new.id:
            return done
        files = list(self._files())
        with changes.operation(f"correct episode {self.old.id}"):
            for file in files:
                done.left.extend(self._follow_in(file, done.changes))
            for proposal in changes.proposals():
                self._propose_again(proposal)
        return done

    def _files(self) -> Iterator[str]:
        handles, old = self.handles, self.old
        yield from (file.name for file in handles.memory.files)
        if self.is_same_event:  # The same words on another day are another event.
            yield handles.journal.file(handles.clock.local(old.at).date())
        paths = [
            *(handles.wiki.own(old.note) if old.note else ()),
            *(hit.path for hit in handles.wiki.search(f"{old.id} {old.text}", _NOTES_SEARCHED)),
        ]
        yield from (WIKI + path for path in dict.fromkeys(paths))

    def _follow_in(self, file: str, made: list[Change]) -> list[LeftLine]:
        try:
            lines = [fact.text for fact in facts_of(self.handles.changes, file)]
        except CloisonError as error:
            warn_of([f"{file} may still give the old wording. {error}"])
            return []
        revised = {line: self._revised(line) for line in lines}
        left = [LeftLine(file, x) for x, new in revised.items() if not new and self._is_edited(x)]
        if copies := {line: new for line, new in revised.items() if new and new != line}:
            try:
                made += filter(None, [self._write(file, copies)])
            except CloisonError as error:
                left += (LeftLine(file, line, str(error)) for line in copies)
        return left

    def _revised(self, line: str) -> str | None:
        return (_reworded if self.is_same_event else _replaced)(line, self.old, self.new)

    def _is_edited(self, line: str) -> bool:
        """It cites the episode, or is much like it and holds a word that the new one dropped."""
        if self.old.id in line:
            return True
        was, held = set(content_terms(self.old.text)), set(terms(line))
        dropped = was - set(terms(self.new.text))
        is_alike = len(was & held) >= SHARE_OF_AN_EDITED_LINE * len(was)
        return is_alike and bool(dropped & held) and not _place(self.new.text, line)

    def _write(self, file: str, copies: dict[str, str]) -> Change | None:
        handles = self.handles
        checks = {resident.name: resident.check_budget for resident in handles.memory.files}
        edit = partial(
            handles.changes.edit,
            file,
            by=self.actor.name,
            why=f"correct episode {self.old.id}",
            check=checks.get(file),
            propose=self._hold(file, list(copies)),
        )
        try:
            change = edit(partial(_with_lines, copies))
        except BudgetError:  # No line is better than a wrong one.
            warn_of([f"{file} has no room for the new wording, so the old line is taken out."])
            return edit(partial(_with_lines, dict.fromkeys(copies, "")))
        if change:
            self._keep_sources(change, copies)
        return change

    def _hold(self, file: str, lines: Sequence[str]) -> Hold | None:
        handles, actor = self.handles, self.actor
        target: Target = "journal" if file.startswith("journal/") else "resident"
        owned = False
        if file.startswith(WIKI):
            path, wiki = file.removeprefix(WIKI), handles.wiki
            target = "injected note" if wiki.catalog().notes[path].excerpt else "note"
            owned = not wiki.may_write(wiki.read(path), actor.name)
        unasked = takes_unasked(handles.changes, actor, file, [f"- {line}" for line in lines])
        return needs_review(handles, actor, target, owned=owned, unasked=unasked)

    def _keep_sources(self, change: Change, copies: dict[str, str]) -> None:
        """A learnt line is still learnt, a note still linked, and a journal line no news."""
        handles, new = self.handles, self.new
        sources = handles.conversations.line_sources()
        learnt = sources.in_file(change.file)
        for line, revised in copies.items():
            if new.ref and digest(from_journal.without_time(line)) in learnt:
                text = from_journal.without_time(revised)
                sources.add(change.id, change.file, text, new.thread or "", new.ref)
            if change.file.startswith("journal/"):
                from_journal.skip(handles, change.file, revised)
            if change.status == "applied" and self.old.id in line:
                note = change.file.removeprefix(WIKI).removesuffix(NOTE_SUFFIX)
                handles.banks.writer().link(new.id, note)

    def _propose_again(self, proposal: Change) -> None:
        """A suggested line must not bring the old wording back when it is accepted."""
        if not proposal.hold or proposal.file not in (f.name for f in self.handles.memory.files):
            return
        lines = (fact.text for fact in Outline("\n".join(proposal.lines()[1])).facts)
        copies = {line: new for line in lines if (new := self._revised(line)) and new != line}
        if not copies or self.actor.role != "owner":
            return
        changes = self.handles.changes

        def add(text: str) -> str:
            for line in copies.values():
                text = Outline(text).adding(line, None)
            return text

        again = changes.edit(
            proposal.file, add, by=proposal.author, why=proposal.reason, propose=proposal.hold
        )
        if again and again.id != proposal.id:
            changes.discard(proposal)
            self._keep_sources(again, copies)


def _with_lines(copies: dict[str, str], text: str) -> str:
    """Return the text with each line replaced, or removed if the new one is empty or there."""
    for fact in reversed(Outline(text).facts):
        if (new := copies.get(fact.text)) is not None:
            outline = Outline(text)
            is_there = any(
                o != fact and _unlabelled(o.text) == _unlabelled(new) for o in outline.facts
            )
            text = outline.replacing(fact, new) if new and not is_there else outline.removing(fact)
    return text


def _unlabelled(line: str) -> str:
    found = _LINE.match(line)
    return line.removeprefix(found["before"]) if found else line


def _reworded(line: str, old: Record, new: Record) -> str | None:
    """Return a line with the correction made in it, or None if it is no copy of the old wording."""
    before, said, after = _parts(line, old)
    if whole := _holding(said, old.text):
        said = said[: whole.start()] + _fitted(new.text, line) + said[whole.end() :]
    elif part := _holding(old.text, said):
        said = _fitted(_carried_over(old.text, new.text, *part.span()), line) or new.text
    else:
        return None
    return before + said + after.replace(old.id, new.id)


def _replaced(line: str, old: Record, new: Record) -> str | None:
    """Return a line with the later value and its date, or None if it is no copy of the old."""
    before, said, after = _parts(line, old)
    value = _fitted(new.text, line)
    if whole := _holding(said, old.text):
        value = said[: whole.start()] + value + said[whole.end() :]
    elif not (_holding(old.text, said) and 2 * len(said) >= len(old.text)):
        return None
    if old.speaker and before.endswith(f"{old.speaker}: "):
        before = before.removesuffix(f"{old.speaker}: ") + (f"{new.speaker}: " * bool(new.speaker))
    source = f" ({new.at.date()}, episode {new.id})" if old.id in after else ""
    return before + value + source


def _parts(line: str, episode: Record) -> tuple[str, str, str]:
    if _place(episode.text, line) and words(line) == words(episode.text):
        return "", line, ""
    found = _LINE.match(line)
    assert found
    before, said, after = found.groups()
    if episode.speaker and said.startswith(speaker := f"{episode.speaker}: "):
        return before + speaker, said.removeprefix(speaker), after
    return before, said, after


def _holding(whole: str, part: str) -> re.Match[str] | None:
    is_enough = len(words(part)) >= FEWEST_WORDS_OF_A_PART or words(part) == words(whole)
    return _place(part, whole) if is_enough and words(part) else None


def _place(part: str, whole: str) -> re.Match[str] | None:
    """Find whole words, however they are spaced. "At 2" is not in "at 2:30"."""
    spaced = r"\s+".join(map(re.escape, part.split()))
    return re.search(rf"(?<!\w){spaced}(?!\w|[.,:-]\d)", whole, re.IGNORECASE)


def _fitted(text: str, line: str) -> str:
    return text.strip() if "\n" in line else " ".join(text.split())


def _carried_over(old: str, new: str, start: int, end: int) -> str:
    """Return what a part of the old text has become in the new."""
    was, now = _TOKEN.findall(old), _TOKEN.findall(new)
    first, last = (len(_TOKEN.findall(old[:at])) for at in (start, end))
    kept: list[str] = []
    for kind, a, b, c, d in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        if kind == "equal":
            kept += was[max(a, first) : max(min(b, last), 0)]
        elif max(a, first) < min(b, last) or first < a == b < last:
            kept += now[c:d]
    return "".join(kept)
