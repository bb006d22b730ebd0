import asyncio
from contextlib import suppress
from urllib.parse import urlencode

import click

from cloison.cli.common import Invocation, as_json, invoked, say, warn
from cloison.cli.jobs import tell
from cloison.errors import InputError, StorageError
from cloison.home import Home
from cloison.web.guard import DEFAULT_PORT, Address


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True,
              help="0 takes a free one.")  # fmt: skip
@click.option("--host", default=Address.host, show_default=True, help="The address to listen on.")
@click.option("--public-url", "public_urls", metavar="URL", multiple=True,
              help="The address of a reverse proxy in front of it.")  # fmt: skip
@click.option("--quiet", is_flag=True, help="Print no login link, as befits a log.")
@click.option("--link", is_flag=True, help="Only print a new login link.")
@click.option("--install", is_flag=True, help="Make it a service of your session.")
@click.option("--uninstall", is_flag=True, help="Stop and remove that service.")
@invoked
def serve(
    run: Invocation,
    port: int,
    host: str,
    public_urls: tuple[str, ...],
    quiet: bool,
    **instead: bool,
) -> None:
    """Serve the web console and the API, and do the background work of every profile."""
    if sum(instead.values()) > 1:
        raise InputError("--link, --install and --uninstall exclude each other. Give one of them.")
    run.background = not any(instead.values())
    address = Address(host, port, public_urls)
    if instead["link"]:
        last = run.home.access.last_url() if address == Address() else None
        _give_link(run, run.home, last or address.url)
    elif instead["install"]:
        _install(run, address)
    elif instead["uninstall"]:
        _uninstall(run)
    else:
        serve_home(run, run.home, address, quiet=quiet)


def serve_home(run: Invocation, home: Home, address: Address, *, quiet: bool = False) -> None:
    from cloison.web.server import Server

    server = Server(home, address)
    url = server.address.url
    try:
        home.access.note_url(url)
        if not quiet:
            _give_link(run, home, url)
    except StorageError as error:  # On a full or read-only disk, there is still much to read.
        warn(f"No login link can be made, though earlier logins and tokens may work. {error}")
    click.echo(f"Serving {home.path} at {url}. Ctrl+C stops it.", err=True)
    with suppress(KeyboardInterrupt):
        asyncio.run(server.run(tell))


def _install(run: Invocation, address: Address) -> None:
    from cloison.admin.service import service_for

    if not address.port:
        raise InputError("A service needs a port that stays the same. Give --port a number.")
    options = ["--quiet", "--host", address.host, "--port", str(address.port)]
    options += [word for url in address.public_urls for word in ("--public-url", url)]
    (service := service_for(run.home.path, options)).install()
    click.echo(
        f"Installed {service.file}. It does not see your shell's variables, so keep API keys in "
        "each profile's .env.",
        err=True,
    )
    _give_link(run, run.home, address.url)


def _uninstall(run: Invocation) -> None:
    from cloison.admin.service import service_for
    from cloison.home.layout import Layout

    service = service_for(Layout.at(run.home_path).root, [])  # The home itself may be gone.
    if complaint := service.uninstall():
        warn(f"The service may still be running: {complaint}")
    run.show({"removed": service.file}, f"Removed {service.file}.")


def _give_link(run: Invocation, home: Home, url: str) -> None:
    link = f"{url}/login?{urlencode({'key': home.access.link_key()})}"
    if run.json:
        click.echo(as_json({"url": url, "link": link}))
    else:
        say(f"Open this link to log in. It lasts a day, and is yours alone:\n\n  {link}\n")
