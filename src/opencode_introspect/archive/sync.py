"""Bring the archive up to date with a source.

A session that the archive has is read inside the transaction that stores it, so of two processes
the later writer always has the later reading. The source's stamp is stored last: a killed sync
leaves it stale, and the next one skips the sessions whose fingerprints already match.
"""

from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import count
from typing import NamedTuple

from opencode_introspect.archive.repack import UNSURE, Repacked, known_stamps, repack
from opencode_introspect.archive.store import Archive, Origin, now
from opencode_introspect.model.sources import Source
from opencode_introspect.support import jsonio, parallel
from opencode_introspect.support.reporter import Reporter

_TRANSACTION_BYTES = 64_000_000
_SESSIONS_WORTH_PROCESSES = 150
_SESSIONS_PER_JOB = 12

#: Sessions to read, each with the fingerprint that the source gave it.
Changes = dict[str, str]


class _Taken(NamedTuple):
    """What reading a session changes in the archive."""

    session_id: str
    packs: list[Repacked]
    problems: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return sum(pack.shelf.size for pack in self.packs)


def sync_source(
    archive: Archive, source: Source, reporter: Reporter, *, deep: bool = False
) -> None:
    """Archive all that changed in a source. With `deep`, trust no stamp and read every record."""
    stamp, since = source.stamp(), archive.source(source.name).stamp
    if stamp == since and not deep:
        return
    known = archive.fingerprints(source.name)
    survey = source.survey({}, "") if deep else source.survey(known, since)
    reporter.warn(*survey.problems)
    found = survey.fingerprints
    if not survey.problems:
        _mark_vanished(archive, source, known, found)

    changes = {id_: f for id_, f in found.items() if deep or known.get(id_) != f}
    copier = _Copier(archive, source, reporter, changes, deep=deep)
    if len(changes) > _SESSIONS_WORTH_PROCESSES and parallel.cores() > 1:
        copier.copy_new_in_parallel()
    copier.copy(None if survey.problems else stamp)


def sync_sessions(
    archive: Archive, source: Source, ids: Iterable[str], reporter: Reporter, *, deep: bool = False
) -> None:
    """Archive what changed in some sessions, without reading the others."""
    states = {id_: (archive.fingerprint(source.name, id_), source.fingerprint(id_)) for id_ in ids}
    if any(held and not found for held, found in states.values()):
        known = archive.fingerprints(source.name)
        survey = source.survey(known, archive.source(source.name).stamp)
        reporter.warn(*survey.problems)
        if not survey.problems:
            _mark_vanished(archive, source, known, survey.fingerprints)
    changes = {
        id_: found for id_, (held, found) in states.items() if found and (deep or found != held)
    }
    if changes:
        _Copier(archive, source, reporter, changes, deep=deep).copy(None)


def _mark_vanished(archive: Archive, source: Source, known: Changes, found: Changes) -> None:
    """Mark all that a source has lost as one event, which tells a wipe from a deletion later."""
    missing, name = known.keys() - found.keys(), source.name
    if not missing:
        return
    with archive.db.writing():
        # Another process may have marked them, or put them back, since the survey.
        lost = [i for i in missing if archive.fingerprint(name, i) and not source.fingerprint(i)]
        times = {time for origin, time in archive.vanishings() if origin == name}
        when = next(time for time in count(now()) if time not in times)
        for session_id in lost:
            archive.mark_vanished(session_id, name, when)
        if kept := [session_id for session_id in lost if archive.has_packs(session_id)]:
            stayed = len(known) - len(missing) if archive.source(name).synced else len(found)
            archive.put_vanishing(name, when, lost=len(kept), stayed=stayed)
            archive.touch(kept)


class _Copier:
    def __init__(
        self, archive: Archive, source: Source, reporter: Reporter, changes: Changes, *, deep: bool
    ) -> None:
        self.archive, self.source, self.reporter, self.deep = archive, source, reporter, deep
        self.pending, self.total = changes, len(changes)
        self.complete = True

    def copy(self, stamp: str | None) -> None:
        """Copy what is pending. If all of it could be read, the source is then as of `stamp`."""
        waiting, total_size = deque(self.pending), 0
        while True:
            with self.archive.db.writing():
                limit = total_size + _TRANSACTION_BYTES
                while waiting and total_size < limit:
                    total_size += self._copy_one(waiting.popleft())
                    jsonio.expect(total_size)
                if not waiting:
                    if stamp is not None:
                        self.archive.put_stamp(self.source.name, stamp if self.complete else "")
                    return

    def _copy_one(self, session_id: str) -> int:
        archive, name, fingerprint = self.archive, self.source.name, self.pending[session_id]
        if archive.fingerprint(name, session_id) == fingerprint and not self.deep:
            del self.pending[session_id]  # Another process got here first.
            return 0
        taken = _Taken(session_id, [])
        if not archive.is_forgotten(session_id):
            shelves = archive.shelves(session_id)
            known = known_stamps(shelves, name)
            reading = self.source.read(session_id, dict.fromkeys(known, "") if self.deep else known)
            if reading is None:  # It vanished just now, which the next survey will tell.
                self.complete = False
                return 0
            held_in = partial(archive.records, session_id)
            origins = archive.origins(session_id, name)
            packs = repack(session_id, name, reading, shelves, held_in, origins, now())
            taken = _Taken(session_id, list(packs), reading.problems)
        self._store(taken)
        return taken.size

    def copy_new_in_parallel(self) -> None:
        """Have other processes read the sessions of which the archive has nothing to merge."""
        held = self.archive.session_tokens().keys() | self.archive.forgotten().keys()
        new = [id_ for id_ in self.pending if id_ not in held]
        shares = (new[n : n + _SESSIONS_PER_JOB] for n in range(0, len(new), _SESSIONS_PER_JOB))
        state = self.archive.source(self.source.name)
        work = partial(_take_new, Origin(state.app, state.machine))
        results = parallel.in_processes(work, ((self.source.portable(s), s) for s in shares))
        every = (taken for result in results for taken in result)
        for batch in parallel.batched(every, lambda taken: taken.size, _TRANSACTION_BYTES):
            with self.archive.db.writing():
                for taken in batch:
                    id_ = taken.session_id
                    if not (self.archive.session_token(id_) or self.archive.is_forgotten(id_)):
                        self._store(taken)

    def _store(self, taken: _Taken) -> None:
        archive, name, session_id = self.archive, self.source.name, taken.session_id
        fingerprint = self.pending.pop(session_id)
        changed = archive.fingerprint(name, session_id) is None
        archive.put_copy(session_id, name, UNSURE if taken.problems else fingerprint)
        for pack in taken.packs:
            pack.store(archive, session_id)
            changed = changed or pack.data is not None
        if changed and archive.has_packs(session_id):
            archive.touch([session_id])
        self.complete &= not taken.problems
        self.reporter.warn(*taken.problems)
        self.reporter.progress("Archiving", self.total - len(self.pending), self.total)


def _take_new(origin: Origin, job: tuple[Source, list[str]]) -> list[_Taken]:
    source, session_ids = job
    jsonio.expect(_TRANSACTION_BYTES)
    taken = []
    try:
        for id_ in session_ids:
            if reading := source.read(id_, {}):
                packs = repack(
                    id_, source.name, reading, [], lambda _: [], {source.name: origin}, now()
                )
                taken.append(_Taken(id_, list(packs), reading.problems))
    finally:
        source.close()
    return taken
