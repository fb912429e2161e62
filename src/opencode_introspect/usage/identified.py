"""Count each call that has an id once, however many sessions hold a copy of it.

This runs whenever sessions are indexed, because `list` shows each session's estimate.
"""

from itertools import groupby
from typing import NamedTuple

from opencode_introspect.support.database import Database
from opencode_introspect.usage.tables import DERIVED, FIGURES, QUARTER_MS, totals_of

# All rows of the calls that an unsettled session has, unless a call's only row counts already.
# For each call the original comes first: the earliest row that is not known to be a copy.
_CONTESTED = """
    SELECT call_id, c.rowid, session, counted, output + reasoning
    FROM identified_calls c LEFT JOIN main.sessions s ON number = session
    WHERE call_id IN (
        SELECT call_id FROM identified_calls own WHERE session IN unsettled AND (
            NOT counted OR EXISTS (
                SELECT 1 FROM identified_calls WHERE call_id = own.call_id AND rowid != own.rowid)))
    ORDER BY call_id, copied, first, s.created, s.id, pack"""
_MARK_UNSETTLED = "INSERT OR IGNORE INTO unsettled VALUES (?)"
_TAKE_FIGURES = f"""UPDATE identified_calls
    SET ({FIGURES}) = (SELECT {FIGURES} FROM identified_calls WHERE rowid = ?) WHERE rowid = ?"""
# A copy keeps a row of its own, as in `call_rows`. A session's estimate leaves out copies, as its
# cost does.
_ADD_UP = f"""
    DELETE FROM model_calls WHERE session IN unsettled AND pack = {DERIVED};
    INSERT INTO model_calls
        SELECT session, {DERIVED}, min(first), max(first) - min(first), model, agent, copied, 1,
            variant, {totals_of(FIGURES)}, NULL
        FROM identified_calls WHERE session IN unsettled AND counted
        GROUP BY session, iif(copied, first, first / {QUARTER_MS}), copied, model, agent, variant;
    UPDATE main.sessions SET estimate = (
        SELECT nullif(total(estimate), 0) FROM model_calls WHERE session = number AND NOT copied)
        WHERE number IN unsettled;
    DELETE FROM unsettled"""


class _CallRow(NamedTuple):
    """A row of `_CONTESTED`."""

    call_id: str
    rowid: int
    session: int
    counted: bool
    output_tokens: int


def settle(index: Database) -> None:
    """Decide which row of each call counts, and add up the sessions whose calls have changed."""
    contested = map(_CallRow._make, index.rows(_CONTESTED))
    for _, group in groupby(contested, lambda row: row.call_id):
        rows = list(group)
        original = rows[0]
        for row in rows:
            if row.counted != (row is original):
                sql = "UPDATE identified_calls SET counted = NOT counted WHERE rowid = ?"
                index.run(sql, (row.rowid,))
                index.run(_MARK_UNSETTLED, (row.session,))
        # The output count grows while a reply streams, so the greatest is the final one.
        most_complete = max(rows, key=lambda row: row.output_tokens)
        if most_complete is not original:
            index.run(_TAKE_FIGURES, (most_complete.rowid, original.rowid))
            index.run(_MARK_UNSETTLED, (original.session,))
    index.run(_ADD_UP)
