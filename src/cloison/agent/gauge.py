"""How full a conversation's window is, and of what."""

from dataclasses import dataclass

from cloison.agent import token_budget
from cloison.agent.dialogue import Dialogue


@dataclass(frozen=True)
class Gauge:
    """In the model's tokens, as well as they can be estimated."""

    window: int
    parts: dict[str, int]
    reserved_for_reply: int
    compactions: int

    @classmethod
    def of(cls, dialogue: Dialogue) -> "Gauge":
        asked, view, space = dialogue.request(dialogue.entries()), dialogue.view, dialogue.room
        memory = sum(
            token_budget.size(text) for text in view.standing.values() if text in asked.system
        )
        skills = sum(token_budget.size(piece.text) for piece in asked.pieces if piece.level == 2)
        summary = token_budget.size("\n".join([view.summary, *view.rules]))
        parts = {
            "system prompt": token_budget.size(asked.system) - memory - summary,
            "tools": token_budget.size_of_tools(asked.tools),
            "memory files": memory,
            "skills": skills,
            "messages": token_budget.size_of_messages(asked.messages) - skills + summary,
        }
        scaled = {name: max(round(size * space.ratio), 0) for name, size in parts.items()}
        return cls(space.window, scaled, space.reserved_for_reply, view.compactions)

    @property
    def used(self) -> int:
        return sum(self.parts.values())

    @property
    def free(self) -> int:
        return max(self.window - self.reserved_for_reply - self.used, 0)
