import socket
from datetime import UTC, datetime, timedelta

import pytest

import cloison
from cloison.web.guard import Address
from cloison.web.pages.frame import colours
from tests.support.homes import folder, holding, write
from tests.support.web import Served, ok, refused

MEMORY = "/api/profiles/work/memory"
FACT = {"text": "Bills at month end", "section": "Habits"}


def test_nothing_is_served_without_a_login_even_on_loopback(served):
    stranger = served.client()

    for path in ("/", "/p/work/memory", f"{MEMORY}/MEMORY.md", "/api/openapi.json", "/nowhere"):
        assert "serve --link" in refused(stranger.get(path), 401)["message"]
    refused(stranger.get("/login?key=guess"), 401)
    assert not stranger.cookies
    assert stranger.get("/static/../api/profiles/work/memory/MEMORY.md").status_code in (401, 404)


def test_a_login_survives_a_restart_and_is_stored_only_as_a_digest(home):
    with Served(home) as first:
        answer = first.client().get(link := first.link())
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie

    with Served(home) as second:
        ok(second.client(Cookie=cookie.partition(";")[0]).get(f"{MEMORY}/MEMORY.md"))
    for secret in (link.partition("key=")[2], *answer.cookies.values()):
        assert not holding(home.path, secret)


def test_a_link_lasts_a_day_and_a_login_outlasts_it(tmp_path):
    now = [datetime(2026, 5, 1, tzinfo=UTC)]
    with cloison.Home.create(tmp_path / "h", profiles=[], clock=lambda: now[0]) as home:
        login = home.access.log_in(key := home.access.link_key())
        now[0] += timedelta(days=2)
        assert home.access.log_in(key) is None
        assert home.access.is_login(login)
        assert home.access.log_in(login) is None
        now[0] += timedelta(days=180)
        assert not home.access.is_login(login)


def test_logging_out_ends_this_login_or_all_of_them(served):
    other = served.client(Authorization=f"Bearer {served.home.access.link_key()}")
    ok(served.owner.post("/api/logout", json={}))
    refused(served.owner.get(f"{MEMORY}/MEMORY.md"), 401)

    ok(other.post("/api/logout", json={"everywhere": True}))
    refused(other.get(f"{MEMORY}/MEMORY.md"), 401)


def test_a_change_needs_the_csrf_token_and_our_own_origin(served, work):
    owner = served.owner
    for headers in (
        {"X-CSRF-Token": ""},
        {"X-CSRF-Token": "é".encode()},
        {"Origin": "https://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        refused(owner.post(MEMORY, json=FACT, headers=headers), 403)
    assert "month end" not in work.handles().memory.memory.text()

    ok(owner.post(MEMORY, json=FACT, headers={"Origin": served.url}))


@pytest.mark.parametrize("host", ["example.invalid", "127.0.0.1.example.invalid", "a@127.0.0.1"])
def test_another_host_name_is_refused(served, host):
    problem = refused(served.owner.get(f"{MEMORY}/MEMORY.md", headers={"Host": host}), 421)
    assert "--public-url" in problem["message"]


@pytest.mark.parametrize("keeps_host", [True, False])
def test_it_works_behind_a_named_proxy(home, keeps_host):
    with Served(home, public_urls=("https://Cloison.example.invalid:443/",)) as served:
        proxied = {"X-Forwarded-Proto": "https", "Authorization": "Basic eDp5"}
        proxied |= {"Host": "cloison.example.invalid"} if keeps_host else {}
        answer = served.client(**proxied).get(served.link())
        assert (answer.headers["location"], "Secure" in answer.headers["set-cookie"]) == ("/", True)

        cookie = {"Cookie": served.owner.build_request("GET", "/").headers["cookie"]}
        for origin, status in (("https://", 200), ("http://", 403)):
            headers = {**proxied, **cookie, "Origin": f"{origin}cloison.example.invalid"}
            assert served.owner.post(MEMORY, json=FACT, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("address", "remedy"),
    [
        ({"host": "0.0.0.0"}, "--public-url"),
        ({"host": "nas"}, "no IP address"),
        ({"public_urls": ("https://example.invalid/cloison",)}, "no path"),
        ({"public_urls": ("example.invalid",)}, "a scheme"),
    ],
)
def test_an_unusable_address_is_explained(address, remedy):
    with pytest.raises(cloison.CloisonError, match=remedy):
        Address(**address)


def test_a_port_in_use_is_explained(served, cli):
    assert "another --port" in cli.refused("serve", "--port", served.server.address.port)


def test_every_answer_carries_the_policy(served):
    for path in ("/p/work/memory", "/nowhere", "/static/console.js", f"{MEMORY}/USER.md"):
        policy = served.owner.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy


def test_bad_requests_name_the_cause(served):
    owner = served.owner
    assert "Did you mean 'work'" in refused(owner.get("/p/wrok/memory"), 404)["message"]
    assert "sektion" in refused(owner.post(MEMORY, json={"sektion": "x"}), 422)["message"]
    assert refused(owner.post(MEMORY, json={"text": "x" * 9_000_000}), 413)["type"] == "too_large"
    as_json = {"Content-Type": "application/json"}
    for body in (b"{", b'{"text": "\\ud800"}', b'{"text": "a\\u0000"}', b"\xff"):
        assert owner.post(MEMORY, content=body, headers=as_json).status_code in (400, 422)
    secret = refused(owner.post(MEMORY, json={"text": "API_TOKEN=Zx81kQp0Lm3Vb7Nc"}), 422)
    assert (secret["type"], "Zx81" in secret["message"]) == ("secret", False)


def test_a_stale_save_gets_both_versions(served, home):
    opened = ok(served.owner.get(f"{MEMORY}/MEMORY.md"))
    write(folder(home) / "MEMORY.md", "- Theirs\n")

    draft = {"text": "- Mine\n", "version": opened["version"]}
    problem = refused(served.owner.put(f"{MEMORY}/MEMORY.md", json=draft), 409)

    assert (problem["current"], problem["draft"]) == ("- Theirs\n", "- Mine\n")


def test_twelve_profiles_have_twelve_colours():
    names = ["common", "work", "homelab", "personal", "education", *"abcdefh"]
    assert len(set(colours(names).values())) == 12


@pytest.mark.parametrize("failing", ["home.access.Access.is_login", "ops.files.Workspace.list"])
def test_a_fault_is_explained_under_the_same_policy(served, monkeypatch, failing):
    owner = served.owner
    monkeypatch.setattr(f"cloison.{failing}", lambda *_: 1 / 0)

    answer = owner.get("/api/profiles/work/files")

    assert "ZeroDivisionError" in refused(answer, 500)["message"]
    assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_the_schema_names_each_operation_once_with_its_guard_and_its_failures(served):
    paths = ok(served.owner.get("/api/openapi.json"))["paths"]
    operations = [operation for path in paths.values() for operation in path.values()]

    assert paths["/api/profiles/{profile}/ask"]["post"]["operationId"] == "ask_agent"
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    assert all(o["security"] and "4XX" in o["responses"] for o in operations)


def test_an_answer_is_not_held_back_for_an_acknowledgement():
    with (
        Address(port=0).listen() as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
