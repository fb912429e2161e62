"""Which of a session's archived records belong in OpenCode."""

from functools import cached_property
from itertools import groupby, pairwise

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.reading import copy_ranking
from opencode_introspect.apps.opencode.reading.entries import MergedMessage, Piece
from opencode_introspect.apps.opencode.reading.merge import merge
from opencode_introspect.apps.opencode.validation.records import check_for
from opencode_introspect.apps.opencode.validation.v2 import MESSAGE
from opencode_introspect.apps.opencode.values import Json, number, parsed
from opencode_introspect.model.records import Record, Stored, is_salvaged

_ONLY_IN_REPLIES = ("tool", "reasoning", "step-start", "step-finish", "patch")


def has_parts_of_a_reply(entry: MergedMessage) -> bool:
    return any(part.data.get("type") in _ONLY_IN_REPLIES for part in entry.parts)


def _has(stored: Stored, *wanted: str) -> bool:
    return {record.kind for record in stored.records}.issuperset(wanted)


def _is_salvaged(piece: Piece | None) -> bool:
    return piece is not None and is_salvaged(piece.record.source)


def _updated(record: Record) -> float:
    return number(record.columns.get("time_updated"))


class Restorable:
    def __init__(
        self, stored: Stored, *, read_whole: bool = True, with_undone: bool = False
    ) -> None:
        """`read_whole`: no damage got in the way when its best copy was last archived."""
        self._with_undone = with_undone
        self.stored, self.merged, self._read_whole = stored, merge(stored), read_whole
        if not self.merged.standings[0].is_v2 and _has(stored, kinds.SESSION_V2, kinds.IMPORT):
            # 2.x had it and lost it. Only a counter left behind makes it pass for one of 1.x.
            records = [record for record in stored.records if record.kind != kinds.SEQUENCE]
            self.merged = merge(stored._replace(records=records))
        self.id, self.primary = stored.id, self.merged.standings[0]

    @cached_property
    def row(self) -> Json:
        """The session's row. A real one goes before one that an earlier repair made up."""
        row = self.merged.row
        return (copy_ranking.has_stand_in_row(row) and row_history.real_row(self.stored)) or row

    @cached_property
    def entries(self) -> list[MergedMessage]:
        """The messages to write, in order."""
        kept = list(self.merged.entries) if self._with_undone else self._without_undone()
        for entry in kept if len(self.stored.copies) > 1 and self.primary.held else ():
            entry.v1 = entry.v1 and self._latest(entry.v1, None)
            entry.v2 = entry.v2 and self._latest(entry.v2, entry.v2_type)
            entry.parts = [self._latest(part, None) for part in entry.parts]
        return kept

    def _without_undone(self) -> list[MergedMessage]:
        kept: list[MergedMessage] = []
        runs = [list(run) for _, run in groupby(self.merged.entries, lambda entry: entry.gone)]
        for run, following in zip(runs, [*runs[1:], []], strict=False):
            if not run[0].gone:
                kept += run
            elif run[0].id in self.merged.proven_lost or not self._is_left_by_undo(run, following):
                kept += [entry for entry in run if not entry.reverted]
        if removed := {r.key for r in self.stored.records if r.kind == kinds.REMOVAL}:
            kept = [entry for entry in kept if not (entry.reverted and entry.id in removed)]
            for entry in kept:
                entry.parts = [
                    p
                    for p in entry.parts
                    if p.record.key not in removed or (p.own and self.primary.held)
                ]
        evidence = self.merged.evidence
        for entry in kept if evidence.removed else ():
            entry.parts = [p for p in entry.parts if p.own or p.record.key not in evidence.removed]
        for entry, after in pairwise(kept):
            if after.is_prompt and not evidence.was_logged(after):
                _drop_undone_parts(entry, copy_ranking.as_new(self.merged.standings))
        return kept

    @property
    def undone(self) -> list[MergedMessage]:
        """The messages that are left out, as an undo deleted them."""
        kept = {entry.id for entry in self.entries}
        return [entry for entry in self.merged.entries if entry.id not in kept]

    def _latest(self, piece: Piece, kind: object) -> Piece:
        """A later state of the same row in another copy counts as a record that this one lacks."""
        if not (piece.own and (since := _updated(piece.own))):
            return piece
        latest = max(self.versions(piece.record), key=_updated)
        if (
            _updated(latest) <= since
            or latest.source == piece.own.source
            or is_salvaged(latest.source)
        ):
            return piece
        data = parsed(latest.body) or {}
        fits = check_for(latest.kind)(data | {"type": kind} if kind else data)
        return Piece(latest, data, None) if fits else piece

    def _is_left_by_undo(self, run: list[MergedMessage], following: list[MergedMessage]) -> bool:
        """Whether these are whole turns that an undo deleted, and of which traces stayed."""
        if not (following and following[0].is_prompt):
            return False
        if all(e.parts and not (e.v1 or e.parts[0].record.columns) for e in run):
            return not has_parts_of_a_reply(run[0])  # 1.1 deleted only the messages' own files.
        dug_up = all(_is_salvaged(entry.v1 or entry.v2) for entry in run)
        return dug_up and self._read_whole and run[0].is_prompt

    @property
    def is_partial(self) -> bool:
        """Some of it is known to be lost."""
        standing = (entry for entry in self.entries if not entry.reverted)
        return not self.merged.row or any(e.gap or not (e.v1 or e.v2) for e in standing)

    def has_parts(self, generation: int) -> bool:
        if generation == 2:
            return any(entry.v2 for entry in self.entries) and self.primary.is_v2
        return any(entry.parts for entry in self.entries)

    def has_gaps(self, generation: int) -> bool:
        """Whether the copy in use lacks records that were not undone."""
        if generation == 2:
            return any(e.v2 and not e.v2.own and e.v2_type in MESSAGE.choices for e in self.entries)
        pieces = (p for entry in self.entries for p in (entry.v1, *entry.parts) if p and p.data)
        return any(not p.own and check_for(p.record.kind)(p.data) for p in pieces)

    def once_in_v2(self) -> set[str]:
        return {entry.id for entry in self.merged.entries if entry.v2}

    def current(self, kind: str) -> list[Record]:
        """The records of one kind from the best copy that has any."""
        records = [r for r in self.stored.records if r.kind == kind and not r.superseded]
        for standing in self.merged.standings:
            if own := [record for record in records if record.source == standing.copy.source]:
                ended = standing.record.vanished if standing.record else 0
                return [record for record in own if record.vanished in (0, ended)]
        return []

    def versions(self, record: Record) -> list[Record]:
        """All versions of a record in all copies, newest first."""
        return self._slots.get(record[:3], [record])[::-1]

    @cached_property
    def _slots(self) -> dict[tuple[str, str, str], list[Record]]:
        slots: dict[tuple[str, str, str], list[Record]] = {}
        for record in self.stored.records:
            slots.setdefault(record[:3], []).append(record)
        return slots

    def spills(self) -> dict[str, bytes]:
        kept = {entry.id for entry in self.entries}
        files = self.merged.files.items()
        return {key: r.body for key, r in files if r.kind == kinds.SPILL and r.group in kept}


def _drop_undone_parts(entry: MergedMessage, as_new: set[str]) -> None:
    """An undo from the middle of a message deletes its last parts, and a prompt follows."""
    if any(part.own for part in entry.parts) and not all(part.own for part in entry.parts):
        entry.parts = entry.ordered_parts()
        while not (
            (last := entry.parts[-1]).own
            or _is_salvaged(last)
            or (last.record.source in as_new and not last.record.vanished)
        ):
            entry.parts.pop()
