import random

import pytest

from cloison.admin.settings import OWN_CHANNELS
from cloison.errors import SecretError
from cloison.home.access import _secret
from cloison.language.secrets import REDACTED, redact
from tests.support.homes import holding


def test_the_secret_is_alone_on_stdout_and_is_not_kept(cli, home):
    result = cli.run("-p", "work", "token", "create")
    secret = result.stdout.removesuffix("\n")

    token = home.access.token(secret)
    assert (token.profile, token.channel, token.read_only, token.local) == (
        "work", "api", False, False,
    )  # fmt: skip
    assert token.id in result.stderr
    assert secret not in result.stderr + cli("token", "list")
    assert holding(home.path, secret) == []


def test_tokens_are_listed_by_profile_and_revoked(cli, home):
    made = cli.json("-p", "work", "token", "create", "editor", "--read-only", "--local")
    other = cli.json("-p", "homelab", "token", "create")
    secret, token_id = made.pop("token"), made.pop("id")
    assert made == {"profile": "work", "channel": "editor", "read_only": True, "local": True}
    assert [t["id"] for t in cli.json("-p", "work", "token", "list")] == [token_id]

    cli("token", "revoke", token_id)

    assert home.access.token(secret) is None
    assert [t["id"] for t in cli.json("token", "list")] == [other["id"]]
    assert other["id"] in cli.refused("token", "revoke", token_id)


def test_a_token_that_could_not_be_used_is_not_made(cli, home):
    home.configure("personal", {"local_only": True})

    for channel in OWN_CHANNELS:
        assert "own channels" in cli.refused("-p", "work", "token", "create", channel)
    assert "'my-editor'" in cli.refused("-p", "work", "token", "create", "My editor")
    assert "Did you mean" in cli.refused("-p", "wrok", "token", "create")
    for profile in ("personal", "common"):
        assert "local_only" in cli.refused("-p", profile, "token", "create")
    assert home.access.tokens() == []
    cli("-p", "personal", "token", "create", "--local")


@pytest.mark.parametrize("kind", ["token", "owner"])
def test_our_own_secrets_are_never_stored(work, kind, monkeypatch):
    monkeypatch.setattr("secrets.token_bytes", random.Random(kind).randbytes)
    for secret in (_secret(kind), f"cloison_{kind}_{'-_ab' * 10}c_-"):
        assert redact(f"voici {secret}.") == f"voici {REDACTED}."
        assert redact(f"/login?key={secret}") == f"/login?key={REDACTED}"
        with pytest.raises(SecretError):
            work.handles().changes.edit(
                "MEMORY.md", lambda _, s=secret: f"- {s}\n", by="owner", why="test"
            )
    assert redact(f"cloison_{kind}_name") == f"cloison_{kind}_name"
