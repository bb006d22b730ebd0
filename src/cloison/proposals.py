"""Why a write waits for the owner, and how an episode waits."""

from cloison.episodes.episode import Episode, all_that_is_written
from cloison.handles import Handles
from cloison.language.validation import refuse_new_secrets
from cloison.storage.change_log import Change, Hold, HoldCode, Origin

PROPOSED_EPISODE = "banks/"


def propose_episode(
    handles: Handles,
    episode: Episode,
    by: str,
    why: str = "retain",
    origin: Origin = "conversation",
) -> Change | None:
    """It waits among the proposed files, under a name that no file has."""
    refuse_new_secrets("", all_that_is_written(episode))
    details = {name: getattr(episode, name) for name in ("speaker", "thread", "ref", "tags")}
    details["at"] = handles.clock.local(episode.at or handles.clock.now()).isoformat()
    hold = Hold(_why_an_episode_waits(handles, origin), origin, details, episode.thread or "")
    name = f"{PROPOSED_EPISODE}{handles.banks.writer().name}/{episode.replaces or 'new'}"
    return handles.changes.edit(name, lambda _: episode.text, by=by, why=why, propose=hold)


def _why_an_episode_waits(handles: Handles, origin: Origin) -> HoldCode:
    if origin == "untrusted":
        return "untrusted"
    return "bridge" if handles.agent.bridge else "not_said"
