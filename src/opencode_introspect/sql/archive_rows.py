"""Compute the rows of the views that need transcripts, from the archive."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import Packed
from opencode_introspect.archive.store import Archive
from opencode_introspect.errors import NotFoundError
from opencode_introspect.index.pack_reading import read_transcript
from opencode_introspect.sql import views
from opencode_introspect.sql.views import Row
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

#: One session's rows in each view that the query uses.
SessionRows = dict[str, list[Row]]
#: A session's position in the query, and its packs.
_Job = tuple[int, Packed]

#: A query with a LIMIT usually ends within this many sessions, so they are read one by one.
SESSIONS_BEFORE_WORKERS = 20


def read(
    workspace: Workspace,
    positions: Mapping[str, int],
    columns: dict[str, list[int]],
    masker: Masker | None,
) -> Generator[tuple[str, SessionRows], None, None]:
    """Yield each session's id and rows, in order.

    `positions` has the sessions, each with its position in the query. `columns` has the views to
    compute, each with the numbers of its columns that are used.
    """
    names = {views.VIEWS[view][n].name for view, numbers in columns.items() for n in numbers}
    if names.isdisjoint(views.FREE_TEXT):
        masker = None
    work = partial(_session_rows, columns, masker)

    ids = list(positions)
    first, rest = ids[:SESSIONS_BEFORE_WORKERS], ids[SESSIONS_BEFORE_WORKERS:]
    archive, done = workspace.archive, 0
    for group in [*([session_id] for session_id in first), rest]:
        jobs = _jobs(archive, group, positions)
        with closing(in_batches(archive, work, jobs, archive.size(group))) as batches:
            for batch in batches:
                done += len(batch)
                if rest:
                    workspace.reporter.progress("Reading", done, len(ids))
                for session_id, rows, masked in batch:
                    if masker:  # A worker has only a copy of it.
                        masker.masked |= masked
                    yield session_id, rows


def _jobs(
    archive: Archive, session_ids: list[str], positions: Mapping[str, int]
) -> Iterator[tuple[_Job, int]]:
    """Yield the job for each session, with its size."""
    for session_id in session_ids:
        packed = archive.packed(session_id)
        if packed is None:
            raise NotFoundError(
                f"Session {session_id} was forgotten while the query ran. Run the query again."
            )
        yield (positions[session_id], packed), packed.size


def _session_rows(
    columns: dict[str, list[int]], masker: Masker | None, job: _Job
) -> tuple[str, SessionRows, set[bytes]]:
    """Return a session's id and rows, and the secrets masked so far. Workers can run this."""
    position, packed = job
    transcript = read_transcript(packed)
    if masker:
        transcript = masker.mask(transcript)
    rows = {}
    for view, numbers in columns.items():
        items = list(views.transcript_items(view, transcript))
        rows[view] = views.rows(view, numbers, items, first_id=views.first_row_id(position))
    return packed.id, rows, masker.masked if masker else set()
