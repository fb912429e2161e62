"""Turn filters into SQL conditions on the tables of the index."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from opencode_introspect.index import name_filters
from opencode_introspect.model.filters import UNKNOWN_MACHINE, Filters
from opencode_introspect.support import jsonio
from opencode_introspect.support.database import Database
from opencode_introspect.support.surrogates import replace_surrogates


class Condition(NamedTuple):
    """An SQL expression, with the values of its parameters."""

    sql: str
    values: tuple[Any, ...] = ()


ALWAYS = Condition("1")


def all_of(*conditions: Condition) -> Condition:
    """Join conditions with AND."""
    needed = [condition for condition in conditions if condition != ALWAYS]
    if not needed:
        return ALWAYS
    sql = " AND ".join(f"({condition.sql})" for condition in needed)
    return Condition(sql, tuple(value for condition in needed for value in condition.values))


def is_in(column: str, values: Iterable[str] | Iterable[int]) -> Condition:
    """Return the condition `column IN values`.

    The values are passed as one JSON parameter, so SQLite's limit on parameters does not apply.
    """
    as_json = jsonio.dumps(list(values)).decode()
    return Condition(f"{column} IN (SELECT value FROM json_each(?))", (as_json,))


def overlaps(filters: Filters, first: str, last: str) -> Condition:
    """Return a condition that a row's time span overlaps the span from `since` to `until`.

    `first` and `last` name the columns in which the row's span starts and ends.
    """
    conditions = []
    if filters.since is not None:
        conditions.append(Condition(f"{last} >= {filters.since:d}"))
    if filters.until is not None:
        conditions.append(Condition(f"{first} < {filters.until:d}"))
    return all_of(*conditions)


def in_span(filters: Filters, time: str) -> Condition:
    """Return a condition that the column `time` is between `since` and `until`."""
    return overlaps(filters, time, time)


def model_and_agent(index: Database, filters: Filters) -> list[Condition]:
    """Return a condition for each of the filters `model` and `agent` that is set."""
    conditions = []
    if filters.model:
        known = [name for (name,) in index.rows("SELECT DISTINCT model FROM models_and_agents")]
        conditions.append(is_in("model", name_filters.matching_models(filters.model, known)))
    if filters.agent:
        conditions.append(
            Condition("lower(agent) = lower(?)", (replace_surrogates(filters.agent),))
        )
    return conditions


def session_condition(index: Database, filters: Filters) -> Condition:
    """Return a condition that the session `s` passes every filter except `since` and `until`."""
    conditions = []
    if filters.session_id:
        conditions.append(Condition("s.id = ?", (replace_surrogates(filters.session_id),)))
    if filters.excluded_id:
        conditions.append(Condition("s.id != ?", (replace_surrogates(filters.excluded_id),)))
    if filters.limits_directory:
        conditions.append(_directory_condition(index, filters))
    # The model and the agent may be those of different messages.
    for condition in model_and_agent(index, filters):
        sql = (
            f"EXISTS (SELECT 1 FROM models_and_agents WHERE session = s.number AND {condition.sql})"
        )
        conditions.append(Condition(sql, condition.values))
    if filters.machine:
        sql = f"lower(coalesce(s.machine, '{UNKNOWN_MACHINE}')) = lower(?)"
        conditions.append(Condition(sql, (replace_surrogates(filters.machine),)))
    if filters.app:
        conditions.append(Condition("s.app = ?", (filters.app,)))
    return all_of(*conditions)


def _directory_condition(index: Database, filters: Filters) -> Condition:
    """Return a condition that the filters choose the directory of `s`, or its main worktree."""
    sql = """SELECT DISTINCT directory FROM sessions
        UNION SELECT worktree_of FROM sessions WHERE worktree_of NOT NULL"""
    chosen = name_filters.matching_directories(filters, [name for (name,) in index.rows(sql)])
    directory, main = is_in("s.directory", chosen), is_in("s.worktree_of", chosen)
    return Condition(f"{directory.sql} OR {main.sql}", directory.values + main.values)


def for_session_column(condition: Condition) -> Condition:
    """Turn a condition on the session `s` into a condition on a table's column `session`."""
    if condition == ALWAYS:
        return ALWAYS
    sql = f"session IN (SELECT number FROM sessions s WHERE {condition.sql})"
    return Condition(sql, condition.values)


def active_sessions(filters: Filters) -> Condition:
    """Return a condition that the session `s` has a message between `since` and `until`.

    A session with no message of its own passes if it was created or updated in that time.
    """
    if not filters.has_span:
        return ALWAYS

    def within(time: str) -> str:
        return f"({in_span(filters, time).sql})"

    # A pack that only overlaps the span may have no message in it, so its times are tested too.
    active = f"""
        SELECT session FROM activity
        WHERE {overlaps(filters, "first", "last").sql} AND (
            {within("first")}
            OR EXISTS (SELECT 1 FROM json_each(offsets) WHERE {within("first + value")}))
        UNION SELECT session FROM extra_activity WHERE {within("time")}"""
    # Both parts compare ids, because `catalog.temporary_sessions` numbers the sessions differently.
    has_no_messages = """NOT EXISTS (
        SELECT 1 FROM main.sessions m JOIN activity ON session = m.number WHERE m.id = s.id)"""
    return Condition(
        f"""s.id IN (SELECT id FROM main.sessions WHERE number IN ({active}))
        OR (({within("s.created")} OR {within("s.updated")}) AND {has_no_messages})"""
    )
