"""A session's rows for the tables of 2.x."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.entries import MergedMessage
from opencode_introspect.apps.opencode.values import Json, integer
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.apps.opencode.writing.v1 import row_for

_ROW = ["id", "session_id", "time_created", "time_updated", "data"]
#: What 2.x reads of the 1.x tables when it imports them.
IMPORTED_COLUMNS = {
    kinds.SESSION: """id project_id workspace_id parent_id slug directory path title version
        share_url summary_additions summary_deletions summary_files summary_diffs metadata cost
        tokens_input tokens_output tokens_reasoning tokens_cache_read tokens_cache_write revert
        agent model time_created time_updated time_compacting time_archived""".split(),
    kinds.MESSAGE: _ROW,
    kinds.PART: [*_ROW, "message_id"],
}


class Converted(NamedTuple):
    """What 2.x made of a 1.x session: columns that it filled in, and the messages in order."""

    session: Json
    messages: list[Json]


def _is_unconverted(entry: MergedMessage, content: Restorable) -> bool:
    """Of a session that 2.x has, only what 1.x added later. The rest it folded or dropped."""
    if entry.v2 or not (entry.v1 or entry.parts):
        return False
    if not content.primary.is_v2:
        return True
    return entry.created >= (content.primary.imported_at or float("inf")) and not entry.is_summary


def has_row(entry: MergedMessage, content: Restorable) -> bool:
    """Whether 2.x should have a row for a message. It folds a summary into its request."""
    is_converted = _is_unconverted(entry, content) and not entry.is_summary
    return bool(entry.v2 or entry.items) or is_converted


def needs_conversion(content: Restorable) -> bool:
    return any(_is_unconverted(entry, content) for entry in content.entries)


def tables(content: Restorable, bodies: Bodies, converted: Converted) -> dict[str, list[Json]]:
    made: dict[str, list[Json]] = {}
    known, last = {entry.id for entry in content.merged.entries if entry.v1 or entry.parts}, ""
    for row in converted.messages:  # One that the import added goes with the one before it.
        last = row["id"] if row["id"] in known else last
        made.setdefault(last, []).append(row | {"seq": None})

    messages: list[Json] = []
    items: list[Json] = []
    for entry in content.entries:
        time = bodies.time_of(entry)
        if _is_unconverted(entry, content):
            messages += made.get(entry.id, ())
        elif (entry.v2 or entry.items) and (data := _body(entry, bodies)):
            ids = {"id": entry.id, "session_id": content.id}
            kind = entry.v2_type or "assistant"
            messages.append(row_for(entry.v2, time, **ids, type=kind, data=data))
            items += _items(entry, bodies, time)
    number = -1
    for row in messages:  # Each keeps its own number, wherever that keeps the order.
        number = row["seq"] = max(integer(row.get("seq")) or 0, number + 1)

    written = {row["id"] for row in messages}
    blobs = {key: r for key, r in content.merged.files.items() if r.kind == kinds.BLOB}
    references = {
        (record.group, record.key): record.columns
        for record in content.stored.records
        if record.kind == kinds.BLOB_REF and record.group in written and record.key in blobs
    }
    used = dict.fromkeys(key for _, key in references)
    return {
        kinds.SESSION_MESSAGE: messages,
        kinds.SESSION_PART: items,
        kinds.BLOB: [blobs[key].columns | {"data": blobs[key].body} for key in used],
        kinds.BLOB_REF: list(references.values()),
    }


def _body(entry: MergedMessage, bodies: Bodies) -> bytes | None:
    if entry.v2:
        return bodies.of(entry.v2, entry)
    return bodies.made_to_fit(kinds.SESSION_MESSAGE, {"type": "assistant"}, entry)


def _items(entry: MergedMessage, bodies: Bodies, time: int) -> list[Json]:
    held = [piece for piece in entry.items if piece.own] or entry.items
    return [row_for(piece, time, data=data) for piece in held if (data := bodies.of(piece, entry))]
