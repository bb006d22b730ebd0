from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import click

from cloison.admin import archive
from cloison.cli.common import Invocation, invoked
from cloison.errors import InputError
from cloison.home.layout import Layout

_MOST_LISTED = 20


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--with-secrets", is_flag=True, help="Include .env files, tokens and logins.")
@invoked
def export(run: Invocation, file: Path, with_secrets: bool) -> None:
    """Write the whole home to FILE, a new ZIP, while it runs.

    With -p, or with CLOISON_PROFILE set, write only that profile and the bank that it retains into.
    """
    if str(file) == "-":
        raise InputError("An archive is not written to standard output. Name a file.")
    profile = run.profile_if_chosen()
    with _working("Exporting"):
        made = archive.export(run.home, file, profile, with_secrets=with_secrets)
    lines = [f"Exported {made.subject()} to {file}: {made.contents()}."]
    if profile and run.profile_name is None:
        lines.append(
            "Only that profile, since CLOISON_PROFILE is set. Unset it for the whole home."
        )
    if with_secrets:
        lines.append("It holds your secrets, and is not encrypted: keep it like a password.")
    lines += _listed("Secrets left out (--with-secrets keeps them):", made.secrets_left_out)
    lines += _listed("Not in the archive:", made.left_out)
    run.show({"file": file, **made.model_dump(exclude={"databases"})}, "\n".join(lines))


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--as", "name", metavar="NAME", help="Another name for the archive's profile.")
@click.option("--storage", metavar="URL", help="Keep the new home's records in this PostgreSQL.")
@invoked
def import_(run: Invocation, file: Path, name: str | None, storage: str | None) -> None:
    """Restore a home from FILE into a new folder, or add its profile. Nothing is overwritten."""
    if run.profile_name is not None:
        raise InputError("`import` takes no -p. To name the archive's profile, use --as NAME.")
    with _working("Importing"):
        done = archive.import_file(run.home_path, file, storage=storage, name=name)
    made, home = done.archive, Layout.at(run.home_path).root
    renamed = f" as {name}" if name else ""
    profile = done.profiles[0] if made.kind == "profile" else "PROFILE"
    lines = [
        f"Imported {made.subject()} of {made.made:%Y-%m-%d %H:%M}{renamed} into {home}: "
        f"{made.contents()}.",
        *done.notes,
        *_listed("The archive was made without these secrets:", made.secrets_left_out),
        *_listed("Not in the archive:", made.left_out),
        "To find documents by meaning as well as by keyword, "
        f"run `{run.program} -p {profile} index`.",
    ]
    told = made.model_dump(exclude={"databases"})
    data = {"home": home, "profiles": done.profiles, "notes": done.notes, "archive": told}
    run.show(data, "\n".join(lines))


def _working(what: str) -> AbstractContextManager[object]:
    from rich.console import Console

    return Console(stderr=True).status(f"{what}…")


def _listed(title: str, items: Sequence[str]) -> list[str]:
    shown, more = list(items[:_MOST_LISTED]), len(items) - _MOST_LISTED
    shown += [f"And {more:,} more: see manifest.json in the archive."] if more > 0 else []
    return [title, *(f"  {item}" for item in shown)] if items else []
