import re

from cloison.conversations.messages import Message
from tests.support.web import ok

WORK = "/api/profiles/work"


def test_every_page_follows_a_change_of_time_zone(served, work):
    owner, records = served.owner, work.handles().conversations
    chat = records.start("cli", "Rates")
    records.append(chat, Message("user", "Which rate?"))
    ok(owner.post(f"{WORK}/episodes", json={"text": "Orvanne signed"}))
    ok(owner.post(f"{WORK}/memory", json={"text": "Likes tea", "section": "Habits"}))
    ok(served.bearer().post(f"{WORK}/notes", json={"title": "Tea", "text": "auto-inject: true"}))
    pages = ("chat", f"chat/{chat}", "episodes", "memory/history", "review")
    addresses = [*(f"/p/work/{page}" for page in pages), "/settings/tokens", "/settings/history"]

    ok(owner.patch("/api/settings", json={"timezone": "Asia/Tokyo"}))

    for address in addresses:
        text = re.sub("<[^>]*>", " ", owner.get(address).text)
        assert set(re.findall(r"\b\d\d:\d\d\b", text)) == {"18:00"}, address
