"""The rows of the view `usage`, from the rollups that `ocin usage` adds up."""

from collections.abc import Container
from datetime import datetime
from typing import NamedTuple

from opencode_introspect.model.times import stored_moment
from opencode_introspect.support.database import Database
from opencode_introspect.usage.indexing import FIGURES
from opencode_introspect.usage.reconcile import settled

_ROWS = f"""SELECT id, first, spending.model, spending.agent, calls, spending.{FIGURES}
    FROM spending JOIN sessions ON number = session WHERE counted ORDER BY first, id"""


class Spent(NamedTuple):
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


def spending(index: Database, sessions: Container[str]) -> list[Spent]:
    with settled(index, estimates=False):
        rows = index.rows(_ROWS)
    return [Spent(id_, stored_moment(time), *rest) for id_, time, *rest in rows if id_ in sessions]
