"""Count each forked call once, find the cost that no call explains, and add price estimates.

These steps need more than one pack, so they run at the first report after the index has changed.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from opencode_introspect.model.session import Tokens
from opencode_introspect.support.database import Database
from opencode_introspect.usage import prices
from opencode_introspect.usage.tables import AMOUNT_TOTALS, AMOUNTS, COPY_IS_COUNTED, NEEDS_ESTIMATE

# A copied tool call is counted if the model call that made it is.
_DECIDE_WHICH_COPIES_COUNT = f"""
    WITH decisions AS MATERIALIZED (
        SELECT c.rowid AS row, {COPY_IS_COUNTED} AS counts FROM model_calls c WHERE c.copied)
    UPDATE model_calls SET counted = counts FROM decisions
    WHERE model_calls.rowid = row AND counted != counts;

    UPDATE tool_calls AS t SET counted = NOT counted WHERE copied AND counted != EXISTS (
        SELECT 1 FROM model_calls c INDEXED BY copied_model_calls
        WHERE c.copied AND c.first = t.first AND c.model = t.model AND c.session = t.session
            AND c.counted)
"""
# A smaller difference between two costs comes only from the order in which floats were added.
_ROUNDING_ERROR = 1e-9


@contextmanager
def reconciled_transaction(index: Database, *, estimates: bool = True) -> Iterator[None]:
    """Open a transaction in which the usage tables are reconciled.

    Without `estimates`, prices are not looked up.
    """
    price_list = prices.price_list_stamp() if estimates else None
    with index.reading():
        [(has_counts, has_estimates, last_price_list)] = index.rows("SELECT * FROM reconciled")
        if has_counts and (not estimates or (has_estimates and last_price_list == price_list)):
            yield
            return
    with index.writing():
        if not index.value("SELECT counts FROM reconciled"):
            index.run(_DECIDE_WHICH_COPIES_COUNT)
            _subtract_calls_from_running_totals(index)
            index.run("UPDATE reconciled SET counts = 1")
        if price_list is not None:
            _update_estimates(index, price_list)
        yield


def add_estimates(index: Database, table: str) -> None:
    """Estimate the cost of the rows that have none recorded. If no price is known, store 0."""
    price = " + ".join(f"{name} * ?" for name in Tokens._fields)
    sql = f"""UPDATE {table} SET estimate = ({price}) / 1e6
        WHERE {NEEDS_ESTIMATE} AND model = ? AND first >= ? AND largest_context > ?"""
    no_price = prices.Price(since=0, above=-1, rates=[0.0] * len(Tokens._fields))
    for (model,) in index.rows(f"SELECT DISTINCT model FROM {table} WHERE {NEEDS_ESTIMATE}"):
        # A row takes the first price that fits it, so the latest and highest come first.
        ordered = [*reversed(prices.known_prices(index, model)), no_price]
        index.run_many(sql, [(*rates, model, since, above) for since, above, rates in ordered])


def _update_estimates(index: Database, price_list: str) -> None:
    if index.value("SELECT price_list FROM reconciled") != price_list:
        index.run("DELETE FROM prices")
        index.run("UPDATE model_calls SET estimate = NULL WHERE estimate NOT NULL")
    add_estimates(index, "model_calls")
    index.run("UPDATE reconciled SET estimates = 1, price_list = ?", (price_list,))


def _subtract_calls_from_running_totals(index: Database) -> None:
    """Subtract each session's calls, including deleted ones, from its running total."""
    add_calls = f"SELECT {AMOUNT_TOTALS} FROM model_calls WHERE session = ? AND copied = ?"
    pending = index.rows(f"SELECT session, {AMOUNTS} FROM running_totals WHERE NOT reconciled")
    for session, *total in pending:
        [own_calls] = index.rows(add_calls, (session, False))
        [copied_calls] = index.rows(add_calls, (session, True))
        index.run(
            f"""UPDATE running_totals SET (reconciled, {AMOUNTS}) = (1, ?, ?, ?, ?, ?, ?)
            WHERE session = ?""",
            (*_unexplained(total, own_calls, copied_calls), session),
        )


def _unexplained(
    total: Sequence[float], own_calls: Sequence[float], copied_calls: Sequence[float]
) -> list[float]:
    """Subtract a session's calls from its running total. Each argument is a cost, then tokens."""
    rest = [amount - spent for amount, spent in zip(total, own_calls, strict=True)]
    # A fork's total starts at 0. But an import may have computed it from all messages, and then it
    # includes the copies.
    without_copies = [amount - spent for amount, spent in zip(rest, copied_calls, strict=True)]
    copies_fit = min(without_copies) > -_ROUNDING_ERROR
    copies_explain_cost = abs(without_copies[0]) < _ROUNDING_ERROR < copied_calls[0]
    if copies_fit or copies_explain_cost:
        rest = without_copies
    cost, *tokens = (amount if amount > _ROUNDING_ERROR else 0 for amount in rest)
    if total[0] and not cost:
        # The calls explain the cost, so tokens were just counted another way.
        return [0, *Tokens()]
    return [cost, *tokens]
