"""Assemble an export file from a session and its subagents.

OpenCode's import ignores every key except `info` and `messages`. So what its format has no place
for, or its import would refuse, goes under added keys. The file then still holds everything.
"""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.export.common import Writer
from opencode_introspect.apps.opencode.export.v1 import V1Writer
from opencode_introspect.apps.opencode.export.v2 import V2Writer
from opencode_introspect.apps.opencode.reading.transcript import transcript
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Transcript
from opencode_introspect.support.json_values import Json


class ExportDocument(NamedTuple):
    content: Json
    #: 1 or 2.
    generation: int
    #: What an import of it will not bring back as it was.
    notes: list[str]


def _export_session(stored: Stored, generation: int | None) -> ExportDocument:
    """Export one session. By default, use the generation of the store that has it."""
    restorable = Restorable(stored)
    merged = restorable.merged
    read = transcript(stored)
    generation = generation or (2 if merged.copies[0].is_v2 else 1)
    writer = V2Writer(merged, read.session) if generation == 2 else V1Writer(merged, read.session)
    messages, undone = _write_messages(writer, restorable, read)
    spilled = [
        {"messageID": record.group, "path": key, "text": record.body.decode(errors="replace")}
        for key, record in merged.files.items()
        if record.kind == kinds.SPILL
    ]
    queued = [{"id": chosen.record.key} | chosen.data for chosen in merged.queued]
    content = {"info": writer.info(), "messages": messages}
    added = {
        "spilled": spilled,
        "undone": undone,
        "queued": queued,
        "refused": writer.not_importable,
    }
    content |= {key: value for key, value in added.items() if value}

    notes = list(read.problems)
    if writer.not_importable:
        notes.append(
            f"OpenCode {generation}.x would refuse {len(writer.not_importable)} of the records of "
            f"{read.session.short_id}. The file has them under `refused`, which an import skips."
        )
    if generation == 2 and any(
        message.reverted and not message.gone for message in merged.messages
    ):
        notes.append(
            f"An undo is pending in {read.session.short_id}. OpenCode 2.x's import forgets that, "
            "so undo those turns again after it."
        )
    return ExportDocument(content, generation, notes)


def _write_messages(
    writer: Writer, restorable: Restorable, read: Transcript
) -> tuple[list[Json], list[Json]]:
    """Return the messages to import, and the messages and parts that an undo deleted."""
    merged_messages = restorable.merged.messages
    # Copy the lists first: `restorable.messages` removes the undone parts from them.
    all_parts = [list(merged_message.ordered_v1_parts()) for merged_message in merged_messages]
    kept_entries = set(restorable.messages)
    messages: list[Json] = []
    undone: list[Json] = []
    for merged_message, message, parts in zip(
        merged_messages, read.messages, all_parts, strict=True
    ):
        undone_parts = {
            chosen.record.key: chosen.data for chosen in parts[len(merged_message.v1_parts) :]
        }
        if undone_parts:
            for part_id, data in undone_parts.items():
                undone.append(data | {"id": part_id, "messageID": merged_message.id})
            kept_parts = tuple(part for part in message.parts if part.id not in undone_parts)
            message = message._replace(parts=kept_parts)
        if merged_message in kept_entries:
            messages += writer.messages(merged_message, message)
        else:
            undone += writer.messages(merged_message, message)
    return messages, undone


def export_family(family: Sequence[Stored], generation: int | None) -> tuple[Json, list[str]]:
    """Export a session with its subagents inside it, and list what could not be converted."""
    first = _export_session(family[0], generation)
    subagents = [_export_session(stored, first.generation) for stored in family[1:]]
    content = first.content
    if subagents:  # An import takes only the session itself.
        content = content | {"subagents": [subagent.content for subagent in subagents]}
    return content, first.notes + [note for subagent in subagents for note in subagent.notes]
