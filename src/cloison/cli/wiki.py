from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from cloison.admin import notes as admin_notes
from cloison.admin import settings
from cloison.admin.settings import warning_of_wiring_changes
from cloison.cli.common import Invocation, invoked, table, text_or_stdin, warn
from cloison.cli.history import show_changes, show_receipt
from cloison.errors import InputError
from cloison.language.markdown import WIKI, Link
from cloison.ops import notes
from cloison.review_policy import Actor
from cloison.storage.history import OWNER
from cloison.wiki import Links
from cloison.wiki.check import WikiProblem
from cloison.wiki.note import Properties


@click.group()
def wiki() -> None:
    """Read, write, search, check and mount notes. NOTE is a path, a title or an alias."""


@wiki.command("list")
@invoked
def list_notes(run: Invocation) -> None:
    """List every note, the mounted ones too."""
    cards = sorted(run.handles.wiki.catalog().notes.values(), key=lambda card: card.path)
    _warn_of_unreadable(run)
    data = [{"path": card.path, "title": card.title, "aliases": card.aliases} for card in cards]
    run.show(data, "\n".join(card.path for card in cards) or "The wiki has no notes yet.")


@wiki.command()
@click.argument("name", metavar="NOTE")
@invoked
def read(run: Invocation, name: str) -> None:
    """Print a note, or one section of it with NOTE#HEADING."""
    link = run.handles.wiki.meant(Link.parse(name.removeprefix("[[").removesuffix("]]")))
    whole = bool(run.handles.wiki.catalog().resolve(name))
    note = run.handles.wiki.read(name if whole else link.target)
    text = note.text if whole or not link.anchor else note.part(link.anchor)
    keys = ("path", "title", "aliases", "sources", "owner", "review_after", "auto_inject")
    data = {key: getattr(note, key) for key in keys}
    tags = note.structure().tags if run.json else ()
    run.show({**data, "tags": tags, "text": text}, text.removesuffix("\n"))


@wiki.command()
@click.argument("name", metavar="NOTE")
@click.argument("text", default="-")
@click.option("--append", is_flag=True, help="Add to the end of an existing note.")
@click.option("--replace", is_flag=True, help="Rewrite an existing note, under its frontmatter.")
@click.option("--tag", "tags", multiple=True, help="A tag for a new note.")
@click.option("--alias", "aliases", multiple=True, help="Another name for a new note.")
@click.option("--source", "sources", multiple=True, help="Where a new note's facts come from.")
@click.option("--owner", default="", help="A new note's only writer. Others' edits are proposals.")
@click.option("--review-after", default="", metavar="DAY", help="When a new note needs checking.")
@click.option("--auto-inject", is_flag=True, help="Send a new note's start with every message.")
@click.option("--by", default=OWNER, metavar="WRITER", help="Who is writing.")
@invoked
def write(
    run: Invocation, name: str, text: str, append: bool, replace: bool, by: str, **given: Any
) -> None:
    """Write a new note from TEXT or standard input. A NOTE that ends in .md is a path."""
    actor, properties = Actor(by, "owner"), Properties(**given)
    if append and replace:
        raise InputError("--append and --replace exclude each other. Give one of them.")
    if (append or replace) and properties != Properties():
        raise InputError("Only a new note takes properties. Edit this one's frontmatter instead.")
    content = text_or_stdin(text)
    if append or replace:
        change = (notes.append if append else notes.replace)(run.handles, actor, name, content)
    else:
        change = notes.create(run.handles, actor, name, content, properties)
    show_receipt(run, change)


@wiki.command()
@click.argument("old")
@click.argument("new")
@invoked
def move(run: Invocation, old: str, new: str) -> None:
    """Move or rename the note OLD, and rewrite the links to it. One `undo` takes it all back.

    NEW is a path from the wiki's root, a folder that ends in /, or a new name in the same folder.
    """
    moved = admin_notes.move(run.home, run.chosen_profile(), old, new)
    data = {key: getattr(moved, key) for key in ("old", "path", "relinked", "not_relinked")}
    number = moved.operation.first.id
    run.show(
        {**data, "change": number}, f"{admin_notes.receipt(moved)} `undo {number}` takes it back."
    )
    admin_notes.warn_of_old_links(moved)


@wiki.command()
@click.argument("query")
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="How many.")
@invoked
def search(run: Invocation, query: str, k: int) -> None:
    """Find notes by keyword, whatever the accents and word endings."""
    found = run.handles.wiki.search(query, k)
    _warn_of_unreadable(run)
    run.show(found, "\n".join(f"{f.path}\n  {f.snippet}" for f in found) or "No note matches.")


@wiki.command()
@click.argument("name", metavar="NOTE")
@invoked
def links(run: Invocation, name: str) -> None:
    """Show what a note links to, and what links to it."""
    found = run.handles.wiki.links(name)
    run.show(found, "\n".join(_link_lines(found)))


@wiki.command()
@click.argument("name", metavar="NOTE")
@click.option("--diff", is_flag=True, help="Show what each change did.")
@invoked
def log(run: Invocation, name: str, diff: bool) -> None:
    """List who changed a note through cloison, when and why."""
    file = WIKI + run.handles.wiki.read(name).path
    show_changes(run, run.handles.changes.operations(file), diff=diff)


@wiki.command()
@invoked
def check(run: Invocation) -> None:
    """Find broken links, orphans and overdue notes. Exits 1 if there are any."""
    findings = notes.check(run.handles)

    def row(finding: WikiProblem) -> tuple[str, ...]:
        where = f"{finding.path}:{finding.line}" if finding.line else finding.path
        return finding.rule, where, f"{finding.message} {finding.fix}".strip()

    def render() -> None:
        table(("Rule", "Where", "What"), map(row, findings))

    run.show(findings, render if findings else "The wiki is in order.")
    if findings:
        raise click.exceptions.Exit(1)


@wiki.command()
@click.argument("name")
@click.argument(
    "path", type=click.Path(exists=True, file_okay=False, path_type=Path), required=False
)
@click.option("--of", "owner", metavar="PROFILE", help="Mount this profile's wiki, not a folder.")
@click.option("--folder", "folders", multiple=True, help="Mount only this folder of it.")
@click.option("--writable", is_flag=True, help="Let cloison write there.")
@invoked
def mount(
    run: Invocation,
    name: str,
    path: Path | None,
    owner: str | None,
    folders: tuple[str, ...],
    writable: bool,
) -> None:
    """Show the vault at PATH in this wiki, under NAME/. It is read-only unless --writable."""
    with warning_of_wiring_changes(run.home):
        count = settings.mount_wiki(
            run.home,
            run.chosen_profile(),
            name,
            path=path,
            owner=owner,
            folders=folders,
            writable=writable,
        )
    _warn_of_unreadable(run)
    receipt = f"Mounted {count} note{'s' * (count != 1)} under {name}/."
    run.show({"mounted": name, "notes": count}, receipt)


@wiki.command()
@click.argument("name")
@invoked
def unmount(run: Invocation, name: str) -> None:
    """Take a mount out of this wiki. Its files are left as they are."""
    settings.unmount_wiki(run.home, run.chosen_profile(), name)
    run.show({"unmounted": name}, f"Unmounted {name}.")


def _warn_of_unreadable(run: Invocation) -> None:
    for problem in run.handles.wiki.unreadable().values():
        warn(problem)


def _link_lines(found: Links) -> Iterator[str]:
    ambiguous = [f"{name}: {' or '.join(paths)}" for name, paths in found.ambiguous.items()]
    always = {"Links to": found.links_to, "Linked from": found.linked_from}
    for title, names in {**always, "Broken": found.broken, "Ambiguous": ambiguous}.items():
        if names or title in always:
            yield f"{title}:"
            yield from (f"  {name}" for name in names or ["(nothing)"])
