import logging
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloison.errors import InputError
from cloison.storage.env import _values, _with, read_env, write_secret
from tests.support.chat_server import ChatServer, status
from tests.support.homes import folder, holding, snapshot, write
from tests.support.web import ok, refused

MODEL = "/api/profiles/work/model"
KEY = "invented-Key-41"


def choice(server, **more):
    return {"provider": "compatible", "name": "scripted", "base_url": server.url, **more}


def test_a_key_goes_to_env_alone_and_follows_its_server(served, home, chat_server, caplog):
    caplog.set_level(logging.DEBUG, "cloison")
    others = b"\xef\xbb\xbf# mine\r\nexport OTHER=caf\xc3\xa9\r\n"
    env = write(folder(home) / ".env", others)
    env.chmod(0o644)

    answers = [served.owner.put(MODEL, json=choice(chat_server, key=f" {KEY}\n"))]
    ok(served.owner.put(MODEL, json=choice(chat_server, context_window=8192)))
    answers += [served.owner.post(f"{MODEL}/test")]
    pages = (MODEL, "/api/profiles/work/keys", "/p/work/profile/model", "/settings/history")
    answers += map(served.owner.get, pages)

    assert ok(answers[1])["receipt"] == "scripted answers. Its window is 8,192 tokens."
    assert chat_server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert [m["content"] for m in chat_server.requests[0]["messages"]] == [
        "Reply with the word OK."
    ]
    assert env.read_bytes().startswith(others)
    assert stat.S_IMODE(env.stat().st_mode) == 0o600
    assert holding(home.path, KEY) == [env]
    assert all(answer.is_success and KEY not in answer.text for answer in answers)
    assert KEY not in caplog.text

    with ChatServer() as other:
        ok(served.owner.put(MODEL, json=choice(other)))
        other.script(status(401))
        assert "refused access" in refused(served.owner.post(f"{MODEL}/test"), 502)["message"]
        assert "authorization" not in other.headers[0]


def test_a_choice_that_cannot_work_writes_nothing(served, home, chat_server):
    owner = served.owner
    before = snapshot(home.path / "profiles")
    for body, code, reason in [
        (choice(chat_server, key=KEY, base_url="nowhere"), 409, "no web address"),
        (choice(chat_server, key=KEY, input_price=1), 409, "both prices"),
        (choice(chat_server, key=f"{KEY}\nOTHER=1"), 422, "one line"),
        (choice(chat_server, api_key_env=KEY), 409, "capitals"),
        ({"provider": "anthropic", "name": "invented", "local": True}, 409, "hosted"),
    ]:
        message = refused(owner.put(MODEL, json=body), code)["message"]
        assert reason in message
        assert KEY not in message
    keyed = choice(chat_server, key=KEY)
    assert "at least one" in refused(owner.put("/api/model", json=keyed), 422)["message"]
    refused(owner.put("/api/model", json={**keyed, "profiles": ["work", "wrok"]}), 404)

    assert snapshot(home.path / "profiles") == before
    assert home.configs.home().model is None


def test_the_defaults_key_goes_to_the_chosen_profiles_and_a_refusal_shows(
    served, home, chat_server
):
    home.configure("personal", {"local_only": True})

    remote = choice(chat_server, key=KEY, local=False, profiles=["work"])
    answer = served.owner.put("/api/model", json=remote)

    assert "'personal' is local_only" in answer.headers["Cloison-Warnings"]
    assert holding(home.path, KEY) == [folder(home) / ".env"]
    assert ok(served.owner.get(MODEL))["has_key"]
    assert "Give it the key" in served.owner.get("/p/homelab/profile/model").text
    assert "Nothing is sent" in served.owner.get("/p/personal/profile/model").text
    trial = served.owner.post("/api/profiles/personal/model/test")
    assert "local_only" in refused(trial, 502)["message"]
    assert chat_server.requests == []


def test_a_key_is_replaced_and_removed_among_the_owners_lines(home, work):
    env = write(folder(home) / ".env", 'A=1\n\n  export K=old # why\nB="two\nlines"\nK=again')
    own = work.handles().folder

    write_secret(own, "K", "new")
    assert env.read_text() == "A=1\n\nB=\"two\nlines\"\nK='new'\n"
    write_secret(own, "K", None)
    assert read_env(own) == {"A": "1", "B": "two\nlines"}

    write(env, "A='never closed\n")
    with pytest.raises(InputError, match="never closed"):
        write_secret(own, "K", "new")
    assert env.read_text() == "A='never closed\n"


@given(st.text("ab'\"\\#$= {}é", min_size=1))
def test_any_key_reads_back_whatever_is_written_after_it(value):
    assert _values(_with(_with("", "K", value), "NEXT", value)) == {"K": value, "NEXT": value}


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_providers_key_is_not_sent_to_another_address(served, chat_server, provider):
    ok(served.owner.put(MODEL, json={"provider": provider, "name": "invented", "key": KEY}))
    ok(served.owner.put(MODEL, json=choice(chat_server, provider=provider)))

    assert "needs a key" in refused(served.owner.post(f"{MODEL}/test"), 502)["message"]
    assert chat_server.requests == []
