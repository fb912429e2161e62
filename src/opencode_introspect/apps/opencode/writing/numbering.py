"""Choose `seq` numbers for messages that go back into a 2.x session, which sorts by them."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.writing.bundles import Bundle
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.support.json_values import integer

_INSTRUCTIONS = "instruction_state"


def make_room(target: WritableDatabase, bundle: Bundle) -> dict[str, int]:
    """Return a number for each message that the database lacks, moving later ones up if needed.

    That is needed after an older database was put in place, as new messages then got the numbers of
    the lost ones.
    """
    wanted: dict[str, int] = {}
    for batch in bundle.batches:
        if batch.table == kinds.SESSION_MESSAGE and "seq" in batch.columns:
            id_column, seq_column = batch.columns.index("id"), batch.columns.index("seq")
            wanted |= {row[id_column]: row[seq_column] for row in batch.rows}
    if not wanted:
        return {}
    sql = "SELECT id, seq FROM session_message WHERE session_id = ? ORDER BY seq"
    existing = dict(target.rows.execute(sql, (bundle.id,)))

    numbers: dict[str, int] = {}
    last, shift = -1, 0
    for message_id in _merged_order(list(wanted), list(existing)):
        if message_id in existing:
            # All later messages move by as much, so the gaps between them stay.
            shift = max(shift, last + 1 - existing[message_id])
            last = existing[message_id] + shift
        else:
            last = max(wanted[message_id], last + 1)
        numbers[message_id] = last

    moves = {
        message_id: (old, numbers[message_id])
        for message_id, old in existing.items()
        if numbers[message_id] != old
    }
    for message_id, (_, new) in reversed(moves.items()):  # Last first, as a number is unique.
        target.update(kinds.SESSION_MESSAGE, {"id": message_id}, {"seq": new})
        if kinds.BLOB_REF in target.schema.columns:
            owner = {"session_id": bundle.id, "message_id": message_id}
            target.update(kinds.BLOB_REF, owner, {"seq": new})
    _move_instructions(target, bundle.id, list(moves.values()))
    return {
        message_id: number for message_id, number in numbers.items() if message_id not in existing
    }


def _merged_order(wanted: list[str], existing: list[str]) -> list[str]:
    """Merge two lists of ids. `existing` keeps its order, and a new id follows its predecessor."""
    added_after: dict[str | None, list[str]] = {
        None: [],
        **{message_id: [] for message_id in existing},
    }
    previous = None
    for message_id in wanted:
        if message_id in added_after:
            previous = message_id
        else:
            added_after[previous].append(message_id)
    order = added_after[None]
    for message_id in existing:
        order += [message_id, *added_after[message_id]]
    return order


def _move_instructions(
    target: WritableDatabase, session_id: str, moves: list[tuple[int, int]]
) -> None:
    """Shift the numbers at which 2.x last sent the model its instructions, to follow `moves`."""
    columns = ("epoch_start", "through_seq")
    if not set(columns).issubset(target.schema.columns.get(_INSTRUCTIONS, ())):
        return
    key = {"session_id": session_id}
    for name, value in (target.row_access.get(_INSTRUCTIONS, key, columns) or {}).items():
        shifts = [new - old for old, new in moves if old <= (integer(value) or -1)]
        if shifts:
            target.update(_INSTRUCTIONS, key, {name: value + shifts[-1]})
