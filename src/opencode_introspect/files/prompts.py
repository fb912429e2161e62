"""Find the prompt that an action answered. Its text comes from the blocks of the search index."""

from bisect import bisect_right

from opencode_introspect.files import stored_actions
from opencode_introspect.search import blocks, layers
from opencode_introspect.support import compression
from opencode_introspect.support.database import Database

_MAX_LENGTH = 200
# Enough for that many characters of any script, with white space among them.
_BYTES_TO_READ = 8 * _MAX_LENGTH


class SessionPrompts:
    """The prompts of one session. Use it inside one transaction."""

    def __init__(self, index: Database, session: int) -> None:
        self._index, self._session = index, session
        rows = index.rows("SELECT oldest, prompts FROM file_actions WHERE session = ?", (session,))
        self._prompts = sorted(p for row in rows for p in stored_actions.decode_prompts(*row))
        self._texts: dict[str, str | None] = {}

    def last_before(self, time: int) -> str | None:
        """Return the start of the last prompt up to a time, on one line."""
        count = bisect_right(self._prompts, time, key=lambda prompt: prompt[0])
        if not count:
            return None
        prompt_time, part_id = self._prompts[count - 1]
        if part_id not in self._texts:
            self._texts[part_id] = self._read(prompt_time, part_id)
        return self._texts[part_id]

    def _read(self, time: int, part_id: str) -> str | None:
        sql = """SELECT fields, text FROM blocks JOIN block_data USING (id)
            WHERE session = ? AND layer = ? AND ? BETWEEN oldest AND +newest"""
        for fields, text in self._index.rows(sql, (self._session, layers.TALK, time)):
            for field in blocks.Fields(fields).of_part(part_id):
                if field.kind in ("prompt", "attached"):
                    return _shorten(compression.decompress(text)[field.start : field.end])
        return None


def _shorten(text: bytes) -> str:
    line = " ".join(text[:_BYTES_TO_READ].decode(errors="ignore").split())
    is_cut = len(line) > _MAX_LENGTH or len(text) > _BYTES_TO_READ
    return line[: _MAX_LENGTH - 1] + "…" if is_cut else line
