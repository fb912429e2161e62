"""The log of what damage took from the archive. An entry stays until all of it is back."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.archive import inventory, schema
from opencode_introspect.archive.inventory import BEFORE_DAMAGE, Inventory
from opencode_introspect.support.database import Database

if TYPE_CHECKING:
    from opencode_introspect.model.records import Loss

#: Stands in the log for sessions that were lost together with their ids.
UNKNOWN_SESSIONS = ""


class Damage(NamedTuple):
    """One session's entry in the log."""

    #: When the damage was found, in Unix milliseconds.
    noticed: int
    #: The weight of the whole session before it.
    weight: int
    #: The user has accepted the loss, so it is no longer reported.
    dismissed: bool = False
    #: The session was restored with stand-in records in its gaps. Those weigh as much as the real
    #: ones, so from then on only a backup can heal it.
    restored: bool = False


class DamageLog:
    """The table of damaged sessions. Call the methods that write inside `db.writing()`."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def entries(self) -> dict[str, Damage]:
        rows = self.db.rows("SELECT session, noticed, weight, dismissed, restored FROM damage")
        return {row[0]: Damage(*row[1:]) for row in rows}

    def reported(self) -> dict[str, Damage]:
        """Return the entries that the user has not dismissed."""
        return {id_: damage for id_, damage in self.entries().items() if not damage.dismissed}

    def entry(self, session_id: str) -> Damage | None:
        sql = "SELECT noticed, weight, dismissed, restored FROM damage WHERE session = ?"
        rows = self.db.rows(sql, (session_id,))
        return Damage(*rows[0]) if rows else None

    def before_damage(self, session_id: str) -> Inventory:
        """Return the groups that a damaged session is known to have had."""
        return self._inventory(session_id, f"number = {BEFORE_DAMAGE}")

    def _inventory(self, session_id: str, condition: str) -> Inventory:
        sql = f"SELECT data FROM inventories WHERE session = ? AND {condition} ORDER BY number"
        with self.db.decompressing():
            rows = self.db.rows(sql, (session_id,))
            return inventory.combined(inventory.decode(data)[2] for (data,) in rows)

    def loss(self, session_id: str) -> "Loss | None":
        """Return what a session still lacks, or None if it is complete."""
        damage = self.entry(session_id)
        if damage is None:
            return None
        from opencode_introspect.model.records import Loss

        before = self.before_damage(session_id)
        weights_now = self._inventory(session_id, f"number != {BEFORE_DAMAGE}")
        incomplete = [
            group for group, weight in before.items() if weights_now.get(group, 0) < weight
        ]
        if not incomplete and sum(weights_now.values()) >= damage.weight:
            return None
        return Loss(tuple(before), frozenset(incomplete), bool(damage.dismissed))

    def add(self, session_id: str, damage: Damage, before: Inventory) -> None:
        """Log what a session had. It adds to any earlier entry, which keeps its time and state."""
        if earlier := self.entry(session_id):
            damage = earlier._replace(weight=max(earlier.weight, damage.weight))
        self.db.run(schema.insert("damage", on_conflict="REPLACE"), (session_id, *damage))
        before = inventory.combined([self.before_damage(session_id), before])
        self.db.run(
            """INSERT OR REPLACE INTO inventories (session, number, weight, data)
            VALUES (?, ?, 0, ?)""",
            (session_id, BEFORE_DAMAGE, inventory.encode(session_id, BEFORE_DAMAGE, before)),
        )

    def remove_healed(self, session_ids: Iterable[str], *, by_backup: bool = False) -> None:
        """Remove the entries of those sessions that have all their weights again."""
        for session_id in session_ids:
            damage = self.entry(session_id)
            if damage and (by_backup or not damage.restored) and self.loss(session_id) is None:
                self.remove(session_id)

    def mark_restored(self, session_ids: Iterable[str]) -> None:
        self.db.run_many("UPDATE damage SET restored = 1 WHERE session = ?", zip(session_ids))

    def remove(self, session_id: str) -> None:
        self.db.run("DELETE FROM damage WHERE session = ?", (session_id,))
        sql = "DELETE FROM inventories WHERE session = ? AND number = ?"
        self.db.run(sql, (session_id, BEFORE_DAMAGE))

    def dismiss(self, session_ids: Iterable[str]) -> None:
        self.db.run_many("UPDATE damage SET dismissed = 1 WHERE session = ?", zip(session_ids))
