"""Tell the messages that the user undid from those that were lost."""

from itertools import groupby, takewhile

from opencode_introspect.apps.opencode.reading import copy_ranking
from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.reading.undo_evidence import UndoEvidence
from opencode_introspect.apps.opencode.values import Json, label

_TYPES_INSIDE_A_TURN = (None, "assistant", "idle")


def mark_deleted(
    ordered: list[MergedMessage], copies: list[RankedCopy], evidence: UndoEvidence
) -> set[str]:
    """Mark the gone messages that an undo deleted, and return the ids of those proven lost.

    Evidence decides where there is any. Otherwise the position of the gap does.
    """
    runs = [list(run) for _, run in groupby(ordered, lambda entry: entry.gone)]
    lost: set[str] = set()
    if len(runs) < 2:
        return lost
    for index, run in enumerate(runs):
        if not run[0].gone:
            continue
        following = runs[index + 1][0] if index + 1 < len(runs) else None
        _mark_by_position(run, following, copies)
        lost |= _proven_lost(run, following, evidence)
        for entry in run:
            if entry.id in lost:
                entry.reverted = False
            elif entry.id in evidence.removed:
                entry.reverted = True
        if index > 0 and run[0].reverted:
            _mark_last_parts(runs[index - 1][-1])
    return lost


def _main_piece(entry: MergedMessage) -> ChosenRecord | None:
    """Return the record that tells where a gone message is from, and when it vanished."""
    piece = entry.v2 or entry.v1
    if piece is None and entry.parts and not any(part.own for part in entry.parts):
        return entry.parts[0]
    return piece


def _vanished_at(entry: MergedMessage) -> int:
    piece = _main_piece(entry)
    return piece.record.vanished if piece else 0


def _proven_lost(
    run: list[MergedMessage], following: MergedMessage | None, evidence: UndoEvidence
) -> set[str]:
    """Return the ids in a run of gone messages that the evidence proves to be lost.

    A run can come from several events, such as an undo and a later loss. Each is judged alone.
    """
    events = [(vanished_at, list(entries)) for vanished_at, entries in groupby(run, _vanished_at)]
    lost: set[str] = set()
    for index, (vanished_at, gone) in enumerate(events):
        survivors = (
            entries[0] for later, entries in events[index + 1 :] if later > vanished_at > 0
        )
        lost.update(entry.id for entry in evidence.lost(gone, next(survivors, following)))
    return lost


def _mark_by_position(
    run: list[MergedMessage], following: MergedMessage | None, copies: list[RankedCopy]
) -> None:
    """Mark a run of gone messages as undone if it is where an undo would leave a gap.

    An undo deletes the end of a session, and a prompt follows. Any other gap is a loss.
    """
    winner = copies[0]
    if following:
        could_be_undo = following.is_prompt or following.v2_type not in _TYPES_INSIDE_A_TURN
    else:
        # A store that was restored from a backup ends early too, but it also is older.
        prompts = [entry for entry in run if entry.is_prompt]
        could_be_undo = run[0].is_prompt and all(e.created <= winner.updated for e in prompts)
    if not could_be_undo:
        return
    newer_sources = copy_ranking.up_to_date_sources(copies)
    for entry in run:
        if (piece := _main_piece(entry)) is None:
            continue
        vanished = piece.record.vanished
        is_held_elsewhere = piece.record.source in newer_sources and not vanished
        # An undo deletes at the next prompt. Restoring a backup deletes before it.
        was_rolled_back = (
            following and following.created > vanished and vanished in winner.rollback_times
        )
        entry.reverted = not (was_rolled_back or is_held_elsewhere)


def _mark_last_parts(entry: MergedMessage) -> None:
    """Mark a message's vanished last parts as undone. An undo can start inside a message."""
    for part in takewhile(lambda part: not part.own, reversed(entry.ordered_parts())):
        if part.record.vanished:
            entry.reverted_from = part.record.key


def mark_pending(ordered: list[MergedMessage], revert: Json) -> None:
    """Mark the messages from the session's `revert` marker on.

    Undone messages stay in the store until the next prompt.
    """
    ids = [entry.id for entry in ordered] if revert else []
    if revert.get("messageID") in ids:
        first = ids.index(revert["messageID"])
        ordered[first].reverted_from = label(revert.get("partID"))
        if ordered[first].reverted_from:  # The start of that message stays.
            first += 1
        for entry in ordered[first:]:
            entry.reverted = True


def mark_removed(ordered: list[MergedMessage], winner: RankedCopy, removed_ids: set[str]) -> None:
    """Mark the messages and parts that salvage found logged as undone, unless they are back."""
    for entry in ordered:
        if entry.id in removed_ids and (entry.gone or not winner.held):
            entry.reverted = True
        undone_ids, kept_ids = [], []
        for piece in entry.parts:
            is_back = piece.own and winner.held
            if piece.record.key in removed_ids and not is_back:
                undone_ids.append(piece.record.key)
            else:
                kept_ids.append(piece.record.key)
        # An undo removes only the last parts of a message.
        if undone_ids and min(undone_ids) > max(kept_ids, default=""):
            entry.reverted_from = min(undone_ids)
