"""Read what is left of a database's schema, and walk the b-trees of its tables."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import apsw

from opencode_introspect.sqlite_pages import cells, page, rows
from opencode_introspect.sqlite_pages.image import Image

#: What `leaves` yields for a branch that cannot be followed. It is not a valid page version.
LOST = 0

_SCHEMA_ROOT = 1
# The columns of sqlite_schema: type, name, tbl_name, rootpage, sql.
_SCHEMA_COLUMN_TYPES = "tttit"
_MAX_SCHEMA_ROW_BYTES = 20_000
_MAX_TABLES = 500
_PAGES_SEARCHED_FOR_SCHEMA = 2000
# The file is not trusted, so only a single CREATE TABLE with a list of columns is ever run.
_PLAIN_CREATE = rb"""CREATE TABLE [`"']?\w+[`"']?\s*\([^;]*"""


class SchemaTable(NamedTuple):
    """A table, as the schema describes it."""

    name: str
    #: The number of its root page.
    root: int
    sql: bytes

    def column_defaults(self) -> dict[str, Any]:
        """Return the columns in order, each with its integer default or None.

        The result is empty if the table's SQL is damaged.
        """
        if not re.fullmatch(_PLAIN_CREATE, self.sql):
            return {}
        try:
            with closing(apsw.Connection(":memory:")) as scratch:
                scratch.execute(self.sql.decode())
                sql = "SELECT name, dflt_value FROM pragma_table_info(?)"
                columns = scratch.execute(sql, (self.name,)).fetchall()
        except (apsw.Error, ValueError):
            return {}
        return {
            str(name): int(str(default)) if str(default).isdecimal() else None
            for name, default in columns
        }


def leaves(image: Image, root: int, view: range, seen: bytearray) -> Iterator[int]:
    """Yield the versions of a table's leaf pages, and `LOST` for each branch that is lost.

    `seen` has one byte for each page version, and marks the visited ones. It stops loops.
    Most leaves are not read, so they may be damaged.
    """
    to_visit = [root]
    while to_visit:
        page_version = image.page_version(to_visit.pop(), view)
        if not page_version or seen[page_version]:
            yield LOST
            continue
        seen[page_version] = True
        data = image.read(page_version)
        parsed = page.parse(data, image.number(page_version))
        if parsed is None or parsed.kind != page.TABLE_INTERIOR:
            yield page_version
            continue
        children = page.children(data, parsed)
        first_child = image.page_version(children[0], view)
        # A b-tree is balanced, so if one child is a leaf, they all are.
        if first_child and image.read(first_child)[0] == page.TABLE_LEAF:
            yield from (image.page_version(child, view) for child in children)
        else:
            to_visit += children


def tables(image: Image, view: range) -> list[SchemaTable]:
    """Return the tables that the schema lists in a view. Damaged entries are skipped."""
    result = []
    chains = cells.OverflowChains(image)
    seen = bytearray(image.page_versions.stop)
    for page_version in set(leaves(image, _SCHEMA_ROOT, view, seen)) - {LOST}:
        page_cells, _ = cells.on_page(image, page_version)
        for cell in page_cells:
            header = cell.header
            if header.column_types != _SCHEMA_COLUMN_TYPES or header.size >= _MAX_SCHEMA_ROW_BYTES:
                continue
            match rows.values_of(header, chains.values(cell) or b""):
                case [b"table", name, _, root, sql] if root > 0:
                    result.append(SchemaTable(name.decode(errors="replace"), root, sql))
    return result[:_MAX_TABLES]


def tables_without_first_page(image: Image) -> list[SchemaTable]:
    """Search for the schema's tables when page 1 is lost. Their SQL is left empty.

    Page 1 usually holds only pointers to the schema's other pages, which are early in the file.
    """
    result = []
    for number in range(2, min(image.pages, _PAGES_SEARCHED_FOR_SCHEMA) + 1):
        page_cells, _ = cells.on_page(image, image.page_version(number, image.current_view))
        for cell in page_cells:
            if cell.header.column_types != _SCHEMA_COLUMN_TYPES:
                continue
            match rows.values_of(cell.header, cell.bytes_on_page):
                case [b"table", name, _, root, *_] if root > 0:
                    result.append(SchemaTable(name.decode(errors="replace"), root, sql=b""))
    return result


def is_table_intact(image: Image, table: SchemaTable) -> bool:
    """Return whether every page of a table without rowids exists and is intact."""
    to_visit = [table.root]
    seen = set()
    while to_visit:
        page_version = image.page_version(to_visit.pop(), image.current_view)
        if not page_version or page_version in seen:
            return False
        seen.add(page_version)
        data = image.read(page_version)
        parsed = page.parse(data, image.number(page_version))
        if parsed is None:
            return False
        _, is_intact = page.listed_cells(data, parsed)
        if not is_intact:
            return False
        if parsed.kind == page.INDEX_INTERIOR:
            to_visit += page.children(data, parsed)
    return True
