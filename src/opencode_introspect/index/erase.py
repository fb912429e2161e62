"""Take sessions out of the index so that nothing made from their text stays."""

from collections.abc import Iterable

from opencode_introspect.index.update import remove
from opencode_introspect.search.signing import drop_segment
from opencode_introspect.support.database import Database


def erase(index: Database, session_ids: Iterable[str]) -> None:
    with index.writing():
        # A signature outlasts a block that was replaced, and then nothing tells whose text it had.
        for first, count in index.rows("SELECT first, count FROM segments"):
            drop_segment(index, first, count)
        for session_id in session_ids:
            remove(index, session_id)
    index.compact()
