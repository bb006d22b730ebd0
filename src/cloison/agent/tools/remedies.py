"""The levels word their remedies for the command line. A model has its tools, and nothing else."""

_FOR_A_MODEL = {
    "Add to it (--append), rewrite it (--replace), or": 'Set `mode` to "append" or "replace", or',
    "`memory show` lists them; those of USER.md take --user.": (
        "Quote it word for word. For a fact of USER.md, set `user` to true."
    ),
    "Retain it in the profile where it belongs, or override the mission (--override).": (
        "Tell the user, who can retain it in the profile where it belongs."
    ),
    "Make room with `memory demote`, which moves a fact to the wiki and leaves a signpost, or "
    "with `memory remove`.": "Write it in a wiki note, or ask the user to make room.",
    "Try `wiki search`.": "Look for it with wiki_search.",
}


def for_a_model(error: Exception) -> str:
    said = str(error)
    for typed, called in _FOR_A_MODEL.items():
        said = said.replace(typed, called)
    return said
