"""Tell the messages that the user undid from those that were lost."""

from itertools import groupby, takewhile

from opencode_introspect.apps.opencode.reading import copy_ranking
from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.entries import MergedMessage, Piece
from opencode_introspect.apps.opencode.reading.evidence import UndoEvidence
from opencode_introspect.apps.opencode.values import Json, label

_IN_A_TURN = (None, "assistant", "idle")


def mark_deleted(
    ordered: list[MergedMessage], standings: list[RankedCopy], evidence: UndoEvidence
) -> set[str]:
    """Mark the gone messages that an undo deleted. Returns the ids of those proven to be lost.

    Evidence decides where there is any. Otherwise the place of the gap does.
    """
    runs = [list(run) for _, run in groupby(ordered, lambda entry: entry.gone)]
    lost: set[str] = set()
    if len(runs) < 2:
        return lost
    for index, run in enumerate(runs):
        if not run[0].gone:
            continue
        following = runs[index + 1][0] if index + 1 < len(runs) else None
        _mark_by_place(run, following, standings)
        lost |= _proven_lost(run, following, evidence)
        for entry in run:
            if entry.id in lost:
                entry.reverted = False
            elif entry.id in evidence.removed:
                entry.reverted = True
        if index and run[0].reverted:
            _mark_last_parts(runs[index - 1][-1])
    return lost


def _piece(entry: MergedMessage) -> Piece | None:
    """The record that tells where a gone message is from, and when it vanished."""
    piece = entry.v2 or entry.v1
    if piece is None and entry.parts and not any(part.own for part in entry.parts):
        return entry.parts[0]
    return piece


def _vanished(entry: MergedMessage) -> int:
    piece = _piece(entry)
    return piece.record.vanished if piece else 0


def _proven_lost(
    run: list[MergedMessage], following: MergedMessage | None, evidence: UndoEvidence
) -> set[str]:
    """One run can hold several events, such as an undo and a later loss. Each is judged alone."""
    events = [(when, list(entries)) for when, entries in groupby(run, _vanished)]
    lost: set[str] = set()
    for index, (when, gone) in enumerate(events):
        outlived = (entries[0] for later, entries in events[index + 1 :] if later > when > 0)
        lost.update(entry.id for entry in evidence.lost(gone, next(outlived, following)))
    return lost


def _mark_by_place(
    run: list[MergedMessage], following: MergedMessage | None, standings: list[RankedCopy]
) -> None:
    """An undo deletes the end of a session, and a prompt follows. Any other gap is a loss."""
    primary = standings[0]
    if following:
        could_be_undo = following.is_prompt or following.v2_type not in _IN_A_TURN
    else:
        # A store that was put back from a backup ends early too, but it also is older.
        prompts = [entry for entry in run if entry.is_prompt]
        could_be_undo = run[0].is_prompt and all(e.created <= primary.updated for e in prompts)
    if not could_be_undo:
        return
    as_new = copy_ranking.as_new(standings)
    for entry in run:
        if (piece := _piece(entry)) is None:
            continue
        vanished = piece.record.vanished
        is_held_elsewhere = piece.record.source in as_new and not vanished
        # An undo deletes at the next prompt. A backup that was put back did so before it.
        too_early = following and following.created > vanished and vanished in primary.setbacks
        entry.reverted = not (too_early or is_held_elsewhere)


def _mark_last_parts(entry: MergedMessage) -> None:
    """An undo can start in the middle of a message."""
    for part in takewhile(lambda part: not part.own, reversed(entry.ordered_parts())):
        if part.record.vanished:
            entry.reverted_from = part.record.key


def mark_pending(ordered: list[MergedMessage], revert: Json) -> None:
    """Until the next prompt, undone messages stay in the store behind a marker."""
    ids = [entry.id for entry in ordered] if revert else []
    if revert.get("messageID") in ids:
        first = ids.index(revert["messageID"])
        ordered[first].reverted_from = label(revert.get("partID"))
        for entry in ordered[first + bool(ordered[first].reverted_from) :]:
            entry.reverted = True


def mark_removed(ordered: list[MergedMessage], primary: RankedCopy, removed: set[str]) -> None:
    """Mark the messages and parts that salvage found logged as undone, unless they are back."""
    for entry in ordered:
        if entry.id in removed and (entry.gone or not primary.held):
            entry.reverted = True
        undone = (p for p in entry.parts if p.record.key in removed)
        keys = [piece.record.key for piece in undone if not (piece.own and primary.held)]
        if keys and min(keys) > max(
            (p.record.key for p in entry.parts if p.record.key not in keys), default=""
        ):
            entry.reverted_from = min(keys)
