"""Measure how far the index lags behind the archive."""

from collections.abc import Collection

from opencode_introspect.archive.store import Archive
from opencode_introspect.index import catalog
from opencode_introspect.support.database import Database

#: About this many changed sessions, or bytes of new ones, are indexed in half a second.
_FEW_SESSIONS = 40
_FEW_BYTES = 12_000_000


def outdated_by_app(archive: Archive, index: Database) -> dict[str, list[str]]:
    """List each app's sessions that the archive has in a later state than the index."""
    indexed = dict(index.rows("SELECT id, token FROM sessions"))
    outdated = {
        session_id
        for session_id, token in archive.session_tokens().items()
        if indexed.get(session_id) != token
    }
    if not outdated:
        return {}
    app_names = {source.app for source in archive.sources().values()}
    return {name: list(outdated & archived_ids(archive, [name])) for name in app_names}


def archived_ids(archive: Archive, app_names: Collection[str]) -> set[str]:
    """Return the ids of all archived sessions of some apps."""
    return {session_id for name in app_names for session_id, *_ in archive.every_copy(name)}


def apps_far_behind(archive: Archive, index: Database) -> set[str]:
    """Name the apps whose archived sessions would take long to index."""
    return {
        name
        for name, ids in outdated_by_app(archive, index).items()
        if len(ids) > _FEW_SESSIONS
        or archive.size(set(ids) - catalog.by_ids(index, ids).keys()) > _FEW_BYTES
    }
