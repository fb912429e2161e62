"""Rebuild rows from the event log of OpenCode 1.19, which has a full copy of each version."""

import re

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.sessions import info_as_row
from opencode_introspect.apps.opencode.salvage.column_orders import COLUMN_ORDERS
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, integer, label, obj

_UPDATED_ID = re.compile(rb'"(?:part|info)":\{"id":"([\w-]+)"')
_MESSAGE_ID = re.compile(rb'"messageID":"(msg_[\w-]+)"')
# An event's own ids are within this many bytes of its start.
_IDS_WITHIN_BYTES = 400
# An event has these in its JSON, while a row has them as columns.
_ID_FIELDS = ("id", "sessionID", "messageID")


def updated_id(event_start: bytes) -> bytes | None:
    """Return the id of what an event updates, if the event's first bytes contain it."""
    match = _UPDATED_ID.search(event_start, 0, _IDS_WITHIN_BYTES)
    return match[1] if match else None


def part_ids(event_start: bytes) -> Json | None:
    """Return the `id` and `message_id` of the part that an event updates, from its first bytes."""
    part_id = updated_id(event_start)
    message = _MESSAGE_ID.search(event_start, 0, _IDS_WITHIN_BYTES)
    if not (part_id and message and part_id.startswith(b"prt_")):
        return None
    return {"id": part_id.decode(), "message_id": message[1].decode()}


def replay(event: SalvagedRow) -> SalvagedRow | None:
    """Return the row that an event wrote, or None if the event is of no use.

    The row gets the event's times, which can differ from the real row's by some milliseconds. Its
    body is left empty, since most versions are discarded: use `body_of`.
    """
    event_type, _, _version = event.columns["type"].rpartition(".")
    session_id = event.columns["aggregate_id"]
    info = obj(event.data.get("info") or event.data.get("part"))
    if event_type in ("session.created", "session.updated"):
        return _session_row(info) if info.get("id") == session_id else None
    if event_type in ("message.removed", "message.part.removed"):
        return _removal_row(event.data)
    if info.get("sessionID") != session_id or not label(info.get("id")):
        return None

    columns: Json = {"id": label(info["id"])}
    if event_type == "message.part.updated" and label(info.get("messageID")) and "type" in info:
        table = kinds.PART
        columns["message_id"] = label(info["messageID"])
        created = updated = integer(event.data.get("time"))
    elif event_type == "message.updated" and "role" in info:
        table = kinds.MESSAGE
        times = obj(info.get("time"))
        created = integer(times.get("created"))
        updated = integer(times.get("completed")) or created
    else:
        return None
    if not created:
        return None
    columns |= {"session_id": session_id, "time_created": created, "time_updated": updated}
    data = {name: value for name, value in info.items() if name not in _ID_FIELDS}
    return SalvagedRow(table, columns, body=b"", data=data)


def body_of(row: SalvagedRow) -> bytes:
    """Return a row's body. For a row from `replay`, it is made now from the row's data."""
    if row.body or not row.data:
        return row.body
    return jsonio.dumps(row.data)


def _removal_row(data: Json) -> SalvagedRow | None:
    message_id = label(data.get("messageID"))
    if not message_id:
        return None
    columns = {"id": label(data.get("partID")) or message_id, "message_id": message_id}
    return SalvagedRow(kinds.REMOVAL, columns, body=b"", data={})


def _session_row(info: Json) -> SalvagedRow | None:
    fields = info_as_row(info)
    columns = {}
    for name in COLUMN_ORDERS[kinds.SESSION][0]:
        default = 0 if name.startswith(("cost", "tokens_")) else None
        value = fields.get(name, default)
        columns[name] = jsonio.dumps(value).decode() if isinstance(value, dict | list) else value
    if not (integer(columns["time_created"]) and integer(columns["time_updated"])):
        return None
    return SalvagedRow(kinds.SESSION, columns, body=b"", data={})
