"""The owner's word that a withheld skill, exactly as it is, may load."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cloison.errors import CloisonError
from cloison.skills.skill import Skill
from cloison.storage.history import OWNER, Changes
from cloison.storage.toml import TomlTable

FILE = "state/approved-skills.toml"
_FINDINGS_IN_A_REASON = 3


@dataclass(frozen=True)
class Approvals:
    digests: Mapping[str, str] = field(default_factory=dict)
    """By the skill's source."""
    problem: str = ""

    @classmethod
    def read(cls, changes: Changes) -> "Approvals":
        """A file that cannot be read approves nothing, and each withheld skill says so."""
        try:
            return cls(_digests(changes.read(FILE).text))
        except CloisonError as error:
            return cls(problem=str(error))

    def judge(self, skill: Skill) -> Skill:
        if not skill.findings:
            return skill
        if self.digests.get(skill.source) == skill.digest:
            return skill.marked("active", "Approved as it is.")
        return skill.marked("withheld", f"{_summary(skill)} {self._remedy(skill)}")

    def _remedy(self, skill: Skill) -> str:
        changed = "It has changed since it was approved. " if skill.source in self.digests else ""
        return self.problem or f"{changed}Mend it, or read it and `skills approve {skill.name}`."


def record(skill: Skill, changes: Changes) -> None:
    import tomlkit

    def revise(text: str) -> str:
        _digests(text)  # Names the mistake, if there is one.
        document = tomlkit.parse(text)
        document[skill.source] = {"sha256": skill.digest}
        return tomlkit.dumps(document)

    changes.edit(FILE, revise, by=OWNER, why=f"approve the skill {skill.name}")


def _digests(text: str) -> dict[str, str]:
    table = TomlTable.parse(text, Path(FILE))
    return {source: table.table(source).text("sha256") for source in table.values}


def _summary(skill: Skill) -> str:
    untold = len(skill.findings) - _FINDINGS_IN_A_REASON
    more = [f"`skills show {skill.name}` lists {untold} more."] if untold > 0 else []
    return " ".join([*map(str, skill.findings[:_FINDINGS_IN_A_REASON]), *more])
