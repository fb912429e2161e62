"""The index tables of `usage`, and the SQL shared by its queries."""

#: Midnight falls on a quarter of an hour in every time zone. A row of `model_calls` stays within
#: one quarter, so it belongs to one local day.
QUARTER_MS = 15 * 60 * 1000
#: The `pack` of a row that is derived from other rows, and so belongs to no pack.
DERIVED = -1

#: The columns for money and tokens.
AMOUNTS = "cost, estimate, input, output, reasoning, cache_read, cache_write"
#: How many calls there are, how many have no price, how many have only a lower bound for their
#: output, and how many figures were missing. Then the amounts.
FIGURES = f"calls, unpriced, partial, skipped, {AMOUNTS}"


def totals_of(columns: str) -> str:
    """Return SQL for the sum of each column. Unlike `sum`, `total` cannot overflow."""
    return ", ".join(f"total({name})" for name in columns.split(", "))


_AMOUNT_COLUMNS = """cost REAL, estimate REAL, input INTEGER, output INTEGER, reasoning INTEGER,
    cache_read INTEGER, cache_write INTEGER"""
# A row adds up the calls of one model and agent, made from `first` to `first + span`.
# `reconcile` decides which of the rows that a fork `copied` are `counted`.
_CALL_COLUMNS = """first INTEGER, span INTEGER, model TEXT, agent TEXT,
    copied INTEGER, counted INTEGER"""
_MODEL_CALL_COLUMNS = f"""{_CALL_COLUMNS}, variant TEXT, calls INTEGER, unpriced INTEGER,
    partial INTEGER, skipped INTEGER, {_AMOUNT_COLUMNS}"""

PACK_TABLES = {
    # `times` has the time of each message, in three bytes.
    "model_calls": f"{_MODEL_CALL_COLUMNS}, times BLOB",
    # A row for each call that has an id. `identified.py` adds them up into `model_calls`.
    "identified_calls": f"{_MODEL_CALL_COLUMNS}, call_id TEXT",
    "tool_calls": f"""{_CALL_COLUMNS}, tool TEXT, calls INTEGER, failures INTEGER,
        characters INTEGER""",
    # The totals that the app keeps. With a `series`, a row is a `RunningTotal`.
    "running_totals": f"series TEXT, time INTEGER, {_AMOUNT_COLUMNS}",
}

# `unsettled` has the sessions whose calls have changed since `identified.settle` last ran.
# The one row of `reconciled` says whether the steps in `reconcile` are up to date, and which price
# list the estimates are from.
SCHEMA = f"""
    CREATE INDEX model_calls_by_time ON model_calls (first);
    CREATE INDEX copied_model_calls ON model_calls (first) WHERE copied;
    CREATE INDEX identified_calls_by_id ON identified_calls (call_id);
    CREATE INDEX copied_tool_calls ON tool_calls (session) WHERE copied;
    CREATE TABLE unitemized (session INTEGER PRIMARY KEY, {_AMOUNT_COLUMNS});
    CREATE TABLE unsettled (session INTEGER PRIMARY KEY);
    CREATE TABLE reconciled (counts INTEGER, price_list TEXT);
    INSERT INTO reconciled VALUES (0, NULL);
    CREATE TRIGGER pack_added AFTER INSERT ON packs BEGIN
        UPDATE reconciled SET counts = 0 WHERE counts;
        INSERT OR IGNORE INTO unsettled VALUES (new.session);
    END;
    CREATE TRIGGER pack_removed AFTER DELETE ON packs
        BEGIN UPDATE reconciled SET counts = 0 WHERE counts; END;
    CREATE TRIGGER call_removed AFTER DELETE ON identified_calls BEGIN
        INSERT OR IGNORE INTO unsettled
        SELECT session FROM identified_calls WHERE call_id = old.call_id;
    END;
"""

#: An SQL condition: the row `c` of `model_calls`, which a fork copied, counts toward the totals.
#: A copy has the model and the time of its original. It counts only if no session has the original
#: any more, and then only in the oldest fork. A derived row holds only calls that count.
COPY_IS_COUNTED = f"""
    CASE WHEN c.pack = {DERIVED} THEN 1 WHEN EXISTS (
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
