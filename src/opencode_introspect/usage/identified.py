"""Count each call that has an id once, however many sessions hold a copy of it.

This runs whenever sessions are indexed, because `list` shows each session's estimate.
"""

from itertools import groupby
from operator import itemgetter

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


def settle(index: Database) -> None:
    """Decide which row of each call counts, and add up the sessions whose calls have changed."""
    for _, group in groupby(index.rows(_CONTESTED), itemgetter(0)):
        rows = [row[1:] for row in group]
        original = rows[0][0]
        for row, session, counted, _ in rows:
            if counted != (row == original):
                sql = "UPDATE identified_calls SET counted = NOT counted WHERE rowid = ?"
                index.run(sql, (row,))
                index.run("INSERT OR IGNORE INTO unsettled VALUES (?)", (session,))
        # The output count grows while a reply streams, so the greatest is the final one.
        most_complete = max(rows, key=itemgetter(3))[0]
        if most_complete != original:
            index.run(_TAKE_FIGURES, (most_complete, original))
            index.run("INSERT OR IGNORE INTO unsettled VALUES (?)", (rows[0][1],))
    index.run(_ADD_UP)
