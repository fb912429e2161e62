"""Make the rows of many sessions from the archive."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.inspection.schema import Schema
from opencode_introspect.apps.opencode.writing.bundles import Bundle, UnfitSessionError, bundle
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.apps.opencode.writing.v2 import Converted
from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.packs import Packed
from opencode_introspect.archive.repack import UNSURE
from opencode_introspect.archive.store import Archive
from opencode_introspect.model.records import Stored
from opencode_introspect.support import compression, jsonio, memory


class Refusal(NamedTuple):
    id: str
    reason: str


class _Job(NamedTuple):
    session: Packed | Stored
    read_whole: bool
    with_undone: bool
    #: What 2.x made of it.
    converted: Converted | None


def _make(schema: Schema, open_ended: bool, job: _Job) -> Bundle | Refusal:
    try:
        stored = job.session if isinstance(job.session, Stored) else job.session.unpack()
        if not all(memory.has_room(len(record.body)) for record in stored.records):
            raise MemoryError  # It would be left out as unreadable.
        content = Restorable(stored, read_whole=job.read_whole, with_undone=job.with_undone)
        return bundle(content, schema, open_ended, job.converted)
    except UnfitSessionError as error:
        return Refusal(job.session.id, str(error))
    except MemoryError:
        return Refusal(job.session.id, "one of its records needs more memory than is free")
    except compression.DamagedError:  # One damaged session must not keep the others out.
        return Refusal(job.session.id, "its copy in the archive is damaged")


class Bundler:
    def __init__(
        self,
        archive: Archive,
        schema: Schema,
        unarchived: dict[str, Stored],
        *,
        open_ended: bool,
        with_undone: bool,
    ) -> None:
        """`unarchived` has the records of sessions that the archive must not hold."""
        self._unarchived, self._with_undone = unarchived, with_undone
        self._archive, self._make = archive, partial(_make, schema, open_ended)
        self._read_in_part = {
            id_ for id_, _, found, _ in archive.every_copy(NAME) if found == UNSURE
        }

    def bundles(self, ids: Collection[str]) -> Iterator[Bundle | Refusal]:
        held = self._archive.session_tokens().keys() | self._unarchived.keys()
        yield from (
            Refusal(id_, "no readable copy of it is known") for id_ in ids if id_ not in held
        )
        yield from self._made([id_ for id_ in ids if id_ in held])

    def converted(self, session_id: str, converted: Converted) -> Iterator[Bundle | Refusal]:
        return self._made([session_id], converted)

    def _made(
        self, ids: list[str], converted: Converted | None = None
    ) -> Iterator[Bundle | Refusal]:
        for stored in filter(None, map(self._unarchived.get, ids)):
            yield self._make(_Job(stored, read_whole=True, with_undone=False, converted=converted))
        jsonio.expect(size := self._archive.size(ids))
        jobs = (
            (
                _Job(packed, packed.id not in self._read_in_part, self._with_undone, converted),
                packed.size,
            )
            for packed in filter(None, map(self._archive.packed, ids))
        )
        yield from chain.from_iterable(in_batches(self._archive, self._make, jobs, size))
