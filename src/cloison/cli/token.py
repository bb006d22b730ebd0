import click

from cloison.admin import settings
from cloison.cli.common import Invocation, invoked, table
from cloison.home.access import Token

_HEADERS = ("Id", "Profile", "Channel", "May", "Client", "Created")


@click.group()
def token() -> None:
    """Let a program into one profile, through the API."""


@token.command()
@click.argument("channel", default=settings.DEFAULT_CHANNEL)
@click.option("--read-only", is_flag=True, help="It may only read, and teaches nothing.")
@click.option("--local", is_flag=True, help="The program and its model run on your own machines.")
@invoked
def create(run: Invocation, channel: str, read_only: bool, local: bool) -> None:
    """Print a new token's secret, once. CHANNEL (default: api) labels what its holder does."""
    profile = run.chosen_profile()
    made, secret = settings.create_token(
        run.home, profile, channel, read_only=read_only, local=local
    )
    shown = {key: getattr(made, key) for key in ("id", "profile", "channel", "read_only", "local")}
    run.show({"token": secret, **shown}, secret)
    if not run.json:
        click.echo(
            f"This token opens {profile} only, and is not shown again. Send it as "
            f"`Authorization: Bearer …`. `cloison token revoke {made.id}` ends it.",
            err=True,
        )


@token.command("list")
@invoked
def list_tokens(run: Invocation) -> None:
    """List the home's tokens, or with -p a profile's. Their secrets are not kept."""
    found = run.home.access.tokens()
    if profile := run.profile_if_chosen():
        run.home.configs.layout.require_profile(profile)
        found = [each for each in found if each.profile == profile]
    nothing = "There are no tokens. Make one with `cloison -p PROFILE token create`."
    run.show(found, (lambda: table(_HEADERS, map(_row, found))) if found else nothing)


@token.command()
@click.argument("token_id", metavar="ID")
@invoked
def revoke(run: Invocation, token_id: str) -> None:
    """End a token. Its next request is refused."""
    run.home.access.revoke(token_id)
    run.show({"revoked": token_id}, f"Revoked {token_id}.")


def _row(each: Token) -> tuple[str, ...]:
    may, client = "read" if each.read_only else "read, write", "local" if each.local else "remote"
    return each.id, each.profile, each.channel, may, client, f"{each.created:%Y-%m-%d %H:%M}"
