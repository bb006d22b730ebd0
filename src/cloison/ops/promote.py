"""A lasting episode is written into the wiki. The bank keeps the story, with a link to the note."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, islice

from cloison.episodes.duplicates import ComparableText
from cloison.episodes.episode import Record, Selection
from cloison.errors import InputError, NotFoundError, WallError
from cloison.handles import Handles
from cloison.language.markdown import WIKI, Link
from cloison.language.patterns import LazyPattern
from cloison.language.validation import refuse_new_secrets, require_text
from cloison.ops import episode_links, facts
from cloison.ops.facts import (
    FactWriter,
    Line,
    facts_of,
    lines_near,
    note_for,
    path_of,
    sourced,
    subject_of,
)
from cloison.placement import domain_fact, level_of
from cloison.placement.level import EPISODE, REFERENCE, is_order
from cloison.review_policy import Actor
from cloison.search.terms import content_terms, fold
from cloison.storage.change import EPISODE_LINK, Change, Operation
from cloison.wiki.note import NOTE_SUFFIX, is_note

RIPE_AFTER_DAYS = 30
RIPE_FROM_DAYS_SAID = 3
EPISODES_LOOKED_AT = 300
"""Of the newest, and again of the newest that are old enough."""
MOST_RIPE = 10
LONGEST_FACT = 400
MOST_COMPARED = 60
"""With the wiki, which costs a search each."""

MIGRATED = "migrated"
"""The tag of an episode that may have been given its heading in front."""
_EPISODES_COMPARED = 30
_CITED_EPISODE = LazyPattern(r"\bepisode \s ([0-9a-f]+)\)")
_FEWEST_WORDS_OF_A_CLAUSE = 3
_HEADING = LazyPattern(r"\A [^\n]{1,130}? :\s+")


_PASSING = LazyPattern(r"""\b (?<!from\ ) (?<!as\ of\ ) (?<!partir\ de\ ) (?<!partir\ d') (?<!des\ )
    (?: today | tonight | tomorrow | again | right\ now | for\ now | at\ the\ moment | so\ far
      | (?:this|next)\ (?:morning|afternoon|evening|week(?:-?end)?|month|time|\w+day)
      | aujourd'hui | demain | ce\ (?:matin|soir|midi|week-?end|mois) | cette\ (?:semaine|fois)
      | cet\ apres-midi | \w+\ prochaine? | en\ ce\ moment | pour\ l'instant | pour\ le\ moment
      | encore | de\ nouveau | en\ train\ de
      | (?:am|is|are|'m|'re)\ (?:\w+ly\ |so\ |very\ |still\ |a\ bit\ )?
        (?: down | late | broken | stuck | busy | tired | sick | slow | done | ok | fine | away
          | about\ to | out\ of | happy | sad | great | lovely | nice | awful | fun
          | (?!running|using|hosting|listening|paying|living|studying|learning|\w*thing)\w{2,}ing )
      | (?:suis|est|sont)\ (?:tres\ |un\ peu\ )? (?: en\ (?:panne|retard|cours|vacances) | ok
          | (?:fatigue|malade|bloque|occupe|absent|lent)e?s? )
      | (?:need|have|want)\ to | je\ (?:dois|vais|pense|crois) | i\ (?:think|hope|feel|guess|will)
      | i'll | maybe | perhaps | peut-etre | pleut | neige | weather | meteo | lol | mdr
      | je\ (?!suis|loue|possede|utilise|prefere|veux)\w+\ une?(?!.*\b(?:chaque|par|tous)\b)
    ) \b""")
_STATES = LazyPattern(r"""\S \ ?[:=]\ \S
    | \A (?: \( | (?: i | we | je | j | nous | on | if | si )\b )
    | \b (?: is | are | has | have | must | runs? | uses? | costs? | lives? | go | goes | takes
      | needs | pays? | expires? | starts? | listens | hosts | prefers? | wants | works | likes
      | requires? | includes? | covers? | renews? | stores | keeps | opens | closes | charges
      | est | sont | ont | doit | doivent | tourne(?:nt)? | utilise(?:nt)? | coute(?:nt)? | vaut
      | pai(?:e|ent) | expire(?:nt)? | ecoute | heberge | prefere | veut | travaille | habite
      | exige | aime | s'appelle | se\ trouve | partent | ouvre | ferme | a\ (?:une?|deux|des|\d+)
      | every | each | always | never | \w{3,6}days | chaque | tou(?:te)?s\ les | toujours | jamais
    ) \b""")
_STANDING = LazyPattern(r"""\b (?: always | never | every | each | when\w* | if | before | default
    | toujours | jamais | chaque | tou(?:te)?s | quand | lorsqu\w* | si | avant | defaut | desormais
    | from\ now | avoid | evite[rz]? | prefer\w* | answers | replies | reponses | tone | style
    | (?:in|en)\ (?:french|english|francais|anglais) | concise? | brief | bref | short | court
    | units | unites | format | markdown | emojis? | bullets? | (?:call|address)\ me | appelle-moi
    ) \b""")
_NO_ORDER = LazyPattern(r"(?: i | we | \w{3,}ly | \(.*\) ) \ ")


@dataclass(frozen=True)
class Promoted:
    id: str
    path: str
    """Of the note, from the wiki's root."""
    change: Change | None
    """None if the note said so already. If it is a proposal, the link is made on accepting it."""


@dataclass(frozen=True)
class Ripe:
    id: str
    text: str
    reason: str


def promote(handles: Handles, actor: Actor, episode_id: str, note: str | None = None) -> Promoted:
    """Write an episode into a note, with a signpost, and link the episode to that note."""
    actor.require_owner("promote an episode")
    record = _own_episode(handles, require_text(episode_id, "The episode's id"))
    holding, change, why = _holding(handles, record, note), None, f"promote episode {record.id}"
    path = holding or (_named(handles, note) if note else note_for(handles.wiki, record.text))
    with handles.changes.operation(why):
        if not holding:
            line = sourced(record.text_with_speaker.strip(), record.at.date(), _source(record))
            writer = FactWriter(handles, actor, why, {"promotes": record.id})
            change = writer.add_to_note(path, line)
        if change and change.status == "applied":
            facts.point_to(handles, path, by=actor.name)
        if not change or change.status == "applied":
            episode_links.link(handles, record, path, by=actor.name)
    return Promoted(record.id, path, change)


def finish(handles: Handles, actor: Actor, episode_id: str, path: str) -> None:
    """Add the signpost and the link of a promotion that waited, and has been accepted."""
    facts.point_to(handles, path, by=actor.name)
    found, bank = handles.banks.find([episode_id]).get(episode_id), handles.banks.writable
    if found and bank and found.bank == bank.name and not found.replaced_by:
        episode_links.link(handles, found, path, by=actor.name)


def relink(handles: Handles, undo: Operation) -> None:
    """Link each episode whose line an undo took out or put back to the note that has it, if any.

    It is for what recorded no link: a note's edit, or a promotion of the first release.
    """
    cited = {
        episode_id
        for change in undo.changes
        if change.file.startswith(WIKI)
        for line in chain(*change.lines())
        for episode_id in _CITED_EPISODE.findall(line)
    } - {change.file.removeprefix(EPISODE_LINK) for change in undo.changes}
    if not cited or not (bank := handles.banks.writable):
        return
    for record in handles.banks.find(cited).values():
        if record.bank == bank.name:
            path = _holding(handles, record, None)
            bank.link(record.id, path and path.removesuffix(NOTE_SUFFIX))


def ripe(handles: Handles) -> list[Ripe]:
    """Episodes of the profile's own bank that state a lasting fact which no note has."""
    if (bank := handles.banks.own) is None:
        return []
    lasting = (
        (record, reason)
        for record, reason in _candidates(handles, bank.name)
        if _is_for_the_wiki(record)
    )
    found = (
        Ripe(record.id, record.text, reason)
        for record, reason in islice(lasting, MOST_COMPARED)
        if not _is_settled(handles, record)
    )
    return list(islice(found, MOST_RIPE))


def _is_for_the_wiki(record: Record) -> bool:
    """A heading in front of an event does not make a key and a value of it."""
    text, verdict = record.text, record.verdict
    if verdict and (verdict.voice != "user" or verdict.kind not in ("fact", "decision")):
        return False
    if (said := _HEADING.sub("", text)) != text:
        if MIGRATED in record.tags and (not states_a_fact(said) or is_passing(said)):
            return False
        is_a_clause = sum(map(str.isalpha, said.split())) >= _FEWEST_WORDS_OF_A_CLAUSE
        if is_a_clause and level_of(said).level == EPISODE:
            return False
    is_sized = len(text) <= LONGEST_FACT and len(content_terms(text)) > 1 and "?" not in text
    is_lasting = is_sized and states_a_fact(text) and not is_passing(text)
    return is_lasting and level_of(text).level == REFERENCE


def _candidates(handles: Handles, bank: str) -> Iterator[tuple[Record, str]]:
    banks, now = handles.banks, handles.clock.now()
    old = Selection(until=now - timedelta(days=RIPE_AFTER_DAYS))
    windows = (banks.timeline(bank, s, EPISODES_LOOKED_AT) for s in (Selection(), old))
    records = {record.id: record for window in windows for record in window}
    for tellings in _grouped([r for r in records.values() if not (r.replaced_by or r.withheld)]):
        days, age = len({r.at.date() for r in tellings}), (now - tellings[-1].at).days
        if any(record.note for record in tellings):
            continue
        if days >= RIPE_FROM_DAYS_SAID:
            yield tellings[0], f"It was said on {days} different days."
        elif age >= RIPE_AFTER_DAYS:
            yield tellings[0], f"It has stood for {age} days."


def _grouped(records: Sequence[Record]) -> list[list[Record]]:
    """The tellings of each fact."""
    groups: dict[frozenset[str], list[tuple[ComparableText, list[Record]]]] = defaultdict(list)
    for record in records:
        statement = ComparableText.of(record.text)
        peers = groups[statement.gist]
        if same := next((found for first, found in peers if first.repeats(statement)), None):
            same.append(record)
        else:
            peers.append((statement, [record]))
    return [tellings for peers in groups.values() for _, tellings in peers]


def _is_settled(handles: Handles, record: Record) -> bool:
    """A file speaks of it already, or a later episode gives another value."""
    statement = ComparableText.of(record.text)
    lines = lines_near(handles, record.text)
    if any(line.says(statement) or line.is_revised_by(record.text) for line in lines):
        return True
    [bank] = (bank for bank in handles.banks.readable if bank.name == record.bank)
    alike = bank.alike(subject_of(record.text) or record.text, _EPISODES_COMPARED)
    later = (other for other in alike if other.at > record.at)
    return any(Line("", record.text).is_revised_by(other.text) for other in later)


def _own_episode(handles: Handles, episode_id: str) -> Record:
    banks = handles.banks
    if not (record := banks.find([episode_id]).get(episode_id)):
        raise NotFoundError(
            f"This profile recalls no episode {episode_id!r}. Take the id from `recall`, or from "
            "`promote` with no argument."
        )
    if not banks.writable or banks.writable.name != record.bank:
        raise WallError(
            f"Episode {episode_id} is in bank {record.bank!r}, which this profile only reads. "
            "Promote it from the profile that retains into that bank."
        )
    if record.replaced_by:
        raise InputError(
            f"Episode {episode_id} is superseded. Promote its correction, {record.replaced_by}."
        )
    return record


def _holding(handles: Handles, record: Record, note: str | None) -> str | None:
    """The note that has the episode already."""
    wiki, statement = handles.wiki, ComparableText.of(record.text)
    wanted = [_named(handles, note)] if note else []
    for path in wanted or (wiki.own(record.note) if record.note else []):
        if any(_source(record) in fact.text for fact in facts_of(handles.changes, WIKI + path)):
            return path
    paths = (
        line.file.removeprefix(WIKI)
        for line in lines_near(handles, record.text)
        if line.file.startswith(WIKI) and not line.mounted
        if line.says(statement) or _source(record) in line.written
    )
    return next((path for path in paths if path in wanted or not wanted), None)


def _named(handles: Handles, note: str) -> str:
    wiki = handles.wiki
    name = wiki.meant(Link.parse(require_text(note, "The note's name").strip("[] "))).target
    refuse_new_secrets("", name)
    found = list(filter(is_note, wiki.own(name)))
    if len(found) > 1:
        raise InputError(f"{name!r} may mean {' or '.join(found)}.", "ambiguous_note")
    return found[0] if found else path_of(wiki, name.removesuffix(NOTE_SUFFIX))


def _source(record: Record) -> str:
    return f"episode {record.id}"


def is_passing(text: str) -> bool:
    """An order is a chore ("call the plumber"), unless it says always, or how to answer."""
    folded = fold(text)
    is_a_chore = not _NO_ORDER.match(folded) and not _STANDING.search(folded) and is_order(text)
    return is_a_chore or bool(_PASSING.search(folded))


def states_a_fact(text: str) -> bool:
    """As a mere label ("lunch with Noa") does not."""
    return bool(_STATES.search(fold(text)) or domain_fact(text))
