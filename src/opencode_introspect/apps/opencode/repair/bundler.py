"""Build the rows of many sessions from the archive, in parallel batches."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.writing.bundles import (
    Bundle,
    UnfitSessionError,
    build_bundle,
)
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.apps.opencode.writing.v2 import Converted
from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import Packed
from opencode_introspect.archive.repack import UNSURE
from opencode_introspect.archive.store import Archive
from opencode_introspect.model.records import Stored
from opencode_introspect.support import compression, jsonio, memory


class Unwritable(NamedTuple):
    """A session that cannot be written, and why."""

    id: str
    reason: str


class _Job(NamedTuple):
    session: Packed | Stored
    fully_read: bool
    with_undone: bool
    #: The session as 2.x converted it, on the second pass.
    converted: Converted | None


def _build(schema: Schema, allow_unknown: bool, job: _Job) -> Bundle | Unwritable:
    """Build one session's rows. A failure becomes a `Unwritable`, so that the others go on."""
    try:
        stored = job.session if isinstance(job.session, Stored) else job.session.unpack()
        if not all(memory.has_room(len(record.body)) for record in stored.records):
            raise MemoryError  # Otherwise the record would be dropped as unreadable.
        content = Restorable(stored, fully_read=job.fully_read, with_undone=job.with_undone)
        return build_bundle(content, schema, allow_unknown, job.converted)
    except UnfitSessionError as error:
        return Unwritable(job.session.id, str(error))
    except MemoryError:
        return Unwritable(job.session.id, "one of its records needs more memory than is free")
    except compression.DamagedError:
        return Unwritable(job.session.id, "its copy in the archive is damaged")


class Bundler:
    """Builds a `Bundle` for each session, to fit one database's schema."""

    def __init__(
        self,
        archive: Archive,
        schema: Schema,
        unarchived: dict[str, Stored],
        *,
        allow_unknown: bool,
        with_undone: bool,
    ) -> None:
        """`unarchived` has the records of the sessions that are forgotten, or new."""
        self._archive = archive
        self._unarchived = unarchived
        self._with_undone = with_undone
        self._build = partial(_build, schema, allow_unknown)
        copies = archive.every_copy(NAME)
        self._archived = {copy[0] for copy in copies}
        self._read_in_part = {
            session_id for session_id, _, fingerprint, _ in copies if fingerprint == UNSURE
        }

    def bundles(self, ids: Collection[str]) -> Iterator[Bundle | Unwritable]:
        """Yield each session's rows, or the reason why there are none."""
        available = self._archived | self._unarchived.keys()
        for session_id in ids:
            if session_id not in available:
                yield Unwritable(session_id, "ocin has no readable copy of it")
        yield from self._build_all([session_id for session_id in ids if session_id in available])

    def converted(self, session_id: str, converted: Converted) -> Iterator[Bundle | Unwritable]:
        """Yield a session's 2.x rows, now that OpenCode has converted its 1.x messages."""
        return self._build_all([session_id], converted)

    def _build_all(
        self, ids: list[str], converted: Converted | None = None
    ) -> Iterator[Bundle | Unwritable]:
        for stored in filter(None, map(self._unarchived.get, ids)):
            yield self._build(_Job(stored, fully_read=True, with_undone=False, converted=converted))

        def jobs_with_sizes() -> Iterator[tuple[_Job, int]]:
            for packed in filter(None, map(self._archive.packed, ids)):
                job = _Job(
                    packed,
                    fully_read=packed.id not in self._read_in_part,
                    with_undone=self._with_undone,
                    converted=converted,
                )
                yield job, packed.size

        size = self._archive.size(ids)
        jsonio.expect(size)
        for batch in in_batches(self._archive, self._build, jobs_with_sizes(), size):
            yield from batch
