"""Build a session's rows for the tables of OpenCode 1.x."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import v0
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.values import Json, integer, label, number, objects
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.support import jsonio


def row_for(piece: ChosenRecord | None, time: int, **values: object) -> Json:
    """Build a row from a record's own columns and `values`. `time` replaces a missing time."""
    row = (piece.record.columns if piece else {}) | values
    if type(row.get("time_created")) is not int:
        row["time_created"] = time
    if type(row.get("time_updated")) is not int:
        times = piece.data.get("time") if piece else None
        ended = times.get("completed") if type(times) is dict else None
        row["time_updated"] = int(number(ended)) or time
    return row


def tables(content: Restorable, bodies: Bodies) -> dict[str, list[Json]]:
    """Return the session's messages, parts and todos, by table."""
    messages, parts = [], []
    v2_messages = []  # Late 1.x releases also write some messages in the layout of 2.x.
    for entry in content.entries:
        time = bodies.time_of(entry)
        if entry.v1 or entry.parts:
            data = bodies.of(entry.v1, entry) if entry.v1 else bodies.stand_in(entry)
            if data and entry.id.startswith("msg"):
                messages.append(
                    row_for(entry.v1, time, id=entry.id, session_id=content.id, data=data)
                )
                parts += _parts(content.id, entry, bodies, time)
            else:
                bodies.dropped += 1 + len(entry.parts)
        elif content.primary.is_v2 or not (entry.v2 and entry.v2.data):
            bodies.dropped += 1
        elif "seq" in entry.v2.record.columns:
            v2_messages.append(row_for(entry.v2, time, data=entry.v2.record.body))
    return {
        kinds.MESSAGE: messages,
        kinds.PART: parts,
        kinds.SESSION_MESSAGE: v2_messages,
        kinds.TODO: _todos(content),
    }


def _parts(session_id: str, entry: MergedMessage, bodies: Bodies, time: int) -> list[Json]:
    """Build the rows of one message's parts."""
    pieces = entry.ordered_parts()
    ids = [piece.record.key for piece in pieces]
    parts: list[tuple[ChosenRecord | None, bytes | None]]
    parts = [(piece, bodies.of(piece, entry)) for piece in pieces]
    if not pieces and entry.v1 and "parts" in entry.v1.data:  # 0.x kept them inside the message.
        _, inline_parts = v0.upgrade(entry.v1.data)
        parts = [(None, bodies.encode_fixed(kinds.PART, data, entry)) for data in inline_parts]
    if len(ids) < len(parts) or not all(part_id.startswith("prt") for part_id in ids):
        # The oldest files and some exports give a part no id. OpenCode sorts parts by id.
        ids = [f"prt_{entry.id[4:]}{position:05}" for position in range(len(parts))]
    return [
        row_for(piece, time, id=part_id, message_id=entry.id, session_id=session_id, data=data)
        for part_id, (piece, data) in zip(ids, parts, strict=True)
        if data
    ]


def _todos(content: Restorable) -> list[Json]:
    """Build the rows of the todo list, from its rows or else from its JSON file."""
    todos = [record.columns for record in content.current(kinds.TODO)]
    todos.sort(key=lambda todo: number(todo.get("position")))
    if not todos and content.primary.record and content.primary.record.kind == kinds.SESSION_INFO:
        for record in content.current(kinds.TODO_LIST):
            try:
                todos = objects(jsonio.loads(record.body))
            except (ValueError, RecursionError):
                continue
    time = int(number(content.merged.row.get("time_updated")))
    return [
        {
            "session_id": content.id,
            "position": position,
            "content": label(todo.get("content")) or "",
            "status": label(todo.get("status")) or "pending",
            "priority": label(todo.get("priority")) or "medium",
            "time_created": integer(todo.get("time_created")) or time,
            "time_updated": integer(todo.get("time_updated")) or time,
        }
        for position, todo in enumerate(todos)
    ]
