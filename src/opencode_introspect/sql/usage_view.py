"""Load the rows of the view `usage`, from the same table that `ocin usage` adds up."""

from collections.abc import Container
from datetime import datetime
from typing import NamedTuple

from opencode_introspect.model.times import datetime_or_epoch
from opencode_introspect.support.database import Database
from opencode_introspect.usage.reconcile import reconciled_transaction

_SELECT = """
    SELECT id, first, c.model, c.agent, calls, c.cost, input, output, reasoning, cache_read,
        cache_write, c.variant, nullif(c.estimate, 0)
    FROM model_calls c JOIN sessions ON number = session WHERE counted ORDER BY first, id"""


class _UsageViewRow(NamedTuple):
    session_id: str
    time: datetime
    model: str
    agent: str
    calls: int
    cost: float
    input: int
    output: int
    reasoning: int
    cache_read: int
    cache_write: int
    variant: str | None
    estimate: float | None


def load(index: Database, session_ids: Container[str]) -> list[_UsageViewRow]:
    """Return the rows of some sessions, oldest first."""
    with reconciled_transaction(index):
        rows = index.rows(_SELECT)
    return [
        _UsageViewRow(session_id, datetime_or_epoch(time), *rest)
        for session_id, time, *rest in rows
        if session_id in session_ids
    ]
