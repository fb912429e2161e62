"""Fix a transcript by adding lines, so that every original line stays.

Of two lines with one `uuid`, Claude Code uses the later one.
"""

import json
from collections.abc import Callable, Iterable

from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.repair.blocks import SentRecord
from opencode_introspect.apps.claude_code.repair.content import Content
from opencode_introspect.apps.claude_code.repair.writing import FileChange, FileWrite
from opencode_introspect.archive.versions import REPAIR_FIELD
from opencode_introspect.support.json_values import Json


def with_records(content: Content, records: Iterable[Json]) -> Content:
    lines = (json.dumps(record, separators=(",", ":")).encode() + b"\n" for record in records)
    return content.with_lines(b"".join(lines))


def append(path: str, records_for: Callable[[Content], list[Json]]) -> list[FileChange]:
    """List the change that appends the records which a file's present content needs."""
    original = Content.of_file(path)
    records = records_for(original)
    return [FileWrite(path, with_records(original, records), original)] if records else []


def _marked(session_id: str, record: Json) -> Json:
    """Mark a record as a repair's, so that readers show the original in its place.

    The mark's value is the session's id, so that it does not hold for a fork's copy.
    """
    rest = {name: value for name, value in record.items() if name != REPAIR_FIELD}
    return {REPAIR_FIELD: session_id, **rest}


def stub(session_id: str, uuid: str, parent: str | None, timestamp: str) -> Json:
    """Make a record that only links two others. The model does not get it."""
    return {
        REPAIR_FIELD: session_id,
        "parentUuid": parent,
        "isSidechain": False,
        "type": "system",
        "subtype": "informational",
        "content": "ocin left out a record here that was missing, or that the provider refused.",
        "level": "info",
        "isMeta": True,
        "uuid": uuid,
        "timestamp": timestamp,
        "sessionId": session_id,
    }


def replacements(session_id: str, changed: Iterable[SentRecord]) -> list[Json]:
    """Make the records that replace some others. One with no block left only links the rest."""
    return [
        _marked(session_id, record.edited())
        if record.blocks
        else stub(session_id, record.link.uuid, record.link.parent, record.link.timestamp)
        for record in changed
    ]


def end_marker(session_id: str, outline: Outline) -> list[Json]:
    """Make the record that says where to resume, which the last line would otherwise decide."""
    if outline.true_end is None:
        return []
    leaf = {"type": "last-prompt", "leafUuid": outline.true_end.uuid, "sessionId": session_id}
    return [outline.marker | leaf]
