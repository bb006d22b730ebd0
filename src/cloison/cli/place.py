from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from cloison.cli.common import Invocation, invoked, text_or_stdin
from cloison.errors import InputError
from cloison.language.validation import require_text
from cloison.settings import ModelSettings
from cloison.storage.toml import TomlTable

_LEVELS = ("identity", "resident memory", "a skill", "the wiki", "the bank")
_MODEL_OPTIONS = (
    click.option("--model", metavar="NAME", help="Ask this model about what is unsure."),
    click.option("--base-url", metavar="URL", help="Its OpenAI-compatible server."),
    click.option("--api-key-env", metavar="VAR", help="The variable that holds its key."),
    click.option("--local/--remote", default=None, help="Is that server yours? Default: loopback."),
)


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `model`: the ModelSettings that the owner named, or None."""

    @wraps(command)
    def run(*arguments: Any, model: str | None, **options: Any) -> None:
        server = {key: options.pop(key) for key in ("base_url", "api_key_env", "local")}
        command(*arguments, model=_settings(model, server), **options)

    decorated: Callable[..., None] = run
    for option in reversed(_MODEL_OPTIONS):
        decorated = option(decorated)
    return decorated


def _settings(name: str | None, server: dict[str, object]) -> ModelSettings | None:
    from cloison.home.config import model_of

    given = {key: value for key, value in server.items() if value is not None}
    if name is not None:
        return model_of(TomlTable(Path("--model"), {"model": {"name": name, **given}}))
    if given:
        raise InputError("A server was described, and no model named. Add --model NAME.")
    return None


@click.command()
@click.argument("text")
@model_options
@invoked
def place(run: Invocation, text: str, model: ModelSettings | None) -> None:
    """Say which profile and level TEXT belongs in, and why. It writes nothing.

    `-` reads standard input.
    """
    from cloison.admin.choose_profile import Placer, TextToPlace

    piece = TextToPlace(require_text(text_or_stdin(text), "The text").strip())
    [found] = Placer(run.home, model).place([piece])
    where = f"{found.profile or 'No profile'}, level {found.level} ({_LEVELS[found.level]})"
    run.show(found, f"{where}{'' if found.sure else ', unsure'}\n{found.reason}")
