"""Put merged messages in OpenCode's order, and mark those that the winning copy no longer has."""

from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.support.json_values import number


def arrange(messages: list[MergedMessage], winner: RankedCopy) -> list[MergedMessage]:
    """Keep the winning copy's messages in their order, and insert all others by time.

    This also sets each message's `created` and `gone`.
    """
    v2_leads = winner.is_v2 or not any(
        message.v1 and message.v1.in_winning_copy for message in messages
    )
    times = _set_times(messages)
    in_winner: list[MergedMessage] = []
    others: list[MergedMessage] = []
    positions: dict[str, float] = {}
    for message in messages:
        # A database can have one message in the tables of both generations.
        leading, secondary = (message.v2, message.v1) if v2_leads else (message.v1, message.v2)
        if leading and leading.in_winning_copy:
            in_winner.append(message)
            positions[message.id] = _position(leading, default=times[message.id])
            continue
        others.append(message)
        positions[message.id] = _position(leading or secondary, default=0)
        if not (secondary and secondary.in_winning_copy):
            message.gone = True
        elif winner.imported_at is not None:
            # Only the 1.x tables have it, so it was deleted in 2.x. But the import merges a summary
            # into its request, and never saw what 1.x wrote later.
            message.gone = not message.is_summary and times[message.id] < winner.imported_at
    in_winner.sort(key=lambda message: (positions[message.id], message.id))
    # Newest first, so that `pop` takes the oldest.
    others.sort(
        key=lambda message: (times[message.id], positions[message.id], message.id), reverse=True
    )

    ordered = []
    for message in in_winner:
        while others and (times[others[-1].id], others[-1].id) < (times[message.id], message.id):
            ordered.append(others.pop())
        ordered.append(message)
    return ordered + others[::-1]


def _set_times(messages: list[MergedMessage]) -> dict[str, float]:
    """Set each message's `created`, and return the times to sort by.

    A message that has lost its time sorts with the message whose id comes before its own.
    """
    for message in messages:
        message.created = message.recorded_time()
    times = {message.id: message.created for message in messages}
    if not all(times.values()):
        previous = 0.0
        for message_id in sorted(times):
            times[message_id] = times[message_id] or previous
            previous = times[message_id]
    return times


def _position(chosen: ChosenRecord | None, *, default: float) -> float:
    """Return the value by which a message's source sorts it: an export, 2.x, or else 1.x."""
    columns = (chosen.in_winning_copy or chosen.record).columns if chosen else {}
    for name in ("position", "seq", "time_created"):
        if type(columns.get(name)) is int:
            return number(columns[name])
    return default
