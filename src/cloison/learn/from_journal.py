"""Learns from the lines that the user writes in the journal, as if said. `fold` runs it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time

from cloison.conversations.progress import digest
from cloison.errors import CloisonError, quoting
from cloison.handles import Handles
from cloison.language import frontmatter
from cloison.language.outline import Fact, Outline
from cloison.language.patterns import LazyPattern
from cloison.language.secrets import redact
from cloison.learn.exchange import Exchange, LearningReport
from cloison.learn.marks import Marks
from cloison.learn.turns import one_at_a_time
from cloison.storage.change import Change
from cloison.storage.history import OWNER
from cloison.storage.tree import FileInfo, Tree

_STAMP = LazyPattern(r"\A (?P<hour>[01]?\d|2[0-3]) [:h] (?P<minute>[0-5]\d) \s+ (?:[-–—:]\s+)?")
_DAY = LazyPattern(r"\d{4}-\d\d-\d\d")


@dataclass
class Folded:
    considered: int = 0
    """The user's journal lines that were new."""
    learned: LearningReport = field(default_factory=LearningReport)
    problems: list[str] = field(default_factory=list)
    """What could not be read or written. It is tried again."""

    @property
    def applied(self) -> list[Change]:
        return [change for change in self.learned.beliefs if change.status == "applied"]

    @property
    def proposed(self) -> list[Change]:
        return [change for change in self.learned.beliefs if change.status == "proposed"]


def fold(handles: Handles, *, wait: bool = True) -> Folded:
    """Learn from each of the user's lines once. Without `wait`, leave it to whoever is at it."""
    listing, marks = Tree(handles.folder.child("journal")).list(), Marks(handles, "folding")
    folded = Folded(problems=list(listing.problems.values()))
    pages = {
        f"journal/{name}": page for name, page in listing.files.items() if name.endswith(".md")
    }
    if not _changed(pages, marks):
        return folded
    with marks.held(wait=wait) as held:
        for file in _changed(pages, marks) if wait or held else ():
            try:
                _fold_page(handles, file, marks, folded)
                marks.put({file: pages[file].version})
            except CloisonError as error:
                folded.problems.append(quoting(f"{file} was not folded.", error))
    return folded


def skip(handles: Handles, file: str, line: str) -> None:
    """Keep a line from being learnt, since the bank has it already."""
    Marks(handles, "folding").put({digest(file + line): ""})


def without_time(line: str) -> str:
    return _STAMP.sub("", line)


def _changed(pages: Mapping[str, FileInfo], marks: Marks) -> list[str]:
    versions = marks.starting_with("journal/") if pages else {}
    return sorted(file for file, page in pages.items() if versions.get(file) != page.version)


def _fold_page(handles: Handles, file: str, marks: Marks, folded: Folded) -> None:
    learnt = handles.conversations.line_sources().in_file(file)
    facts = [
        fact for fact in _facts(handles, file) if digest(without_time(fact.text)) not in learnt
    ]
    seen = marks.among([digest(file + fact.text) for fact in facts])
    if not (new := [fact for fact in facts if digest(file + fact.text) not in seen]):
        return
    from cloison.learn.pipeline import learn

    writers, page = handles.changes.provenance(file), handles.changes.read(file).text.split("\n")
    for fact in new:
        key, first_line = digest(file + fact.text), "".join(page[fact.lines.start :][:1]).strip()
        # What a model or a job wrote there is not the user's word, however often it is written.
        if (writes := writers.get(first_line)) is None or any(c.author == OWNER for c in writes):
            text = redact(without_time(fact.text))
            said = Exchange(f"{file}#{key}", _moment(handles, file, fact), text)
            with one_at_a_time(handles):
                learn(handles, said, folded.learned)
            folded.considered += 1
        marks.put({key: ""})


def _facts(handles: Handles, file: str) -> Iterator[Fact]:
    body = frontmatter.parse(text := handles.changes.read(file).text).body_line - 1
    return (fact for fact in Outline(text).facts if fact.lines.start >= body)


def _moment(handles: Handles, file: str, fact: Fact) -> datetime:
    """The page's day and the line's time. A page with no date in its name is of today."""
    try:
        day = date.fromisoformat("".join(_DAY.findall(file)[:1]))
    except ValueError:
        return handles.clock.now()
    stamp = _STAMP.match(fact.text)
    hour = time(int(stamp["hour"]), int(stamp["minute"])) if stamp else time.max
    return min(handles.clock.local(datetime.combine(day, hour)), handles.clock.now())
