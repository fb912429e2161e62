"""Find the cells in a page, and recognise those that are rows of OpenCode's tables."""

import re
from collections.abc import Iterable
from functools import lru_cache

from opencode_introspect.apps.opencode.salvage.row_shapes import Shape, known_shapes
from opencode_introspect.sqlite_pages import cells
from opencode_introspect.sqlite_pages.cells import CarvingPattern, Cell
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.page import PAGE_NUMBER_BYTES, uint32_at
from opencode_introspect.sqlite_pages.rows import Header
from opencode_introspect.sqlite_pages.trees import SchemaTable

#: A row's *owner* is the id of its session. Rows that belong to no session have this owner.
NO_SESSION = b""

# Matches at the underscore of the id that starts a row: a pattern that starts with a literal is
# much faster. An id that follows a quote is inside JSON, so it is skipped.
_ROW_ID = re.compile(rb'_(?<=[^"](?:prt|msg|evt|ses)_)\w')
_BYTES_BEFORE_UNDERSCORE = 3
# An id has 30 characters, or a few more in a fork made by OpenCode 2.
_ID_SIZES = range(26, 37)
_SESSION_ID = re.compile(rb"ses_[\w-]+")


class RowFinder:
    def __init__(self, image: Image, schema: Iterable[SchemaTable]) -> None:
        """`schema` is what is left of the database's schema. It may be empty."""
        self.image = image
        self._shapes = known_shapes(schema)
        self._shapes_with_types = lru_cache(maxsize=4096)(self._filter_shapes)
        self._deleted_rows = CarvingPattern(
            anchor=_ROW_ID,
            lead=_BYTES_BEFORE_UNDERSCORE,
            key_sizes=_ID_SIZES,
            most_blobs=0,
            fits=self.recognise,
        )

    def on_page(self, page_version: int) -> tuple[list[Cell], bool]:
        """Return a page's cells, including deleted rows, and whether it is an intact table leaf."""
        if self._is_middle_of_a_text(page_version):
            return [], False
        return cells.on_page(self.image, page_version, self._deleted_rows)

    def _is_middle_of_a_text(self, page_version: int) -> bool:
        """Return whether a page is an overflow page that text fills, as most of a huge file is.

        Such a page starts with the number of the next one. Unlike JSON, a b-tree page or a page of
        the freelist has zero bytes after that.
        """
        data = self.image.read(page_version)
        has_next_page = 0 < uint32_at(data, 0) <= len(self.image.page_versions)
        return has_next_page and data.find(0, PAGE_NUMBER_BYTES) < 0

    def recognise(self, header: Header, bytes_on_page: bytes) -> tuple[Shape, bytes] | None:
        """Return a cell's shape and owner, or None if it is not a row of a known table."""
        for shape in self._shapes_with_types(header.column_types):
            if not bytes_on_page.startswith(shape.key_prefixes):
                continue
            column = shape.owner_column
            if column is None:
                return shape, NO_SESSION
            owner = bytes_on_page[header.bounds[column] : header.bounds[column + 1]]
            if _SESSION_ID.fullmatch(owner):
                return shape, owner
        return None

    def _filter_shapes(self, column_types: str) -> list[Shape]:
        return [shape for shape in self._shapes if shape.allows_types(column_types)]
