"""What is misplaced or rotting in one profile, found with no chat model.

A bank may serve several profiles, or none, so the rules of `episodes` are run bank by bank.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from cloison.admin.doctor import autofix, memory_checks
from cloison.admin.doctor.contradictions import contradictions
from cloison.admin.doctor.finding import (
    RawFinding,
    always_loaded_files,
    files_under,
    line_at,
    unreadable,
)
from cloison.admin.doctor.memory_checks import dead_links
from cloison.episodes import tables as bank_tables
from cloison.episodes.bank import Bank
from cloison.errors import CloisonError
from cloison.knowledge import tables
from cloison.knowledge.manifest import is_url, manifest_file, stores_of
from cloison.knowledge.store import MOST_PASSAGES_A_SEARCH_EMBEDS
from cloison.language.markdown import WIKI
from cloison.language.secrets import find_secrets, redact
from cloison.language.tokens import shorten
from cloison.learn import catch_up
from cloison.ops import promote
from cloison.profile import Profile
from cloison.search.embedder import Embedder
from cloison.skills import Skill
from cloison.storage.database import Row
from cloison.storage.disk import read_text, signature
from cloison.wiki.note import Note, is_note

Check = Callable[[Profile], Iterator[RawFinding]]


MOST_TURNS_WAITING = 50
LATE = timedelta(days=1)
STALE = timedelta(days=7)


_EPISODES_PER_READ = 2000
_SHOWN_CHARACTERS = 80
_BATCH = (
    "SELECT seq, id, text, withheld, "
    "(SELECT vector FROM vectors WHERE embedder = ? AND vectors.seq = episodes.seq "
    "AND verdict IS NULL) "  # A recorded passage was judged sentence by sentence.
    "FROM episodes WHERE seq > ? ORDER BY seq LIMIT ?"
)


_REVIEW_DATE = re.compile(r"^review[-_]after", re.MULTILINE | re.IGNORECASE)


_DEPLOYMENT = "home/"
_DELIMITED = (".csv", ".tsv")


def passages(profile: Profile) -> Iterator[RawFinding]:
    handles = profile.handles()
    stores, folder = handles.stores, handles.folder
    if handles.embedder is None or stores.is_paused():
        return
    for name in stores_of(folder.root):
        if (store := stores.writable(name)).has_index():
            with store.reading() as tx:
                waiting = len(tables.unembedded(tx, handles.embedder.name))
            if waiting > MOST_PASSAGES_A_SEARCH_EMBEDS:
                message = f"{waiting:,} passages of the store {name!r} have no vector yet."
                fix = f"Run `cloison -p {profile.name} index`."
                yield RawFinding("backlog", 3, manifest_file(name), None, message, fix, "vectors")


def turns(profile: Profile) -> Iterator[RawFinding]:
    waiting, file = catch_up.backlog(profile.handles()), "state/conversations"
    is_stale = waiting.since and profile.handles().clock.now() - waiting.since > STALE
    if waiting.turns >= MOST_TURNS_WAITING or is_stale or waiting.error:
        message = f"{waiting.turns:,} turn(s) wait to be learnt from, or read by the model."
        message += f" {waiting.error}" if waiting.error else ""
        fix = f"Run `cloison -p {profile.name} distill`."
        yield RawFinding("backlog", None, file, None, message, fix, "turns")


def jobs(profile: Profile) -> Iterator[RawFinding]:
    handles = profile.handles()
    for job in handles.jobs.all():
        if job.next_run and handles.clock.now() - job.next_run > LATE:
            message = f"The job {job.name!r} has been due since {job.next_run:%Y-%m-%d}."
            fix = "Have `cloison jobs run --due` run regularly, or pause the job."
            yield RawFinding("backlog", None, "state/jobs", None, message, fix, job.name)


def interrupted(profile: Profile) -> Iterator[RawFinding]:
    """One that the owner has let stand for a while is taken to be as they want it."""
    handles = profile.handles()
    for operation in handles.changes.interrupted():
        if handles.clock.now() - (first := operation.first).at <= STALE:
            message = f"Change {first.id} ({first.reason}) was interrupted, and may be half done."
            fix = f"Run `cloison -p {profile.name} undo {first.id}`, then make it again."
            yield RawFinding("interrupted", None, "state/changes", None, message, fix)


def in_files(profile: Profile) -> Iterator[RawFinding]:
    """Those in a skill are found by its audit, and reported with the skills."""
    handles, unread = profile.handles(), list[RawFinding]()

    def note(file: str, level: int, why: str) -> None:
        unread.append(unreadable(file, level, why))

    for page in always_loaded_files(handles, note):
        yield from in_text(page.file, page.level, page.text)
    for folder in ("wiki", "journal", "workspace"):
        for page in files_under(handles, folder, note):
            yield from in_text(page.file, page.level, page.text)
    yield from unread


def wiki(profile: Profile) -> Iterator[RawFinding]:
    """The notes of a mounted vault need no link from here, and so are no orphans."""
    notes, changes = profile.handles().wiki, profile.handles().changes
    catalog = notes.catalog()
    for finding in notes.check(list(_pointers(profile))):
        file, line = WIKI + finding.path, finding.line
        if finding.rule in ("overdue", "bad-date"):
            text = changes.read(file).text
            line = line_at(text, key.start()) if (key := _REVIEW_DATE.search(text)) else None
        if finding.rule == "unreadable":
            yield unreadable(file, 3, finding.message)
        elif not (finding.rule == "orphan" and catalog.mount_of(finding.path)):
            yield RawFinding(finding.rule, 3, file, line, finding.message, finding.fix)
    own = files_under(profile.handles(), "wiki", _reported_elsewhere)
    yield from contradictions(Note.parse(p.file, p.text) for p in own if is_note(p.file))


def sources(profile: Profile) -> Iterator[RawFinding]:
    root = profile.handles().folder.root
    for store, names in stores_of(root).items():
        for name in names:
            if not is_url(name) and signature(root / name) is None:
                text = profile.handles().changes.read(manifest_file(store)).text
                yield RawFinding(
                    "dead-pointer",
                    3,
                    manifest_file(store),
                    line_at(text, text.find(name)),
                    f"{name}, a source of the store {store!r}, is missing.",
                    "Connect its disk, or take it out with `kb remove`.",
                )


def skills(profile: Profile) -> Iterator[RawFinding]:
    """A skill of the deployment counts once it is switched on. A bundled one never does."""
    # What cannot be read makes its skill broken, and is reported as that.
    own = list(files_under(profile.handles(), "skills", lambda _file, _level, _why: None))
    folders = profile.handles().skills.folders()
    for skill in profile.handles().skills.all():
        if skill.origin == "bundled" or (skill.origin, skill.status) == ("deployment", "disabled"):
            continue
        yield from _skill_status(skill)
        if skill.status == "broken":
            continue
        folder = skill.source.rpartition("/")[0]
        texts = {page.file: page.text for page in own if page.file.startswith(f"{folder}/")}
        if skill.origin == "deployment" and skill.name in folders:
            texts[skill.source] = read_text(folders[skill.name] / Path(skill.source).name) or ""
        for file, text in texts.items():
            yield from _tables(profile, skill, file, text)
        if skill.status == "active":
            yield from _skill_pointers(profile, skill, texts.get(skill.source, ""))


# Each with the place and the level to name if it cannot be run.
_RULES: tuple[tuple[Check, str, int | None], ...] = (
    (memory_checks.identity, "SOUL.md", 0),
    (memory_checks.memory, "MEMORY.md", 1),
    (memory_checks.user, "USER.md", 1),
    (skills, "skills", 2),
    (wiki, "wiki", 3),
    (sources, "state/stores", 3),
    (passages, "state/stores", 3),
    (turns, "state/conversations", None),
    (jobs, "state/jobs", None),
    (interrupted, "state/changes", None),
    (in_files, "", None),
)


def findings(profile: Profile) -> Iterator[RawFinding]:
    """Run every check on one profile.

    Paths are from the profile's folder. What cannot be read stops no other rule.
    """
    for rule, place, level in _RULES:
        try:
            yield from rule(profile)
        except CloisonError as error:
            yield unreadable(place, level, error)


def episodes(bank: Bank, embedder: str, writer: str) -> Iterator[RawFinding]:
    """The path is from the home."""
    with bank.database.read() as tx:
        waiting = len(bank_tables.unembedded(tx, embedder))
    if waiting:
        message = f"{waiting:,} episode(s) have no vector yet, and are recalled by keyword only."
        fix = f"Run `cloison -p {writer} index`."
        yield RawFinding("backlog", 4, f"banks/{bank.name}", None, message, fix, "vectors")


def in_text(file: str, level: int | None, text: str) -> Iterator[RawFinding]:
    for secret in find_secrets(text):
        yield RawFinding(
            "secret",
            level,
            file,
            line_at(text, secret.start),
            f"The file holds {secret.kind} in plain text.",
            "Move it to the profile's .env or a password manager, and change it: a model may "
            "have read it.",
        )


def ready_to_promote(profile: Profile) -> Iterator[RawFinding]:
    """Find the episodes that have become lasting facts.

    What a note should say takes judgement, so `--fix` leaves this to `promote`.
    """
    if (writer := profile.handles().banks.writable) is None:
        return
    for episode in promote.ripe(profile.handles()):
        yield RawFinding(
            "ripe-episode",
            4,
            f"banks/{writer.name}",
            None,
            f"Episode {episode.id}, {_quoted(episode.text)}, has become a lasting fact. "
            f"{episode.reason}",
            f"Write it into the wiki with `cloison -p {profile.name} promote {episode.id}`.",
            episode.id,
        )


def against_mission(bank: Bank, embedder: Embedder | None) -> Iterator[RawFinding]:
    """Find the episodes that a bank's mission refuses.

    As the mission reads now. Topics are judged by the stored vectors, not embedded again.
    """
    for rows in _batches(bank, embedder.name if embedder else ""):
        by_topic = _by_topic(bank, [row for row in rows if row[-1]], embedder)
        for _, episode, text, withheld, _ in rows:
            if why := withheld or bank.mission.refusal_by_pattern(text) or by_topic.get(episode):
                keep = f"`bank release {episode}`" if withheld else "widen the mission in bank.toml"
                yield RawFinding(
                    "against-mission",
                    4,
                    f"banks/{bank.name}",
                    None,
                    f"Episode {episode}, {_quoted(text)}, does not belong in this bank. {why}",
                    f"Use `move {episode} --to PROFILE`, `forget {episode}`, or {keep}.",
                    episode,
                )


def _batches(bank: Bank, embedder: str) -> Iterator[list[Row]]:
    """Each in a read of its own, so that no writer waits for the whole examination."""
    last = 0
    while True:
        with bank.database.read() as tx:
            rows = tx.rows(_BATCH, embedder, last, _EPISODES_PER_READ)
        if not rows:
            return
        last = rows[-1][0]
        yield rows


def _by_topic(bank: Bank, rows: Sequence[Row], embedder: Embedder | None) -> dict[str, str | None]:
    if not (embedder and rows and bank.mission.topics):
        return {}
    import numpy as np

    _, ids, texts, _, packed = zip(*rows, strict=True)
    vectors = np.stack([np.frombuffer(vector, np.int8) for vector in packed]).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1)
    judged = zip(ids, texts, vectors, strict=True)
    return {i: bank.mission.refusal_by_topic(text, vector, embedder) for i, text, vector in judged}


def _quoted(text: str) -> str:
    return f'"{shorten(" ".join(redact(text).split()), _SHOWN_CHARACTERS)}"'


def _pointers(profile: Profile) -> Iterator[str]:
    """The notes that the other levels lead to."""
    handles = profile.handles()
    for page in (
        *always_loaded_files(handles, _reported_elsewhere),
        *files_under(handles, "skills", _reported_elsewhere),
    ):
        yield from handles.wiki.targets_in(page.text)
    pointers = [pointer for skill in profile.handles().skills.all() for pointer in skill.wiki]
    folders = tuple(f"{pointer.rstrip('/')}/" for pointer in pointers)
    yield from pointers
    yield from (p for p in profile.handles().wiki.catalog().notes if p.startswith(folders))


def _reported_elsewhere(_file: str, _level: int, _why: str) -> None:
    """Each level reports its own unreadable files."""


def _skill_status(skill: Skill) -> Iterator[RawFinding]:
    if skill.status == "broken":
        fix = "Mend the skill, or remove it."
        yield RawFinding("skill-broken", 2, _place(skill.source), None, skill.reason, fix)
    for finding in skill.findings:
        where = (2, _place(finding.file), finding.line, f"The skill {skill.name} {finding.problem}")
        if finding.is_secret:
            fix = "Put it in the profile's .env, grant it under [tools] `env`, and change it."
            yield RawFinding("skill-secret", *where, fix)
        elif skill.status == "withheld":
            fix = f"Mend it, or read it and `skills approve {skill.name}`."
            yield RawFinding("skill-withheld", *where, fix)


def _tables(profile: Profile, skill: Skill, file: str, text: str) -> Iterator[RawFinding]:
    lines, message = text.split("\n"), f"The skill {skill.name} holds a table of data."
    if file.lower().endswith(_DELIMITED) and memory_checks.is_delimited_data(lines):
        fix = "Add the file to a store with `kb add`, and name the store in `cloison-stores`."
        yield RawFinding("skill-table", 2, _place(file), 1, message, fix)
    for span in memory_checks.data_tables(lines) if file.lower().endswith(".md") else ():
        table = "\n".join(lines[n] for n in span)
        # An edit would void the owner's approval, and the deployment's skills serve every profile.
        movable = skill.origin != "deployment" and not skill.findings and not find_secrets(table)
        yield RawFinding(
            "skill-table",
            2,
            _place(file),
            span.start + 1,
            message,
            "Move it to a note, and name the note in `cloison-wiki`.",
            table,
            partial(autofix.move_table, profile, skill, file, table) if movable else None,
        )


def _skill_pointers(profile: Profile, skill: Skill, text: str) -> Iterator[RawFinding]:
    handles = profile.handles()
    catalog = handles.wiki.catalog()

    def is_there(note: str) -> bool:
        folder = f"{note.rstrip('/')}/"
        return bool(catalog.resolve(note)) or any(f.startswith(folder) for f in catalog.files)

    def astray(rule: str, kind: str, names: Sequence[str], fix: str) -> Iterator[RawFinding]:
        for name in names:
            line = line_at(text, max(text.find(name, max(text.find("cloison"), 0)), 0))
            message = f"The skill {skill.name} points to the {kind} {name!r}, which {profile.name}"
            message += " does not read." if rule == "unwired-pointer" else " does not have."
            yield RawFinding(rule, 2, _place(skill.source), line, message, f"{fix}, or remove it.")

    notes = [note for note in skill.wiki if not is_there(note)]
    yield from astray("dead-pointer", "note", notes, "Write the note, mount its wiki")
    in_text = dead_links(profile, _place(skill.source), 2, text)
    yield from (link for link in in_text if link.subject not in notes)
    stores = [store for store in skill.stores if not handles.stores.has(store)]
    yield from astray("dead-pointer", "store", stores, "Fill the store with `kb add`, mount it")
    unwired = [name for name in skill.banks if all(name != b.name for b in handles.banks.readable)]
    yield from astray("unwired-pointer", "bank", unwired, "Add it to `recall` in profile.toml")


def _place(source: str) -> str:
    return f"../../{source.removeprefix(_DEPLOYMENT)}" if source.startswith(_DEPLOYMENT) else source
