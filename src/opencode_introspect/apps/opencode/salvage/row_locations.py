"""Where each session's rows lie, kept on disk so that memory does not grow with the file.

It holds ids and addresses, and none of the file's content.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from opencode_introspect.support.database import Database

_MOST_WAITING = 200_000


class RowLocations:
    def __init__(self) -> None:
        self._db = Database("")
        self._db.run(
            """PRAGMA secure_delete = OFF;
            CREATE TABLE found (owner BLOB, addresses BLOB);
            CREATE TABLE claims (last_place INTEGER, address INTEGER)"""
        )
        self._found: defaultdict[bytes, array[int]] = defaultdict(partial(array, "q"))
        self._claims: list[tuple[int, int]] = []
        self._waiting = 0

    def close(self) -> None:
        self._db.close()

    def add(self, owner: bytes, address: int) -> None:
        self._found[owner].append(address)
        self._waiting += 1
        if self._waiting > _MOST_WAITING:
            self._flush()

    def claim(self, last_place: int, address: int) -> None:
        """Note that the overflow chain of the cell at `address` ends at a place."""
        self._claims.append((last_place, address))
        if len(self._claims) > _MOST_WAITING:
            self._flush()

    def _flush(self) -> None:
        with self._db.writing():
            found = ((owner, addresses.tobytes()) for owner, addresses in self._found.items())
            self._db.run_many("INSERT INTO found VALUES (?, ?)", found)
            self._db.run_many("INSERT INTO claims VALUES (?, ?)", self._claims)
        self._found.clear()
        self._claims, self._waiting = [], 0

    def finish(self) -> None:
        self._flush()
        self._db.run("CREATE INDEX by_owner ON found (owner)")

    def owners(self) -> list[bytes]:
        return [owner for (owner,) in self._db.rows("SELECT DISTINCT owner FROM found ORDER BY 1")]

    def addresses(self, owner: bytes) -> "array[int]":
        found = self._db.rows("SELECT addresses FROM found WHERE owner = ?", (owner,))
        return array("q", b"".join(addresses for (addresses,) in found))

    def contests(self) -> Iterator[list[int]]:
        """The addresses of cells whose chains share a page."""
        sql = "SELECT group_concat(address) FROM claims GROUP BY last_place HAVING count(*) > 1"
        for (addresses,) in self._db.rows(sql):
            yield list(map(int, addresses.split(",")))
