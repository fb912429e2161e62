"""Of all the versions and copies of one record, pick the one to read."""

from opencode_introspect.apps.opencode.reading import copy_ranking
from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.entries import Piece
from opencode_introspect.apps.opencode.values import Json, obj, objects, parsed, parsed_and_cut
from opencode_introspect.model.records import UNREAD, Record, is_salvaged
from opencode_introspect.support import memory, nesting
from opencode_introspect.support.folders import tilde

_HUGE_BYTES = 100_000_000
WHOLE = 5


class Chooser:
    """Picks the version of a record to read, and notes those that cannot be read."""

    def __init__(self, session_id: str, standings: list[RankedCopy]) -> None:
        self.session_id = session_id
        self.problems: list[str] = []
        # Salvage only completes the next best copy, so the two win together.
        winners = standings[1::-1] if is_salvaged(standings[0].copy.source) else standings[:1]
        ranked = winners + standings[len(winners) :]
        self.ranks = {standing.copy.source: n for n, standing in enumerate(ranked)}
        # Rows that vanished along with their session were there to its end.
        self.held_until = {
            s.copy.source: (0, s.record.vanished if s.record else 0) for s in winners
        }

    def best(self, versions: list[Record]) -> Piece:
        if len(versions) == 1:
            record = versions[0]
            held = record.vanished in self.held_until.get(record.source, ())
            only = self._read(record) or self._unreadable(record)
            return Piece(record, only, record if held else None)

        versions = versions[::-1]  # The archive lists a record's newest version last.
        versions.sort(key=lambda record: self.ranks[record.source])
        first = versions[0]
        held = first.vanished in self.held_until.get(first.source, ())
        own = first if held else None
        chosen = None
        for record in versions:
            if not (data := self._read(record)):
                continue
            if chosen is None or richness(data) > richness(chosen.data):
                chosen = Piece(record, data, own)
            if richness(data) == WHOLE:
                break
        if chosen is None:
            return Piece(first, self._unreadable(first), own)
        if chosen.record is not first and parsed(first.body) is None:
            self.complain(first, mended=True)
        return chosen

    def _read(self, record: Record) -> Json | None:
        data, was_cut = parsed_and_cut(record.body)
        if was_cut:
            self.problems.append(
                f"The {record.kind} record {record.key} of {self.session_id} is nested more than "
                f"{nesting.DEEPEST} levels deep. What lies deeper is skipped."
            )
        return data

    def _unreadable(self, record: Record) -> Json:
        """What is left of a record that has no sound version."""
        is_huge = len(record.body) > _HUGE_BYTES or not memory.has_room(len(record.body))
        data = None if is_huge else parsed(record.body.decode(errors="replace").encode())
        if data is None:
            self.complain(record, mended=False)
        return data or {}

    def complain(self, record: Record, *, mended: bool) -> None:
        if not (mended and record.vanished):
            fault = "is empty" if not (record.body or record.columns) else "is not valid JSON"
            if record.body == UNREAD:
                fault = "needs more memory than is free"
            elif len(record.body) > memory.SMALL_BYTES:
                fault = (
                    f"has {len(record.body) // 10**6} MB, and is damaged or does not fit in memory"
                )
            self.problems.append(
                f"The {record.kind.removesuffix('_info')} record {record.key} of {self.session_id} "
                f"in {tilde(record.source)} {fault}. "
                + ("An earlier copy stands in for it." if mended else "Its bytes are archived.")
            )


def richness(data: Json) -> int:
    """How much a version of a record has. A fuller one wins over one that was emptied or cut."""
    if data.keys().isdisjoint(("type", "role", "time", "text")):
        return 0
    state, items = obj(data.get("state")), objects(data.get("content"))
    texts = [data.get("text"), state.get("output"), *(item.get("text") for item in items)]
    given = obj(state.get("input"))
    marked = (
        type(text) is str and text.startswith(copy_ranking.REDACTED)
        for text in (*texts, *given.values())
    )
    if any(marked) or given.keys() == {"redacted"}:
        return 1
    # A text item is empty for as long as it streams, so one that is not is enough.
    has_text = any(i.get("text") != "" for i in items) if "content" in data else "" not in texts
    is_reply = data.get("role") == "assistant" or "content" in data
    running = state.get("status") in ("pending", "running")
    if running or (is_reply and "completed" not in obj(data.get("time"))):
        return 2 + has_text
    return WHOLE if has_text else WHOLE - 1
