"""The facts that resident memory and the wiki state, as upkeep compares them with a new one."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from cloison.changes import Changes
from cloison.handles import Handles
from cloison.levels.banks.restatement import Statement
from cloison.levels.reference import WIKI
from cloison.search.analysis import fold, terms
from cloison.text import frontmatter
from cloison.text.outline import Fact, Outline
from cloison.text.patterns import LazyPattern
from cloison.upkeep.subjects import lacks_its_owner, names_in, subject_of

_NOTES_COMPARED = 8
_NOW = LazyPattern(r"\ ?\b (?: now | nowadays | maintenant | desormais | dorenavant ) \b")
_OF_ONESELF = LazyPattern(
    r"(?: \A | ,\  ) (?: i | we | my | our | j | je | nous | mon | ma | notre )\b"
)
_NUMBER = LazyPattern(r"(?<!\S) \d+ (?:[.,]\d+)*")
_ITEM = LazyPattern(r"""\( (?P<under> [^()]+ ) \)\  (?P<label> [\w.-]+ )
    (?P<said> \ ?:\ | (?:\ \S+){3} )?""")
_AS_WELL = LazyPattern(r"\b (?: also | too | as\ well | aussi | egalement ) \b")
_SOURCE = LazyPattern(r"\ \( \d{4}-\d\d-\d\d (?:,\ [^()]*)? \) \Z")


@dataclass(frozen=True)
class Line:
    file: str
    written: str
    """With the date and the source that follow it, if any do."""
    title: str = ""
    """Of its note, whose lines leave their subject unsaid: "Rate: 520 €", under Orvanne."""
    mounted: bool = False

    @cached_property
    def text(self) -> str:
        return _SOURCE.sub("", self.written)

    def says(self, statement: Statement) -> bool:
        return any(map(statement.repeats, self._readings))

    def is_revised_by(self, text: str) -> bool:
        """Each must name the other's subject: "the rate is now 600" could be anyone's."""
        if _are_two_items(text, self.text):
            return False
        if lacks_its_owner(text) and not Statement.of(text).announces_change:
            return False
        return _restates_of_oneself(text, self.text) or (
            any(map(Statement.of(text).revises, self._readings))
            and _names_subject_of(text, self.text)
            and _names_subject_of(f"{self.title} {self.text}", text)
        )

    @cached_property
    def _readings(self) -> list[Statement]:
        titled = [f"{self.title} {self.text}"] if self.title else []
        return [Statement.of(text) for text in (self.text, *titled)]


def _are_two_items(one: str, other: str) -> bool:
    """Under one heading, « lundi 9 h » does not correct « mardi 10 h », nor "May 3" "May 8"."""
    mine, theirs = _ITEM.match(fold(one)), _ITEM.match(fold(other))
    if not mine or not theirs:
        return False
    one_path, other_path = (set(item["under"].split(", ")) for item in (mine, theirs))
    if one_path - other_path and other_path - one_path:
        return True
    return mine["label"] != theirs["label"] or not mine["said"] or not mine["label"][0].isalpha()


def _restates_of_oneself(new: str, old: str) -> bool:
    """ "I live in Brest", then "I live in Lorient now": the same words but for one value."""
    if not (_OF_ONESELF.search(fold(old)) and _NOW.search(fold(new))) or _AS_WELL.search(fold(new)):
        return False
    was, said = (_NOW.sub("", fold(text)).rstrip(" .") for text in (old.rpartition(", ")[2], new))
    if _NUMBER.search(was):
        return was not in said and _NUMBER.sub("0", was) in _NUMBER.sub("0", said)
    frames = (was.removesuffix(name) for name in map(fold, names_in(old)) if was.endswith(name))
    swaps = (frame + fold(name) for frame in frames if frame for name in names_in(new))
    return was not in said and any(said.endswith(swap) for swap in swaps)


def _names_subject_of(text: str, other: str) -> bool:
    subject = terms(subject_of(other) or "")
    return not subject or not set(subject).isdisjoint(terms(text))


def sourced(text: str, day: date, *sources: str) -> str:
    return f"{text} ({', '.join([day.isoformat(), *sources])})"


def lines_near(handles: Handles, text: str) -> list[Line]:
    """All of resident memory, and the notes that have the most to do with a text."""
    wiki = handles.levels.reference.wiki
    found = [
        Line(file.name, fact.text)
        for file in handles.levels.resident.files
        for fact in Outline(file.text()).facts
    ]
    for note in wiki.search(text, _NOTES_COMPARED):
        file, mounted = WIKI + note.path, bool(wiki.catalog().mount_of(note.path))
        found += [Line(file, f.text, note.title, mounted) for f in facts_of(handles.changes, file)]
    return found


def facts_of(changes: Changes, file: str) -> Iterator[Fact]:
    document = frontmatter.parse(text := changes.read(file).text)
    return (fact for fact in Outline(text).facts if fact.lines.start >= document.body_line - 1)
