"""The part of the index that keeps how each session ended, and its open todos."""

from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows
from opencode_introspect.model import endings
from opencode_introspect.model.times import millis

# A session's token is written after all its packs. The latest pack that has a row decides.
_SCHEMA = """
    CREATE TRIGGER update_ending AFTER UPDATE OF token ON sessions BEGIN
        UPDATE sessions SET
            (ended, open_since) = (
                SELECT ended, open_since FROM endings WHERE session = new.number
                ORDER BY time DESC, pack DESC LIMIT 1),
            open_todos = coalesce((
                SELECT open FROM todo_lists WHERE session = new.number
                ORDER BY time DESC, pack DESC LIMIT 1), 0)
        WHERE number = new.number;
    END;
"""


def _rows(pack: PackContents) -> PackRows:
    messages = pack.delivered
    rows: PackRows = {}
    if last := endings.last_turn(messages):
        open_since = millis(last.open_since) if last.open_since else None
        rows["endings"] = [(millis(messages[-1].created), last.ended, open_since)]
    if (open_todos := endings.count_open_todos(messages)) is not None:
        rows["todo_lists"] = [(millis(messages[-1].created), open_todos)]
    return rows


INDEX = FeatureIndex(
    # In both tables, `time` is that of the pack's last message.
    pack_tables={
        "endings": "time INTEGER NOT NULL, ended TEXT NOT NULL, open_since INTEGER",
        "todo_lists": "time INTEGER NOT NULL, open INTEGER NOT NULL",
    },
    schema=_SCHEMA,
    rows=_rows,
)
