"""An attachment stays in its profile and its conversation, and a moved one leaves no copy."""

import pytest

import cloison
from cloison.ops import conversations
from cloison.review_policy import AS_OWNER
from tests.support.agents import agent_on, sent
from tests.support.homes import CANARY, folder, holding, snapshot, write
from tests.support.images import image, shown
from tests.support.web import ok, refused

WORK = "/api/profiles/work/conversations"


def with_files(home, profile):
    handles = home.profile(profile).handles()
    conversation = handles.conversations.start("web", "Files")
    conversations.upload(handles, AS_OWNER, conversation, "nas.md", CANARY.encode())
    conversations.upload(handles, AS_OWNER, conversation, "nas.png", image())
    return conversation


def test_no_route_attaches_or_removes_across_the_wall(served, home, chat_server):
    theirs, owner = with_files(home, "homelab"), served.owner
    agent_on(home, chat_server)
    root, ours = folder(home, "homelab"), ok(owner.post(WORK, json={}))["id"]
    before, file = snapshot(root / "workspace"), {"file": ("../../../homelab/nas.md", b"Ours.")}
    ok(owner.post(f"{WORK}/{ours}/attachments?if_exists=replace", files=file))
    refused(owner.post(f"{WORK}/{theirs}/attachments", files=file), 404)
    refused(owner.delete(f"{WORK}/{theirs}/attachments?path=nas.md"), 404)
    for path in ("nas.png", "../../homelab/workspace/uploads/nas.md", f"{root}/MEMORY.md"):
        refused(owner.delete(f"{WORK}/{ours}/attachments", params={"path": path}), 404)
    refused(served.bearer().delete(f"{WORK}/{ours}/attachments?path=nas.md"), 403)
    ok(owner.post("/api/profiles/work/ask", json={"message": "nas?", "conversation": ours}))
    assert (CANARY in sent(chat_server.requests), shown(chat_server.requests)) == (False, [])
    assert snapshot(root / "workspace") == before


def test_an_attachment_swapped_for_a_link_out_is_not_read(home, chat_server):
    ours, agent = with_files(home, "work"), agent_on(home, chat_server)
    theirs = folder(home, "homelab") / "workspace/rack.png"
    write(theirs, image("blue"))
    (link := folder(home) / "workspace/uploads/nas.png").unlink()
    link.symlink_to(theirs)
    agent.ask("What is this?", ours)
    assert shown(chat_server.requests) == []


def test_a_local_only_profile_shows_no_image_to_a_remote_model(home, chat_server):
    ours, agent = with_files(home, "work"), agent_on(home, chat_server, local=False)
    settings = folder(home) / "profile.toml"
    write(settings, "local_only = true\n" + settings.read_text())
    with pytest.raises(cloison.CloisonError, match="local"):
        agent.ask("What is this?", ours)
    assert chat_server.requests == []


def test_attachments_move_with_their_conversation(home, chat_server):
    conversation = with_files(home, "work")
    agent_on(home, chat_server).ask("What is on the nas?", conversation)
    home.move(conversation, source="work", to="homelab")
    assert not holding(folder(home), CANARY)
    assert not list(folder(home).glob("workspace/uploads/*"))
    agent_on(home, chat_server, "homelab").ask("And its colour?", conversation)
    request = chat_server.requests[-1]
    assert (sent(request).count(CANARY), len(shown(request))) == (1, 1)
