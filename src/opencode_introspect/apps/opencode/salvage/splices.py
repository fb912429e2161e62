"""Tell a row whose overflow pages were reused, which often parses all the same.

Whatever reused them was written later, and its end says when.
"""

import re

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.ids import ID_PERIOD, made_at
from opencode_introspect.apps.opencode.salvage.column_orders import EVENT
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow
from opencode_introspect.apps.opencode.values import Json, obj

_TIME = re.compile(rb'"(?:time|start|end|created|ran|completed|compacted)":(\d{13})[,}]')
# No more than the last overflow page is sure to hold.
_TAIL_BYTES = 3500
# A row's own times may come from another clock reading than its `time_updated`.
_LEEWAY_MILLIS = 1000


def is_dated(row: SalvagedRow) -> bool:
    """Whether the row's end has a time from the row's own life, and so belongs to its start.

    An earlier time proves nothing: a fork's copy of an old row has one too.
    """
    times = _TIME.findall(row.body[-_TAIL_BYTES:])
    created = row.columns.get("time_created") or 0
    return bool(times) and int(times[-1]) >= created - _LEEWAY_MILLIS


def prompt_time(columns: Json, head: bytes) -> int:
    """When the row that starts with `head` was made, if it is a prompt's message. Else 0."""
    is_prompt = columns.get("type") == "user" or b'"role":"user"' in head
    return int(columns.get("time_created") or 0) if is_prompt else 0


def is_spliced(row: SalvagedRow, *, contested: bool) -> bool:
    """Whether the end of a row's body contradicts its start."""
    if row.table == kinds.SESSION_MESSAGE and row.columns["type"] == "assistant":
        has_ended = not row.data.keys().isdisjoint(("finish", "error", "cost"))
        if has_ended != ("completed" in obj(row.data.get("time"))):
            return True
    times = _TIME.findall(row.body[-_TAIL_BYTES:])
    if not times:
        return False
    last = int(times[-1])
    if row.table == EVENT:
        made = made_at(row.columns["id"], not_before=last - ID_PERIOD // 2)
        return made is not None and made < last
    written = row.columns.get("time_updated") or row.columns["time_created"]
    return bool(last > written + _LEEWAY_MILLIS * (not contested))
