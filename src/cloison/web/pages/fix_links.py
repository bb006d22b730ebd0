"""Where in the console a file of the home is mended, and how."""

from cloison.admin.doctor.finding import Finding
from cloison.web.rendering import url

_BY_RULE = {
    "resident-full": "Move what only some tasks need to the wiki: each fact has a button for it.",
    "interrupted": "Undo it in the history, then make it again.",
    "skill-withheld": "Mend it, or read it and approve it.",
}


def remedy(finding: Finding) -> str:
    """The doctor's own, unless that takes a terminal."""
    match finding.rule, finding.path.split("/"):
        case "backlog", [*_, "state", "conversations"]:
            return "Choose “Learn now”."
        case "backlog", [*_, "state", "jobs"]:
            return "Keep the server running, or pause the job."
        case "backlog", _:
            return (
                "The server indexes them by itself. If this lasts, check that the embedder works."
            )
    return _BY_RULE.get(finding.rule, finding.fix)


def where_to_mend(name: str | None, path: str) -> tuple[str, str] | None:
    """The words of a link, and its address. None for what the console does not edit."""
    match path.split("/"):
        case ["cloison.toml"] | ["profiles", _, "profile.toml"] | ["banks", _, "bank.toml"]:
            return "Open the settings", url("settings", "edit", file=path)
        case ["profiles"]:
            return "Open the profiles", url("settings")
        case ["banks", *_] if name:
            return "Open the episodes", url("p", name, "episodes")
        case ["skills", *_] if name:
            return "Open the skills", url("p", name, "profile", "skills")
        case ["profiles", holder, "state", "changes"]:
            return "Open the history", url("p", holder, "memory", "history")
        case ["profiles", holder, *inside]:
            return _in_profile(holder, inside)
    return None


def _in_profile(name: str, path: list[str]) -> tuple[str, str] | None:
    rest = "/".join(path[1:])
    match path:
        case ["SOUL.md"]:
            return "Open the identity", url("p", name, "profile")
        case ["MEMORY.md" | "USER.md" as file]:
            return "Open the memory", url("p", name, "memory", file=file)
        case ["journal", *_]:
            return "Open the journal", url("p", name, "memory", "journal")
        case ["skills", *_]:
            return "Open the skills", url("p", name, "profile", "skills")
        case ["wiki", _, *_]:
            return "Open the note", url("p", name, "notes", "read", note=rest)
        case ["workspace", _, *_]:
            return "Open the file", url("p", name, "files", "view", path=rest)
        case ["state", "stores", *_]:
            return "Open the knowledge", url("p", name, "knowledge")
        case ["state", "jobs"]:
            return "Open the jobs", url("p", name, "profile", "jobs")
        case ["state", "conversations"]:
            return "Go to learning", url("p", name, "review", "health") + "#learning"
    return None
