"""Find the places in a session where something is known to be missing."""

from bisect import bisect_left

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.apps.opencode.reading.version_choice import COMPLETE, completeness
from opencode_introspect.model.records import Record
from opencode_introspect.support.json_values import label, number, parsed

_SOME_PARTS_LOST = "some of this message is lost"
_ALL_PARTS_LOST = "all that this message said is lost"
_PROMPT_LOST = "the prompt that this answers is lost"
_END_LOST = "only the start of a long record in this message is left"
#: A loss record can hold the start of a destroyed row as its body. This column has that row's kind.
START_OF = "start_of"


def with_salvaged_starts(records: list[Record]) -> list[Record]:
    """Add the start that salvage found of each destroyed row, unless a complete version exists."""
    starts = []
    for loss in records:
        if loss.kind == kinds.LOSS and loss.body:
            columns = {name: value for name, value in loss.columns.items() if name != START_OF}
            starts.append(loss._replace(kind=loss.columns[START_OF], columns=columns))
    if not starts:
        return records
    needed = {start.slot for start in starts}
    for record in records:
        if record.slot in needed and completeness(parsed(record.body) or {}) == COMPLETE:
            needed.remove(record.slot)
    return records + [start for start in starts if start.slot in needed]


def mark(ordered: list[MergedMessage], losses: list[Record]) -> None:
    """Set each message's `gap`. `losses` are salvage's records of the rows that were destroyed."""
    _mark_v1_gaps(ordered)
    first = next((e for e in ordered if e.v1 or e.v2_type not in (None, "system")), None)
    if first and first.v2_type == "assistant":
        first.gap = _PROMPT_LOST
    if losses and ordered:
        _mark_losses(ordered, losses)


def _mark_v1_gaps(ordered: list[MergedMessage]) -> None:
    """Mark the 1.x messages whose prompt or parts are missing."""
    known_ids = {message.id for message in ordered}
    answered_ids = {label(message.v1.data.get("parentID")) for message in ordered if message.v1}
    for message in ordered:
        if not message.v1 or message.v2 or message.reverted:
            continue
        prompt_id = label(message.v1.data.get("parentID"))
        if prompt_id and prompt_id not in known_ids:
            message.gap = _PROMPT_LOST
            known_ids.add(prompt_id)  # Only the first reply gets the note.
        elif _lacks_parts(message, was_answered=message.id in answered_ids):
            message.gap = _SOME_PARTS_LOST if message.v1_parts else _ALL_PARTS_LOST


def _lacks_parts(message: MergedMessage, *, was_answered: bool) -> bool:
    data = message.v1.data if message.v1 else {}
    if "parts" in data or data.get("error"):
        return False
    is_finished_reply = bool(data.get("finish"))
    if not message.v1_parts:  # OpenCode can write an empty prompt, but nothing answers that.
        return was_answered or is_finished_reply
    # A finished model call has both of these parts. Old versions wrote neither.
    types = [chosen.data.get("type") for chosen in message.v1_parts]
    return is_finished_reply and ("step-start" in types) != ("step-finish" in types)


def _mark_losses(ordered: list[MergedMessage], losses: list[Record]) -> None:
    """Mark the message that each destroyed row belonged to, or else the one next to it in time."""
    by_id = {message.id: message for message in ordered}
    times = [message.created for message in ordered]
    for loss in losses:
        if owner := by_id.get(loss.group):
            chosen_records = filter(None, [owner.v1, owner.v2, *owner.v1_parts])
            if loss.body and any(chosen.record.body == loss.body for chosen in chosen_records):
                owner.gap = _END_LOST
            elif loss.key != owner.id and all(
                part.record.key != loss.key for part in owner.v1_parts
            ):
                owner.gap = owner.gap or _SOME_PARTS_LOST
        elif created := number(loss.columns.get("time_created")):
            index = bisect_left(times, created)
            if index < len(ordered):
                ordered[index].gap = ordered[index].gap or "a message before this one is lost"
            else:
                ordered[-1].gap = ordered[-1].gap or "a message after this one is lost"
