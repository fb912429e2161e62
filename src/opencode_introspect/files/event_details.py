"""Complete a touch from the text index, which has the ids and the words that rollups leave out."""

from bisect import bisect_right
from collections.abc import Iterator

from opencode_introspect.files import indexing
from opencode_introspect.files.indexing import FileRow
from opencode_introspect.search import blocks
from opencode_introspect.search.blocks import Field
from opencode_introspect.support import compression
from opencode_introspect.support.database import Database

_PROMPT_LENGTH = 200
# Room for that many characters of any script, and for blank space among them.
_PROMPT_BYTES = 8 * _PROMPT_LENGTH


class Lookups:
    """Those in one session. Use it inside one transaction."""

    def __init__(self, index: Database, session: int) -> None:
        self._index = index
        sql = "SELECT oldest, prompts FROM touches WHERE session = ?"
        held = index.rows(sql, (session,))
        self._prompts = sorted(prompt for row in held for prompt in indexing.prompts_in(*row))
        sql = "SELECT id, oldest, newest FROM blocks WHERE session = ?"
        self._blocks = index.rows(sql, (session,))
        self._fields: dict[int, list[Field]] = {}
        self._words: dict[int, str | None] = {-1: None}

    def message_id(self, touch: FileRow) -> str:
        ids = (field.message_id or "" for _, field in self._fields_at(touch.time) if field.tool)
        return next((id_ for id_ in ids if id_.endswith(touch.id_ending)), touch.id_ending)

    def prompt(self, touch: FileRow) -> str | None:
        """The start of the last prompt before it."""
        place = bisect_right(self._prompts, touch.time, key=lambda prompt: prompt[0]) - 1
        if place not in self._words:
            self._words[place] = self._said(*self._prompts[place])
        return self._words[place]

    def _said(self, time: int, id_ending: str) -> str | None:
        for block, field in self._fields_at(time):
            if field.kind in ("prompt", "attached") and (field.part_id or "").endswith(id_ending):
                text = compression.decompress(self._column(block, "text"))
                start = text[field.start : min(field.end, field.start + _PROMPT_BYTES)]
                words = " ".join(start.decode(errors="ignore").split())
                is_cut = len(words) > _PROMPT_LENGTH or field.start + len(start) < field.end
                return words[: _PROMPT_LENGTH - 1] + "…" if is_cut else words
        return None

    def _fields_at(self, time: int) -> Iterator[tuple[int, Field]]:
        for block in (id_ for id_, oldest, newest in self._blocks if oldest <= time <= newest):
            if block not in self._fields:
                self._fields[block] = list(blocks.Fields(self._column(block, "fields")))
            yield from ((block, field) for field in self._fields[block] if field.time == time)

    def _column(self, block: int, name: str) -> bytes:
        return self._index.value(f"SELECT {name} FROM block_data WHERE id = ?", (block,)) or b""
