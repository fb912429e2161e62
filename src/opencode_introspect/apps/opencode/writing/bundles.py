"""All the rows of one session, ready for the tables of one generation."""

from itertools import groupby
from typing import Any, NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.program import version_of
from opencode_introspect.apps.opencode.validation.records import is_beyond_shapes
from opencode_introspect.apps.opencode.values import Json, column_object, integer
from opencode_introspect.apps.opencode.writing import session_row, v1, v2
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.model.records import Record
from opencode_introspect.support.folders import tilde


class UnfitSessionError(Exception):
    """A session cannot go into this database. The message says why."""


class Batch(NamedTuple):
    table: str
    columns: tuple[str, ...]
    #: A value of `data` is bytes.
    rows: list[tuple[Any, ...]]

    @property
    def message_ids(self) -> list[str]:
        """The ids of its rows, if they are messages."""
        if self.table not in (kinds.MESSAGE, kinds.SESSION_MESSAGE):
            return []
        place = self.columns.index("id")
        return [row[place] for row in self.rows]


class Bundle(NamedTuple):
    id: str
    session: Json
    #: Its project as the archive has it, or {}.
    project: Json
    batches: list[Batch]
    #: The last event number that it is known to have used, or -1.
    counter: int
    spills: dict[str, bytes]
    size: int
    #: How many records were changed to fit, and how many left out.
    mended: int
    dropped: int
    #: How many of the messages that belong in OpenCode are not among the rows.
    omitted: int
    #: Some of it is known to be lost; it has no messages.
    partial: bool
    empty: bool
    #: Damage to the archive took some of it.
    is_damaged: bool
    #: It has messages that 2.x has yet to convert. The rows are then those of 1.x.
    unconverted: bool = False

    @property
    def filed(self) -> tuple[str, str | None]:
        """The folder and the project that the session has on file."""
        return self.session["directory"], self.session.get("project_id")


def bundle(
    content: Restorable, schema: Schema, open_ended: bool, converted: v2.Converted | None = None
) -> Bundle:
    """`converted` is what 2.x made of an earlier bundle that was `unconverted`."""
    if not content.id.startswith("ses"):
        raise UnfitSessionError("the id is not one of OpenCode's")
    if content.primary.is_sanitized:
        raise UnfitSessionError("the only copy is a sanitized export, which has no text")
    _refuse_misread(content)
    row = dict(content.row)
    open_ended = open_ended or is_beyond_shapes(version_of(row.get("version")))
    bodies = Bodies(content, open_ended=open_ended)
    unconverted = schema.generation == 2 and converted is None and v2.needs_conversion(content)
    if schema.generation == 1 or unconverted:
        table, columns = kinds.SESSION, v2.IMPORTED_COLUMNS if unconverted else schema.columns
        tables = v1.tables(content, bodies)
        if content.primary.is_v2 and not tables[kinds.MESSAGE]:
            raise UnfitSessionError(
                "OpenCode 2.x wrote them, and 1.x cannot hold them. Name a 2.x program "
                "with --opencode PATH"
            )
        foreign = content.primary.is_v2
    else:
        table, columns = kinds.SESSION_V2, schema.columns
        tables = v2.tables(content, bodies, converted or v2.Converted({}, []))
        foreign = not content.primary.is_v2
        row |= {k: v for k, v in (converted.session if converted else {}).items() if not row.get(k)}
        # A session with this mark is resumed, tools and all, when the service next starts.
        row |= {"time_suspended": None, "resume_attempts": 0}
    if foreign:
        row["permission"] = None  # The two generations have different rules.
    written = {
        r["id"] for name in (kinds.MESSAGE, kinds.SESSION_MESSAGE) for r in tables.get(name, ())
    }
    if foreign and column_object(row.get("revert")).get("messageID") not in written:
        row["revert"] = None
    batches = [b for name, rows in tables.items() for b in _batches(name, rows, columns)]
    held = {id_ for batch in batches for id_ in batch.message_ids}
    expected = (e for e in content.entries if schema.generation == 1 or v2.has_row(e, content))
    return Bundle(
        id=content.id,
        session=session_row.session_row(row, table, bodies, open_ended=open_ended),
        project=session_row.project_row(content),
        batches=batches,
        counter=_counter(content.stored.records),
        spills=content.spills(),
        size=sum(len(r.get("data", "")) + 200 for rows in tables.values() for r in rows),
        mended=bodies.mended,
        dropped=bodies.dropped,
        omitted=sum(entry.id not in held for entry in expected),
        partial=content.is_partial or bool(content.stored.loss),
        is_damaged=bool(content.stored.loss),
        empty=not content.entries,
        unconverted=unconverted,
    )


def _refuse_misread(content: Restorable) -> None:
    """A wrong time or cost that reached OpenCode would stay there after the file is corrected."""
    doubtful = [standing for standing in content.merged.standings if standing.misread]
    if not doubtful:
        return
    pieces = (p for entry in content.entries for p in (entry.v1, entry.v2, *entry.parts) if p)
    used = {content.primary.copy.source, *(piece.record.source for piece in pieces)}
    for standing in doubtful:
        if standing.copy.source in used:
            raise UnfitSessionError(
                f"in {tilde(standing.copy.source)}, {standing.misread}. Correct the file, and "
                "give it to `ocin sync` again"
            )


def _batches(table: str, rows: list[Json], columns: dict[str, list[str]]) -> list[Batch]:
    """The rows with only the columns that the table has."""
    batches = []
    for names, run in groupby(rows if table in columns else (), tuple):
        kept = tuple(name for name in names if name in columns[table])
        if kept == names:
            batches.append(Batch(table, kept, [tuple(row.values()) for row in run]))
        else:
            batches.append(Batch(table, kept, [tuple(row[n] for n in kept) for row in run]))
    return batches


def _counter(records: list[Record]) -> int:
    counters = (integer(r.columns.get("seq")) for r in records if r.kind == kinds.SEQUENCE)
    return max((counter for counter in counters if counter is not None), default=-1)
