"""Writing one fact into the wiki: the note where it belongs, and the line that points to it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import PurePosixPath

from cloison.episodes.duplicates import ComparableText
from cloison.errors import warn_of
from cloison.handles import Handles
from cloison.language import frontmatter
from cloison.language.markdown import WIKI
from cloison.language.outline import Fact, Outline
from cloison.language.patterns import LazyPattern, word_set
from cloison.memory.resident import ResidentFile
from cloison.placement.level import is_order
from cloison.review_policy import Actor, Target, needs_review
from cloison.search.terms import content_terms, fold, terms, words
from cloison.storage.change import Change
from cloison.storage.history import Changes
from cloison.wiki import Wiki
from cloison.wiki.catalog import NoteInfo
from cloison.wiki.note import NOTE_SUFFIX, appended, file_stem

NO_SUBJECT = "Facts"
_LONGEST_SUBJECT = 3

_NAME = LazyPattern(r"""(?<![\w./@-]) (?:
      [A-ZÀ-ÖØ-Þ][^\W\d_][\w&]*(?:-\w+)* (?:\ [A-ZÀ-ÖØ-Þ][^\W\d_][\w&]*(?:-\w+)*){0,2}
    | [a-z]{2,}-\d{1,3} ) (?![\w/@]|\.\w)""")
_ARTICLE = r"(?: (?:the|my|our|le|la|les|mon|ma|mes|notre|nos)\ | l['’] )"
_GIVEN = LazyPattern(rf"(?i) \( {_ARTICLE}? (?P<subject> [^\W\d][^,()]* ) [^()]* \)\ ")
_OPENING = LazyPattern(rf"""(?i) (?!let['’]?s\b) (?:(?:actually|so|finalement|en\ fait),?\ )?
    {_ARTICLE}? (?P<subject> [^\W\d][\w\ '’-]*? ) (?: \ ?:\s
    | \ (?: is | are | has | have | runs? | uses?
    | costs? | lives? | go | goes | takes? | needs? | pays? | expires? | starts? | listens? | hosts
    | prefers? | wants? | works? | est | sont | a | ont | tourne(?:nt)? | utilise(?:nt)?
    | co[uû]te(?:nt)? | pai(?:e|ent) | expire(?:nt)? | [ée]coute | h[ée]berge | pr[ée]f[èe]re | veut
    | travaille | partent | renews? | opens | closes | ouvre | ferme
    | se | s['’]\w+ ) \b )""")
_DECISION = LazyPattern(rf"""(?i) (?: i | we | je | on | nous )\ [^\W\d]+ \ {_ARTICLE}
    (?P<subject> [^\W\d][\w\ '’-]*? ) \ (?: to | at | on | from | à | au | en | sur | vers )\ """)
_NO_NAMES = word_set("""
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays
    fridays saturdays sundays january february march april may june july august september october
    november december eur usd gbp ht ttc gb tb mb go to mo am pm ok utc
""")
_LABELS = word_set("""
    tarif taux prix tjm devis facture contrat acompte delai echeance adresse contact client projet
    serveur port compte cours reunion rate price quote invoice contract deposit deadline address
    customer project server account course meeting
""")
_ANYONES = LazyPattern(r"""(?i) (?: (?:the|le|la)\ | l['’] )
    (?: budget | (?:day\ )?rate | price | quote | deposit | deadline | contact | port | tarif | tjm
      | prix | devis | acompte | d[ée]lai | [ée]ch[ée]ance | montant | total | ip(?:\ address)?
      | address | adresse(?:\ ip)? ) (?= \ (?:is|est)\b | \ ?: )""")
_AFTER_A_STOP = LazyPattern(r"(?:^|[.!?:]\s+) \W* \Z")


LONGEST_SIGNPOST = 200
INDEX = "Subjects"
FILLED_TO, NEVER_PAST = 0.8, 0.88
"""Of the budget: for any signpost, and for the last one. `doctor` warns from 0.9."""

_SIGNPOST_OPENING = "Notes by subject: "
_SECTION = "Signposts"
_LINK = LazyPattern(r"\[\[ [^\[\]]+ \]\]")
_NO_ROOM = (
    "MEMORY.md has no room for a signpost to {}, which lists the new notes. Search still finds "
    "them. Make room with `memory demote`, then add that link."
)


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


def note_for(wiki: Wiki, text: str, otherwise: str = NO_SUBJECT) -> str:
    """The path of a note of the profile's own, which may not exist yet."""
    catalog = wiki.catalog()
    # A note that is injected into every conversation would make the fact resident.
    cards = [c for c in catalog.notes.values() if not catalog.mount_of(c.path) and not c.excerpt]
    linked = (path for target in wiki.targets_in(text) for path in wiki.own(target))
    paths = {card.path for card in cards}
    if found := next((path for path in linked if path in paths), None):
        return found
    subject = subject_of(text)
    named = (subject or "",) if _GIVEN.match(text) else (subject or "", text)
    found = next(filter(None, (_first_named(cards, part) for part in named)), None)
    return found or path_of(wiki, subject or otherwise)


def path_of(wiki: Wiki, title: str) -> str:
    cards = wiki.catalog().notes
    for name in (title, f"{title} facts"):
        paths = [path for path in wiki.own(name) if path in cards]
        if not paths or not cards[paths[0]].excerpt:
            break
    return paths[0] if paths else file_stem(name) + NOTE_SUFFIX


def subject_of(text: str) -> str | None:
    """A name in what the sentence is about, else that phrase if it is short, else any name."""
    if given := _GIVEN.match(text):
        return _capitalised(given["subject"])
    opening = _DECISION.match(text) or _OPENING.match(text)
    phrase = opening["subject"] if opening else ""
    parts = phrase.split()
    is_plain = 0 < len(parts) <= _LONGEST_SUBJECT and all(map(content_terms, parts))
    named = list(names_in(text))
    if within := next((name for name in named if name in phrase), None):
        return within
    return _capitalised(phrase) if is_plain else next(iter(named), None)


def lacks_its_owner(text: str) -> bool:
    """ "The budget is 4,500 €" does not say whose."""
    found = _ANYONES.match(text)
    return found is not None and not any(names_in(f"it{text[found.end() :]}"))


def names_in(text: str) -> Iterator[str]:
    """The capital that opens a sentence names nothing, unless more capitals or digits follow."""
    for found in _NAME.finditer(text):
        parts = found[0].split()
        owns = text.startswith(("'s ", "’s "), found.end()) and parts != ["Let"]
        if _AFTER_A_STOP.search(text[: found.start()]) and parts[0].istitle() and not owns:
            is_common = fold(parts[0]) in _LABELS or not content_terms(parts[0]) or is_order(text)
            parts = parts[1:] if is_common or len(parts) == 1 else parts
        kept = [part for part in parts if fold(part) not in _NO_NAMES]
        if content_terms(name := " ".join(kept)):
            yield name


def _first_named(cards: list[NoteInfo], text: str) -> str | None:
    """The note whose title or alias comes first in the text. The longer name wins a tie."""
    spoken = _spelled(text)
    mentions = [
        (at, -len(name), card.path)
        for card in cards
        for name in (card.title, *card.aliases)
        if (at := spoken.find(_spelled(name))) >= 0 and content_terms(name)
    ]
    return min(mentions)[2] if mentions else None


def _spelled(text: str) -> str:
    """In the singular, and not stemmed: « Léa » and « le » have one stem."""
    return f" {' '.join(w.removesuffix('s') if w[3:] else w for w in words(text))} "


def _capitalised(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


@dataclass(frozen=True)
class FactWriter:
    """Edits notes and signposts, under one author and one reason."""

    handles: Handles
    actor: Actor
    why: str
    details: Mapping[str, str] = field(default_factory=dict)
    """What a write keeps with its hold, should it wait for the owner."""

    def edit(
        self,
        file: str,
        revise: Callable[[str], str],
        check: Callable[[str, str], None] | None = None,
    ) -> Change | None:
        target: Target = "note" if file.startswith(WIKI) else "resident"
        hold = needs_review(self.handles, self.actor, target, owned=self._has_another_owner(file))
        propose = hold and replace(hold, details=self.details)
        return self.handles.changes.edit(
            file, revise, by=self.actor.name, why=self.why, check=check, propose=propose
        )

    def add_to_note(self, path: str, text: str) -> Change | None:
        bullet = "- " + text.replace("\n", "\n  ")
        heading = f"# {PurePosixPath(path).stem}\n"
        return self.edit(WIKI + path, lambda old: appended(old or heading, bullet))

    def _has_another_owner(self, file: str) -> bool:
        wiki, path = self.handles.wiki, file.removeprefix(WIKI)
        is_note = file.startswith(WIKI) and path in wiki.catalog().notes
        return is_note and not wiki.may_write(wiki.read(path), self.actor.name)


def point_to(handles: Handles, *paths: str, by: str) -> list[Change]:
    """Add signposts to notes. A profile that spans domains gets only the one to the index."""
    index = path_of(handles.wiki, INDEX)

    def unlisted() -> list[str]:
        listed = {index} | _linked(handles) | _linked(handles, WIKI + index)
        return [path for path in dict.fromkeys(paths) if path not in listed]

    writer = FactWriter(handles, Actor(by, "owner"), "point to new notes")
    changes = (
        []
        if handles.banks.spans_domains
        else [_add_to_signpost(writer, unlisted(), LONGEST_SIGNPOST)]
    )
    changes += [writer.add_to_note(index, _link(path)) for path in unlisted()]
    if any(c and c.file != "MEMORY.md" for c in changes) and index not in _linked(handles):
        changes.append(signpost := _add_to_signpost(writer, [index], None))
        warn_of([] if signpost else [_NO_ROOM.format(_link(index))])
    return [change for change in changes if change]


def is_signpost(line: str) -> bool:
    """The line of MEMORY.md, or one of the index."""
    return line.startswith(_SIGNPOST_OPENING) or (line.startswith("[[") and not _LINK.sub("", line))


def without_links(text: str, paths: Collection[str]) -> str:
    """MEMORY.md or the index, with no signpost to these notes."""
    for link in map(_link, paths):
        outline = Outline(text)
        if found := next(
            (f for f in outline.facts if link in f.text and is_signpost(f.text)), None
        ):
            line = found.text.replace(f"{link}, ", "").replace(f", {link}", "").replace(link, "")
            is_empty = line in ("", f"{_SIGNPOST_OPENING}.")
            text = outline.removing(found) if is_empty else outline.replacing(found, line)
    return text


def _add_to_signpost(writer: FactWriter, paths: list[str], longest: int | None) -> Change | None:
    """As many as there is room for."""
    memory = _with_headroom(writer.handles.memory.memory, last_resort=longest is None)

    def add(text: str) -> str:
        for path in paths:
            if len(longer := _with_link(text, path, longest)) <= memory.budget:
                text = longer
        return text

    return writer.edit(memory.name, add) if paths else None


def _with_headroom(file: ResidentFile, *, last_resort: bool) -> ResidentFile:
    return replace(file, budget=int(file.budget * (NEVER_PAST if last_resort else FILLED_TO)))


def _with_link(text: str, path: str, longest: int | None) -> str:
    outline = Outline(text)
    signpost = next(
        (fact for fact in outline.facts if fact.text.startswith(_SIGNPOST_OPENING)), None
    )
    line = (
        f"{signpost.text.removesuffix('.')}, " if signpost else _SIGNPOST_OPENING
    ) + f"{_link(path)}."
    if longest and len(line) > longest:
        return text
    heading = next((h for h in outline.headings if h.title == _SECTION), _SECTION)
    return outline.replacing(signpost, line) if signpost else outline.adding(line, heading)


def _linked(handles: Handles, file: str = "MEMORY.md") -> set[str]:
    catalog = handles.wiki.catalog()
    targets = handles.wiki.targets_in(handles.changes.read(file).text)
    return {path for target in targets for path in catalog.resolve(target)}


def _link(path: str) -> str:
    return f"[[{path.removesuffix(NOTE_SUFFIX)}]]"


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

    def says(self, statement: ComparableText) -> bool:
        return any(map(statement.repeats, self._readings))

    def is_revised_by(self, text: str) -> bool:
        """Each must name the other's subject: "the rate is now 600" could be anyone's."""
        if _are_two_items(text, self.text):
            return False
        if lacks_its_owner(text) and not ComparableText.of(text).announces_change:
            return False
        return _restates_of_oneself(text, self.text) or (
            any(map(ComparableText.of(text).revises, self._readings))
            and _names_subject_of(text, self.text)
            and _names_subject_of(f"{self.title} {self.text}", text)
        )

    @cached_property
    def _readings(self) -> list[ComparableText]:
        titled = [f"{self.title} {self.text}"] if self.title else []
        return [ComparableText.of(text) for text in (self.text, *titled)]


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
    wiki = handles.wiki
    found = [
        Line(file.name, fact.text)
        for file in handles.memory.files
        for fact in Outline(file.text()).facts
    ]
    for note in wiki.search(text, _NOTES_COMPARED):
        file, mounted = WIKI + note.path, bool(wiki.catalog().mount_of(note.path))
        found += [Line(file, f.text, note.title, mounted) for f in facts_of(handles.changes, file)]
    return found


def facts_of(changes: Changes, file: str) -> Iterator[Fact]:
    document = frontmatter.parse(text := changes.read(file).text)
    return (fact for fact in Outline(text).facts if fact.lines.start >= document.body_line - 1)
