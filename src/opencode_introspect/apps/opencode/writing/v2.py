"""Build a session's rows for the tables of OpenCode 2.x."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.own_conversion import OwnConversion
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.apps.opencode.writing.v1 import row_for
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, integer

_COMMON_COLUMNS = ["id", "session_id", "time_created", "time_updated", "data"]
#: What 2.x reads of the 1.x tables when it imports them.
IMPORTED_COLUMNS = {
    kinds.SESSION: """id project_id workspace_id parent_id slug directory path title version
        share_url summary_additions summary_deletions summary_files summary_diffs metadata cost
        tokens_input tokens_output tokens_reasoning tokens_cache_read tokens_cache_write revert
        agent model time_created time_updated time_compacting time_archived""".split(),
    kinds.MESSAGE: _COMMON_COLUMNS,
    kinds.PART: [*_COMMON_COLUMNS, "message_id"],
}


class Converted(NamedTuple):
    """The result of 2.x's import of a session: the columns that it set, and the messages."""

    session: Json
    messages: list[Json]


def _is_unconverted(message: MergedMessage, content: Restorable) -> bool:
    """Return whether a message exists only in the layout of 1.x, and 2.x must convert it.

    In a session that 2.x has imported, that is only what 1.x added later. The import merged or
    dropped the other such messages.
    """
    if message.v2 or not (message.v1 or message.v1_parts):
        return False
    if not content.primary.is_v2:
        return True
    return (
        message.created >= (content.primary.imported_at or float("inf")) and not message.is_summary
    )


def has_row(message: MergedMessage, content: Restorable) -> bool:
    """Return whether 2.x should have a row for a message.

    A compaction's summary has none, because 2.x merges it into the request for the compaction.
    """
    is_converted = _is_unconverted(message, content) and not message.is_summary
    return bool(message.v2 or message.v2_parts) or is_converted


def needs_conversion(content: Restorable) -> bool:
    return any(_is_unconverted(message, content) for message in content.messages)


def tables(content: Restorable, bodies: Bodies, converted: Converted) -> dict[str, list[Json]]:
    """Return the session's messages, parts and blobs, by table."""
    converted_rows = _group_by_original(converted, content)
    messages: list[Json] = []
    items: list[Json] = []
    own_conversion = OwnConversion(content)
    for message in content.messages:
        time = bodies.time_of(message)
        imported = converted_rows.get(message.id)
        if not imported and (fields := own_conversion.message(message)):
            data = jsonio.dumps({k: v for k, v in fields.items() if k not in ("id", "type")})
            ids = {"id": message.id, "session_id": content.id}
            messages.append(row_for(message.v2, time, **ids, type=fields["type"], data=data))
        elif _is_unconverted(message, content):
            messages += imported or ()
        elif (message.v2 or message.v2_parts) and (body := _body(message, bodies)):
            kind = message.v2_type or "assistant"
            row = row_for(
                message.v2, time, id=message.id, session_id=content.id, type=kind, data=body
            )
            messages.append(row)
            items += _items(message, bodies, time)
    previous = -1
    for row in messages:  # A message keeps its own number, unless that would break the order.
        row["seq"] = max(integer(row.get("seq")) or 0, previous + 1)
        previous = row["seq"]
    blob_tables = _blob_tables(content, {row["id"] for row in messages})
    return {kinds.SESSION_MESSAGE: messages, kinds.SESSION_PART: items, **blob_tables}


def _group_by_original(converted: Converted, content: Restorable) -> dict[str, list[Json]]:
    """Group converted messages by the id of the 1.x message that they came from."""
    original_ids = {
        message.id for message in content.merged.messages if message.v1 or message.v1_parts
    }
    groups: dict[str, list[Json]] = {}
    original_id = ""
    for row in converted.messages:
        # A message that the import added goes with the one before it.
        if row["id"] in original_ids:
            original_id = row["id"]
        groups.setdefault(original_id, []).append(row | {"seq": None})
    return groups


def _blob_tables(content: Restorable, message_ids: set[str]) -> dict[str, list[Json]]:
    """Return the blobs that the messages refer to, and those references."""
    blobs = {
        key: record for key, record in content.merged.files.items() if record.kind == kinds.BLOB
    }
    references = {}
    for record in content.stored.records:
        if record.kind == kinds.BLOB_REF and record.group in message_ids and record.key in blobs:
            references[record.group, record.key] = record.columns
    used = dict.fromkeys(key for _, key in references)
    return {
        kinds.BLOB: [blobs[key].columns | {"data": blobs[key].body} for key in used],
        kinds.BLOB_REF: list(references.values()),
    }


def _body(message: MergedMessage, bodies: Bodies) -> bytes | None:
    """Return a message's `data`. If only its parts are left, make up an empty reply."""
    if message.v2:
        return bodies.data_for(message.v2, message)
    return bodies.encode_fixed(kinds.SESSION_MESSAGE, {"type": "assistant"}, message)


def _items(message: MergedMessage, bodies: Bodies, time: int) -> list[Json]:
    """Build the rows of a reply's parts. Those of the best copy are preferred."""
    chosen_records = [
        chosen for chosen in message.v2_parts if chosen.in_winning_copy
    ] or message.v2_parts
    return [
        row_for(chosen, time, data=data)
        for chosen in chosen_records
        if (data := bodies.data_for(chosen, message))
    ]
