"""Find the places in a session where something is known to be missing."""

from bisect import bisect_left

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.entries import MergedMessage
from opencode_introspect.apps.opencode.reading.version_choice import WHOLE, richness
from opencode_introspect.apps.opencode.values import label, number, parsed
from opencode_introspect.model.records import Record

_PARTS = "some of this message is lost"
_PROMPT = "the prompt that this answers is lost"
_END = "only the start of a long record in this message is left"
#: A column of a note of loss whose body is the proven start of a row. It has the row's kind.
START_OF = "start_of"


def with_proven_starts(records: list[Record]) -> list[Record]:
    """The records, and what salvage proved of each row that has no finished version."""
    starts = [
        record._replace(kind=record.columns[START_OF], columns=_row_columns(record))
        for record in records
        if record.kind == kinds.LOSS and record.body
    ]
    if not starts:
        return records
    slots = {start[:3] for start in starts}
    rivals = (record for record in records if record[:3] in slots)
    finished = {r[:3] for r in rivals if richness(parsed(r.body) or {}) == WHOLE}
    return records + [start for start in starts if start[:3] not in finished]


def _row_columns(loss: Record) -> dict[str, object]:
    return {name: value for name, value in loss.columns.items() if name != START_OF}


def mark(ordered: list[MergedMessage], losses: list[Record]) -> None:
    """`losses` are salvage's notes of rows that it found destroyed."""
    by_id = {entry.id: entry for entry in ordered}
    known = set(by_id)
    answered = {label(entry.v1.data.get("parentID")) for entry in ordered if entry.v1}
    for entry in ordered:
        if entry.v1 and not (entry.v2 or entry.reverted):
            prompt = label(entry.v1.data.get("parentID"))
            if prompt and prompt not in known:
                entry.gap = _PROMPT
                known.add(prompt)  # Its first reply says so for all.
            elif _lacks_parts(entry, answered=entry.id in answered):
                entry.gap = _PARTS if entry.parts else "all that this message said is lost"

    first = next((e for e in ordered if e.v1 or e.v2_type not in (None, "system")), None)
    if first and first.v2_type == "assistant":
        first.gap = _PROMPT

    times = [entry.created for entry in ordered] if losses else []
    for loss in losses:
        if owner := by_id.get(loss.group):
            pieces = filter(None, (owner.v1, owner.v2, *owner.parts))
            if loss.body and any(piece.record.body == loss.body for piece in pieces):
                owner.gap = _END
            elif loss.key != owner.id and all(p.record.key != loss.key for p in owner.parts):
                owner.gap = owner.gap or _PARTS
        elif ordered and (created := number(loss.columns.get("time_created"))):
            after = bisect_left(times, created)
            neighbour = ordered[min(after, len(ordered) - 1)]
            side = "before" if after < len(ordered) else "after"
            neighbour.gap = neighbour.gap or f"a message {side} this one is lost"


def _lacks_parts(entry: MergedMessage, *, answered: bool) -> bool:
    data = entry.v1.data if entry.v1 else {}
    if "parts" in data or data.get("error"):
        return False
    if not entry.parts:  # OpenCode does write an empty prompt, which nothing answers.
        return answered or bool(data.get("finish"))
    # A model call that finished lies between the two marks of a step.
    types = [piece.data.get("type") for piece in entry.parts]
    return bool(data.get("finish")) and ("step-start" in types) != ("step-finish" in types)
