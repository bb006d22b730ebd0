import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import indent

import click

from cloison.admin import settings
from cloison.admin.settings import warning_of_wiring_changes
from cloison.cli.common import Invocation, invoked, progress_bars, refusal, say, warn
from cloison.errors import CloisonError, CloisonWarning
from cloison.knowledge import Passage, Source

_MOST_FILES_SHOWN = 30
"""Beyond this, only the files that need attention are shown, unless --all is given."""

_one_store = click.option("--store", metavar="NAME", help="Only this store.")
_scope = click.option(
    "--store", "stores", metavar="NAME", multiple=True, help="A store, `workspace` or `memory`."
)
_no_wait = click.option("--no-wait", is_flag=True, help="Leave the vectors to `cloison index`.")


@click.group()
def kb() -> None:
    """Add documents to stores, keep them in sync, and search them."""


@kb.command()
@click.argument("sources", metavar="PATH_OR_URL...", nargs=-1, required=True)
@click.option("--store", default="default", show_default=True, metavar="NAME")
@_no_wait
@invoked
def add(run: Invocation, sources: tuple[str, ...], store: str, no_wait: bool) -> None:
    """Index files, folders and URLs where they are. Exits 1 if any file failed."""
    knowledge, added = run.profile.knowledge, []
    with progress_bars() as progress, _reported_below():
        for done, source in enumerate(sources, 1):
            try:
                if len(sources) == 1:
                    added.append(knowledge.add(source, store, progress=progress))
                else:
                    added.append(knowledge.add(source, store))
                    progress("sources", done, len(sources))
            except CloisonError as error:
                if len(sources) == 1:
                    raise
                added.append(Source(source, store, "failed", str(error), ()))
    _conclude(run, added, no_wait)


@kb.command()
@_one_store
@_no_wait
@invoked
def sync(run: Invocation, store: str | None, no_wait: bool) -> None:
    """Read what has changed, and fetch URLs again. Exits 1 if any file failed."""
    with progress_bars() as progress, _reported_below():
        synced = run.profile.knowledge.sync(store=store, progress=progress)
    _conclude(run, synced, no_wait, _changes(synced))


@kb.command("list")
@_one_store
@click.option("--all", "every_file", is_flag=True, help="Show every file of a large folder.")
@invoked
def list_sources(run: Invocation, store: str | None, every_file: bool) -> None:
    """List each source with its status, and the remedy for what was left out."""
    knowledge = run.profile.knowledge
    _show_sources(run, knowledge.sources(store=store), every_file)
    if knowledge.paused:
        warn("Embedding is paused. `cloison kb resume` lets it go on.")


@kb.command()
@click.argument("query")
@click.option("-k", type=click.IntRange(1), default=5, show_default=True, help="How many.")
@_scope
@invoked
def search(run: Invocation, query: str, k: int, stores: tuple[str, ...]) -> None:
    """Find passages by words and by meaning, in every store unless some are named."""
    found = run.profile.knowledge.search(query, k, store=stores or None)
    run.show(found, _cited(found) or "No passage matches. `kb list` shows what is searched.")


@kb.command()
@click.argument("key")
@_scope
@invoked
def lookup(run: Invocation, key: str, stores: tuple[str, ...]) -> None:
    """Show the table rows that have exactly this key. Exits 1 if there is none."""
    rows = run.profile.knowledge.lookup(key, store=stores or None)
    run.show(rows, _cited(rows) or f"No row has the key {key!r}. `kb search` finds near ones.")
    if not rows:
        raise click.exceptions.Exit(1)


@kb.command()
@click.argument("source", metavar="PATH_OR_URL")
@_one_store
@invoked
def remove(run: Invocation, source: str, store: str | None) -> None:
    """Take a source out of its stores. Its files are left as they are."""
    stores = run.profile.knowledge.remove(source, store=store)
    run.show({"removed": source, "stores": stores}, f"Removed {source} from {', '.join(stores)}.")


@kb.command()
@invoked
def pause(run: Invocation) -> None:
    """Stop embedding, in every process, until `kb resume`. Keyword search goes on."""
    run.profile.knowledge.pause()
    run.show({"paused": True}, "Embedding is paused.")


@kb.command()
@_no_wait
@invoked
def resume(run: Invocation, no_wait: bool) -> None:
    """Go on embedding from where it was paused."""
    run.profile.knowledge.resume()
    run.show({"paused": False}, "Embedding is resumed.")
    if not no_wait:
        _embed(run)


@kb.command()
@click.argument("store")
@click.option("--of", "owner", metavar="PROFILE", required=True, help="The profile that owns it.")
@click.option("--as", "name", metavar="NAME", help="Its name here. Default: PROFILE-STORE.")
@invoked
def mount(run: Invocation, store: str, owner: str, name: str | None) -> None:
    """Search another profile's STORE from this one, read-only."""
    with warning_of_wiring_changes(run.home):
        name = settings.mount_store(run.home, run.chosen_profile(), name, owner=owner, store=store)
    run.show({"mounted": name}, f"Mounted the store {store} of {owner} as {name}, read-only.")


@kb.command()
@click.argument("name")
@invoked
def unmount(run: Invocation, name: str) -> None:
    """Stop searching a mounted store."""
    settings.unmount_store(run.home, run.chosen_profile(), name)
    run.show({"unmounted": name}, f"Unmounted {name}.")


@contextmanager
def _reported_below() -> Iterator[None]:
    """The report gives every problem beside its file, so the warnings would only repeat it."""
    with warnings.catch_warnings(action="ignore", category=CloisonWarning):
        yield


def _changes(sources: Sequence[Source]) -> str:
    changes = list(dict.fromkeys(change for source in sources for change in source.changes))
    lines = [f"{file.change:12}{file.path}" for file in changes[:_MOST_FILES_SHOWN]]
    more = [f"and {len(changes) - len(lines):,} more"] * (len(changes) > len(lines))
    return "\n".join(["", *lines, *more]) if changes else "\nNothing has changed."


def _conclude(run: Invocation, sources: Sequence[Source], no_wait: bool, changes: str = "") -> None:
    _show_sources(run, sources, every_file=False)
    if changes and sources and not run.json:
        say(changes)
    if not no_wait:
        _embed(run)
    if failures := [failure for source in sources for failure in source.failures()]:
        more = f" The report has {len(failures) - 1:,} more failure(s)." if failures[1:] else ""
        raise refusal(failures[0] + more)


def _embed(run: Invocation) -> None:
    with progress_bars() as progress:
        run.profile.index(progress)


def _show_sources(run: Invocation, sources: Sequence[Source], every_file: bool) -> None:
    def render() -> None:
        for source in sources:
            say("\n".join(_report(source, every_file)))

    run.show(sources, render if sources else "There are no sources yet. Add one with `kb add`.")


def _report(source: Source, every_file: bool) -> Iterator[str]:
    yield f"{source.status:12}{source.name}  [{source.store}]"
    files = [file for file in source.files if file.path != source.name]
    counts = Counter(f"file(s) {file.status}" for file in files)
    counts.update({"passage(s)": source.passages})
    counts.update({"file(s) read now": source.updated if files else 0, "removed": source.removed})
    if summary := ", ".join(f"{count:,} {what}" for what, count in counts.items() if count):
        yield f"{'':12}{summary}"
    for file in files:
        if every_file or len(files) <= _MOST_FILES_SHOWN or file.problems:
            yield f"  {file.status:12}{file.path.removeprefix(f'{source.name}/')}"
            yield from (f"{'':14}{problem}" for problem in file.problems)
    told = {problem for file in files for problem in file.problems}
    yield from (f"{'':12}{problem}" for problem in source.problems() if problem not in told)


def _cited(passages: Sequence[Passage]) -> str:
    return "\n\n".join(f"{p.source}, {p.locator}\n{indent(p.text, '  ')}" for p in passages)
