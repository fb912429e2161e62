"""Work out what no single pack can tell, once after each change of the index."""

from collections.abc import Iterator
from contextlib import contextmanager

from opencode_introspect.model.session import Tokens
from opencode_introspect.support.database import Database
from opencode_introspect.usage import prices
from opencode_introspect.usage.indexing import COPY_COUNTS, FIGURES, PERIOD, UNESTIMATED

#: SQL for the sums of `FIGURES`. `total` cannot overflow, as `sum` can.
TOTALS = ", ".join(f"total({name})" for name in FIGURES.split(", "))

_COUNT_ORPHANED_COPIES = f"""
    WITH verdicts AS MATERIALIZED (
        SELECT c.rowid AS row, {COPY_COUNTS} AS counts FROM spending c WHERE c.copied)
    UPDATE spending SET counted = counts FROM verdicts
    WHERE spending.rowid = row AND counted != counts;

    UPDATE tool_use AS t SET counted = NOT counted WHERE copied AND counted != EXISTS (
        SELECT 1 FROM spending c INDEXED BY spending_copies
        WHERE c.copied AND c.first = t.first AND c.model = t.model AND c.session = t.session
            AND c.counted)
"""
#: SQL for the arguments with which `date` and `strftime` take a column as local time.
LOCAL = "{} / 1000, 'unixepoch', 'localtime'"
# What each table is summed by, beside model and agent, and the sums of its own columns.
_SUMMED_BY = {
    "spending": (
        f"date({LOCAL.format('first')}), estimate = 0",
        f"NULL, sum(estimate), sum(calls), sum(skipped), {TOTALS}, NULL",
    ),
    "tool_use": ("tool", "tool, sum(calls), sum(failures), sum(characters)"),
}
#: SQL that holds if a change of time zone has left sums that span two days.
IN_ANOTHER_ZONE = f"""EXISTS (SELECT 1 FROM spending_sums
    WHERE date({LOCAL.format("first")}) != date({LOCAL.format("(first + span)")}))"""
# Below this, a difference of costs comes from the order in which they were added.
_ROUNDING = 1e-9


@contextmanager
def settled(index: Database, *, estimates: bool = True) -> Iterator[None]:
    """A transaction in which the rollups are settled."""
    stamp = prices.price_list_stamp() if estimates else None
    test = "SELECT counts AND (?1 IS NULL OR estimates AND price_list = ?1) FROM settled"
    with index.reading():
        if index.value(test, (stamp,)):
            yield
            return
    with index.writing():
        if not index.value("SELECT counts FROM settled"):
            index.run(_COUNT_ORPHANED_COPIES)
            _settle_bills(index)
            index.run("UPDATE settled SET counts = 1")
        if stamp is not None:
            _estimate_all(index, stamp)
        yield


def _settle_bills(index: Database) -> None:
    """Take off each running total all the calls that we hold, deleted ones included."""
    held = f"SELECT {TOTALS} FROM spending WHERE session = ? AND copied = ?"
    for session, *bill in index.rows(f"SELECT session, {FIGURES} FROM bills WHERE NOT settled"):
        [own], [copies] = (index.rows(held, (session, copied)) for copied in (False, True))
        rest = [billed - spent for billed, spent in zip(bill, own, strict=True)]
        # A fork's total starts at 0, unless an import worked it out from all its messages.
        less_copies = [left - copied for left, copied in zip(rest, copies, strict=True)]
        if min(less_copies) > -_ROUNDING or abs(less_copies[0]) < _ROUNDING < copies[0]:
            rest = less_copies
        cost, *counts = (left if left > _ROUNDING else 0 for left in rest)
        if not cost and bill[0]:  # The calls explain the cost, so only the way of counting differs.
            counts = list(Tokens())
        index.run(
            f"UPDATE bills SET (settled, {FIGURES}) = (1, ?, ?, ?, ?, ?, ?) WHERE session = ?",
            (cost, *counts, session),
        )


def _estimate_all(index: Database, stamp: str) -> None:
    if index.value("SELECT price_list FROM settled") != stamp:
        index.run("DELETE FROM prices")
        index.run("UPDATE spending SET estimate = NULL WHERE estimate NOT NULL")
    index.run(f"DELETE FROM spending_sums WHERE {IN_ANOTHER_ZONE}")
    estimate(index, "spending")
    for table in _SUMMED_BY:
        _sum_up(index, table)
    index.run("UPDATE settled SET estimates = 1, price_list = ?", (stamp,))


def _sum_up(index: Database, table: str) -> None:
    """Sum the periods after the last that has sums."""
    key, own_columns = _SUMMED_BY[table]
    since = index.value(f"SELECT (max(first) / {PERIOD} + 1) * {PERIOD} FROM {table}_sums")
    index.run(
        f"""INSERT INTO {table}_sums
        SELECT min(first), max(first) - min(first), model, agent, 0, 1, {own_columns}
        FROM {table} WHERE counted AND first >= ?
        GROUP BY first / {PERIOD}, {key}, model, agent""",
        (since or 0,),
    )


def estimate(index: Database, table: str) -> None:
    """Price the rows that have no recorded cost. One whose price is not known gets 0."""
    price = " + ".join(f"{name} * ?" for name in Tokens._fields)
    sql = f"""UPDATE {table} SET estimate = ({price}) / 1e6
        WHERE {UNESTIMATED} AND model = ? AND first >= ? AND largest > ?"""
    for (model,) in index.rows(f"SELECT DISTINCT model FROM {table} WHERE {UNESTIMATED}"):
        entries = [*reversed(prices.schedule(index, model)), (0, -1, [0.0] * len(Tokens._fields))]
        index.run_many(sql, [(*rates, model, since, above) for since, above, rates in entries])
