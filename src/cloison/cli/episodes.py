from collections.abc import Callable
from datetime import date, datetime
from typing import Any, TypeVar

import click

from cloison.cli.common import Invocation, invoked, say, text_or_stdin, warn
from cloison.episodes.episode import NOTE_TAG, Episode, Hit, Record
from cloison.language.dates import parse_moment
from cloison.ops import episodes as episode_ops
from cloison.review_policy import AS_OWNER

_F = TypeVar("_F", bound=Callable[..., Any])


def _moment(*names: str, description: str) -> Callable[[_F], _F]:
    def parse(_ctx: click.Context, _option: click.Parameter, text: str | None) -> object:
        return None if text is None else parse_moment(text)

    return click.option(*names, metavar="ISO", callback=parse, help=description)


def bare_id(_ctx: click.Context, _parameter: click.Parameter, text: str | None) -> str | None:
    """`context` shows an episode as banks/BANK/ID."""
    return text and text.rpartition("/")[2]


def selection_options(function: _F) -> _F:
    tag = click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only with this tag.")
    since = _moment("--since", description="Only from this day or moment.")
    until = _moment("--until", description="Only up to this day or moment.")
    return tag(since(until(function)))


@click.command()
@click.argument("text")
@_moment("--at", description="When it happened. Default: now.")
@click.option("--speaker", help="Who said it.")
@click.option("--thread", help="The conversation that it is part of.")
@click.option("--ref", help="Your own reference for it.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="A tag to filter by later.")
@click.option("--replaces", metavar="ID", callback=bare_id, help="The episode that it corrects.")
@click.option("--override", is_flag=True, help="Store it even against the bank's mission.")
@invoked
def retain(run: Invocation, text: str, override: bool, **details: Any) -> None:
    """Store TEXT as an episode in the profile's bank."""
    episode = Episode(text_or_stdin(text).strip(), **details)
    [retained] = episode_ops.retain(run.handles, AS_OWNER, [episode], override=override)
    receipt = retained.receipt
    if receipt.stored or run.json:
        said = f"Stored in bank {retained.bank} as {receipt.id}. {receipt.reason}"
        run.show(receipt, said.strip())
    retained.unless_refused()


@click.command()
@click.argument("query")
@click.option("-k", type=click.IntRange(1), default=10, show_default=True, help="How many.")
@click.option("--deep", is_flag=True, help="Reread the best with a cross-encoder. Slower.")
@click.option("--explain", is_flag=True, help="Show what each signal added to the score.")
@click.option("--history", metavar="TURN", multiple=True, help="An earlier turn.")
@selection_options
@invoked
def recall(run: Invocation, query: str, k: int, explain: bool, **options: Any) -> None:
    """Rank the episodes for QUERY. Unlike `context`, it has no relevance floor."""
    hits = run.profile.recall(text_or_stdin(query), k, **options)
    if not run.profile.banks.readable:
        warn("This profile recalls from no bank. Name one under `recall` in its profile.toml.")
    described = (_explained(hit) if explain else describe(hit) for hit in hits)
    run.show(hits, "\n\n".join(described) or "No episode matches.")


@click.command()
@click.argument("episode_id", metavar="ID", callback=bare_id)
@invoked
def forget(run: Invocation, episode_id: str) -> None:
    """Erase an episode for good: its text, its index entries and its vector."""
    places = episode_ops.forget(run.handles, AS_OWNER, episode_id).still_in

    def report() -> None:
        say(f"Forgot {episode_id}.")
        if places:
            say(f"The same words are still in: {', '.join(places)}.")

    run.show({"forgotten": episode_id, "still_in": places}, report)


def describe(record: Record) -> str:
    notes = [
        record.said_by,
        *(f"#{tag}" for tag in record.tags if not tag.startswith(NOTE_TAG)),
        record.note and f"(see [[{record.note}]])",
        record.replaced_by and f"(superseded by {record.replaced_by})",
        record.withheld and f"(withheld: {record.withheld})",
    ]
    head = "  ".join([record.id, _when(record.at), record.bank, *filter(None, notes)])
    said = f"{record.speaker}: {record.text}" if record.speaker else record.text
    return f"{head}\n  " + said.replace("\n", "\n  ")


def _explained(hit: Hit) -> str:
    signals = ", ".join(f"{name} {value:+.2f}" for name, value in hit.signals.items() if value)
    return f"{describe(hit)}\n  score {hit.score:.2f}: {signals}"


def _when(at: datetime) -> str:
    return date.isoformat(at) + ("" if (at.hour, at.minute) == (0, 0) else f" {at:%H:%M}")
