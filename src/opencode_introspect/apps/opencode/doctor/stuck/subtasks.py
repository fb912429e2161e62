"""Find a subtask that 1.x cannot start, and turn it into text.

A command can ask for a subtask by some agent. 1.x runs that before it answers any later prompt. If
the agent no longer exists, each attempt fails before it starts, and stores no error.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.stuck.ending import Entry
from opencode_introspect.apps.opencode.doctor.stuck.rows import Row, read_rows
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.support.json_values import Json, obj, text

# One attempt may just have been killed.
_FAILED_ATTEMPTS_NEEDED = 2


def failing_subtasks(rows: Rows, newest_first: Iterable[Entry]) -> list[Row]:
    """Return the parts of the pending subtasks that OpenCode has repeatedly failed to start."""
    pending = list(takewhile(lambda entry: not entry.data.get("finish"), newest_first))
    if sum(entry.type == "assistant" for entry in pending) < _FAILED_ATTEMPTS_NEEDED:
        return []
    parts = [
        part
        for entry in pending
        for part in read_rows(rows, kinds.PART, ("id",), "message_id", entry.id)
    ]
    failures = Counter(_agent_that_never_started(part.data) for part in parts)
    return [
        part
        for part in parts
        if part.data.get("type") == "subtask"
        and failures[text(part.data.get("agent")) or ""] >= _FAILED_ATTEMPTS_NEEDED
    ]


def _agent_that_never_started(part: Json) -> str | None:
    """Return the agent of a call that is still open, and got no session for its subagent."""
    state = obj(part.get("state"))
    if part.get("tool") != "task" or state.get("status") != "running" or state.get("metadata"):
        return None
    return text(obj(state.get("input")).get("subagent_type"))


def turn_into_text(subtask: Row) -> None:
    agent, prompt = subtask.data.get("agent"), subtask.data.get("prompt")
    subtask.data = {
        "type": "text",
        "text": f"[A subtask for the agent {agent} never ran: {prompt}]",
    }
