"""Find sessions that OpenCode lists in an older state than the archive or another database has."""

from contextlib import closing, suppress
from typing import Any, NamedTuple

from opencode_introspect import __version__
from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.values import obj
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.archive import versions
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.model.records import HEAD, Copy, Stored
from opencode_introspect.model.sources import Source


class Shortening(NamedTuple):
    #: The other databases that have the session newer.
    newer_in: list[str]
    #: When its messages vanished from the database.
    times: set[int]
    #: Nothing was lost here. It has only gone on somewhere else.
    is_continued_elsewhere: bool = False


class _Archived(NamedTuple):
    """What the archive says of a session's past."""

    #: Its latest update in any version: on this machine, and anywhere else.
    latest: float
    latest_elsewhere: float
    #: A sync saw it go back to an earlier state.
    went_back: bool
    #: See `_has_proof`.
    has_proof: bool


_NOT_ARCHIVED = _Archived(0, 0, went_back=False, has_proof=False)


def shortened(scene: StoreState) -> dict[str, Shortening]:
    """The sessions that lack turns which no undo deleted."""
    archived = _archived(scene)
    found = {}
    databases = {name: held for name, held in scene.holdings.items() if held.is_database}
    with closing(DatabaseSource(scene.name, scene.path)) as source:
        for session_id, listed in scene.database.sessions.items():
            if session_id in scene.forgotten:
                continue
            newer = [
                name
                for name, held in databases.items()
                if session_id in held.sessions
                and round(held.sessions[session_id].updated.timestamp() * 1000) > listed.updated
            ]
            latest, latest_elsewhere, went_back, has_proof = archived.get(session_id, _NOT_ARCHIVED)
            is_older = bool(newer) or latest > listed.updated
            is_unsynced = 0 < latest < listed.updated
            is_continued = latest_elsewhere > listed.updated
            is_suspect = is_older or is_continued or went_back or has_proof
            if not (is_suspect or (is_unsynced and _lost_messages(scene, source, session_id))):
                continue
            # The later change may have been a new title, or be put back already.
            content = _content(scene, session_id, newer)
            if not (content and content.has_gaps(scene.database.schema.generation)):
                continue
            # Deleting a reply on purpose can set the row back too, by its cost.
            lacks_prompt = any(entry.gone and entry.is_prompt for entry in content.entries)
            if is_older or (went_back and lacks_prompt) or _has_proof(content, scene.name):
                times = {r.vanished for r in content.stored.records if r.source == scene.name}
                found[session_id] = Shortening(newer, times - {0})
            elif is_continued:
                found[session_id] = Shortening([], set(), is_continued_elsewhere=True)
    return found


def rebuilt_in_part(scene: StoreState) -> list[str]:
    """The sessions that a repair put back with less than a backup has given the archive since."""
    verdicts, archive = scene.verdicts, scene.archive
    if archive is None:
        return []

    def has_gaps(session_id: str, before: float) -> bool:
        is_listed = session_id in scene.database.sessions and session_id not in scene.forgotten
        content = _content(scene, session_id, []) if is_listed else None
        if not (content and content.has_gaps(scene.database.schema.generation)):
            return False
        # Turns that another machine added afterwards were never lost here.
        later = [entry for entry in content.entries if entry.gone and entry.created > before]
        return not later or any(e.gone and e.created <= before for e in content.entries)

    def find_out() -> list[str]:
        held = {id_ for id_, source, _, _ in archive.every_copy(NAME) if source in foreign}
        return sorted(id_ for id_ in held if has_gaps(id_, verdicts.rebuilt_at))

    suspects = verdicts.partial
    if verdicts.rebuilt_at:
        foreign = scene.origins.foreign_sources
        stamps = sorted((name, archive.source(name).stamp) for name in foreign)
        stamp = f"{__version__} {verdicts.rebuilt_at} {stamps}"
        found = scene.cache.remembered("rebuilt", stamp, find_out)
        suspects = dict.fromkeys(found, verdicts.rebuilt_at) | suspects
    return [id_ for id_, written_at in suspects.items() if has_gaps(id_, written_at)]


def _archived(scene: StoreState) -> dict[str, _Archived]:
    """For each session, what `_examine` finds. It is kept until the session changes."""
    if (archive := scene.archive) is None:
        return {}
    key = f"sessions in {scene.name}"
    before = obj(scene.cache.entries.get(key))
    after: dict[str, Any] = {}
    tokens = archive.session_tokens()
    for session_id in {copy[0] for copy in archive.every_copy(NAME)} & tokens.keys():
        token = tokens[session_id]
        stamp, entry = f"{__version__} {token}", before.get(session_id)
        is_current = type(entry) is list and entry[:1] == [stamp]
        after[session_id] = entry if is_current else [stamp, *_examine(scene, archive, session_id)]
    if after != before:
        with suppress(OSError):  # Then it is only slower the next time.
            scene.cache.put(key, after)
    return {id_: _Archived(*entry[1:]) for id_, entry in after.items()}


def _examine(scene: StoreState, archive: Archive, session_id: str) -> _Archived:
    head, foreign = archive.records(session_id, HEAD_PACK), scene.origins.foreign_sources
    latest = row_history.last_updated([record for record in head if record.source not in foreign])
    latest_elsewhere = row_history.last_updated(
        [record for record in head if record.source in foreign]
    )
    stamps = _stamps(archive, session_id, scene.name)
    stored = archive.stored(session_id) if "" in stamps.values() else None
    if stored is None:
        return _Archived(latest, latest_elsewhere, went_back=False, has_proof=False)
    # Messages that vanished just as the row went back still show that after a new prompt.
    times = row_history.setbacks(stored, scene.name)
    went_back = any(record.vanished in times for record in stored.records if record.group != HEAD)
    return _Archived(
        latest, latest_elsewhere, went_back, _has_proof(Restorable(stored), scene.name)
    )


def _stamps(archive: Archive, session_id: str, source: str) -> dict[str, str]:
    """The stamp of each message that was archived from a source. One that vanished has ""."""
    held = (shelf.stamps.get(source, {}) for shelf in archive.shelves(session_id))
    return {group: stamp for stamps in held for group, stamp in stamps.items() if group != HEAD}


def _has_proof(content: Restorable, source: str) -> bool:
    """Whether OpenCode's events or numbers prove that a source lost messages which it had."""
    lost = content.merged.proven_lost
    return any(r.group in lost and r.source == source for r in content.stored.records)


def _lost_messages(scene: StoreState, source: Source, session_id: str) -> bool:
    """Whether messages have vanished that were there at the last sync. It reads only new ones."""
    stamps = _stamps(scene.archive, session_id, scene.name) if scene.archive else {}
    known = {group: stamp for group, stamp in stamps.items() if stamp}
    reading = source.read(session_id, known) if known else None
    return reading is not None and not known.keys() <= reading.stamps.keys()


def _content(scene: StoreState, session_id: str, others: list[str]) -> Restorable | None:
    """What `restore` would write of a session, once a sync has seen it as it is now."""
    stored = (scene.archive and scene.archive.stored(session_id)) or Stored(session_id, (), [])
    paths = {scene.name: scene.path} | {name: scene.holdings[name].store.path for name in others}
    for name, path in paths.items():
        with closing(DatabaseSource(name, path)) as source:
            stored = _as_if_synced(stored, source)
    copies = tuple(copy._replace(live=copy.source == scene.name) for copy in stored.copies)
    return Restorable(stored._replace(copies=copies)) if copies else None


def _as_if_synced(stored: Stored, source: Source) -> Stored:
    if (reading := source.read(stored.id, {})) is None:
        return stored
    whole = () if reading.problems else {record.group for record in stored.records}
    records = versions.fold(stored.records, reading.records, source.name, whole, now())
    others = (copy for copy in stored.copies if copy.source != source.name)
    return Stored(stored.id, (*others, Copy(source.name, False, False, 0)), records)
