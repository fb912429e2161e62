"""Merge the copies of a session by id into one ordered list of messages, still as raw records."""

from collections import defaultdict
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import copy_ranking, gaps, order, sessions, undone
from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.entries import MergedMessage, Piece
from opencode_introspect.apps.opencode.reading.evidence import UndoEvidence
from opencode_introspect.apps.opencode.reading.version_choice import Chooser
from opencode_introspect.apps.opencode.values import Json, column_object, integer
from opencode_introspect.model.records import Record, Stored
from opencode_introspect.support import jsonio

_QUEUES = (kinds.SESSION_INBOX, kinds.SESSION_INPUT)
_MESSAGES = (kinds.MESSAGE, kinds.SESSION_MESSAGE, *_QUEUES)
_PIECES = (kinds.PART, kinds.SESSION_PART)
_FILES = (kinds.SPILL, kinds.BLOB)
_SWITCHES = ("agent-switched", "model-switched")


class Merged(NamedTuple):
    id: str
    #: Best first.
    standings: list[RankedCopy]
    #: The session under its columns' names; empty if no copy has a readable one.
    row: Json
    entries: list[MergedMessage]
    #: Prompts that wait for delivery.
    queued: list[Piece]
    #: Spill files and blobs by key.
    files: dict[str, Record]
    problems: list[str]
    evidence: UndoEvidence
    #: The gone messages of which it is proven that no undo deleted them.
    proven_lost: set[str]


def merge(stored: Stored) -> Merged:
    standings = copy_ranking.ranked(stored)
    primary = standings[0]
    row = copy_ranking.fill_blanks(primary.row, [standing.row for standing in standings[1:]])
    chooser = Chooser(stored.id, standings)

    slots: defaultdict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in gaps.with_proven_starts(stored.records):
        # Version 0.2 put a `~` in the ids that it made up. Reading the export again replaced them.
        if not (record.vanished and "~" in record.group + record.key):
            slots[record[:3]].append(record)
    entries: dict[str, MergedMessage] = {}
    queued, files, removed, lost = [], {}, set(), []
    for (group, kind, key), versions in slots.items():
        if kind in _PIECES:
            entry = entries.get(group) or entries.setdefault(group, MergedMessage(group))
            (entry.parts if kind == kinds.PART else entry.items).append(chooser.best(versions))
        elif kind in _QUEUES:
            queued.append(chooser.best(versions))
        elif kind in _MESSAGES:
            entry = entries.get(key) or entries.setdefault(key, MergedMessage(key))
            if kind == kinds.MESSAGE:
                entry.v1 = chooser.best(versions)
            else:
                entry.v2 = chooser.best(versions)
        elif kind == kinds.REMOVAL:
            removed.add(key)
        elif kind == kinds.LOSS:
            lost.append(versions[-1])
        elif kind in _FILES:
            files[key] = max(versions, key=lambda record: len(record.body))
        elif kind in kinds.SESSIONS and sessions.row_of(versions[-1]) is None:
            chooser.complain(versions[-1], mended=bool(row))

    for piece in queued:
        if piece.record.key not in entries and (prompt := _as_delivered(piece)):
            entries.setdefault(piece.record.key, MergedMessage(piece.record.key)).v2 = prompt

    every = list(entries.values())
    if not primary.is_v2 and not any(e.v2 and e.v2_type not in _SWITCHES for e in every):
        # 1.15 logs switches beside ordinary messages, which name their agent and model anyway.
        every = [entry for entry in every if entry.v1 or entry.parts or not entry.v2]
    ordered = order.arrange(every, standings)
    evidence = UndoEvidence(stored.records, primary, ordered)
    proven_lost = undone.mark_deleted(ordered, standings, evidence)
    undone.mark_pending(ordered, column_object(row.get("revert")))
    if removed:
        undone.mark_removed(ordered, primary, removed)
    gaps.mark(ordered, [record for record in lost if record.key not in removed])
    waiting = [piece for piece in queued if piece.record.key not in entries]
    return Merged(
        stored.id, standings, row, ordered, waiting, files, chooser.problems, evidence, proven_lost
    )


def _as_delivered(piece: Piece) -> Piece | None:
    """The message that a queued prompt became, if it was delivered. It is for when that is lost."""
    queued = piece.record.columns
    if (number := integer(queued.get("promoted_seq"))) is None or not piece.data:
        return None
    created = integer(queued.get("time_created")) or 0
    data = {"time": {"created": created}} | piece.data
    columns = {name: queued.get(name) for name in ("id", "session_id")}
    columns |= {"type": "user", "seq": number, "time_created": created}
    record = piece.record._replace(
        kind=kinds.SESSION_MESSAGE, columns=columns, body=jsonio.dumps(data)
    )
    return Piece(record, data, piece.own and record)
