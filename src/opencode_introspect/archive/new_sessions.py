"""Read and pack, in worker processes, the sessions that the archive does not have yet.

Such a session needs no merging, so a worker can prepare all of it without the archive.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

from opencode_introspect.archive.packs import Pack, Packed, ReadRecords
from opencode_introspect.archive.repack import Repacked, repack
from opencode_introspect.archive.store import Archive, Origin, now
from opencode_introspect.model.records import Copy
from opencode_introspect.model.sources import SessionReading, Source
from opencode_introspect.support import compression, jsonio, parallel
from opencode_introspect.support.database import new_token

_SESSIONS_PER_JOB = 12
_TYPICAL_JOB_BYTES = 64_000_000
# With more new sessions, the wait is long enough to be worth a slightly larger file.
_SESSIONS_WORTH_HURRYING = 500


class FollowUp(Protocol):
    """More work on each new session, such as indexing it.

    A worker does it while it has the records, which saves unpacking them later. It may be skipped
    for any session, so its owner must still check what is left to do.
    """

    @staticmethod
    def derive(packed: Packed, read_records: ReadRecords) -> Any:
        """Compute the result for one session, or None. This runs in a worker process."""

    def store(self, results: list[tuple[int, Any]]) -> None:
        """Take the results for some sessions that are now archived, each with its new token."""


class NewSession(NamedTuple):
    """A session that is ready to be stored."""

    #: As the archive will hold it, but without its token and the packs' data.
    expected: Packed
    packs: list[Repacked]
    problems: tuple[str, ...]
    parent_id: str | None
    #: The result of the follow-up, or None.
    derived: Any


class _Settings(NamedTuple):
    """What is the same for all new sessions of one source."""

    origin: Origin
    copy: Copy
    favours_speed: bool
    derive: Callable[[Packed, ReadRecords], Any] | None


def read_in_parallel(
    archive: Archive, source: Source, session_ids: Sequence[str], follow_up: FollowUp | None
) -> Iterator[NewSession]:
    """Yield the sessions in order. Skip one that has vanished, or must be read in several parts."""
    state = archive.source(source.name)
    settings = _Settings(
        origin=Origin(state.app, state.machine),
        copy=archive.new_copy(source.name),
        favours_speed=len(session_ids) > _SESSIONS_WORTH_HURRYING,
        derive=follow_up.derive if follow_up else None,
    )
    shares = parallel.batched(session_ids, lambda _: 1, _SESSIONS_PER_JOB)
    jobs = ((source.portable(share), share) for share in shares)
    for sessions in parallel.in_processes(partial(_read, settings), jobs):
        yield from sessions


def _read(settings: _Settings, job: tuple[Source, list[str]]) -> list[NewSession]:
    """Read and prepare some sessions. This runs in a worker process."""
    source, session_ids = job
    jsonio.expect(_TYPICAL_JOB_BYTES)
    sessions: list[NewSession] = []
    with (
        closing(source),
        compression.favouring_speed() if settings.favours_speed else nullcontext(),
    ):
        for session_id in session_ids:
            reading = source.read(session_id, {})
            if reading and not reading.read_more:
                sessions.append(_prepare(settings, session_id, reading))
            # The follow-up's results wait in memory, and about double a job's size.
            if sum(session.expected.size for session in sessions) > _TYPICAL_JOB_BYTES:
                settings = settings._replace(derive=None)
    return sessions


def _prepare(settings: _Settings, session_id: str, reading: SessionReading) -> NewSession:
    source = settings.copy.source
    new_packs = repack(
        session_id,
        source,
        reading,
        pack_infos=[],
        read_pack=lambda _: [],
        origins={source: settings.origin},
        now=now(),
    )
    packs, records = [], {}
    for pack in sorted(new_packs, key=lambda pack: pack.info.number):
        records[pack.info.number] = list(pack.records)
        packs.append(pack._replace(records=(), token=new_token()))
    expected = Packed(
        id=session_id,
        token=0,
        weight=sum(sum((pack.inventory or {}).values()) for pack in packs),
        copies=(settings.copy,),
        packs=[Pack(pack.info.number, pack.token, pack.info.size, data=b"") for pack in packs],
        loss=None,
    )
    derived = None
    if settings.derive:
        # No failure here may keep the session out of the archive. The later check meets it again.
        with suppress(Exception):
            derived = settings.derive(expected, records.__getitem__)
    return NewSession(expected, packs, reading.problems, reading.parent_id, derived)
