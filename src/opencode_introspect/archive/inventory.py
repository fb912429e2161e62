"""A pack's inventory: its groups in order, each with a weight that says how much it holds.

It is stored apart from the pack. When damage destroys the pack, the inventory tells which messages
were lost, and later whether they are all back.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from opencode_introspect.support import compression, jsonio

if TYPE_CHECKING:
    from opencode_introspect.model.records import Record

#: The weight of each group.
Inventory = dict[str, int]

#: The number of the inventory that says what a damaged session had before the damage.
BEFORE_DAMAGE = -1


def of_records(records: Iterable["Record"], order: Iterable[str] = ()) -> Inventory:
    """Weigh each group: the bytes of its fullest copy, and one more for each record in that.

    A weight does not depend on how many sources and versions there are. So one sound copy from
    anywhere makes up for a lost one. The mark `BROUGHT_IN` weighs nothing, as no other copy has it.
    """
    from opencode_introspect.model.records import BROUGHT_IN

    largest: dict[tuple[str, str, str, str], int] = {}
    for group, kind, key, _, body, source, _, _ in records:
        slot = (group, source, kind, key)
        if len(body) >= largest.get(slot, 0) and kind != BROUGHT_IN:
            largest[slot] = len(body) + 1
    by_copy: defaultdict[tuple[str, str], int] = defaultdict(int)
    for (group, source, _, _), weight in largest.items():
        by_copy[group, source] += weight
    weights = dict.fromkeys(order, 0)
    for (group, _), weight in by_copy.items():
        weights[group] = max(weights.get(group, 0), weight)
    return {group: weight for group, weight in weights.items() if weight}


def combined(inventories: Iterable[Inventory]) -> Inventory:
    """Merge inventories. Each group keeps its first position and its greatest weight."""
    weights: Inventory = {}
    for inventory in inventories:
        for group, weight in inventory.items():
            weights[group] = max(weights.get(group, 0), weight)
    return weights


def encode(session_id: str, number: int, inventory: Inventory) -> bytes:
    return compression.compress([jsonio.dumps([session_id, number, inventory])], level=1)


def decode(data: bytes) -> tuple[str, int, Inventory]:
    """Return the session, the pack's number and the inventory."""
    session_id, number, inventory = jsonio.loads(compression.decompress(data))
    return session_id, number, inventory
