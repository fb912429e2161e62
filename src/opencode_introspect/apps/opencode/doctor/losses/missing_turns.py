"""Find the sessions that OpenCode has in an older state than the archive or another database."""

from contextlib import closing, suppress
from typing import Any, NamedTuple

from opencode_introspect import __version__
from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.archive import versions
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.model.records import HEAD, Copy, Stored
from opencode_introspect.model.sources import Source
from opencode_introspect.support.json_values import obj


class MissingTurns(NamedTuple):
    """What is known about a session's missing turns."""

    #: The other databases that have a newer copy of the session.
    newer_in: list[str]
    #: When its messages vanished from the database.
    vanish_times: set[int]
    #: Nothing was lost here. The turns were added on another machine.
    is_continued_elsewhere: bool = False


class _ArchivedPast(NamedTuple):
    """What the archive says of a session's past. It is cached as a JSON array."""

    #: The latest update in any archived version: on this machine, and anywhere else.
    updated_here: float = 0
    updated_elsewhere: float = 0
    #: A sync saw the session go back to an earlier state.
    went_back: bool = False
    #: See `_has_proof_of_loss`.
    has_proof_of_loss: bool = False
    #: Another machine has messages that this one never had.
    has_other_branch: bool = False


def find_missing_turns(state: StoreState) -> dict[str, MissingTurns]:
    """Find the sessions with missing turns. Turns that an undo deleted do not count."""
    pasts = _archived_pasts(state)
    result = {}
    with closing(DatabaseSource(state.source_name, state.path)) as source:
        for session_id in state.database.sessions:
            if session_id in state.forgotten:
                continue
            past = pasts.get(session_id, _ArchivedPast())
            if missing := _missing_turns_of(state, source, session_id, past):
                result[session_id] = missing
    return result


def _missing_turns_of(
    state: StoreState, source: Source, session_id: str, past: _ArchivedPast
) -> MissingTurns | None:
    """Check one session. Its messages are read only if its row or its past gives a reason."""
    updated = state.database.sessions[session_id].updated
    newer_in = _databases_with_newer_copy(state, session_id, updated)
    is_outdated = bool(newer_in) or past.updated_here > updated
    is_continued = past.updated_elsewhere > updated or past.has_other_branch
    if not (is_outdated or is_continued or past.went_back or past.has_proof_of_loss):
        changed_since_sync = 0 < past.updated_here < updated
        if not (changed_since_sync and _lost_messages_since_sync(state, source, session_id)):
            return None

    # The later change may have been only a new title, or may have been put back already.
    content = _restorable_content(state, session_id, newer_in)
    if not (content and content.has_gaps(state.database.schema.generation)):
        return None
    # Deleting a reply on purpose also sets the row back, because it lowers the cost.
    lacks_prompt = any(message.gone and message.is_prompt for message in content.messages)
    name = state.source_name
    if is_outdated or (past.went_back and lacks_prompt) or _has_proof_of_loss(content, name):
        times = {record.vanished for record in content.stored.records if record.source == name}
        return MissingTurns(newer_in, vanish_times=times - {0})
    if is_continued:
        return MissingTurns(newer_in=[], vanish_times=set(), is_continued_elsewhere=True)
    return None


def _databases_with_newer_copy(state: StoreState, session_id: str, updated: float) -> list[str]:
    names = []
    for name, other in state.other_stores.items():
        session = other.sessions.get(session_id)
        if other.is_database and session and round(session.updated.timestamp() * 1000) > updated:
            names.append(name)
    return names


def find_partly_restored(state: StoreState) -> list[str]:
    """List the sessions that a repair put back in part, and of which the archive now has more."""
    notes, archive = state.repair_notes, state.archive
    if archive is None:
        return []
    foreign = state.origins.foreign_sources

    def search_foreign_sources() -> list[str]:
        ids = {
            session_id for session_id, source, _, _ in archive.every_copy(NAME) if source in foreign
        }
        return sorted(
            session_id
            for session_id in ids
            if _has_gaps_from_before(state, session_id, notes.rebuilt_at)
        )

    written_at = notes.partial
    if notes.rebuilt_at:
        # After a rebuild any session may have gaps that nobody knew of, until a backup shows them.
        source_stamps = sorted((name, archive.source(name).stamp) for name in foreign)
        stamp = f"{__version__} {notes.rebuilt_at} {source_stamps}"
        with_gaps = state.cache.cached("rebuilt", stamp, search_foreign_sources)
        written_at = dict.fromkeys(with_gaps, notes.rebuilt_at) | written_at
    return [
        session_id
        for session_id, time in written_at.items()
        if _has_gaps_from_before(state, session_id, time)
    ]


def _has_gaps_from_before(state: StoreState, session_id: str, time: float) -> bool:
    """Return whether OpenCode lacks archived records of a session that are older than `time`."""
    if session_id not in state.database.sessions or session_id in state.forgotten:
        return False
    content = _restorable_content(state, session_id, [])
    if not (content and content.has_gaps(state.database.schema.generation)):
        return False
    # Turns that another machine added afterwards were never lost here.
    missing = [message for message in content.messages if message.gone]
    return not missing or any(message.created <= time for message in missing)


def _archived_pasts(state: StoreState) -> dict[str, _ArchivedPast]:
    """Return each archived session's past. It is cached until the session's token changes."""
    archive = state.archive
    if archive is None:
        return {}
    key = f"sessions in {state.source_name}"
    old_cache = obj(state.cache.entries.get(key))
    new_cache: dict[str, Any] = {}
    tokens = archive.session_tokens()
    for session_id in {copy[0] for copy in archive.every_copy(NAME)} & tokens.keys():
        stamp = f"{__version__} {tokens[session_id]}"
        message = old_cache.get(session_id)
        if type(message) is not list or message[:1] != [stamp]:
            message = [stamp, *_read_past(state, archive, session_id)]
        new_cache[session_id] = message
    if new_cache != old_cache:
        with suppress(OSError):  # The next run is then only slower.
            state.cache.put(key, new_cache)
    return {session_id: _ArchivedPast(*message[1:]) for session_id, message in new_cache.items()}


def _read_past(state: StoreState, archive: Archive, session_id: str) -> _ArchivedPast:
    head = archive.records(session_id, HEAD_PACK)
    foreign = state.origins.foreign_sources
    here = [record for record in head if record.source not in foreign]
    elsewhere = [record for record in head if record.source in foreign]
    past = _ArchivedPast(row_history.last_updated(here), row_history.last_updated(elsewhere))
    if elsewhere:
        past = past._replace(has_other_branch=_has_other_branch(state, archive, session_id))

    lost_a_message = "" in _message_stamps(archive, session_id, state.source_name).values()
    stored = archive.stored(session_id) if lost_a_message else None
    if stored is None:
        return past
    # A new prompt makes the row look current again. The times of the vanishing still show it.
    times = row_history.times_set_back(stored, state.source_name)
    went_back = any(record.vanished in times for record in stored.records if record.group != HEAD)
    has_proof = _has_proof_of_loss(Restorable(stored), state.source_name)
    return past._replace(went_back=went_back, has_proof_of_loss=has_proof)


def _has_other_branch(state: StoreState, archive: Archive, session_id: str) -> bool:
    """Return whether another machine has a message that the database here never had."""
    ever_here = _message_stamps(archive, session_id, state.source_name)
    return any(
        stamp and message_id not in ever_here
        for copy in archive.copies(session_id)
        if copy.elsewhere and copy.machine
        for message_id, stamp in _message_stamps(archive, session_id, copy.source).items()
    )


def _message_stamps(archive: Archive, session_id: str, source: str) -> dict[str, str]:
    """Return the stamp of each message archived from a source, or "" if it has vanished there."""
    stamps: dict[str, str] = {}
    for pack in archive.pack_infos(session_id):
        stamps |= pack.stamps.get(source, {})
    stamps.pop(HEAD, None)
    return stamps


def _has_proof_of_loss(content: Restorable, source: str) -> bool:
    """Return whether OpenCode's event log or message numbers prove that a source lost messages."""
    lost = content.merged.proven_lost
    return any(
        record.group in lost and record.source == source for record in content.stored.records
    )


def _lost_messages_since_sync(state: StoreState, source: Source, session_id: str) -> bool:
    """Return whether messages that the last sync saw are gone. Only new messages are read."""
    stamps = _message_stamps(state.archive, session_id, state.source_name) if state.archive else {}
    known = {group: stamp for group, stamp in stamps.items() if stamp}
    reading = source.read(session_id, known) if known else None
    return reading is not None and not known.keys() <= reading.stamps.keys()


def _restorable_content(
    state: StoreState, session_id: str, other_databases: list[str]
) -> Restorable | None:
    """Return what `restore` would write of a session, if a sync of the databases ran now."""
    stored = state.archive.stored(session_id) if state.archive else None
    stored = stored or Stored(session_id, (), [])
    paths = {state.source_name: state.path}
    paths |= {name: state.other_stores[name].store.path for name in other_databases}
    for name, path in paths.items():
        with closing(DatabaseSource(name, path)) as source:
            stored = _as_if_synced(stored, source)
    copies = tuple(copy._replace(live=copy.source == state.source_name) for copy in stored.copies)
    return Restorable(stored._replace(copies=copies)) if copies else None


def _as_if_synced(stored: Stored, source: Source) -> Stored:
    """Add to a session's archived records what a source has now, in memory only."""
    if (reading := source.read(stored.id, {})) is None:
        return stored
    fully_read_groups = () if reading.problems else {record.group for record in stored.records}
    records = versions.fold(stored.records, reading.records, source.name, fully_read_groups, now())
    others = (copy for copy in stored.copies if copy.source != source.name)
    return Stored(
        stored.id, (*others, Copy(source.name, live=False, imported=False, vanished=0)), records
    )
