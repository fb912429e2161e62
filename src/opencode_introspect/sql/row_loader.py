"""The rows of the views, for the length of one query. Only what the query asks for is read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

from opencode_introspect import apps
from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import Packed
from opencode_introspect.errors import NotFoundError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.sql import views
from opencode_introspect.sql.views import FROM_TRANSCRIPTS, Row
from opencode_introspect.support import jsonio
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

#: One session's rows in each view that the query uses.
SessionRows = dict[str, list[Row]]

# A query with a LIMIT ends within these, so they are read one by one.
_SESSIONS_BEFORE_WORKERS = 20

#: A session with its number, which keeps row ids apart.
Job = tuple[int, Packed]


def session_rows(
    used: dict[str, list[int]], masker: Masker | None, job: Job
) -> tuple[str, SessionRows]:
    number, packed = job
    transcript = apps.transcript(packed.unpack(to_show=True))
    if masker:
        transcript = masker.mask(transcript)
    return packed.id, {
        view: views.rows(view, columns, list(views.places(view, transcript)), number << 32)
        for view, columns in used.items()
    }


class RowLoader(ExitStack):
    def __init__(self, workspace: Workspace, filters: Filters, masker: Masker | None) -> None:
        """A `masker` works before the query does, which could cut a secret in half."""
        super().__init__()
        self._workspace, self._filters, self._masker = workspace, filters, masker
        #: The columns of each view that the query uses. The planner tells before any row is read.
        self.used: defaultdict[str, set[int]] = defaultdict(set)
        self._kept: dict[str, SessionRows] = {}
        self._passing: dict[str, SessionRows] = {}
        self._streamed = False
        self._whole: dict[str, list[Row]] = {}
        self._indexes: dict[tuple[str, str | None, int], dict[object, list[Row]]] = {}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        self._workspace.refresh()
        return {id_: n for n, id_ in enumerate(catalog.ids(self._workspace.index, self._filters))}

    def order(self, view: str) -> list[int]:
        """Which columns a row has after its id."""
        return sorted(self.used[view])

    def scan(self, view: str, session_id: str | None) -> Iterator[Row]:
        """A first pass over all sessions keeps none of them. Most queries make no second."""
        if session_id is None and view in FROM_TRANSCRIPTS and not (self._streamed or self._kept):
            self._streamed = True
            return chain.from_iterable(self._stream(view))
        return iter(self._rows(view, session_id))

    def matching(self, view: str, session_id: str | None, column: int, value: str) -> list[Row]:
        """The rows with a value in a column. This is what keeps a join from being quadratic."""
        if (index := self._indexes.get((view, session_id, column))) is None:
            index = self._indexes[view, session_id, column] = defaultdict(list)
            place = 1 + self.order(view).index(column)
            for row in self._rows(view, session_id):
                index[row[place]].append(row)
        return index.get(value, [])

    def _stream(self, view: str) -> Iterator[list[Row]]:
        reading = self.enter_context(closing(self._read(list(self._numbers))))
        for session_id in self._numbers:
            if len(self._kept) == len(self._numbers):  # Another side of a join has read them all.
                reading.close()
                yield self._kept[session_id][view]
            else:
                self._passing = dict([next(reading)])
                self._indexes = {k: v for k, v in self._indexes.items() if k[1] is None}
                yield self._passing[session_id][view]

    def _rows(self, view: str, session_id: str | None) -> list[Row]:
        if session_id is None:
            if view not in self._whole:
                self._whole[view] = self._all(view)
            return self._whole[view]
        if session_id not in self._numbers:
            return []
        if session_id not in self._kept and session_id not in self._passing:
            # Once a quarter were read one by one, the rest come quicker together.
            many = len(self._kept) > max(len(self._numbers) // 4, _SESSIONS_BEFORE_WORKERS)
            self._keep(list(self._numbers) if many else [session_id])
        return (self._kept.get(session_id) or self._passing[session_id])[view]

    def _all(self, view: str) -> list[Row]:
        if view == "sessions":
            self._workspace.refresh()
            listed = catalog.select(self._workspace.index, self._filters)
            listed = self._masker.mask(listed) if self._masker else listed
            return views.rows(view, self.order(view), listed)
        if view == "usage":
            from opencode_introspect.sql.usage_view import spending

            spent = spending(self._workspace.index, self._numbers)
            return views.rows(view, self.order(view), spent)
        self._keep(list(self._numbers))
        return [row for session_id in self._numbers for row in self._kept[session_id][view]]

    def _keep(self, session_ids: list[str]) -> None:
        self._kept.update(self._read([id_ for id_ in session_ids if id_ not in self._kept]))

    def _read(self, session_ids: list[str]) -> Generator[tuple[str, SessionRows], None, None]:
        archive, done = self._workspace.archive, 0
        first, rest = session_ids[:_SESSIONS_BEFORE_WORKERS], session_ids[_SESSIONS_BEFORE_WORKERS:]
        used = {view: self.order(view) for view in FROM_TRANSCRIPTS if view in self.used}
        names = {views.VIEWS[view][n].name for view, columns in used.items() for n in columns}
        work = partial(session_rows, used, self._masker if names & views.FREE_TEXT else None)
        for ids in (*([id_] for id_ in first), rest):
            jsonio.expect(size := archive.size(ids))
            with closing(in_batches(archive, work, map(self._job, ids), size)) as batches:
                for found in batches:
                    done += len(found)
                    if rest:
                        self._workspace.reporter.progress("Reading", done, len(session_ids))
                    yield from found

    def _job(self, session_id: str) -> tuple[Job, int]:
        if (packed := self._workspace.archive.packed(session_id)) is None:
            raise NotFoundError(f"Session {session_id} was forgotten meanwhile. Ask again.")
        return (self._numbers[session_id], packed), packed.size
