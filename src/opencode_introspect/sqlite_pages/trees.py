"""What survives of the schema, and the pages that its tables still reach."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import apsw

from opencode_introspect.sqlite_pages import cells, page, rows
from opencode_introspect.sqlite_pages.image import Image

_SCHEMA_ROOT = 1
_LONGEST_STATEMENT = 20_000
_MOST_TABLES = 500
_PLAIN_CREATE = rb"""CREATE TABLE [`"']?\w+[`"']?\s*\([^;]*"""


class SchemaTable(NamedTuple):
    name: str
    root: int
    sql: bytes

    def columns(self) -> dict[str, Any]:
        """Each column's default, which rows that are older than the column have."""
        if not re.fullmatch(_PLAIN_CREATE, self.sql):
            return {}
        try:
            with closing(apsw.Connection(":memory:")) as scratch:
                scratch.execute(self.sql.decode())
                sql = "SELECT name, dflt_value FROM pragma_table_info(?)"
                found = scratch.execute(sql, (self.name,)).fetchall()
        except (apsw.Error, ValueError):
            return {}
        return {str(name): int(str(d)) if str(d).isdecimal() else None for name, d in found}


def walk(image: Image, root: int, view: range, seen: bytearray) -> Iterator[int]:
    """The places of a table's leaves, with a 0 for each branch that is lost.

    `seen` has a byte for each place, so that no page is taken twice. Leaves are mostly not read.
    """
    waiting = [root]
    while waiting:
        place = image.place(waiting.pop(), view)
        if not place or seen[place]:
            yield 0
            continue
        seen[place] = 1
        data = image.read(place)
        parsed = page.parse(data, image.number(place))
        if parsed is None or parsed.kind != page.TABLE_INTERIOR:
            yield place
            continue
        children = page.children(data, parsed)
        first = image.place(children[0], view)
        if first and image.read(first)[0] == page.TABLE_LEAF:  # Then all of them are.
            yield from (image.place(child, view) for child in children)
        else:
            waiting += children


def tables(image: Image, view: range) -> list[SchemaTable]:
    found, chains = [], cells.Chains(image)
    for place in set(walk(image, _SCHEMA_ROOT, view, bytearray(image.places.stop))) - {0}:
        for cell in cells.on_page(image, place, None)[0]:
            if cell.header.signature == "tttit" and cell.header.size < _LONGEST_STATEMENT:
                values = rows.values_of(cell.header, chains.values(cell) or b"")
                if len(values) == 5 and values[0] == b"table" and values[3] > 0:
                    found.append(SchemaTable(values[1].decode(errors="replace"), *values[3:]))
    return found[:_MOST_TABLES]


def is_sound(image: Image, table: SchemaTable) -> bool:
    """Whether every page of a table without rowids is there, and holds what its header says."""
    waiting, seen = [table.root], set()
    while waiting:
        place = image.place(waiting.pop(), image.present)
        data = image.read(place) if place and place not in seen else bytes(image.usable)
        parsed = page.parse(data, image.number(place))
        if parsed is None or not page.listed_cells(data, parsed)[1]:
            return False
        seen.add(place)
        if parsed.kind == page.INDEX_INTERIOR:
            waiting += page.children(data, parsed)
    return True
