"""Build all the rows of one session, for the tables of either generation."""

from itertools import groupby
from typing import Any, NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.program import version_of
from opencode_introspect.apps.opencode.validation.records import is_newer_than_shapes
from opencode_introspect.apps.opencode.values import column_object
from opencode_introspect.apps.opencode.writing import session_row, v1, v2
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.model.records import Record
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_values import Json, integer

# About how much a row's other columns and its index entries take.
_ROW_OVERHEAD_BYTES = 200


class UnfitSessionError(Exception):
    """A session cannot go into this database. The message says why."""


class Batch(NamedTuple):
    """Rows for one table that all have the same columns."""

    table: str
    columns: tuple[str, ...]
    #: The column `data` holds bytes.
    rows: list[tuple[Any, ...]]

    @property
    def message_ids(self) -> list[str]:
        """The ids of its rows, if they are messages."""
        if self.table not in (kinds.MESSAGE, kinds.SESSION_MESSAGE):
            return []
        position = self.columns.index("id")
        return [row[position] for row in self.rows]


class Bundle(NamedTuple):
    """Everything that must be written to put one session back."""

    id: str
    #: The session's own row.
    session: Json
    #: Its project's row as the archive has it, or {}.
    project: Json
    batches: list[Batch]
    #: The last event number that it is known to have used, or -1.
    counter: int
    #: The contents of its spill files, by key.
    spills: dict[str, bytes]
    #: About how many bytes the rows take.
    size: int
    #: How many records were changed, and how many left out, so that OpenCode accepts the rest.
    fixed_records: int
    dropped_records: int
    #: How many of the messages that belong in OpenCode are not among the rows.
    omitted_messages: int
    #: Some of the session is known to be lost.
    is_partial: bool
    #: It has no messages.
    is_empty: bool
    #: Some of it was lost to damage in the archive.
    is_damaged: bool
    #: It has messages that 2.x must convert first. The rows are then in the layout of 1.x.
    needs_conversion: bool = False


def build_bundle(
    content: Restorable, schema: Schema, allow_unknown: bool, converted: v2.Converted | None = None
) -> Bundle:
    """Build a session's rows for a schema. Raise `UnfitSessionError` if it cannot go there.

    A 1.x session takes two passes to reach a 2.x database. The first gives 1.x rows, for OpenCode
    to convert. The second gets the result in `converted`, and gives the 2.x rows.
    """
    if not content.id.startswith("ses"):
        raise UnfitSessionError("the id is not one of OpenCode's")
    if content.primary.is_sanitized:
        raise UnfitSessionError("the only copy is a sanitized export, which has no text")
    _require_readable_values(content)
    row = dict(content.row)
    allow_unknown = allow_unknown or is_newer_than_shapes(version_of(row.get("version")))
    bodies = Bodies(content, allow_unknown=allow_unknown)
    needs_conversion = schema.generation == 2 and converted is None and v2.needs_conversion(content)
    writes_v2 = schema.generation != 1 and not needs_conversion

    if writes_v2:
        converted = converted or v2.Converted(session={}, messages=[])
        tables = v2.tables(content, bodies, converted)
        row |= {name: value for name, value in converted.session.items() if not row.get(name)}
        # The service would resume a suspended session at its next start, and run its tools.
        row |= {"time_suspended": None, "resume_attempts": 0}
    else:
        tables = v1.tables(content, bodies)
        if content.primary.is_v2 and not tables[kinds.MESSAGE]:
            raise UnfitSessionError(
                "OpenCode 2.x wrote them, and 1.x cannot hold them. Name a 2.x program "
                "with --opencode PATH"
            )
    if writes_v2 != content.primary.is_v2:
        _clear_columns_of_other_generation(row, tables)

    columns = v2.IMPORTED_COLUMNS if needs_conversion else schema.columns
    batches = [batch for name, rows in tables.items() for batch in _batches(name, rows, columns)]
    session_table = kinds.SESSION_V2 if writes_v2 else kinds.SESSION
    return Bundle(
        id=content.id,
        session=session_row.valid_row(row, session_table, bodies, allow_unknown=allow_unknown),
        project=session_row.project_row(content),
        batches=batches,
        counter=_counter(content.stored.records),
        spills=content.spills(),
        size=sum(map(_estimate_size, tables.values())),
        fixed_records=bodies.fixed,
        dropped_records=bodies.dropped,
        omitted_messages=_count_omitted_messages(content, batches, schema.generation),
        is_partial=content.is_partial or bool(content.stored.loss),
        is_damaged=bool(content.stored.loss),
        is_empty=not content.messages,
        needs_conversion=needs_conversion,
    )


def _clear_columns_of_other_generation(row: Json, tables: dict[str, list[Json]]) -> None:
    """Clear the columns of a session's row that would be wrong in the other generation."""
    row["permission"] = None  # The two generations have different permission rules.
    messages = [*tables.get(kinds.MESSAGE, ()), *tables.get(kinds.SESSION_MESSAGE, ())]
    undo_point = column_object(row.get("revert")).get("messageID")
    if not any(message["id"] == undo_point for message in messages):
        row["revert"] = None


def _estimate_size(rows: list[Json]) -> int:
    return sum(len(row.get("data", "")) + _ROW_OVERHEAD_BYTES for row in rows)


def _count_omitted_messages(content: Restorable, batches: list[Batch], generation: int) -> int:
    included = {message_id for batch in batches for message_id in batch.message_ids}
    expected = (
        message for message in content.messages if generation == 1 or v2.has_row(message, content)
    )
    return sum(message.id not in included for message in expected)


def _require_readable_values(content: Restorable) -> None:
    """Refuse a session that takes records from a file with a value of the wrong type.

    A wrong time or cost would stay in OpenCode even after the user has corrected the file.
    """
    unreadable_copies = [
        ranked_copy for ranked_copy in content.merged.copies if ranked_copy.unreadable_value
    ]
    if not unreadable_copies:
        return
    chosen_records = (
        chosen
        for message in content.messages
        for chosen in (message.v1, message.v2, *message.v1_parts)
        if chosen
    )
    used = {content.primary.copy.source, *(chosen.record.source for chosen in chosen_records)}
    for ranked_copy in unreadable_copies:
        if ranked_copy.copy.source in used:
            raise UnfitSessionError(
                f"in {tilde(ranked_copy.copy.source)}, {ranked_copy.unreadable_value}. Correct the "
                "file, and give it to `ocin sync` again"
            )


def _batches(table: str, rows: list[Json], columns: dict[str, list[str]]) -> list[Batch]:
    """Group consecutive rows by their columns, leaving out what the schema does not have."""
    if table not in columns:
        return []
    batches = []
    for names, group in groupby(rows, key=tuple):
        kept = tuple(name for name in names if name in columns[table])
        if kept == names:
            values = [tuple(row.values()) for row in group]
        else:
            values = [tuple(row[name] for name in kept) for row in group]
        batches.append(Batch(table, kept, values))
    return batches


def _counter(records: list[Record]) -> int:
    """Return the highest value that the session's event counter was seen to have, or -1."""
    counters = (
        integer(record.columns.get("seq")) for record in records if record.kind == kinds.SEQUENCE
    )
    return max((counter for counter in counters if counter is not None), default=-1)
