"""Load the rows of the views for one query. Only the sessions and columns that it uses are read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.sessions.running import with_running
from opencode_introspect.sql import archive_rows, indexing, views
from opencode_introspect.sql.archive_rows import SessionRows
from opencode_introspect.sql.views import FROM_TRANSCRIPTS, Row
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker


class RowLoader(ExitStack):
    """Supplies rows to the virtual tables. Closing it stops its workers.

    SQLite asks for the same rows again and again in a join or a subquery, so they are cached.
    """

    def __init__(self, workspace: Workspace, filters: Filters, masker: Masker | None) -> None:
        """`masker` masks the rows before the query, because a query could cut a secret in half."""
        super().__init__()
        self._workspace, self._filters, self._masker = workspace, filters, masker
        #: The columns of each view that the query uses. They are known before any row is read.
        self.used_columns: defaultdict[str, set[int]] = defaultdict(set)
        self._has_streamed = False
        # The session being streamed now. A join within one session then reads nothing twice.
        self._streaming: dict[str, SessionRows] = {}
        # Sessions that were read outside a stream. The query may come back to them.
        self._sessions: dict[str, SessionRows] = {}
        # The tool calls that were read from the index, by session.
        self._indexed_calls: dict[str, list[Row]] = {}
        # Whole views, for a subquery that scans one for each row of another.
        self._whole_views: dict[str, list[Row]] = {}
        # Rows by their value in a column, for each view, session and column that a join uses.
        self._lookups: dict[tuple[str, str | None, int], dict[object, list[Row]]] = {}

    @cached_property
    def _positions(self) -> dict[str, int]:
        """The sessions that the query covers, each with its position. They stay fixed for it."""
        self._workspace.refresh()
        session_ids = catalog.ids(self._workspace.index, self._filters)
        return {session_id: position for position, session_id in enumerate(session_ids)}

    def columns(self, view: str) -> list[int]:
        """List the numbers of the used columns. A row has their values after its id."""
        return sorted(self.used_columns[view])

    def positions_in_row(self, view: str) -> dict[int, int]:
        """Map the number of each used column to its position in a row."""
        return {column: position for position, column in enumerate(self.columns(view), 1)}

    def _is_in_index(self, view: str) -> bool:
        """Tell whether the index has all the columns that the query uses of a view."""
        return view == indexing.VIEW and self.used_columns[view] <= indexing.COLUMNS

    @cached_property
    def _archive_views(self) -> list[str]:
        """The views for which the query must read transcripts."""
        used = [view for view in FROM_TRANSCRIPTS if view in self.used_columns]
        return [view for view in used if not self._is_in_index(view)]

    def _read_index(self, positions: dict[str, int]) -> Iterator[Row]:
        return indexing.load(self._workspace.index, self.columns(indexing.VIEW), positions)

    def scan(self, view: str, session_id: str | None) -> Iterator[Row]:
        """Yield the rows of one session, or of all.

        The first scan of all sessions is a stream, which keeps none of them in memory. Most queries
        make no second scan.
        """
        is_first = not (self._has_streamed or self._sessions)
        if session_id is None and view in self._archive_views and is_first:
            self._has_streamed = True
            return chain.from_iterable(self._stream(view))
        return iter(self._rows(view, session_id))

    def matching(self, view: str, session_id: str | None, column: int, value: str) -> list[Row]:
        """List the rows that have a value in a column. This keeps a join from being quadratic."""
        key = (view, session_id, column)
        if key not in self._lookups:
            lookup = defaultdict(list)
            position = self.positions_in_row(view)[column]
            for row in self._rows(view, session_id):
                lookup[row[position]].append(row)
            self._lookups[key] = lookup
        return self._lookups[key].get(value, [])

    def _stream(self, view: str) -> Iterator[list[Row]]:
        """Yield a view's rows one session at a time, and keep only that session in memory."""
        reader = self.enter_context(closing(self.read(list(self._positions))))
        for session_id in self._positions:
            if len(self._sessions) == len(self._positions):  # A join has loaded them all meanwhile.
                reader.close()
                yield self._sessions[session_id][view]
            else:
                _, rows = next(reader)
                self._streaming = {session_id: rows}
                self._drop_session_lookups()
                yield rows[view]

    def _drop_session_lookups(self) -> None:
        """Keep only the lookups over all sessions, so that a stream holds no earlier session."""
        self._lookups = {
            (view, session_id, column): lookup
            for (view, session_id, column), lookup in self._lookups.items()
            if session_id is None
        }

    def _rows(self, view: str, session_id: str | None) -> list[Row]:
        """List a view's rows for one session, or for all. They stay cached."""
        if session_id is not None:
            return self._session_rows(view, session_id)
        if view not in self._whole_views:
            self._whole_views[view] = self._load_view(view)
        return self._whole_views[view]

    def _session_rows(self, view: str, session_id: str) -> list[Row]:
        if session_id not in self._positions:
            return []
        if self._is_in_index(view):
            if session_id not in self._indexed_calls:
                position = {session_id: self._positions[session_id]}
                self._indexed_calls[session_id] = list(self._read_index(position))
            return self._indexed_calls[session_id]
        if session_id in self._streaming:
            return self._streaming[session_id][view]
        if session_id not in self._sessions:
            # After a quarter were read one by one, it is quicker to read the rest with workers.
            enough = max(len(self._positions) // 4, archive_rows.SESSIONS_BEFORE_WORKERS)
            wanted = list(self._positions) if len(self._sessions) > enough else [session_id]
            self._load_sessions(wanted)
        return self._sessions[session_id][view]

    def _load_view(self, view: str) -> list[Row]:
        if view == "sessions":
            self._workspace.refresh()
            sessions = catalog.select(self._workspace.index, self._filters)
            return self._masked_rows(view, with_running(self._workspace, sessions))
        if view == "usage":
            from opencode_introspect.sql import usage_view

            index = self._workspace.index
            session_ids = {*self._positions, *catalog.empty_ids(index, self._filters)}
            return self._masked_rows(view, usage_view.load(index, session_ids))
        if self._is_in_index(view):
            return list(self._read_index(self._positions))
        self._load_sessions(list(self._positions))
        return [row for session_id in self._positions for row in self._sessions[session_id][view]]

    def _masked_rows(self, view: str, items: list[Any]) -> list[Row]:
        if self._masker:
            items = self._masker.mask(items)
        return views.rows(view, self.columns(view), items)

    def _load_sessions(self, session_ids: list[str]) -> None:
        missing = [session_id for session_id in session_ids if session_id not in self._sessions]
        self._sessions.update(self.read(missing))

    def read(self, session_ids: list[str]) -> Generator[tuple[str, SessionRows], None, None]:
        """Read some sessions from the archive, in order. Their rows are not cached."""
        positions = {session_id: self._positions[session_id] for session_id in session_ids}
        columns = {view: self.columns(view) for view in self._archive_views}
        return archive_rows.read(self._workspace, positions, columns, self._masker)
