"""Decide which messages the user undid, and which were lost."""

from itertools import groupby, pairwise, takewhile

from opencode_introspect.apps.opencode.reading import copy_ranking, subtasks
from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.reading.undo_evidence import UndoEvidence
from opencode_introspect.support.json_values import Json, label

_TYPES_INSIDE_A_TURN = (None, "assistant", "idle")


def mark_deleted(
    ordered: list[MergedMessage], copies: list[RankedCopy], evidence: UndoEvidence
) -> set[str]:
    """Mark the gone messages that an undo deleted, and return the ids of those proven lost.

    Evidence decides where there is any. Otherwise the position of the gap does.
    """
    runs = [list(run) for _, run in groupby(ordered, lambda message: message.gone)]
    lost: set[str] = set()
    if len(runs) < 2:
        return lost
    never_imported = subtasks.left_out_by_import(ordered) if copies[0].imported_at else set()
    for index, run in enumerate(runs):
        if not run[0].gone:
            continue
        following = runs[index + 1][0] if index + 1 < len(runs) else None
        _mark_by_position(run, following, copies)
        lost |= _proven_lost(run, following, evidence)
        not_undone = lost | _left_out_before_any_undo(run, never_imported)
        for message in run:
            if message.id in not_undone:
                message.reverted = False
            elif message.id in evidence.removed:
                message.reverted = True
        for copy in copies[1:]:
            if copy.copy.elsewhere:
                _mark_undone_there(run, copy, evidence)
        if index > 0 and run[0].reverted:
            _mark_last_parts(runs[index - 1][-1])
    return lost


def _left_out_before_any_undo(run: list[MergedMessage], never_imported: set[str]) -> set[str]:
    """Return the ids in a run of gone messages that only the import of 2.x has left out.

    An undo takes back all from a prompt on, so also a later command that 2.x never showed.
    """
    before_undo = takewhile(
        lambda m: m.id in never_imported or not (m.is_prompt and m.reverted), run
    )
    return {m.id for m in before_undo if m.id in never_imported and _is_in_v1_tables(m)}


def _is_in_v1_tables(message: MergedMessage) -> bool:
    return message.v1 is not None and message.v1.in_winning_copy is not None


def _main_record(message: MergedMessage) -> ChosenRecord | None:
    """Return the record that tells where a gone message is from, and when it vanished."""
    chosen = message.v2 or message.v1
    if (
        chosen is None
        and message.v1_parts
        and not any(part.in_winning_copy for part in message.v1_parts)
    ):
        return message.v1_parts[0]
    return chosen


def _vanished_at(message: MergedMessage) -> int:
    chosen = _main_record(message)
    return chosen.record.vanished if chosen else 0


def _proven_lost(
    run: list[MergedMessage], following: MergedMessage | None, evidence: UndoEvidence
) -> set[str]:
    """Return the ids in a run of gone messages that the evidence proves to be lost.

    A run can come from several events, such as an undo and a later loss. Each is judged alone.
    """
    events = [(vanished_at, list(messages)) for vanished_at, messages in groupby(run, _vanished_at)]
    lost: set[str] = set()
    for index, (vanished_at, gone) in enumerate(events):
        survivors = (
            messages[0] for later, messages in events[index + 1 :] if later > vanished_at > 0
        )
        lost.update(message.id for message in evidence.lost(gone, next(survivors, following)))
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
        prompts = [message for message in run if message.is_prompt]
        could_be_undo = run[0].is_prompt and all(
            prompt.created <= winner.updated for prompt in prompts
        )
    if not could_be_undo:
        return
    newer_sources = copy_ranking.up_to_date_sources(copies)
    for message in run:
        if (chosen := _main_record(message)) is None:
            continue
        vanished = chosen.record.vanished
        is_in_newer_source = chosen.record.source in newer_sources and not vanished
        # An undo deletes at the next prompt. Restoring a backup deletes before it.
        was_rolled_back = (
            following and following.created > vanished and vanished in winner.rollback_times
        )
        message.reverted = not (was_rolled_back or is_in_newer_source)


def _mark_undone_there(run: list[MergedMessage], copy: RankedCopy, evidence: UndoEvidence) -> None:
    """Judge the gone messages of another machine's copy by the gaps in that copy."""
    source = copy.copy.source
    theirs = [m for m in run if (main := _main_record(m)) and main.record.source == source]
    runs = [list(same) for _, same in groupby(theirs, lambda message: bool(_vanished_at(message)))]
    for missing, following in pairwise(runs):
        if _vanished_at(missing[0]) and not evidence.lost(missing, following[0]):
            _mark_by_position(missing, following[0], [copy])


def _mark_last_parts(message: MergedMessage) -> None:
    """Mark a message's vanished last parts as undone. An undo can start inside a message."""
    last_first = reversed(message.ordered_v1_parts())
    for part in takewhile(lambda part: not part.in_winning_copy, last_first):
        if part.record.vanished:
            message.reverted_from = part.record.key


def mark_pending(ordered: list[MergedMessage], revert: Json) -> None:
    """Mark the messages from the session's `revert` marker on.

    Undone messages stay in the store until the next prompt.
    """
    ids = [message.id for message in ordered] if revert else []
    if revert.get("messageID") in ids:
        first = ids.index(revert["messageID"])
        ordered[first].reverted_from = label(revert.get("partID"))
        if ordered[first].reverted_from:  # The start of that message stays.
            first += 1
        for message in ordered[first:]:
            message.reverted = True


def mark_removed(ordered: list[MergedMessage], winner: RankedCopy, removed_ids: set[str]) -> None:
    """Mark the messages and parts that salvage found logged as undone, unless they are back."""
    for message in ordered:
        if message.id in removed_ids and (message.gone or not winner.still_in_source):
            message.reverted = True
        undone_ids, kept_ids = [], []
        for chosen in message.v1_parts:
            is_back = chosen.in_winning_copy and winner.still_in_source
            if chosen.record.key in removed_ids and not is_back:
                undone_ids.append(chosen.record.key)
            else:
                kept_ids.append(chosen.record.key)
        # An undo removes only the last parts of a message.
        if undone_ids and min(undone_ids) > max(kept_ids, default=""):
            message.reverted_from = min(undone_ids)
