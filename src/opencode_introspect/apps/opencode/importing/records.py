"""Turn the copy of another app's session into the records of an OpenCode export."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode import NAME, kinds
from opencode_introspect.apps.opencode.export.v1 import V1Writer
from opencode_introspect.apps.opencode.export.v2 import V2Writer
from opencode_introspect.apps.opencode.importing.tool_names import BY_GENERATION
from opencode_introspect.apps.opencode.reading.merge import merge
from opencode_introspect.model.records import HEAD, Copy, Record, Stored
from opencode_introspect.model.session import Message
from opencode_introspect.model.times import millis
from opencode_introspect.resume.results import Handover
from opencode_introspect.resume.tool_names import translate
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json

_SOURCE = "copy"
# Every provider accepts a call's id of this length, with its prefix.
_CALL_ID_LENGTH = 24


def as_stored(handover: Handover, *, generation: int, version: str, model: str | None) -> Stored:
    """Build the copy's records. `model` is the one that its prompts ask for."""
    session = handover.session
    time = {"created": millis(session.created), "updated": millis(session.updated)}
    info = {
        "id": session.id,
        "slug": f"copy-{session.short_id.lower()}",
        "title": session.title,
        "directory": session.directory,
        "version": version,
        "time": time,
    }
    kind = kinds.SESSION_INFO_V2 if generation == 2 else kinds.SESSION_INFO
    records = [_record(HEAD, kind, session.id, info, position=0)]
    copies = (Copy(_SOURCE, live=False, imported=True, vanished=0, app=NAME),)
    head = merge(Stored(session.id, copies, records))
    writer = V2Writer(head, session) if generation == 2 else V1Writer(head, session)
    exported = [
        converted
        for message in _in_opencode_terms(handover, generation, model)
        for converted in writer.convert(message)
    ]
    records += _v2_records(exported) if generation == 2 else _v1_records(exported)
    return Stored(session.id, copies, records)


def _in_opencode_terms(handover: Handover, generation: int, model: str | None) -> Iterator[Message]:
    tools = BY_GENERATION[generation]
    for number, message in enumerate(handover.messages, 1):
        parts = tuple(
            translate(part, handover.tools, tools)._replace(id=part.id[:_CALL_ID_LENGTH])
            if part.type == "tool"
            else part
            for part in message.parts
        )
        has_calls = any(part.type == "tool" for part in parts)
        yield message._replace(
            # 1.x compares ids, whose first digits are a time. These are lower than any new id.
            id=f"msg_{number:012x}{message.id[:14]}",
            parts=parts,
            finish="tool-calls" if has_calls else "stop",
            model=(message.model or model) if message.kind == "reply" else model,
        )


def _v1_records(exported: list[Json]) -> Iterator[Record]:
    for position, message in enumerate(exported):
        message_id = message["info"]["id"]
        yield _record(message_id, kinds.MESSAGE, message_id, message["info"], position)
        for part_position, part in enumerate(message["parts"]):
            yield _record(message_id, kinds.PART, part["id"], part, part_position)


def _v2_records(exported: list[Json]) -> Iterator[Record]:
    for position, message in enumerate(exported):
        yield _record(message["id"], kinds.SESSION_MESSAGE, message["id"], message, position)


def _record(group: str, kind: str, key: str, data: Json, position: int) -> Record:
    return Record(group, kind, key, {"position": position}, jsonio.dumps(data), _SOURCE)
