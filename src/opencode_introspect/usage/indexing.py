"""What the index keeps of each pack for `usage` and `files`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opencode_introspect.model.session import Message, Session, Transcript
    from opencode_introspect.support.database import Database


FIGURES = "cost, input, output, reasoning, cache_read, cache_write"
_TYPED_FIGURES = "cost REAL, " + ", ".join(f"{name} INTEGER" for name in FIGURES.split(", ")[1:])
# A row sums some calls, made from `first` to `first + span`. `accounting.settling` decides which of
# the rows that a fork `copied` are `counted`.
_CALLS = "first INTEGER, span INTEGER, model TEXT, agent TEXT, copied INTEGER, counted INTEGER"

#: Each table's columns after `session, pack`.
TABLES = {
    # Calls with no recorded cost are summed apart, and only they have `largest`: their largest
    # context. Settling fills in their `estimate`.
    "spending": f"""{_CALLS}, largest INTEGER, estimate REAL, calls INTEGER, skipped INTEGER,
        {_TYPED_FIGURES}, marks BLOB""",
    "tool_use": f"{_CALLS}, tool TEXT, calls INTEGER, failures INTEGER, characters INTEGER",
    # A session's running total, which settling brings down to what its calls do not explain.
    "bills": f"settled INTEGER, {_TYPED_FIGURES}",
    "undoing": "pending INTEGER",
    "touches": """oldest INTEGER, newest INTEGER, skipped INTEGER, names BLOB, prompts BLOB,
        commands BLOB, touches BLOB""",
    "moves": "old TEXT, new TEXT",
}
UNESTIMATED = "largest NOT NULL AND estimate IS NULL"
_BESIDE_TABLES = f"""
    CREATE INDEX spending_by_time ON spending (first);
    CREATE INDEX spending_copies ON spending (first) WHERE copied;
    CREATE INDEX spending_unestimated ON spending (model) WHERE {UNESTIMATED};
    CREATE INDEX tool_use_copies ON tool_use (session) WHERE copied;
    CREATE INDEX bills_unsettled ON bills (session) WHERE NOT settled;
    CREATE INDEX touches_by_time ON touches (newest, oldest, skipped);
    CREATE TABLE prices (model TEXT PRIMARY KEY, schedule BLOB NOT NULL);
    CREATE TABLE settled (counts INTEGER, estimates INTEGER, price_list TEXT);
    INSERT INTO settled VALUES (0, 0, NULL);
    CREATE TRIGGER pack_came AFTER INSERT ON packs
        BEGIN UPDATE settled SET counts = 0, estimates = 0 WHERE counts; END;
    CREATE TRIGGER pack_went AFTER DELETE ON packs
        BEGIN UPDATE settled SET counts = 0, estimates = 0 WHERE counts; END;
"""
_TABLES_OF_CALLS = ("spending", "tool_use")
#: Each of those has a table of its sums, which are made for this long at a time.
PERIOD = 30 * 86_400_000
#: Midnight falls on a quarter of an hour in every time zone, so no row spans two local days.
QUARTER = 15 * 60 * 1000
#: SQL that holds if the row `c` of `spending`, which a fork copied, counts. A copy has its
#: original's model and millisecond. Where no session has the original any more, the oldest fork
#: that has a copy takes its place.
COPY_COUNTS = f"""CASE WHEN EXISTS (
        SELECT 1 FROM spending o
        WHERE o.counted AND NOT o.copied AND o.model = c.model
            AND o.first BETWEEN c.first - c.first % {QUARTER} AND c.first
            AND instr(o.marks, c.marks)
    ) THEN 0 ELSE c.session = (
        SELECT o.session FROM spending o JOIN main.sessions fork ON fork.number = o.session
        WHERE o.copied AND o.first = c.first AND o.model = c.model
        ORDER BY fork.created, fork.id LIMIT 1
    ) END"""


def create(db: Database) -> None:
    """Make all that goes with `TABLES`."""
    db.run(_BESIDE_TABLES)
    for table in _TABLES_OF_CALLS:
        db.run(f"CREATE TABLE {table}_sums ({TABLES[table]})")
        db.run(f"CREATE INDEX {table}_sums_by_time ON {table}_sums (first)")
        # A change deletes the sums from its own period on, so those that are there are right.
        for event, row in (("insert", "new"), ("update", "new"), ("delete", "old")):
            db.run(
                f"""CREATE TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN
                DELETE FROM {table}_sums WHERE first >= {row}.first / {PERIOD} * {PERIOD}; END"""
            )


def rows(session: Session, messages: Sequence[Message]) -> dict[str, list[tuple[Any, ...]]]:
    """The rows of each table for one pack's messages."""
    if not messages:
        return {}
    # Every command imports this module for its tables, and few need the rest.
    from opencode_introspect.files import indexing
    from opencode_introspect.usage import model_call_rows, tool_call_rows

    return {
        "spending": model_call_rows.rows(messages),
        "tool_use": tool_call_rows.rows(messages),
        "touches": indexing.rows(messages, session.directory),
    }


def head_rows(head: Transcript) -> dict[str, list[tuple[Any, ...]]]:
    """The rows that come from a session's own record. They are made anew at its every change."""
    billed = head.billed
    return {
        "bills": [(False, billed.cost, *billed.tokens)] if billed else [],
        "undoing": [(True,)] if head.undoing else [],
    }
