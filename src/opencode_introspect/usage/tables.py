"""The index tables of `usage`, and the SQL shared by its queries."""

#: Midnight falls on a quarter of an hour in every time zone. A row of `model_calls` stays within
#: one quarter, so it belongs to one local day.
QUARTER_MS = 15 * 60 * 1000

#: The columns for cost and tokens.
AMOUNTS = "cost, input, output, reasoning, cache_read, cache_write"
#: Their sums. Unlike `sum`, `total` cannot overflow.
AMOUNT_TOTALS = ", ".join(f"total({name})" for name in AMOUNTS.split(", "))
#: An SQL condition: a row of `model_calls` has no recorded cost, and no estimate yet.
NEEDS_ESTIMATE = "largest_context NOT NULL AND estimate IS NULL"

_AMOUNT_COLUMNS = """cost REAL, input INTEGER, output INTEGER, reasoning INTEGER,
    cache_read INTEGER, cache_write INTEGER"""
# A row adds up the calls of one model and agent, made from `first` to `first + span`.
# `reconcile` decides which of the rows that a fork `copied` are `counted`.
_CALL_COLUMNS = """first INTEGER, span INTEGER, model TEXT, agent TEXT,
    copied INTEGER, counted INTEGER"""

PACK_TABLES = {
    # Calls with no recorded cost get rows of their own. Only those rows have `largest_context`, and
    # `reconcile` fills in their `estimate`. `times` has the time of each message, in three bytes.
    "model_calls": f"""{_CALL_COLUMNS}, largest_context INTEGER, estimate REAL, calls INTEGER,
        skipped INTEGER, {_AMOUNT_COLUMNS}, times BLOB""",
    "tool_calls": f"""{_CALL_COLUMNS}, tool TEXT, calls INTEGER, failures INTEGER,
        characters INTEGER""",
    # The running total that the app keeps for a session. `reconcile` subtracts the session's calls.
    "running_totals": f"reconciled INTEGER, {_AMOUNT_COLUMNS}",
}

# The one row of `reconciled` says which of the steps in `reconcile` are up to date.
SCHEMA = f"""
    CREATE INDEX model_calls_by_time ON model_calls (first);
    CREATE INDEX copied_model_calls ON model_calls (first) WHERE copied;
    CREATE INDEX model_calls_to_estimate ON model_calls (model) WHERE {NEEDS_ESTIMATE};
    CREATE INDEX copied_tool_calls ON tool_calls (session) WHERE copied;
    CREATE INDEX running_totals_to_reconcile ON running_totals (session) WHERE NOT reconciled;
    CREATE TABLE prices (model TEXT PRIMARY KEY, schedule BLOB NOT NULL);
    CREATE TABLE reconciled (counts INTEGER, estimates INTEGER, price_list TEXT);
    INSERT INTO reconciled VALUES (0, 0, NULL);
    CREATE TRIGGER pack_added AFTER INSERT ON packs
        BEGIN UPDATE reconciled SET counts = 0, estimates = 0 WHERE counts; END;
    CREATE TRIGGER pack_removed AFTER DELETE ON packs
        BEGIN UPDATE reconciled SET counts = 0, estimates = 0 WHERE counts; END;
"""

#: An SQL condition: the row `c` of `model_calls`, which a fork copied, counts toward the totals.
#: A copy has the model and the time of its original. It counts only if no session has the original
#: any more, and then only in the oldest fork.
COPY_IS_COUNTED = f"""
    CASE WHEN EXISTS (
        SELECT 1 FROM model_calls original
        WHERE original.counted AND NOT original.copied AND original.model = c.model
            AND original.first BETWEEN c.first - c.first % {QUARTER_MS} AND c.first
            AND instr(original.times, c.times)
    ) THEN 0 ELSE c.session = (
        SELECT copy.session FROM model_calls copy
        JOIN main.sessions fork ON fork.number = copy.session
        WHERE copy.copied AND copy.first = c.first AND copy.model = c.model
        ORDER BY fork.created, fork.id LIMIT 1
    ) END"""
