"""Index new sessions while they are being archived, so that none has to be unpacked again.

Every refresh makes a follow-up, and few use it. So the code that indexes is imported late.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opencode_introspect.archive.packs import Packed, ReadRecords
    from opencode_introspect.archive.store import Archive
    from opencode_introspect.index.session_rows import IndexedSession
    from opencode_introspect.support.database import Database


class IndexingFollowUp:
    """Implements the archive's `FollowUp`. `update_all` later indexes whatever this leaves out."""

    def __init__(self, open_index: Callable[[], Database], archive: Archive) -> None:
        self._open_index, self._archive = open_index, archive

    @staticmethod
    def derive(packed: Packed, read_records: ReadRecords) -> IndexedSession | None:
        from opencode_introspect.index.session_rows import LARGE_SESSION_BYTES, IndexJob, compute

        if packed.size > LARGE_SESSION_BYTES:
            return None
        job = IndexJob(packed, indexed_head_key=None, indexed_tokens={}, notes={})
        return compute(job, read_records)

    def store(self, results: list[tuple[int, IndexedSession]]) -> None:
        from opencode_introspect.index.update import store_sessions

        sessions = [session._replace(token=token) for token, session in results]
        # No fault in the index may stop the archiving. `update_all` meets it again, and raises.
        with suppress(Exception):
            store_sessions(self._open_index(), self._archive, sessions)
