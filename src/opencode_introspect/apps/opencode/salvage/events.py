"""Rebuild rows from the event log of 1.19, which holds each version of each of them whole."""

import re

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.sessions import info_as_row
from opencode_introspect.apps.opencode.salvage.column_orders import LAYOUTS
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow
from opencode_introspect.apps.opencode.values import Json, integer, label, obj
from opencode_introspect.support import jsonio

_SUBJECT = re.compile(rb'"(?:part|info)":\{"id":"([\w-]+)"')
_MESSAGE_ID = re.compile(rb'"messageID":"(msg_[\w-]+)"')
_SUBJECT_WITHIN = 400
_IDS = ("id", "sessionID", "messageID")


def subject(head: bytes) -> bytes | None:
    """The id of what an event updates, if its first bytes tell."""
    found = _SUBJECT.search(head, 0, _SUBJECT_WITHIN)
    return found[1] if found else None


def torn_part(head: bytes) -> Json | None:
    """The ids of the part in an event that has lost its end."""
    part_id, message = subject(head), _MESSAGE_ID.search(head, 0, _SUBJECT_WITHIN)
    if not (part_id and message and part_id.startswith(b"prt_")):
        return None
    return {"id": part_id.decode(), "message_id": message[1].decode()}


def replay(event: SalvagedRow) -> SalvagedRow | None:
    """The row that an event wrote. Its times are the event's, which differ by milliseconds."""
    name, session_id = event.columns["type"].rpartition(".")[0], event.columns["aggregate_id"]
    data, info = event.data, obj(event.data.get("info") or event.data.get("part"))
    if name in ("session.created", "session.updated"):
        return _session(info) if info.get("id") == session_id else None
    if name in ("message.removed", "message.part.removed"):
        message_id = label(data.get("messageID"))
        ids = {"id": label(data.get("partID")) or message_id, "message_id": message_id}
        return SalvagedRow(kinds.REMOVAL, ids, b"", {}) if message_id else None
    if info.get("sessionID") != session_id or not label(info.get("id")):
        return None
    columns: Json = {"id": label(info["id"])}
    if name == "message.part.updated" and label(info.get("messageID")) and "type" in info:
        table, created = kinds.PART, integer(data.get("time"))
        columns["message_id"], updated = label(info["messageID"]), created
    elif name == "message.updated" and "role" in info:
        table, created = kinds.MESSAGE, integer(obj(info.get("time")).get("created"))
        updated = integer(obj(info.get("time")).get("completed")) or created
    else:
        return None
    if not created:
        return None
    columns |= {"session_id": session_id, "time_created": created, "time_updated": updated}
    # Writing the body waits until this version has won.
    return SalvagedRow(table, columns, b"", {k: v for k, v in info.items() if k not in _IDS})


def body_of(row: SalvagedRow) -> bytes:
    return row.body or (jsonio.dumps(row.data) if row.data else b"")


def _session(info: Json) -> SalvagedRow | None:
    fields = info_as_row(info)
    columns = {}
    for name in LAYOUTS[kinds.SESSION][0]:
        value = fields.get(name, 0 if name.startswith(("cost", "tokens_")) else None)
        columns[name] = jsonio.dumps(value).decode() if isinstance(value, dict | list) else value
    times = (columns["time_created"], columns["time_updated"])
    return SalvagedRow(kinds.SESSION, columns, b"", {}) if all(map(integer, times)) else None
