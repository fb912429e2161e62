"""A whole export file.

OpenCode's import ignores keys beside `info` and `messages`. So what its format has no place for, or
its import would refuse, goes under keys of our own, and the file still holds everything.
"""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.export.v1 import V1Writer
from opencode_introspect.apps.opencode.export.v2 import V2Writer
from opencode_introspect.apps.opencode.reading.transcript import transcript
from opencode_introspect.apps.opencode.values import Json
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.model.records import Stored


class ExportDocument(NamedTuple):
    content: Json
    #: 1 or 2.
    generation: int
    #: What an import of it will not bring back as it was.
    notes: list[str]


def document(stored: Stored, generation: int | None) -> ExportDocument:
    """Without a `generation`, it is that of the store that has the session."""
    content, read = Restorable(stored), transcript(stored)
    merged = content.merged
    generation = generation or (2 if merged.standings[0].is_v2 else 1)
    writer = (V2Writer if generation == 2 else V1Writer)(merged, read.session)
    messages: list[Json] = []
    undone: list[Json] = []
    every_part = [entry.ordered_parts()[:] for entry in merged.entries]
    standing = set(content.entries)  # This also takes out of them the parts that an undo deleted.
    for entry, message, parts in zip(merged.entries, read.messages, every_part, strict=True):
        if cut := {piece.record.key: piece.data for piece in parts[len(entry.parts) :]}:
            undone += [data | {"id": id_, "messageID": entry.id} for id_, data in cut.items()]
            message = message._replace(parts=tuple(p for p in message.parts if p.id not in cut))
        (messages if entry in standing else undone).extend(writer.messages(entry, message))
    spilled = [
        {"messageID": record.group, "path": key, "text": record.body.decode(errors="replace")}
        for key, record in merged.files.items()
        if record.kind == kinds.SPILL
    ]
    queued = [{"id": piece.record.key} | piece.data for piece in merged.queued]
    ours = {"spilled": spilled, "undone": undone, "queued": queued, "refused": writer.refused}

    notes = list(read.problems)
    if writer.refused:
        notes.append(
            f"OpenCode {generation}.x would refuse {len(writer.refused)} of the records of "
            f"{read.session.short_id}. The file has them under `refused`, which an import skips."
        )
    if generation == 2 and any(entry.reverted and not entry.gone for entry in merged.entries):
        notes.append(
            f"An undo is pending in {read.session.short_id}. OpenCode 2.x's import forgets that, "
            "so undo those turns again after it."
        )
    theirs = {"info": writer.info(), "messages": messages}
    return ExportDocument(
        theirs | {key: held for key, held in ours.items() if held}, generation, notes
    )


def nested(documents: list[ExportDocument]) -> Json:
    """A session and its subagents in one file. An import takes only the first."""
    first, *others = (found.content for found in documents)
    return first | ({"subagents": others} if others else {})


def export_family(family: Sequence[Stored], generation: int | None) -> tuple[Json, list[str]]:
    """Export a session with its subagents inside it, and list what could not be converted."""
    first = document(family[0], generation)
    documents = [first, *(document(stored, first.generation) for stored in family[1:])]
    return nested(documents), [note for found in documents for note in found.notes]
