"""Move messages that are dated in the future back into the past, keeping their order.

1.x answers the prompt with the latest time. After a clock ran fast, that is never the new one.
"""

from collections.abc import Callable

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.stuck.rows import RowEdit, read_message
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.support.json_values import Json, number, obj


def move_times_back(rows: Rows, session: Json, now: int) -> list[RowEdit]:
    """Return the edits that date a session's messages before now, and before later prompts."""
    sql = """SELECT id, time_created, iif(json_valid(data), data ->> 'parentID', NULL) FROM message
        WHERE session_id = ? AND typeof(time_created) = 'integer' ORDER BY rowid"""
    messages = rows.execute(sql, (session["id"],))
    last_future = max(n for n, (_, time, _) in enumerate(messages) if time > now)
    # The rows that were added after the clock was set right must stay last.
    answered = {parent for _, _, parent in messages[: last_future + 1]}
    later = {id_: time for id_, time, _ in messages[last_future + 1 :] if id_ not in answered}
    ceiling = min(later.values(), default=now)
    earlier = sorted((time, id_) for id_, time, _ in messages if id_ not in later)
    to_move = [(time, id_) for time, id_ in earlier if time >= ceiling]

    # A message that is older than its session would count as a fork's copy.
    started = int(number(session.get("time_created")))
    past = [time for time in (started, *(time for time, _ in earlier)) if time < ceiling]
    first = to_move[0][0] if started < ceiling else min(to_move[0][0], started)
    floor = max(past, default=0)
    # Each message needs a millisecond of its own.
    moved = _time_map(first, to_move[-1][0], floor, max(ceiling - len(to_move), floor + 2))

    edits = []
    previous = 0
    for time, message_id in to_move:
        previous = max(moved(time), previous + 1)  # Ids cannot break a tie, as they wrap round.
        edits.append(_message_edit(rows, message_id, created=previous, moved=moved, now=now))
    times = {"time_updated": min(int(number(session.get("time_updated"))), now)}
    if started >= ceiling:
        times["time_created"] = moved(started)
    return [*edits, RowEdit(kinds.SESSION, {"id": session["id"]}, times)]


def _time_map(first: int, last: int, floor: int, ceiling: int) -> Callable[[float], int]:
    """Return a function that maps `first` to `last` into the time between `floor` and `ceiling`.

    It keeps the intervals if they fit, and otherwise shrinks them.
    """
    scale = min(1, (ceiling - floor - 2) / max(last - first, 1))
    return lambda time: min(int(ceiling - 1 - (last - time) * scale), ceiling - 1)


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
