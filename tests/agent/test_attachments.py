import pytest

from cloison.ops import conversations
from cloison.review_policy import AS_OWNER
from tests.support.agents import agent_on, said
from tests.support.chat_server import call, parallel

TABLE = "Réf;Prix\nTB-0417;12,50\n".encode()


@pytest.mark.parametrize("in_its_conversation", [True, False])
def test_an_attachment_is_searched_in_its_own_conversation_only(
    home, work, chat_server, in_its_conversation
):
    conversation = work.handles().conversations.start("cli", "Prices")
    conversations.upload(work.handles(), AS_OWNER, conversation, "prix.csv", TABLE)
    conversations.switch_stores(
        work.handles(), conversation, [conversations.own_store(conversation)], on=False
    )
    calls = call("knowledge_search", query="TB-0417"), call("table_lookup", key="TB-0417")
    chat_server.script(parallel(*calls), "Done.")

    agent_on(home, chat_server).ask(
        "Look", conversation=conversation if in_its_conversation else None
    )

    assert ("12,50" in said(chat_server.requests[-1])) is in_its_conversation
