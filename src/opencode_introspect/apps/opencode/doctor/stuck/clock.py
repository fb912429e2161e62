"""Move messages that are dated in the future back into the past, keeping their order.

1.x answers the prompt with the latest time. After a clock ran fast, that is never the new one.
"""

from collections.abc import Callable
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.stuck.rows import RowEdit, read_message
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.support.json_values import Json, number, obj


class _Dated(NamedTuple):
    """A message with its time. These sort as 1.x sorts messages."""

    time: int
    id: str
    #: The prompt that it answers.
    parent_id: str | None


def move_times_back(rows: Rows, session: Json, now: int) -> list[RowEdit]:
    """Return the edits that date a session's messages before now, and before later prompts."""
    earlier, later = _split_at_clock_change(rows, str(session["id"]), now)
    deadline = min((message.time for message in later), default=now)
    staying = [message.time for message in earlier if message.time < deadline]
    to_move = sorted(message for message in earlier if message.time >= deadline)

    # A message that is older than its session would count as a fork's copy.
    started = int(number(session.get("time_created")))
    start_moves = started >= deadline
    moved = _time_map(
        first=min(to_move[0].time, started) if start_moves else to_move[0].time,
        last=to_move[-1].time,
        after=max(staying if start_moves else [started, *staying], default=0),
        before=deadline - len(to_move),  # Each message needs a millisecond of its own.
    )

    edits = []
    created = 0
    for message in to_move:
        created = max(moved(message.time), created + 1)  # Ids wrap round, so they break no tie.
        edits.append(_message_edit(rows, message.id, created=created, moved=moved, now=now))
    times = {"time_updated": min(int(number(session.get("time_updated"))), now)}
    if start_moves:
        times["time_created"] = moved(started)
    return [*edits, RowEdit(kinds.SESSION, {"id": session["id"]}, times)]


def _split_at_clock_change(
    rows: Rows, session_id: str, now: int
) -> tuple[list[_Dated], list[_Dated]]:
    """Return the messages from before the clock was set right, and those from after."""
    sql = """SELECT time_created, id, iif(json_valid(data), data ->> 'parentID', NULL) FROM message
        WHERE session_id = ? AND typeof(time_created) = 'integer' ORDER BY rowid"""
    messages = [_Dated(*row) for row in rows.execute(sql, (session_id,))]
    split = 1 + max(position for position, message in enumerate(messages) if message.time > now)
    before, after = messages[:split], messages[split:]
    # A restore can write a prompt after its reply. It still belongs with that reply.
    answered = {message.parent_id for message in before}
    before += (message for message in after if message.id in answered)
    return before, [message for message in after if message.id not in answered]


def _time_map(*, first: int, last: int, after: int, before: int) -> Callable[[float], int]:
    """Return a function that maps `first` to `last` into the time between `after` and `before`.

    It keeps the intervals if they fit, and otherwise shrinks them.
    """
    earliest = after + 1
    latest = max(before - 1, earliest)
    scale = min(1, (latest - earliest) / max(last - first, 1))
    return lambda time: min(int(latest - (last - time) * scale), latest)


def _message_edit(
    rows: Rows, message_id: str, *, created: int, moved: Callable[[float], int], now: int
) -> RowEdit:
    row = read_message(rows, message_id)
    if row is None:  # It is damaged, which another repair deals with.
        return RowEdit(kinds.MESSAGE, {"id": message_id}, {"time_created": created})
    times = obj(row.data.get("time"))
    times["created"] = created
    if completed := number(times.get("completed")):
        times["completed"] = max(moved(completed), created)
    return row.edit(time_created=created, time_updated=now)
