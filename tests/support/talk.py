"""A home on a clock that the test moves, and a user who talks in it."""

import asyncio
from datetime import UTC, datetime, timedelta

from cloison.conversations.messages import Message
from cloison.learn.catch_up import distill


class Time:
    def __init__(self):
        self.now = datetime(2026, 6, 9, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def pass_by(self, **duration):
        self.now += timedelta(**duration)


def talk(
    profile, *messages, reply="OK.", conversation=None, channel="chat", at=None, untrusted=False
):
    """Store turns that nobody has learnt from yet."""
    conversations = profile.handles().conversations
    conversation = conversation or conversations.start(channel, untrusted=untrusted)
    for message in messages:
        conversations.append(conversation, Message("user", message), at=at)
        conversations.append(conversation, Message("assistant", reply), at=at)
    return conversation


def distilled(profile, **options):
    return asyncio.run(distill(profile.handles(), **options))


def episodes(profile):
    return [record.text for record in reversed(profile.handles().banks.timeline())]
