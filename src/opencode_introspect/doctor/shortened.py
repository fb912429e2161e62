"""Find sessions that OpenCode lists in an older state than the archive or another database has."""

from contextlib import closing

from opencode_introspect import __version__
from opencode_introspect.archive import versions
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive, now
from opencode_introspect.doctor.scene import Scene
from opencode_introspect.model.records import SALVAGED, Copy, Stored
from opencode_introspect.model.sources import Source
from opencode_introspect.opencode.health import past
from opencode_introspect.opencode.sources.database import DatabaseSource
from opencode_introspect.opencode.writing.content import Content


def shortened(scene: Scene) -> dict[str, list[str]]:
    """The sessions that lack later turns, each with the other databases that have it newer."""
    latest, set_back = _archived(scene)
    found = {}
    databases = {name: held for name, held in scene.holdings.items() if held.is_database}
    for session_id, listed in scene.database.sessions.items():
        newer = [
            name
            for name, held in databases.items()
            if session_id in held.sessions
            and round(held.sessions[session_id].updated.timestamp() * 1000) > listed.updated
        ]
        is_older = newer or latest.get(session_id, 0) > listed.updated
        if session_id in scene.forgotten or not (is_older or session_id in set_back):
            continue
        # The later change may have been a new title, or be put back already.
        content = _content(scene, session_id, newer)
        if not (content and content.has_gaps(scene.database.schema.generation)):
            continue
        # Deleting a reply on purpose can set the row back too, by its cost.
        if is_older or any(entry.gone and entry.is_prompt for entry in content.entries):
            found[session_id] = newer
    return found


def rebuilt_in_part(scene: Scene) -> list[str]:
    """The sessions that a rebuild put back with less than a backup has of them."""
    if not (scene.rebuilt_at and (archive := scene.archive)):
        return []
    sources = archive.sources().items()
    backups = {name: state.stamp for name, state in sources if state.imported and name != SALVAGED}

    def has_gaps(session_id: str) -> bool:
        content = session_id in scene.database.sessions and _content(scene, session_id, [])
        return bool(content and content.has_gaps(scene.database.schema.generation))

    def find_out() -> list[str]:
        held = {id_ for id_, source, _, _ in archive.every_copy() if source in backups}
        return sorted(filter(has_gaps, held))

    stamp = f"{__version__} {scene.rebuilt_at} {sorted(backups.items())}"
    found = scene.cache.remembered("rebuilt", stamp, find_out)
    return [id_ for id_ in found if id_ not in scene.forgotten and has_gaps(id_)]


def _archived(scene: Scene) -> tuple[dict[str, float], set[str]]:
    """Each archived session's latest update in any version, and those that a sync saw set back."""
    if (archive := scene.archive) is None:
        return {}, set()

    def find_out() -> tuple[dict[str, float], list[str]]:
        latest, set_back = {}, []
        for session_id in archive.session_tokens():
            head = archive.records(session_id, HEAD_PACK)
            latest[session_id] = past.last_updated(head)
            if any(r.superseded for r in head) and _was_set_back(scene, archive, session_id):
                set_back.append(session_id)
        return latest, set_back

    stamp = f"{__version__} {scene.name} {archive.token()}"
    latest, set_back = scene.cache.remembered("heads", stamp, find_out)
    return latest, set(set_back)


def _was_set_back(scene: Scene, archive: Archive, session_id: str) -> bool:
    """Whether messages vanished just as its row went back. That still shows after a new prompt."""
    head = scene.head(session_id)
    times = past.setbacks(head, scene.name) if head else ()
    shelves = archive.shelves(session_id) if times else ()
    return any(
        record.vanished in times
        for shelf in shelves
        if "" in shelf.stamps.get(scene.name, {}).values()
        for record in archive.records(session_id, shelf.number)
    )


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
