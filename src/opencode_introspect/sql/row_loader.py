"""Load the rows of the views for one query. Only the sessions and columns that it uses are read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import Packed
from opencode_introspect.errors import NotFoundError
from opencode_introspect.index import catalog
from opencode_introspect.index.pack_reading import read_transcript
from opencode_introspect.model.filters import Filters
from opencode_introspect.sessions.running import with_running
from opencode_introspect.sql import indexing, views
from opencode_introspect.sql.views import FROM_TRANSCRIPTS, Row
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

#: One session's rows in each view that the query uses.
SessionRows = dict[str, list[Row]]
#: A session's position in the query, which keeps its row ids unique, and its packs.
Job = tuple[int, Packed]

# A query with a LIMIT usually ends within this many sessions, so they are read one by one.
_SESSIONS_BEFORE_WORKERS = 20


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
        self._indexed: dict[str, list[Row]] = {}
        # Whole views, for a subquery that scans one for each row of another.
        self._views: dict[str, list[Row]] = {}
        # Rows by their value in a column, for each view, session and column that a join uses.
        self._lookups: dict[tuple[str, str | None, int], dict[object, list[Row]]] = {}

    @cached_property
    def _positions(self) -> dict[str, int]:
        """The sessions that the query covers, each with its position. They stay fixed for it."""
        self._workspace.refresh()
        session_ids = catalog.ids(self._workspace.index, self._filters)
        return {session_id: position for position, session_id in enumerate(session_ids)}

    def columns(self, view: str) -> list[int]:
        """List the numbers of the columns that a row has after its id."""
        return sorted(self.used_columns[view])

    def _is_in_index(self, view: str) -> bool:
        return view == indexing.VIEW and self.used_columns[view] <= indexing.COLUMNS

    @cached_property
    def _from_archive(self) -> list[str]:
        """The views for which the query must read transcripts."""
        used = [view for view in FROM_TRANSCRIPTS if view in self.used_columns]
        return [view for view in used if not self._is_in_index(view)]

    def _from_index(self, positions: dict[str, int]) -> Iterator[Row]:
        return indexing.load(self._workspace.index, self.columns(indexing.VIEW), positions)

    def scan(self, view: str, session_id: str | None) -> Iterator[Row]:
        """Yield the rows of one session, or of all.

        The first scan of all sessions is a stream, which keeps none of them in memory. Most queries
        make no second scan.
        """
        is_first = not (self._has_streamed or self._sessions)
        if session_id is None and view in self._from_archive and is_first:
            self._has_streamed = True
            return chain.from_iterable(self._stream(view))
        return iter(self._rows(view, session_id))

    def matching(self, view: str, session_id: str | None, column: int, value: str) -> list[Row]:
        """List the rows that have a value in a column. This keeps a join from being quadratic."""
        key = (view, session_id, column)
        if key not in self._lookups:
            lookup = defaultdict(list)
            position = 1 + self.columns(view).index(column)
            for row in self._rows(view, session_id):
                lookup[row[position]].append(row)
            self._lookups[key] = lookup
        return self._lookups[key].get(value, [])

    def _stream(self, view: str) -> Iterator[list[Row]]:
        reader = self.enter_context(closing(self.read(list(self._positions))))
        for session_id in self._positions:
            if len(self._sessions) == len(self._positions):  # A join has loaded them all meanwhile.
                reader.close()
                yield self._sessions[session_id][view]
            else:
                self._streaming = dict([next(reader)])
                self._drop_session_lookups()
                yield self._streaming[session_id][view]

    def _drop_session_lookups(self) -> None:
        """Keep only the lookups over all sessions, so that a stream holds no earlier session."""
        self._lookups = {
            (view, session_id, column): lookup
            for (view, session_id, column), lookup in self._lookups.items()
            if session_id is None
        }

    def _rows(self, view: str, session_id: str | None) -> list[Row]:
        if session_id is None:
            if view not in self._views:
                self._views[view] = self._load_view(view)
            return self._views[view]
        if session_id not in self._positions:
            return []
        if self._is_in_index(view):
            if session_id not in self._indexed:
                position = {session_id: self._positions[session_id]}
                self._indexed[session_id] = list(self._from_index(position))
            return self._indexed[session_id]
        if session_id in self._streaming:
            return self._streaming[session_id][view]
        if session_id not in self._sessions:
            # After a quarter were read one by one, it is quicker to read the rest with workers.
            many = len(self._sessions) > max(len(self._positions) // 4, _SESSIONS_BEFORE_WORKERS)
            self._load_sessions(list(self._positions) if many else [session_id])
        return self._sessions[session_id][view]

    def _load_view(self, view: str) -> list[Row]:
        if view == "sessions":
            self._workspace.refresh()
            sessions = catalog.select(self._workspace.index, self._filters)
            sessions = with_running(self._workspace, sessions)
            if self._masker:
                sessions = self._masker.mask(sessions)
            return views.rows(view, self.columns(view), sessions)
        if view == "usage":
            from opencode_introspect.sql import usage_view

            index = self._workspace.index
            session_ids = {*self._positions, *catalog.empty_ids(index, self._filters)}
            usage = usage_view.load(index, session_ids)
            if self._masker:
                usage = self._masker.mask(usage)
            return views.rows(view, self.columns(view), usage)
        if self._is_in_index(view):
            return list(self._from_index(self._positions))
        self._load_sessions(list(self._positions))
        return [row for session_id in self._positions for row in self._sessions[session_id][view]]

    def _load_sessions(self, session_ids: list[str]) -> None:
        missing = [session_id for session_id in session_ids if session_id not in self._sessions]
        self._sessions.update(self.read(missing))

    def read(self, session_ids: list[str]) -> Generator[tuple[str, SessionRows], None, None]:
        """Read sessions from the archive in order: the first few one by one, then the rest."""
        used = {view: self.columns(view) for view in self._from_archive}
        names = {views.VIEWS[view][n].name for view, columns in used.items() for n in columns}
        masker = self._masker if names & views.FREE_TEXT else None
        work = partial(_session_rows, used, masker)

        rest = session_ids[_SESSIONS_BEFORE_WORKERS:]
        rounds = [[session_id] for session_id in session_ids[:_SESSIONS_BEFORE_WORKERS]] + [rest]
        archive, done = self._workspace.archive, 0
        for ids in rounds:
            size = archive.size(ids)
            with closing(in_batches(archive, work, map(self._job, ids), size)) as batches:
                for batch in batches:
                    done += len(batch)
                    if rest:
                        self._workspace.reporter.progress("Reading", done, len(session_ids))
                    for session_id, rows, masked in batch:
                        if masker:  # A worker has only a copy of it.
                            masker.masked |= masked
                        yield session_id, rows

    def _job(self, session_id: str) -> tuple[Job, int]:
        """Return the job for a session, with its size."""
        packed = self._workspace.archive.packed(session_id)
        if packed is None:
            raise NotFoundError(
                f"Session {session_id} was forgotten while the query ran. Run the query again."
            )
        return (self._positions[session_id], packed), packed.size


def _session_rows(
    used_columns: dict[str, list[int]], masker: Masker | None, job: Job
) -> tuple[str, SessionRows, set[bytes]]:
    """Compute one session's rows, and name the secrets masked so far. Workers can run this."""
    position, packed = job
    transcript = read_transcript(packed)
    if masker:
        transcript = masker.mask(transcript)
    rows = {}
    for view, columns in used_columns.items():
        items = list(views.transcript_items(view, transcript))
        rows[view] = views.rows(view, columns, items, first_id=position << 32)
    return packed.id, rows, masker.masked if masker else set()
