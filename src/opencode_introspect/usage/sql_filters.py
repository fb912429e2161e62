"""The filters, as `usage` applies them: to each model call, with subagents in their parent."""

from typing import Any

from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.support.database import Database

Test = tuple[str, list[Any]]


def sessions(index: Database, filters: Filters) -> Test:
    """SQL that holds if the column `session` is one that the filters ask for."""
    of_sessions = filters._replace(model=None, agent=None, session_id=None)
    where, values = catalog.conditions(index, of_sessions)
    if filters.session_id:
        where += f" AND s.id IN {catalog.LISTED}"
        values.append(catalog.listed(catalog.family(index, filters.session_id)))
    return f"session IN (SELECT number FROM sessions s WHERE {where})" if values else "1", values


def calls(index: Database, filters: Filters) -> Test:
    """SQL that holds for the rows of spending that count, and pass all filters but time."""
    where, values = sessions(index, filters)
    if filters.model:
        where += f" AND model IN {catalog.LISTED}"
        values.append(catalog.listed(catalog.models(index, filters.model)))
    if filters.agent:
        where += " AND lower(agent) = lower(?)"
        values.append(filters.agent.encode(errors="replace").decode())
    return f"counted AND {where}", values
