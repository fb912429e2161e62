"""The views as SQLite's virtual tables. The names of the methods are apsw's."""

from collections.abc import Iterator
from typing import Any

import apsw

from opencode_introspect.sql.row_loader import RowLoader
from opencode_introspect.sql.views import FROM_TRANSCRIPTS, VIEWS, Row

_NO_KEY = -1


class Module:
    def __init__(self, supply: RowLoader) -> None:
        self._supply = supply

    def Create(self, _db: object, _module: str, _schema: str, view: str, *columns: str) -> Any:
        return f"CREATE TABLE x ({', '.join(columns)})", VirtualTable(self._supply, view)

    Connect = Create


class VirtualTable:
    def __init__(self, supply: RowLoader, view: str) -> None:
        self._supply, self._view = supply, view

    def BestIndexObject(self, plan: apsw.IndexInfo) -> bool:
        """Take a test of the session, and one test of a text column against another table's.

        SQLite tests both again, so they only have to leave in every row that passes.
        """
        columns, costly = VIEWS[self._view], self._view in FROM_TRANSCRIPTS
        self._supply.used[self._view].update(n for n in plan.colUsed if n < len(columns))
        session = key = None
        narrowed = False
        for n in range(plan.nConstraint):
            column = plan.get_aConstraint_iColumn(n)
            if not plan.get_aConstraint_usable(n) or column < 0:
                continue
            constant = plan.get_aConstraint_rhs(n) is not None or plan.get_aConstraintUsage_in(n)
            narrowed |= constant
            equal = plan.get_aConstraint_op(n) == apsw.SQLITE_INDEX_CONSTRAINT_EQ
            if not (
                equal
                and columns[column].type == "TEXT"
                and plan.get_aConstraint_collation(n) == "BINARY"
            ):
                continue
            if costly and columns[column].name == "session_id":
                session = n
            elif not constant and (key is None or columns[column].name.endswith("id")):
                key = n
        for place, n in enumerate((n for n in (session, key) if n is not None), 1):
            plan.set_aConstraintUsage_argvIndex(n, place)
        plan.idxNum = _NO_KEY if key is None else plan.get_aConstraint_iColumn(key)
        plan.idxStr = "" if session is None else "session"
        # These have the planner start from the sessions if it can narrow them, and else read the
        # archive in one pass.
        if costly:
            rows = 100_000 // (1000 if session is not None else 1) // (50 if key is not None else 1)
            plan.estimatedRows, plan.estimatedCost = rows, rows * 10
        else:
            plan.estimatedRows = rows = 1 if key is not None else 20 if narrowed else 5000
            plan.estimatedCost = rows
        return True

    def Open(self) -> "Cursor":
        return Cursor(self._supply, self._view)

    def Disconnect(self) -> None:
        pass

    Destroy = Disconnect


class Cursor:
    def __init__(self, supply: RowLoader, view: str) -> None:
        self._supply, self._view = supply, view
        self._places = {column: n for n, column in enumerate(supply.order(view), 1)}
        self._rows: Iterator[Row] = iter(())
        self._row: Row = ()

    def Filter(self, key: int, by_session: str | None, values: tuple[Any, ...]) -> None:
        session_id = str(values[0]) if by_session else None
        if key != _NO_KEY and values[-1] is None:
            self._rows = iter(())
        elif key != _NO_KEY and type(values[-1]) is str:  # SQLite has its own ways with numbers.
            self._rows = iter(self._supply.matching(self._view, session_id, key, values[-1]))
        else:
            self._rows = self._supply.scan(self._view, session_id)
        self.Next()

    def Next(self) -> None:
        self._row = next(self._rows, ())

    def Eof(self) -> bool:
        return not self._row

    def Rowid(self) -> int:
        return int(self._row[0])

    def Column(self, number: int) -> Any:
        return self._row[self._places[number]]

    def Close(self) -> None:
        pass
