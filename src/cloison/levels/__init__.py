"""The five levels of knowledge. None of them imports another."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cloison.levels.banks import Banks
    from cloison.levels.identity import Identity
    from cloison.levels.reference import Reference
    from cloison.levels.resident import Resident
    from cloison.levels.skills import Skills


@dataclass(frozen=True)
class Levels:
    identity: "Identity"
    resident: "Resident"
    skills: "Skills"
    reference: "Reference"
    banks: "Banks"

    def close(self) -> None:
        self.skills.close()
        self.reference.close()
