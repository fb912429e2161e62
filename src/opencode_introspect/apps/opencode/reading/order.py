"""Put merged messages in OpenCode's order."""

from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.entries import MergedMessage, Piece
from opencode_introspect.apps.opencode.values import number


def arrange(entries: list[MergedMessage], standings: list[RankedCopy]) -> list[MergedMessage]:
    """The winning copy's messages in its own order, with all others placed among them by time."""
    primary = standings[0]
    by_sequence = primary.is_v2 or not any(entry.v1 and entry.v1.own for entry in entries)
    times = _times(entries)
    spine, others = [], []
    for entry in entries:
        leading, trailing = (entry.v2, entry.v1) if by_sequence else (entry.v1, entry.v2)
        if leading and leading.own:
            spine.append((_place(leading, times[entry.id]), entry.id, entry))
            continue
        others.append((times[entry.id], _place(leading or trailing, 0), entry.id, entry))
        if trailing and trailing.own and primary.imported_at is not None:
            # The import folded a summary into its request, and never saw what 1.x wrote later.
            entry.gone = not entry.is_summary and times[entry.id] < primary.imported_at
        else:
            entry.gone = not (trailing and trailing.own)
    spine.sort(key=lambda item: item[:2])
    others.sort(key=lambda item: item[:3], reverse=True)

    ordered = []
    for _, _, entry in spine:
        while others and (others[-1][0], others[-1][2]) < (times[entry.id], entry.id):
            ordered.append(others.pop()[3])
        ordered.append(entry)
    return ordered + [item[3] for item in reversed(others)]


def _times(entries: list[MergedMessage]) -> dict[str, float]:
    """When each message was created. One that has lost its time follows its neighbour by id."""
    for entry in entries:
        entry.created = entry.recorded_time()
    times = {entry.id: entry.created for entry in entries}
    if not all(times.values()):
        last = 0.0
        for message_id in sorted(times):
            last = times[message_id] = times[message_id] or last
    return times


def _place(piece: Piece | None, created: float) -> float:
    columns = (piece.own or piece.record).columns if piece else {}
    for name in ("position", "seq", "time_created"):
        if type(columns.get(name)) is int:
            return number(columns[name])
    return created
