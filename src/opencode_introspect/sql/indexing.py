"""The part of the index that keeps the short columns of `tool_calls`.

A query that uses only these columns reads no transcript. A pack's data has one line of JSON for
each column, so that only the columns in use are parsed.
"""

from collections.abc import Iterator, Mapping
from itertools import repeat

from opencode_introspect.index.conditions import is_in
from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows
from opencode_introspect.sql import views
from opencode_introspect.sql.views import Row, TranscriptItem
from opencode_introspect.support import compression, jsonio
from opencode_introspect.support.database import Database

VIEW = "tool_calls"
_STORED_NAMES = """position created role copied reverted model agent tool status failed exit_code
    seconds child_id variant""".split()
_NUMBERS = {column.name: number for number, column in enumerate(views.VIEWS[VIEW])}
_STORED = [_NUMBERS[name] for name in _STORED_NAMES]
_SESSION_ID = _NUMBERS["session_id"]
#: The numbers of the columns that `load` can give.
COLUMNS = frozenset((_SESSION_ID, *_STORED))


def _rows(pack: PackContents) -> PackRows:
    items = [
        TranscriptItem(pack.session.id, 0, position, message, part)
        for message in pack.delivered
        for position, part in enumerate(message.parts, 1)
        if part.type == "tool"
    ]
    if not items:
        return {}
    lines = [jsonio.dumps(views.cells(VIEW, number, items)) for number in _STORED]
    return {"tool_call_columns": [(len(items), compression.compress([b"\n".join(lines)]))]}


def load(index: Database, used: list[int], positions: Mapping[str, int]) -> Iterator[Row]:
    """Yield the rows of some sessions, with the `used` columns.

    `positions` has the sessions, each with its position in the query. The rows come in that order.
    """
    wanted = is_in("id", positions)
    sql = f"""SELECT id, pack, calls, data FROM tool_call_columns JOIN sessions ON number = session
        WHERE {wanted.sql}"""
    stored = index.rows(sql, wanted.values)
    stored.sort(key=lambda row: (positions[row[0]], row[1]))  # By session, and then by pack.
    with index.decompressing():
        for session_id, pack, calls, data in stored:
            lines = dict(zip(_STORED, compression.decompress(data).split(b"\n"), strict=True))
            columns = [
                repeat(session_id) if number == _SESSION_ID else jsonio.loads(lines[number])
                for number in used
            ]
            first_id = views.first_row_id(positions[session_id], pack)
            yield from zip(range(first_id, first_id + calls), *columns, strict=False)


INDEX = FeatureIndex(
    pack_tables={"tool_call_columns": "calls INTEGER NOT NULL, data BLOB NOT NULL"}, rows=_rows
)
