"""Scripts the chat model's reading of turns: `chat_server.respond = reader({...})`."""

import json
import re
from dataclasses import replace

from cloison.learn.chat_model import replies
from cloison.learn.chat_model.request import prompt
from tests.support.agents import last
from tests.support.chat_server import stall

CONTROLS = {c.text: c.right[0] for group in (*replies.ENGLISH, *replies.FRENCH) for c in group}


def is_reading(request):
    return request["messages"][0]["content"] == prompt()


def numbered(request):
    """Each sentence by its number, controls included."""
    found = re.findall(r"(?m)^(\d+)\. (.*)$", last(request))
    return {int(number): text for number, text in found}


def asked_about(request):
    """The user's own sentences."""
    return [text for text in numbered(request).values() if text not in CONTROLS]


def answer(verdict="fact", *, replaces=None, alone=""):
    """`replaces` is the text of an episode. If it was not shown, a letter is made up."""
    return {"verdict": verdict, "replaces": replaces, "alone": alone}


def entries(request, answers=None):
    """Right on the controls. A sentence that `answers` does not name is a plain fact."""
    letters = {
        text: key for key, text in re.findall(r"(?m)^([A-Z])\. \[.*?\] (.*)$", last(request))
    }
    found = []
    for number, text in numbered(request).items():
        given = (answers or {}).get(text) or answer(CONTROLS.get(text, "fact"))
        letter = letters.get(given["replaces"], "Z") if given["replaces"] else ""
        found.append({"n": number, **given, "replaces": letter})
    return found


def reply_to(request, answers=None):
    return json.dumps({"sentences": entries(request, answers)}, ensure_ascii=False)


def reader(answers=None, otherwise="OK."):
    """`otherwise` is the reply to any request that is no reading, such as a chat's."""
    return lambda request: reply_to(request, answers) if is_reading(request) else otherwise


def stalled(server, answers=None):
    """Readings wait for `.release()` on the reply that is returned."""
    slow = stall()
    server.respond = lambda request: replace(slow, text=reply_to(request, answers))
    return slow
