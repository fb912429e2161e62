"""Present the views to SQLite as virtual tables. apsw dictates the names of the methods."""

from collections.abc import Iterator
from typing import Any

import apsw

from opencode_introspect.sql.row_loader import RowLoader
from opencode_introspect.sql.views import FROM_TRANSCRIPTS, VIEWS, Row

_NO_KEY = -1


class Module:
    """Creates a virtual table for each view."""

    def __init__(self, loader: RowLoader) -> None:
        self._loader = loader

    def Create(self, _db: object, _module: str, _schema: str, view: str, *columns: str) -> Any:
        return f"CREATE TABLE x ({', '.join(columns)})", VirtualTable(self._loader, view)

    Connect = Create


class VirtualTable:
    def __init__(self, loader: RowLoader, view: str) -> None:
        self._loader, self._view = loader, view

    def BestIndexObject(self, plan: apsw.IndexInfo) -> bool:
        """Tell SQLite which constraints the loader will use, and how many rows to expect.

        It uses at most two: one on `session_id`, and one on the key of a join. SQLite tests both
        again, so the loader may return extra rows.
        """
        columns = VIEWS[self._view]
        reads_archive = self._view in FROM_TRANSCRIPTS
        self._loader.used_columns[self._view].update(n for n in plan.colUsed if n < len(columns))
        session = key = None  # The numbers of the two constraints.
        has_constant = False
        for n in range(plan.nConstraint):
            column_number = plan.get_aConstraint_iColumn(n)
            if not plan.get_aConstraint_usable(n) or column_number < 0:
                continue
            column = columns[column_number]
            is_constant = plan.get_aConstraint_rhs(n) is not None or plan.get_aConstraintUsage_in(n)
            has_constant |= is_constant
            if column.type != "TEXT" or not _is_exact_equality(plan, n):
                continue
            if reads_archive and column.name == "session_id":
                session = n
            elif not is_constant and (key is None or column.name.endswith("id")):
                key = n
        chosen = [n for n in (session, key) if n is not None]
        for position, n in enumerate(chosen, 1):
            plan.set_aConstraintUsage_argvIndex(n, position)
        plan.idxNum = _NO_KEY if key is None else plan.get_aConstraint_iColumn(key)
        plan.idxStr = "" if session is None else "session"

        # With these estimates, SQLite starts from the view `sessions` if the query narrows it.
        # Otherwise it reads the archive in one pass.
        if reads_archive:
            rows = 100_000 if session is None else 100
            if key is not None:
                rows //= 50
        elif key is not None:
            rows = 1
        else:
            rows = 20 if has_constant else 5000
        plan.estimatedRows = rows
        plan.estimatedCost = rows * 10 if reads_archive else rows
        return True

    def Open(self) -> "Cursor":
        return Cursor(self._loader, self._view)

    def Disconnect(self) -> None:
        pass

    Destroy = Disconnect


def _is_exact_equality(plan: apsw.IndexInfo, constraint: int) -> bool:
    is_equality = plan.get_aConstraint_op(constraint) == apsw.SQLITE_INDEX_CONSTRAINT_EQ
    return is_equality and plan.get_aConstraint_collation(constraint) == "BINARY"


class Cursor:
    """Steps through the rows of one view."""

    def __init__(self, loader: RowLoader, view: str) -> None:
        self._loader, self._view = loader, view
        self._positions = {column: n for n, column in enumerate(loader.columns(view), 1)}
        self._rows: Iterator[Row] = iter(())
        self._row: Row = ()

    def Filter(self, key: int, by_session: str | None, values: tuple[Any, ...]) -> None:
        """Start a scan, with the plan and the values that `BestIndexObject` chose."""
        session_id = str(values[0]) if by_session else None
        if key != _NO_KEY and values[-1] is None:
            self._rows = iter(())
        elif key != _NO_KEY and type(values[-1]) is str:  # Only SQLite can compare a number.
            self._rows = iter(self._loader.matching(self._view, session_id, key, values[-1]))
        else:
            self._rows = self._loader.scan(self._view, session_id)
        self.Next()

    def Next(self) -> None:
        self._row = next(self._rows, ())

    def Eof(self) -> bool:
        return not self._row

    def Rowid(self) -> int:
        return int(self._row[0])

    def Column(self, number: int) -> Any:
        return self._row[self._positions[number]]

    def Close(self) -> None:
        pass
