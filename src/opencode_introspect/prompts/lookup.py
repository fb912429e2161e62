"""Find the prompts of one session by time, in short form."""

from bisect import bisect_right
from functools import cache

from opencode_introspect.model.excerpt import start_of
from opencode_introspect.prompts import stored_text
from opencode_introspect.support.database import Database

_MAX_LENGTH = 200


class SessionPrompts:
    """The prompts of one session, by its number in the index. Use it inside one transaction."""

    def __init__(self, index: Database, session: int) -> None:
        sql = """SELECT time, text FROM prompts WHERE session = ? AND part_id IS NULL
            ORDER BY time, rowid"""
        self._rows = index.rows(sql, (session,))
        self._times = [time for time, _ in self._rows]
        self._start_of = cache(self._read)

    def answered_at(self, time: int) -> str | None:
        """Return the start of the last prompt up to a time, on one line."""
        count = bisect_right(self._times, time)
        return self._start_of(count - 1) if count else None

    def _read(self, position: int) -> str | None:
        _, text = self._rows[position]
        return start_of(stored_text.decode(text), _MAX_LENGTH) if text else None
