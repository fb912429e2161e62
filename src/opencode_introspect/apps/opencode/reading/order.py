"""Put merged messages in OpenCode's order, and mark those that the winning copy no longer has."""

from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.values import number


def arrange(entries: list[MergedMessage], winner: RankedCopy) -> list[MergedMessage]:
    """Order the winning copy's messages as it does, and place all others among them by time.

    This also sets each message's `created` and `gone`.
    """
    v2_leads = winner.is_v2 or not any(entry.v1 and entry.v1.own for entry in entries)
    times = _set_times(entries)
    in_winner: list[MergedMessage] = []
    others: list[MergedMessage] = []
    positions: dict[str, float] = {}
    for entry in entries:
        # A database can have one message in the tables of both generations.
        leading, secondary = (entry.v2, entry.v1) if v2_leads else (entry.v1, entry.v2)
        if leading and leading.own:
            in_winner.append(entry)
            positions[entry.id] = _position(leading, default=times[entry.id])
            continue
        others.append(entry)
        positions[entry.id] = _position(leading or secondary, default=0)
        if not (secondary and secondary.own):
            entry.gone = True
        elif winner.imported_at is not None:
            # Only the 1.x tables have it, so it was deleted in 2.x. But the import merges a summary
            # into its request, and never saw what 1.x wrote later.
            entry.gone = not entry.is_summary and times[entry.id] < winner.imported_at
    in_winner.sort(key=lambda entry: (positions[entry.id], entry.id))
    # Newest first, so that `pop` takes the oldest.
    others.sort(key=lambda entry: (times[entry.id], positions[entry.id], entry.id), reverse=True)

    ordered = []
    for entry in in_winner:
        while others and (times[others[-1].id], others[-1].id) < (times[entry.id], entry.id):
            ordered.append(others.pop())
        ordered.append(entry)
    return ordered + others[::-1]


def _set_times(entries: list[MergedMessage]) -> dict[str, float]:
    """Set each message's `created`, and return the times to sort by.

    A message that has lost its time sorts with the message whose id comes before its own.
    """
    for entry in entries:
        entry.created = entry.recorded_time()
    times = {entry.id: entry.created for entry in entries}
    if not all(times.values()):
        previous = 0.0
        for message_id in sorted(times):
            times[message_id] = times[message_id] or previous
            previous = times[message_id]
    return times


def _position(piece: ChosenRecord | None, *, default: float) -> float:
    """Return the value by which a message's source sorts it: an export, 2.x, or else 1.x."""
    columns = (piece.own or piece.record).columns if piece else {}
    for name in ("position", "seq", "time_created"):
        if type(columns.get(name)) is int:
            return number(columns[name])
    return default
