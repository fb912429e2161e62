"""What is particular to archives of format 1, which releases up to 0.2 wrote.

That format has no page checksums and no tags, so its rows are known by the types of their columns.
It has no machines either, and only OpenCode as an app.
"""

import os
import re
from collections.abc import Collection
from typing import Any

from opencode_introspect.archive.store import Origin
from opencode_introspect.model.records import SALVAGED
from opencode_introspect.sqlite_pages import trees
from opencode_introspect.sqlite_pages.cells import CarvingPattern
from opencode_introspect.sqlite_pages.image import Image

Rows = dict[str, list[tuple[Any, ...]]]

_APP = "opencode"
#: The types of a row's columns: text, integer, blob or null.
PACK_TYPES = "tiiibb"
STATE_TYPES = "it"
TABLE_BY_TYPES = {
    "ti": "sessions",
    "ttti": "copies",
    "tiii": "vanishings",
    "titi": "sources",
    "titn": "sources",
    "tt": "forgotten",
    "tn": "forgotten",
    "tii": "pack_index",
}
LOOSE_PACKS = CarvingPattern(
    anchor=re.compile(rb"ses_"),
    lead=0,
    key_sizes=range(5, 58),
    most_blobs=2,
    fits=lambda header, _: header.column_types == PACK_TYPES,
)


def origin(source: str, machine_id: str, *, imported: bool | None = None) -> Origin:
    """Work out a source's origin. If its row is lost, a relative name shows that it is ours."""
    if imported is None:
        imported = os.path.isabs(source)
    return Origin(_APP, "" if imported and source != SALVAGED else machine_id)


def upgraded(rows: Rows, machine_id: str) -> Rows:
    """Convert the rows of the small tables to the columns of the current format."""
    synced = {name: time or 0 for name, _, _, time in rows["sources"]}
    return {
        "sources": [
            (name, *origin(name, machine_id, imported=bool(imported)), imported, stamp, time)
            for name, imported, stamp, time in rows["sources"]
        ],
        # The weight is not known, but every session has some.
        "sessions": [(session_id, token, 1) for session_id, token in rows["sessions"]],
        "copies": [(*row, synced.get(row[1], 0)) for row in rows["copies"]],
        "vanishings": rows["vanishings"],
        "forgotten": rows["forgotten"],
    }


def has_sound_table(image: Image, *names: str) -> bool:
    """Return whether at least one of these small tables has all its pages."""
    tables = trees.tables(image, image.current_view)
    return any(table.name in names and trees.is_table_intact(image, table) for table in tables)


def implied_forgotten(image: Image, rows: Rows, with_packs: Collection[str]) -> set[str]:
    """Infer the forgotten sessions if their table is damaged.

    `forget` left a session's rows in `copies`, and nothing else of it.
    """
    if has_sound_table(image, "forgotten"):
        return set()
    kept = {row[0] for row in (*rows["sessions"], *rows["pack_index"])}
    return {row[0] for row in rows["copies"]} - kept - set(with_packs)
