"""Bring the archive up to date with a source.

A session that the archive already has is read inside the transaction that stores it. So when two
processes sync together, the later writer always has the later state.

The source's stamp is stored last. After a kill, the next sync therefore starts again, and skips the
sessions whose fingerprints already match.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.archive import brought_in
from opencode_introspect.archive.repack import UNSURE, Repacked, known_stamps, repack
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.model.sources import SessionReading, Source
from opencode_introspect.support import jsonio, memory, parallel
from opencode_introspect.support.reporter import Reporter

if TYPE_CHECKING:
    from opencode_introspect.archive.new_sessions import FollowUp, NewSession

_TRANSACTION_BYTES = 64_000_000
_SESSIONS_WORTH_PROCESSES = 150

#: Sessions to read, each with the fingerprint that the source gave it.
Fingerprints = dict[str, str]


class _Update(NamedTuple):
    """What reading a session changes in the archive."""

    session_id: str
    packs: list[Repacked]
    problems: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return sum(pack.info.size for pack in self.packs)


def sync_source(
    archive: Archive,
    source: Source,
    reporter: Reporter,
    *,
    deep: bool = False,
    follow_up: FollowUp | None = None,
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

    changes = {
        session_id: f for session_id, f in found.items() if deep or known.get(session_id) != f
    }
    copier = _Copier(archive, source, reporter, changes, deep=deep)
    if len(changes) > _SESSIONS_WORTH_PROCESSES and parallel.cores() > 1:
        copier.copy_new_in_parallel(follow_up)
    copier.copy(None if survey.problems else stamp)


def sync_sessions(
    archive: Archive, source: Source, ids: Iterable[str], reporter: Reporter, *, deep: bool = False
) -> None:
    """Archive what changed in some sessions, without reading the others."""
    states = {
        session_id: (archive.fingerprint(source.name, session_id), source.fingerprint(session_id))
        for session_id in ids
    }
    if any(archived and not found for archived, found in states.values()):
        known = archive.fingerprints(source.name)
        survey = source.survey(known, archive.source(source.name).stamp)
        reporter.warn(*survey.problems)
        if not survey.problems:
            _mark_vanished(archive, source, known, survey.fingerprints)
    changes = {
        session_id: found
        for session_id, (archived, found) in states.items()
        if found and (deep or found != archived)
    }
    if changes:
        _Copier(archive, source, reporter, changes, deep=deep).copy(None)


def _mark_vanished(
    archive: Archive, source: Source, known: Fingerprints, found: Fingerprints
) -> None:
    """Mark the sessions that a source no longer has.

    They are recorded as one event, so that `doctor` can later tell a wipe from single deletions.
    """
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
    """Copies a set of changed sessions from a source to the archive."""

    def __init__(
        self,
        archive: Archive,
        source: Source,
        reporter: Reporter,
        changes: Fingerprints,
        *,
        deep: bool,
    ) -> None:
        self.archive, self.source, self.reporter, self.deep = archive, source, reporter, deep
        self.pending, self.total = changes, len(changes)
        self.complete = True

    def copy(self, stamp: str | None) -> None:
        """Copy the pending sessions. If all could be read, store `stamp` as the source's stamp."""
        waiting, total_size = deque(self.pending), 0
        while waiting and memory.is_short():
            self._copy_if_it_fits(waiting.popleft())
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

    def _copy_if_it_fits(self, session_id: str) -> None:
        """Copy one session in a transaction of its own, so that it cannot stop the others."""
        try:
            with self.archive.db.writing():
                self._copy_one(session_id)
        except MemoryError:
            self.complete = False
            self.reporter.warn(
                f"Skipped what is new in session {session_id}: it needs more memory than is free. "
                "It is read once there is enough."
            )

    def _copy_one(self, session_id: str) -> int:
        """Copy one session, and return how many bytes that took."""
        archive, name, fingerprint = self.archive, self.source.name, self.pending[session_id]
        if archive.fingerprint(name, session_id) == fingerprint and not self.deep:
            del self.pending[session_id]  # Another process got here first.
            return 0
        if archive.is_forgotten(session_id):
            self._store(_Update(session_id, []))
            return 0
        known = known_stamps(archive.pack_infos(session_id), name)
        reading = self.source.read(session_id, dict.fromkeys(known, "") if self.deep else known)
        if reading is None:  # It vanished just now, and the next survey will report that.
            self.complete = False
            return 0
        if self._forget_with_parent(session_id, reading.parent_id):
            self._store(_Update(session_id, []))
            return 0
        reading = brought_in.with_mark(archive, session_id, name, reading)
        update = self._update_from(session_id, reading, is_first=True)
        size = update.size
        while reading.read_more:
            self._store_packs(update)
            reading = reading.read_more()
            update = self._update_from(session_id, reading, is_first=False)
            size += update.size
        self._store(update)
        return size

    def _forget_with_parent(self, session_id: str, parent_id: str | None) -> bool:
        """Forget a new subagent of a forgotten session, and tell whether it was one."""
        archive = self.archive
        if not (parent_id and archive.is_forgotten(parent_id)) or archive.has_packs(session_id):
            return False
        archive.forget(session_id, archive.forgotten()[parent_id] or parent_id)
        return True

    def _update_from(self, session_id: str, reading: SessionReading, *, is_first: bool) -> _Update:
        archive, name = self.archive, self.source.name
        packs = repack(
            session_id,
            name,
            reading,
            pack_infos=archive.pack_infos(session_id),
            read_pack=partial(archive.records, session_id),
            origins=archive.origins(session_id, name),
            now=now(),
            is_first=is_first,
        )
        return _Update(session_id, list(packs), reading.problems)

    def copy_new_in_parallel(self, follow_up: FollowUp | None) -> None:
        """Copy the pending sessions that the archive does not have, using worker processes."""
        from opencode_introspect.archive.new_sessions import read_in_parallel

        archive = self.archive
        known = archive.session_tokens().keys() | archive.forgotten().keys()
        # Keep the source's order, since `_forget_with_parent` needs a parent before its subagents.
        new_ids = [session_id for session_id in self.pending if session_id not in known]
        sessions = read_in_parallel(archive, self.source, new_ids, follow_up)
        for batch in parallel.batched(sessions, lambda new: new.expected.size, _TRANSACTION_BYTES):
            with archive.db.writing():
                tokens = [self._store_new(new) for new in batch]
            results = [
                (token, new.derived)
                for token, new in zip(tokens, batch, strict=True)
                if token and new.derived
            ]
            if follow_up and results:
                follow_up.store(results)

    def _store_new(self, new: NewSession) -> int | None:
        """Store a session that is still new. Return its token, if it is as the worker expected."""
        archive, session_id = self.archive, new.expected.id
        if (
            archive.session_token(session_id)
            or archive.is_forgotten(session_id)
            or self._forget_with_parent(session_id, new.parent_id)
        ):
            return None
        self._store(_Update(session_id, new.packs, new.problems))
        stored = archive.packed(session_id, with_data=False)
        return stored.token if stored and stored._replace(token=0) == new.expected else None

    def _store(self, update: _Update) -> None:
        archive, name, session_id = self.archive, self.source.name, update.session_id
        fingerprint = self.pending.pop(session_id)
        is_new_here = archive.fingerprint(name, session_id) is None
        archive.put_copy(session_id, name, UNSURE if update.problems else fingerprint)
        self._store_packs(update, is_new_here=is_new_here)
        self.complete &= not update.problems
        self.reporter.warn(*update.problems)
        self.reporter.progress("Archiving", self.total - len(self.pending), self.total)

    def _store_packs(self, update: _Update, *, is_new_here: bool = False) -> None:
        for pack in update.packs:
            pack.store(self.archive, update.session_id)
        has_changed = is_new_here or any(pack.data is not None for pack in update.packs)
        if has_changed and self.archive.has_packs(update.session_id):
            self.archive.touch([update.session_id])
