"""Background work that nothing is doing."""

from collections.abc import Iterator
from datetime import timedelta

from cloison.learn import distilling
from cloison.levels.banks import store
from cloison.levels.banks.bank import Bank
from cloison.levels.reference.knowledge import tables
from cloison.levels.reference.knowledge.kept import MOST_PASSAGES_A_SEARCH_EMBEDS
from cloison.levels.reference.knowledge.manifest import manifest_file, stores_of
from cloison.profile import Profile
from cloison.upkeep.doctor.finding import Symptom

MOST_TURNS_WAITING = 50
LATE = timedelta(days=1)
STALE = timedelta(days=7)


def episodes(bank: Bank, embedder: str, writer: str) -> Iterator[Symptom]:
    """The path is from the home."""
    with bank.database.read() as tx:
        waiting = len(store.unembedded(tx, embedder))
    if waiting:
        message = f"{waiting:,} episode(s) have no vector yet, and are recalled by keyword only."
        fix = f"Run `cloison -p {writer} index`."
        yield Symptom("backlog", 4, f"banks/{bank.name}", None, message, fix, "vectors")


def passages(profile: Profile) -> Iterator[Symptom]:
    handles = profile.handles()
    stores, folder = handles.levels.reference.stores, handles.folder
    if handles.embedder is None or stores.is_paused():
        return
    for name in stores_of(folder.root):
        if (store := stores.writable(name)).has_index():
            with store.reading() as tx:
                waiting = len(tables.unembedded(tx, handles.embedder.name))
            if waiting > MOST_PASSAGES_A_SEARCH_EMBEDS:
                message = f"{waiting:,} passages of the store {name!r} have no vector yet."
                fix = f"Run `cloison -p {profile.name} index`."
                yield Symptom("backlog", 3, manifest_file(name), None, message, fix, "vectors")


def turns(profile: Profile) -> Iterator[Symptom]:
    waiting, file = distilling.backlog(profile.handles()), "state/conversations"
    is_stale = waiting.since and profile.handles().clock.now() - waiting.since > STALE
    if waiting.turns >= MOST_TURNS_WAITING or is_stale or waiting.error:
        message = f"{waiting.turns:,} turn(s) wait to be learnt from, or read by the model."
        message += f" {waiting.error}" if waiting.error else ""
        fix = f"Run `cloison -p {profile.name} distill`."
        yield Symptom("backlog", None, file, None, message, fix, "turns")


def jobs(profile: Profile) -> Iterator[Symptom]:
    handles = profile.handles()
    for job in handles.jobs.all():
        if job.next_run and handles.clock.now() - job.next_run > LATE:
            message = f"The job {job.name!r} has been due since {job.next_run:%Y-%m-%d}."
            fix = "Have `cloison jobs run --due` run regularly, or pause the job."
            yield Symptom("backlog", None, "state/jobs", None, message, fix, job.name)
