"""How a model's window is shared out. Sizes are in our own estimate of tokens."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

from cloison.agent.tools.tool import Tool
from cloison.conversations.messages import Message
from cloison.conversations.transcript import Calibration
from cloison.language.tokens import count_tokens, head_within

# Shares of the usable window.
STANDING = 0.65  # levels 0 and 1, at most
AUTO_INJECTED = 0.45  # the same, with the auto-injected notes
TOOLS = 0.16
LEFT_BY_TOOLS = 0.4

# Shares of what the prefix leaves free.
BESIDE_A_MESSAGE = 0.5
EPISODES = 0.07
SUMMARY = 0.15
RULES = 0.15
SKILL_LIST = 0.1
KEPT_BY_COMPACTION = 0.12

MOST_BESIDE_A_MESSAGE = 12_000
FEWEST_EPISODE_TOKENS = 80
LONGEST_SUMMARY = 1200

_CHARACTERS_PER_TOKEN = 4
_CHARACTERS_PER_SCHEMA_TOKEN = 3.5
_MESSAGE_OVERHEAD = 8
_UNMEASURED_RATIO, _MARGIN = 1.1, 1.05
_TELLING_GROWTH = 20
_SMALLEST_WINDOW = 2048


@dataclass(frozen=True)
class TokenBudget:
    window: int
    ratio: float

    @classmethod
    def of(cls, window: int, calibration: Calibration) -> "TokenBudget":
        measured = calibration.ratio
        return cls(window, max(measured * _MARGIN, 1) if measured else _UNMEASURED_RATIO)

    @property
    def reserved_for_reply(self) -> int:
        return min(max(self.window // 8, 128), self._longest_reply)

    @property
    def usable(self) -> int:
        return int((self.window - self.reserved_for_reply) / self.ratio)

    def share(self, fraction: float) -> int:
        """Whatever the ratio, so that what always enters does not come and go with it."""
        return int((self.window - self.reserved_for_reply) * fraction)

    def reply_tokens(self, prompt: int) -> int:
        spare = max(self.usable - prompt, 0) // 2
        return min(self.reserved_for_reply + spare, self._longest_reply)

    @property
    def _longest_reply(self) -> int:
        """Hosted models refuse a limit above their own, which grows with their window."""
        return 4096 if self.window <= 131_072 else 8192


def size(text: str) -> int:
    return max(count_tokens(text), len(text) // _CHARACTERS_PER_TOKEN)


def head(text: str, tokens: int) -> str:
    return head_within(text[: max(tokens, 0) * _CHARACTERS_PER_TOKEN], max(tokens, 0))


def size_of_messages(messages: Iterable[Message]) -> int:
    return sum(
        _MESSAGE_OVERHEAD
        + size(message.text)
        + sum(2 * _MESSAGE_OVERHEAD + size(call.name + call.arguments) for call in message.calls)
        for message in messages
    )


def size_of_tools(tools: Iterable[Tool]) -> int:
    schemas = (json.dumps([tool.name, tool.description, tool.parameters]) for tool in tools)
    return sum(2 * _MESSAGE_OVERHEAD + int(len(s) / _CHARACTERS_PER_SCHEMA_TOKEN) for s in schemas)


def measured(calibration: Calibration, estimated: int, reported: int) -> Calibration:
    """A server that reports no usage, or a made-up one, teaches nothing of the ratio."""
    counts = calibration.counts or calibration.reported not in (0, reported)
    latest = replace(calibration, estimated=estimated, reported=reported, counts=counts)
    if calibration.reported and not counts:
        return replace(latest, ratio=None)
    plausible = estimated / 2 <= reported <= estimated * 4
    return replace(latest, ratio=reported / estimated) if plausible else latest


def silent_window(last: Calibration, estimated: int, reported: int) -> int | None:
    """Some servers drop the start of a prompt that is too long. Their count then stops growing."""
    grown, window = estimated - last.estimated, 1 << max(reported - 1, 0).bit_length()
    stalled = grown >= _TELLING_GROWTH and reported - last.reported < grown / 10
    # A count that has never moved may be made up, unless it is the limit itself.
    near = 0.75 if last.counts else 0.99
    at_a_usual_limit = window >= _SMALLEST_WINDOW and reported > window * near
    return window if stalled and at_a_usual_limit and estimated > window else None
