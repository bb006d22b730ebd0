"""Taking in another agent's memory: `plan` says where each entry goes, `apply` puts it there."""

from cloison.admin.migration.applying import apply, check
from cloison.admin.migration.editing import plan_text, read_plan
from cloison.admin.migration.entries import Applied, EntryOutcome, LeftOut, Plan, PlanEntry
from cloison.admin.migration.planning import plan
from cloison.admin.migration.undoing import Undone, undo

__all__ = [
    "Applied", "EntryOutcome", "LeftOut", "Plan", "PlanEntry", "Undone",
    "apply", "check", "plan", "plan_text", "read_plan", "undo",
]  # fmt: skip
