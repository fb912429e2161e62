"""Erase forgotten sessions from the index."""

from collections.abc import Iterable

from opencode_introspect.index import features
from opencode_introspect.index.update import remove
from opencode_introspect.support.database import Database


def erase(index: Database, session_ids: Iterable[str]) -> None:
    """Remove sessions, and rewrite the file so that nothing made from their text stays in it."""
    with index.writing():
        for feature in features.load():
            if feature.erase:
                feature.erase(index)
        for session_id in session_ids:
            remove(index, session_id)
    index.compact()
