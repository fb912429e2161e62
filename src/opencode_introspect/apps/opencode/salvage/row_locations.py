"""Remember where each session's rows are, on disk so that memory does not grow with the file.

The temporary database holds only session ids and cell addresses, and none of the rows' content.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from opencode_introspect.support.database import Database

_MAX_BUFFERED = 200_000


class RowLocations:
    """Call `add` and `add_chain_end` during the scan, then `finish`, and then the queries."""

    def __init__(self) -> None:
        self._db = Database("")
        self._db.run(
            """PRAGMA secure_delete = OFF;
            CREATE TABLE cells (owner BLOB, addresses BLOB);
            CREATE TABLE chain_ends (last_page_version INTEGER, address INTEGER)"""
        )
        self._buffered_rows: defaultdict[bytes, array[int]] = defaultdict(partial(array, "q"))
        self._buffered_chain_ends: list[tuple[int, int]] = []
        self._buffered_row_count = 0

    def close(self) -> None:
        self._db.close()

    def add(self, owner: bytes, address: int) -> None:
        """Note that the row at `address` belongs to a session, or to `NO_SESSION`."""
        self._buffered_rows[owner].append(address)
        self._buffered_row_count += 1
        if self._buffered_row_count > _MAX_BUFFERED:
            self._flush()

    def add_chain_end(self, last_page_version: int, address: int) -> None:
        """Note that the overflow chain of the cell at `address` ends at `last_page_version`."""
        self._buffered_chain_ends.append((last_page_version, address))
        if len(self._buffered_chain_ends) > _MAX_BUFFERED:
            self._flush()

    def _flush(self) -> None:
        with self._db.writing():
            packed = (
                (owner, addresses.tobytes()) for owner, addresses in self._buffered_rows.items()
            )
            self._db.run_many("INSERT INTO cells VALUES (?, ?)", packed)
            self._db.run_many("INSERT INTO chain_ends VALUES (?, ?)", self._buffered_chain_ends)
        self._buffered_rows.clear()
        self._buffered_chain_ends.clear()
        self._buffered_row_count = 0

    def finish(self) -> None:
        self._flush()
        self._db.run("CREATE INDEX by_owner ON cells (owner)")

    def owners(self) -> list[bytes]:
        return [owner for (owner,) in self._db.rows("SELECT DISTINCT owner FROM cells ORDER BY 1")]

    def addresses(self, owner: bytes) -> "array[int]":
        rows = self._db.rows("SELECT addresses FROM cells WHERE owner = ?", (owner,))
        return array("q", b"".join(addresses for (addresses,) in rows))

    def cells_sharing_pages(self) -> Iterator[list[int]]:
        """Yield the addresses of each set of cells whose overflow chains share a page."""
        sql = """SELECT group_concat(address) FROM chain_ends
            GROUP BY last_page_version HAVING count(*) > 1"""
        for (addresses,) in self._db.rows(sql):
            yield list(map(int, addresses.split(",")))
