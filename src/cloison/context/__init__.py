"""The main job: the right context for a message, with a reason for each piece."""

from cloison.context.budget import Fitting
from cloison.context.items import Context
from cloison.context.triggers import always, auto_injected, for_task, named_in, recalled
from cloison.handles import Handles
from cloison.search.query import Query
from cloison.settings import Budget


def assemble(handles: Handles, query: Query, budget: Budget) -> Context:
    """Gather what each trigger admits for this message, the most needed first."""
    skills = handles.skills.matching(query)
    fitted = Fitting(budget).take(
        [
            *always(handles, query),
            *named_in(query, handles),
            *for_task(skills),
            *recalled(query, handles, skills, budget.episodes),
            *auto_injected(handles.wiki, query),
        ]
    )
    return Context(fitted.items, fitted.omitted, [*query.warnings, *fitted.warnings])
