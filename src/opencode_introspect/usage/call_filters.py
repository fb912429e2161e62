"""Apply the filters to single calls, as `usage` and `files` do."""

from opencode_introspect.index import catalog, conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import Filters
from opencode_introspect.support.database import Database


def sessions(index: Database, filters: Filters) -> Condition:
    """Test the column `session` against the filters that apply to a session as a whole.

    The filter `session` includes that session's subagents.
    """
    tests = [conditions.sessions(index, filters._replace(model=None, agent=None, session_id=None))]
    if filters.session_id:
        tests.append(conditions.is_in("s.id", catalog.family(index, filters.session_id)))
    return conditions.of_sessions(conditions.all_of(*tests))


def calls(index: Database, filters: Filters) -> Condition:
    """Test that a row of calls is counted, and passes every filter except `since` and `until`."""
    return conditions.all_of(
        Condition("counted"), sessions(index, filters), *conditions.model_and_agent(index, filters)
    )
