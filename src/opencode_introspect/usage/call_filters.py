"""Build the SQL conditions with which `usage` and `files` filter single calls."""

from opencode_introspect.index import catalog, conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import Filters
from opencode_introspect.support.database import Database


def session_condition(index: Database, filters: Filters) -> Condition:
    """Return an SQL condition on the column `session`, for the filters on whole sessions.

    The filter `session` includes that session's subagents.
    """
    required = [
        conditions.session_condition(
            index, filters._replace(model=None, agent=None, session_id=None)
        )
    ]
    if filters.session_id:
        required.append(conditions.is_in("s.id", catalog.family(index, filters.session_id)))
    return conditions.for_session_column(conditions.all_of(*required))


def call_condition(index: Database, filters: Filters) -> Condition:
    """Return an SQL condition that a call passes every filter except `since` and `until`.

    It also leaves out a fork's duplicate of a call that is counted in another session.
    """
    return conditions.all_of(
        Condition("counted"),
        session_condition(index, filters),
        *conditions.model_and_agent(index, filters),
    )
