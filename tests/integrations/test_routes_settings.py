import asyncio
import re
from pathlib import Path

import pytest

from cloison import CloisonWarning, Home
from cloison.admin.doctor import examine
from cloison.errors import ConfigError
from cloison.home.routes import BrokenRoute, Imap, Webhook, routes_of
from cloison.storage.env import write_secret
from cloison.storage.toml import TomlTable
from cloison.tasks import Worker
from tests.support.agents import agent_on
from tests.support.ports import reserved_port

IMAP = {
    "kind": "imap", "profile": "work", "host": "127.0.0.1", "user": "me@example.org",
    "password_env": "MAIL_PASSWORD",
}  # fmt: skip


def troubles(home, looks=1):
    watch = Worker(home, (results := []).append, kinds=["mail"])
    for _ in range(looks):
        asyncio.run(watch.run_due())
    return [result.error for result in results]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("kind", "pop"), ("profile", ""), ("pasword_env", "X"), ("password_env", "hunter2"),
        ("host", "imaps://example.org"), ("port", 70_000), ("security", "none"),
        ("security", "ssl"), ("address", "me"), ("senders", []), ("senders", ["example.org"]),
        ("since", "June"), ("poll_seconds", 1), ("folder", "a\r\nb"),
    ],
)  # fmt: skip
def test_a_mistake_names_its_key_and_never_a_password(key, value):
    written = {"routes": {"inbox": IMAP | {"host": "imap.example.org", key: value}}}
    [route] = routes_of(TomlTable(Path("cloison.toml"), written)).values()
    assert isinstance(route, BrokenRoute)
    assert f"`routes.inbox.{key}`" in route.mistake
    assert "hunter2" not in route.mistake


def test_the_manuals_routes_are_valid():
    page = (Path(__file__).parents[2] / "docs/server.md").read_text("utf-8")
    samples = "\n".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))
    assert list(map(type, routes_of(TomlTable.parse(samples, Path())).values())) == [Webhook, Imap]


def test_a_route_that_cannot_work_is_shown_once_and_breaks_nothing_else(home, work, chat_server):
    with reserved_port() as closed:
        write_secret(work.handles().folder, "MAIL_PASSWORD", "x")
        routes = {
            "typo": {"kind": "webhook", "profile": "wrok"},
            "odd": {"kind": "fax"},
            "unsigned": {"kind": "webhook", "profile": "work", "secret_env": "ZZ_UNSET"},
            "down": IMAP | {"port": closed},
        }
        home.configure_defaults({"routes": routes})
        down, odd, typo, unsigned = sorted(troubles(home, looks=2))

    assert "Could not open the mailbox" in down
    assert "`routes.odd.kind`" in odd
    assert "Did you mean 'work'?" in typo
    assert "ZZ_UNSET is not set" in unsigned
    assert work.context("Hello").items

    agent_on(home, chat_server)
    whole, own = (
        [f.message for f in examine(home, p) if f.rule == "broken-route"] for p in (None, "work")
    )
    told = (trouble.partition(": ")[2] for trouble in (typo, odd, unsigned, down))
    assert all(map(str.endswith, whole, told))
    assert (len(whole), own) == (4, whole[2:])


def test_the_pause_after_a_failure_holds_wherever_the_home_is_mounted(tmp_path):
    with Home.create(tmp_path / "here", profiles=["work"], embedder="none") as home:
        write_secret(home.profile("work").handles().folder, "MAIL_PASSWORD", "x")
        home.configure_defaults({"routes.inbox": IMAP | {"certificate": "own.pem"}})
        [failure] = troubles(home)
    assert "No such file" in failure

    there = (tmp_path / "here").rename(tmp_path / "there")
    (there / "own.pem").write_text("A second attempt would fail in other words.")
    with Home.open(there, embedder="none") as home:
        assert troubles(home) == [failure]


def test_a_route_never_feeds_a_namesake(home):
    route = {"routes.forms": {"kind": "webhook", "profile": "acme"}}
    home.create_profile("acme")
    home.configure_defaults(route)
    with pytest.warns(CloisonWarning, match=r"routes\.forms"):
        home.remove_profile("acme")
    assert home.configs.home().routes == {}

    home.configure_defaults(route)  # As if the profile's folder had been deleted by hand.
    with pytest.raises(ConfigError, match="would feed the new 'acme'"):
        home.create_profile("acme")


def test_a_mail_server_counts_as_remote_until_the_owner_says_otherwise(home):
    home.configure("work", {"local_only": True})
    home.configure_defaults({"routes.inbox": IMAP})
    assert "`local = true`" in troubles(home)[0]
    home.configure_defaults({"routes.inbox.local": True})
    assert "MAIL_PASSWORD is not set" in troubles(home)[0]
