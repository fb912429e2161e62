"""Check the parts of a record that ocin made itself, and that the reader therefore relies on."""

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.model.records import Record


def is_well_formed(record: Record) -> bool:
    columns = record.columns
    if record.kind == kinds.PLACE:
        return "/" in record.key and isinstance(columns.get("modified"), int | float | None)
    if record.kind not in (kinds.TRANSCRIPT, kinds.HELPER_CALLS):
        return True
    repeats = columns.get("repeats")
    return (
        type(columns.get("offset")) is int
        and type(repeats) is list
        and all(map(_is_repeat, repeats))
    )


def _is_repeat(repeat: object) -> bool:
    """A repeat is a position, and then an offset and a length for each range that it copies."""
    return type(repeat) is list and len(repeat) % 2 == 1 and all(type(n) is int for n in repeat)
