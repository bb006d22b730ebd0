import shlex
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path

import click

from cloison.admin.demo import (
    ALL_SENT,
    ASKED_AT,
    QUESTION,
    SEARCHED,
    Comparison,
    SampleConversation,
    SampleRecall,
    ask,
    compare,
    live,
)
from cloison.cli.common import Invocation, invoked, say, warn
from cloison.episodes.episode import Record
from cloison.errors import ModelError
from cloison.home import Home
from cloison.home.config import NO_EMBEDDER
from cloison.search.embedder import Embedder
from cloison.search.local import LocalEmbedder

_TEXT_COLUMNS = 86
_COMPARED = {
    ALL_SENT: "with one flat memory, sent whole",
    SEARCHED: "with one flat memory, searched",
    ASKED_AT: f"with cloison's {ASKED_AT} profile",
}
_NEXT = (
    ("-p", "work", "context", "Quel est le tarif d'Orvanne ?"),
    ("-p", "work", "memory", "show"),
    ("-p", "homelab", "bank", "list"),
)


@click.command()
@click.option("--into", type=click.Path(path_type=Path), help="Default: a new temporary folder.")
@click.option("--serve", is_flag=True, help="Then open the web console on it.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: a free one.")
@invoked
def demo(run: Invocation, into: Path | None, serve: bool, port: int) -> None:
    """Live a few invented conversations in a scratch home, and show what comes back of them.

    Your own home is not touched.
    """
    folder = into or Path(tempfile.mkdtemp(prefix="cloison-demo-"))
    click.echo(f"Building a scratch home with an invented life in {folder} ...", err=True)
    embedder = _embedder()
    with Home.create(folder, embedder=embedder, background=False) as home:
        answers = compare(home)
    lived = live(folder, embedder)
    if serve:
        from cloison.cli.serve import serve_home
        from cloison.web.guard import Address

        with Home.open(folder, embedder=embedder) as home:
            serve_home(run, home, Address(port=port))
        return
    with Home.open(folder, embedder=embedder, background=False) as home:
        recalled = ask(home)

    def render() -> None:
        _show_lived(lived)
        _show_recalled(recalled)
        _show_compared(answers)
        _show_next(home.path)

    rows = [
        {"asked": a.asked, "facts": a.facts, "foreign": len(a.foreign), "tokens": a.context.tokens}
        for a in answers
    ]
    data = {"home": home.path, "question": QUESTION, "answers": rows}
    run.show({**data, "conversations": lived, "recalled": recalled}, render)


def _embedder() -> Embedder | str:
    """Tried first, or every step would warn of the same missing model."""
    embedder = LocalEmbedder()
    try:
        embedder.embed([QUESTION])
    except ModelError as error:
        warn(f"The demo is degraded to keyword search. {error}")
        return NO_EMBEDDER
    return embedder


def _show_lived(lived: Sequence[SampleConversation]) -> None:
    click.secho("\n1. Noa, an invented freelancer, talks to an assistant", bold=True)
    say("cloison records each turn, and speaks up only for what will hold in every conversation.")
    for conversation in lived:
        click.secho(f"\n{conversation.profile}, {conversation.at.date()}", fg="cyan")
        for turn in conversation.turns:
            _line("Noa", turn.message)
            _line("assistant", turn.reply)
            _line("cloison", "\n".join(turn.told), "green")


def _show_recalled(recalled: Sequence[SampleRecall]) -> None:
    click.secho("\n2. Today Noa asks, in the right profile and then in the other", bold=True)
    say("This is what cloison recalls for the assistant. No chat model is used.")
    for each in recalled:
        click.secho(f'\n"{each.question}"', fg="cyan")
        for profile, episodes in each.episodes.items():
            _line(profile, "\n".join(map(_dated, episodes)) or "(nothing)")


def _show_compared(answers: Sequence[Comparison]) -> None:
    click.secho(f'\n3. At {ASKED_AT}, Noa asks "{QUESTION}"', bold=True)
    say("How many facts from the other parts of Noa's life come with the answer?")
    for answer in answers:
        if label := _COMPARED.get(answer.asked):
            say(f"  {len(answer.foreign):3}  {label}")


def _show_next(home: Path) -> None:
    click.secho("\nTry next", bold=True)
    for arguments in _NEXT:
        say(f"  {_program()} --home {shlex.quote(str(home))} {' '.join(map(_quoted, arguments))}")
    say(f"  {_program()} demo --serve    # the same life, in the web console")
    say(f"  {_program()} init    # your own home, with no sample data")


def _dated(episode: Record) -> str:
    return f"{episode.at.date()} {episode.said_by or 'retained'}: {' '.join(episode.text.split())}"


def _line(label: str, text: str, colour: str | None = None) -> None:
    """The label goes on the first line alone. An empty text prints nothing."""
    lines = (part for line in text.splitlines() for part in textwrap.wrap(line, _TEXT_COLUMNS))
    for place, line in enumerate(lines):
        click.secho(f"  {'' if place else label:10} {line}", fg=colour)


def _quoted(argument: str) -> str:
    return f'"{argument}"' if " " in argument else argument


def _program() -> str:
    """As it must be typed here: from a checkout, `cloison` is not on the PATH."""
    started = Path(sys.argv[0])
    on_path = shutil.which("cloison")
    if on_path and Path(on_path).resolve() == started.resolve():
        return "cloison"
    if started.stem == "cloison":
        return shlex.quote(str(started))
    return f"{shlex.quote(sys.executable)} -m cloison"
