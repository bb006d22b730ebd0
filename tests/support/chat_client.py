"""One call to a ChatModel, from a test that has no event loop."""

import asyncio

from cloison.conversations.messages import Message
from cloison.models import ChatModel

HELLO = (Message("user", "Hello"),)


def complete(settings, messages=HELLO, tools=(), *, system="Be brief.", secrets=None, **options):
    options.setdefault("max_tokens", 100)
    return _using(settings, secrets, lambda m: m.complete(system, messages, tools, **options))


def window_of(settings):
    return _using(settings, None, ChatModel.window)


def _using(settings, secrets, action):
    async def run():
        async with ChatModel(settings, (secrets or {}).get) as model:
            return await action(model)

    return asyncio.run(run())
