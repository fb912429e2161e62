"""Number the messages that go back between those of a session, which OpenCode orders by `seq`."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.values import integer
from opencode_introspect.apps.opencode.writing.bundles import Bundle
from opencode_introspect.apps.opencode.writing.database import WritableDatabase

_INSTRUCTIONS = "instruction_state"


def make_room(target: WritableDatabase, bundle: Bundle) -> dict[str, int]:
    """The number for each message that the database lacks. Later messages move up if need be.

    After an older database was put in place, new messages have the numbers of the lost ones.
    """
    wanted = {
        row[batch.columns.index("id")]: row[batch.columns.index("seq")]
        for batch in bundle.batches
        if batch.table == kinds.SESSION_MESSAGE and "seq" in batch.columns
        for row in batch.rows
    }
    if not wanted:
        return {}
    sql = "SELECT id, seq FROM session_message WHERE session_id = ? ORDER BY seq"
    held = dict(target.rows.execute(sql, (bundle.id,)))

    numbers: dict[str, int] = {}
    last, shift = -1, 0
    for message_id in _merged_order(list(wanted), list(held)):
        if message_id in held:
            # All later messages move by as much, so the gaps between them stay.
            shift = max(shift, last + 1 - held[message_id])
            last = held[message_id] + shift
        else:
            last = max(wanted[message_id], last + 1)
        numbers[message_id] = last

    moves = {id_: (old, numbers[id_]) for id_, old in held.items() if numbers[id_] != old}
    for message_id, (_, new) in reversed(moves.items()):  # Last first, as a number is unique.
        target.update(kinds.SESSION_MESSAGE, {"id": message_id}, {"seq": new})
        if kinds.BLOB_REF in target.schema.columns:
            owner = {"session_id": bundle.id, "message_id": message_id}
            target.update(kinds.BLOB_REF, owner, {"seq": new})
    _move_instructions(target, bundle.id, list(moves.values()))
    return {id_: number for id_, number in numbers.items() if id_ not in held}


def _merged_order(wanted: list[str], held: list[str]) -> list[str]:
    """All of `held` in its order, with each other message after its predecessor in `wanted`."""
    added_after: dict[str | None, list[str]] = {None: [], **{id_: [] for id_ in held}}
    previous = None
    for message_id in wanted:
        if message_id in added_after:
            previous = message_id
        else:
            added_after[previous].append(message_id)
    order = added_after[None]
    for message_id in held:
        order += [message_id, *added_after[message_id]]
    return order


def _move_instructions(
    target: WritableDatabase, session_id: str, moves: list[tuple[int, int]]
) -> None:
    """2.x notes at which numbers it last told the model its instructions."""
    columns = ("epoch_start", "through_seq")
    if not set(columns).issubset(target.schema.columns.get(_INSTRUCTIONS, ())):
        return
    key = {"session_id": session_id}
    for name, value in (target.cells.get(_INSTRUCTIONS, key, columns) or {}).items():
        shifts = [new - old for old, new in moves if old <= (integer(value) or -1)]
        if shifts:
            target.update(_INSTRUCTIONS, key, {name: value + shifts[-1]})
