"""Build a session's rows for the tables of OpenCode 1.x."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import v0
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, integer, label, number, objects


def row_for(chosen: ChosenRecord | None, time: int, **values: object) -> Json:
    """Build a row from a record's own columns and `values`. `time` replaces a missing time."""
    row = (chosen.record.columns if chosen else {}) | values
    if type(row.get("time_created")) is not int:
        row["time_created"] = time
    if type(row.get("time_updated")) is not int:
        times = chosen.data.get("time") if chosen else None
        ended = times.get("completed") if type(times) is dict else None
        row["time_updated"] = int(number(ended)) or time
    return row


def tables(content: Restorable, bodies: Bodies) -> dict[str, list[Json]]:
    """Return the session's messages, parts and todos, by table."""
    messages, parts = [], []
    v2_messages = []  # Late 1.x releases also write some messages in the layout of 2.x.
    for message in content.messages:
        time = bodies.time_of(message)
        if message.v1 or message.v1_parts:
            data = bodies.data_for(message.v1, message) if message.v1 else bodies.stand_in(message)
            if data and message.id.startswith("msg"):
                messages.append(
                    row_for(message.v1, time, id=message.id, session_id=content.id, data=data)
                )
                parts += _parts(content.id, message, bodies, time)
            else:
                bodies.dropped += 1 + len(message.v1_parts)
        elif content.primary.is_v2 or not (message.v2 and message.v2.data):
            bodies.dropped += 1
        elif "seq" in message.v2.record.columns:
            v2_messages.append(row_for(message.v2, time, data=message.v2.record.body))
    return {
        kinds.MESSAGE: messages,
        kinds.PART: parts,
        kinds.SESSION_MESSAGE: v2_messages,
        kinds.TODO: _todos(content),
    }


def _parts(session_id: str, message: MergedMessage, bodies: Bodies, time: int) -> list[Json]:
    """Build the rows of one message's parts."""
    chosen_records = message.ordered_v1_parts()
    ids = [chosen.record.key for chosen in chosen_records]
    parts: list[tuple[ChosenRecord | None, bytes | None]]
    parts = [(chosen, bodies.data_for(chosen, message)) for chosen in chosen_records]
    if (
        not chosen_records and message.v1 and "parts" in message.v1.data
    ):  # 0.x kept them inside the message.
        _, inline_parts = v0.upgrade(message.v1.data)
        parts = [(None, bodies.encode_fixed(kinds.PART, data, message)) for data in inline_parts]
    if len(ids) < len(parts) or not all(part_id.startswith("prt") for part_id in ids):
        # The oldest files and some exports give a part no id. OpenCode sorts parts by id.
        ids = [f"prt_{message.id[4:]}{position:05}" for position in range(len(parts))]
    return [
        row_for(chosen, time, id=part_id, message_id=message.id, session_id=session_id, data=data)
        for part_id, (chosen, data) in zip(ids, parts, strict=True)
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
