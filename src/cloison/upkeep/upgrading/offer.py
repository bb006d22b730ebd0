"""Whether a profile's past conversations can be made recallable. Looking loads no model."""

from cloison.handles import Handles
from cloison.learn.ledger import Ledger

_DECLINED = "conversations declined"


def past_exchanges(handles: Handles) -> int:
    reading = handles.conversations.reading()
    return len(reading.never_judged()) if reading else 0


def refusal(handles: Handles) -> str:
    """Why it is not offered. Empty if it is."""
    if handles.agent.bridge:
        return (
            "Making past conversations recallable is not offered to a bridge, where each fact "
            "would wait for review. `conversations search` still finds them."
        )
    if handles.levels.banks.writable is None:
        return (
            "Making past conversations recallable is not offered to a profile that retains into "
            "no bank. `conversations search` still finds them."
        )
    return ""


def decline(handles: Handles) -> None:
    Ledger(handles, "upgrade").put({_DECLINED: "yes"})


def is_declined(handles: Handles) -> bool:
    return Ledger(handles, "upgrade").get(_DECLINED) is not None


def stands(handles: Handles) -> bool:
    return bool(past_exchanges(handles)) and not refusal(handles) and not is_declined(handles)
