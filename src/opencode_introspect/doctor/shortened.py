"""Find sessions that OpenCode lists in an older state than the archive or another database has."""

from contextlib import closing, suppress
from typing import Any, NamedTuple

from opencode_introspect import __version__
from opencode_introspect.archive import versions
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.doctor.scene import Scene
from opencode_introspect.model.records import HEAD, SALVAGED, Copy, Stored
from opencode_introspect.model.sources import Source
from opencode_introspect.opencode.health import past
from opencode_introspect.opencode.sources.database import DatabaseSource
from opencode_introspect.opencode.values import obj
from opencode_introspect.opencode.writing.content import Content


class Shortening(NamedTuple):
    #: The other databases that have the session newer.
    newer_in: list[str]
    #: When its messages vanished from the database.
    times: set[int]


def shortened(scene: Scene) -> dict[str, Shortening]:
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
            latest, went_back, has_proof = archived.get(session_id, (0, False, False))
            is_older = bool(newer) or latest > listed.updated
            is_unsynced = 0 < latest < listed.updated
            is_suspect = is_older or went_back or has_proof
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
    return found


def rebuilt_in_part(scene: Scene) -> list[str]:
    """The sessions that a rebuild put back with less than a backup has of them."""
    if not (scene.verdicts.rebuilt_at and (archive := scene.archive)):
        return []
    sources = archive.sources().items()
    backups = {name: state.stamp for name, state in sources if state.imported and name != SALVAGED}

    def has_gaps(session_id: str) -> bool:
        content = session_id in scene.database.sessions and _content(scene, session_id, [])
        return bool(content and content.has_gaps(scene.database.schema.generation))

    def find_out() -> list[str]:
        held = {id_ for id_, source, _, _ in archive.every_copy() if source in backups}
        return sorted(filter(has_gaps, held))

    stamp = f"{__version__} {scene.verdicts.rebuilt_at} {sorted(backups.items())}"
    found = scene.cache.remembered("rebuilt", stamp, find_out)
    return [id_ for id_ in found if id_ not in scene.forgotten and has_gaps(id_)]


def _archived(scene: Scene) -> dict[str, tuple[float, bool, bool]]:
    """For each session, what `_examine` finds. It is kept until the session changes."""
    if (archive := scene.archive) is None:
        return {}
    key = f"sessions in {scene.name}"
    before = obj(scene.cache.entries.get(key))
    after: dict[str, Any] = {}
    for session_id, token in archive.session_tokens().items():
        stamp, entry = f"{__version__} {token}", before.get(session_id)
        is_current = type(entry) is list and entry[:1] == [stamp]
        after[session_id] = entry if is_current else [stamp, *_examine(scene, archive, session_id)]
    if after != before:
        with suppress(OSError):  # Then it is only slower the next time.
            scene.cache.put(key, after)
    return {id_: (entry[1], entry[2], entry[3]) for id_, entry in after.items()}


def _examine(scene: Scene, archive: Archive, session_id: str) -> tuple[float, bool, bool]:
    """Its latest update in any version, whether a sync saw it go back, and `_has_proof`."""
    latest = past.last_updated(archive.records(session_id, HEAD_PACK))
    stamps = _stamps(archive, session_id, scene.name)
    stored = archive.stored(session_id) if "" in stamps.values() else None
    if stored is None:
        return latest, False, False
    # Messages that vanished just as the row went back still show that after a new prompt.
    times = past.setbacks(stored, scene.name)
    went_back = any(record.vanished in times for record in stored.records if record.group != HEAD)
    return latest, went_back, _has_proof(Content(stored), scene.name)


def _stamps(archive: Archive, session_id: str, source: str) -> dict[str, str]:
    """The stamp of each message that was archived from a source. One that vanished has ""."""
    held = (shelf.stamps.get(source, {}) for shelf in archive.shelves(session_id))
    return {group: stamp for stamps in held for group, stamp in stamps.items() if group != HEAD}


def _has_proof(content: Content, source: str) -> bool:
    """Whether OpenCode's events or numbers prove that a source lost messages which it had."""
    lost = content.merged.proven_lost
    return any(r.group in lost and r.source == source for r in content.stored.records)


def _lost_messages(scene: Scene, source: Source, session_id: str) -> bool:
    """Whether messages have vanished that were there at the last sync. It reads only new ones."""
    stamps = _stamps(scene.archive, session_id, scene.name) if scene.archive else {}
    known = {group: stamp for group, stamp in stamps.items() if stamp}
    reading = source.read(session_id, known) if known else None
    return reading is not None and not known.keys() <= reading.stamps.keys()


def _content(scene: Scene, session_id: str, others: list[str]) -> Content | None:
    """What `restore` would write of a session, once a sync has seen it as it is now."""
    stored = (scene.archive and scene.archive.stored(session_id)) or Stored(session_id, (), [])
    paths = {scene.name: scene.path} | {name: scene.holdings[name].store.path for name in others}
    for name, path in paths.items():
        with closing(DatabaseSource(name, path)) as source:
            stored = _as_if_synced(stored, source)
    copies = tuple(copy._replace(live=copy.source == scene.name) for copy in stored.copies)
    return Content(stored._replace(copies=copies)) if copies else None


def _as_if_synced(stored: Stored, source: Source) -> Stored:
    if (reading := source.read(stored.id, {})) is None:
        return stored
    whole = () if reading.problems else {record.group for record in stored.records}
    records = versions.fold(stored.records, reading.records, source.name, whole, now())
    others = (copy for copy in stored.copies if copy.source != source.name)
    return Stored(stored.id, (*others, Copy(source.name, False, False, 0)), records)
