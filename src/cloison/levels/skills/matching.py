"""Which skills a message calls for: by name, by declared trigger, then by description."""

from collections.abc import Iterator, Sequence

from cloison.errors import choices
from cloison.levels.skills.relevance import Descriptions
from cloison.levels.skills.skill import Match, Skill, slug
from cloison.levels.skills.vectors import VectorCache
from cloison.search.analysis import terms
from cloison.search.query import Query
from cloison.text.patterns import LazyPattern, word_set

MAX_LOADED = 2

# A word of its own, with nothing after it that would make it a path or a file.
_COMMAND = LazyPattern(r"""(?<![^\s(«"“]) / (\w[\w-]*) (?![\w/-]|\.\w)""")
_UNSPACED_LETTER = LazyPattern(r"[\u0e01-\u0e4e\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_ROOT_FOLDERS = word_set("""
    api app bin boot data dev etc home lib media mnt opt proc root run sbin srv sys tmp usr var
""")

Call = tuple[Skill, str]


class Matcher:
    def __init__(self, skills: Sequence[Skill], vectors: VectorCache) -> None:
        """Of two skills with the same name, the first is the one."""
        self.by_name = {skill.name: skill for skill in reversed(skills)}
        unasked = [s for s in skills if self.by_name[s.name] is s and not s.by_name_only]
        self._triggers = [(s, t, _spelled(t)) for s in unasked for t in s.triggers if terms(t)]
        self._descriptions = Descriptions([s for s in unasked if s.status == "active"], vectors)

    def match(self, query: Query) -> list[Match]:
        calls = [*self._named(query), *self._triggered(query)]
        # A skill that was asked for outright is the task: a guess beside it would be noise.
        if not any(skill.status == "active" for skill, _ in calls):
            calls += self._descriptions.matching(query)
        matches: dict[str, Match] = {}
        for skill, reason in calls:
            loaded = sum(match.loaded for match in matches.values())
            matches.setdefault(skill.name, _outcome(skill, reason, loaded))
        return sorted(matches.values(), key=lambda match: not match.loaded)

    def _named(self, query: Query) -> Iterator[Call]:
        text = query.gist.lstrip()
        for command in _COMMAND.finditer(text):
            name = slug(command[1])
            if name in self.by_name:
                yield self.by_name[name], f"named with /{name}"
            elif command.start() == 0 and name not in _ROOT_FOLDERS:
                query.warn(f"There is no skill /{command[1]}. {choices(name, self.by_name)}")

    def _triggered(self, query: Query) -> list[Call]:
        """The longest phrase first, since it says the most."""
        message = _spelled(query.gist) if self._triggers else ""
        found = [trigger for trigger in self._triggers if trigger[2] in message]
        found.sort(key=lambda trigger: -len(trigger[2]))
        return [(skill, f'its trigger "{phrase}" is in the message') for skill, phrase, _ in found]


def _spelled(text: str) -> str:
    """The stems in order, so that a phrase is found whatever its accents and endings."""
    stems = terms(_UNSPACED_LETTER.sub(r" \g<0> ", text))
    return f" {' '.join(stems)} "


def _outcome(skill: Skill, reason: str, loaded: int) -> Match:
    if skill.status != "active":
        return Match(skill, f"{reason}, but it is {skill.status}. {skill.reason}", loaded=False)
    if loaded >= MAX_LOADED:
        return Match(skill, f"{reason}, but only {MAX_LOADED} skills load in a turn", loaded=False)
    return Match(skill, reason, loaded=True)
