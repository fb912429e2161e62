"""Present the views to SQLite as virtual tables. apsw dictates the names of the methods."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import apsw

from opencode_introspect.sql.row_loader import RowLoader
from opencode_introspect.sql.views import FROM_TRANSCRIPTS, VIEWS, Row

_NO_JOIN = -1


class Module:
    """Creates a virtual table for each view."""

    def __init__(self, loader: RowLoader) -> None:
        self._loader = loader

    def Create(self, _db: object, _module: str, _schema: str, view: str, *columns: str) -> Any:
        return f"CREATE TABLE x ({', '.join(columns)})", VirtualTable(self._loader, view)

    Connect = Create


class _Constraints(NamedTuple):
    """The conditions of a query that a scan uses. SQLite numbers them."""

    #: The number of a condition `session_id = …`.
    session: int | None
    #: The number of a condition that joins this view to another.
    join: int | None
    #: Some column is compared with a constant, so few rows will pass.
    has_constant: bool


class VirtualTable:
    """One view. It helps SQLite to plan a query."""

    def __init__(self, loader: RowLoader, view: str) -> None:
        self._loader, self._view = loader, view
        self._columns = VIEWS[view]
        self._reads_archive = view in FROM_TRANSCRIPTS

    def BestIndexObject(self, plan: apsw.IndexInfo) -> bool:
        """Tell SQLite which constraints the loader will use, and how many rows to expect.

        SQLite tests those constraints again, so the loader may return extra rows.
        """
        used = (number for number in plan.colUsed if number < len(self._columns))
        self._loader.used_columns[self._view].update(used)
        chosen = self._choose_constraints(plan)
        # SQLite passes these three on to `Cursor.Filter`.
        plan.idxNum = _NO_JOIN if chosen.join is None else plan.get_aConstraint_iColumn(chosen.join)
        plan.idxStr = "" if chosen.session is None else "session"
        numbers = [number for number in (chosen.session, chosen.join) if number is not None]
        for position, number in enumerate(numbers, 1):
            plan.set_aConstraintUsage_argvIndex(number, position)

        plan.estimatedRows = rows = self._estimate_rows(chosen)
        plan.estimatedCost = rows * 10 if self._reads_archive else rows
        return True

    def _choose_constraints(self, plan: apsw.IndexInfo) -> _Constraints:
        session = join = None
        has_constant = False
        for n in range(plan.nConstraint):
            column_number = plan.get_aConstraint_iColumn(n)
            if not plan.get_aConstraint_usable(n) or column_number < 0:  # Below 0 is the row id.
                continue
            column = self._columns[column_number]
            is_constant = plan.get_aConstraint_rhs(n) is not None or plan.get_aConstraintUsage_in(n)
            has_constant |= is_constant
            if column.type != "TEXT" or not _is_exact_equality(plan, n):
                continue
            if self._reads_archive and column.name == "session_id":
                session = n
            elif not is_constant and (join is None or column.name.endswith("id")):
                join = n
        return _Constraints(session, join, has_constant)

    def _estimate_rows(self, chosen: _Constraints) -> int:
        """Guess the rows of a scan.

        With these figures, SQLite starts from the view `sessions` if the query narrows it.
        Otherwise it reads the archive in one pass.
        """
        if self._reads_archive:
            rows = 100_000 if chosen.session is None else 100
            return rows if chosen.join is None else rows // 50
        if chosen.join is not None:
            return 1
        return 20 if chosen.has_constant else 5000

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
        self._positions = loader.positions_in_row(view)
        self._rows: Iterator[Row] = iter(())
        self._row: Row = ()

    def Filter(self, join_column: int, by_session: str | None, values: tuple[Any, ...]) -> None:
        """Start a scan. `values` has the session's id and the value to join on, if each is used."""
        session_id = str(values[0]) if by_session else None
        is_join = join_column != _NO_JOIN
        if is_join and values[-1] is None:  # NULL equals nothing.
            self._rows = iter(())
        elif is_join and type(values[-1]) is str:  # Only SQLite can compare a number.
            matches = self._loader.matching(self._view, session_id, join_column, values[-1])
            self._rows = iter(matches)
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
