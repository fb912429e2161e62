"""What must hold before the first write."""

import os

from opencode_introspect.apps.opencode import processes
from opencode_introspect.apps.opencode.doctor.deleted_while_open import adrift, rescue_command
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.repair.plans import Plan
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery.disk_space import require_room

# Ids and indexes come on top of the records, and a transaction is in the WAL before the database.
_SIZE_FACTOR = 1.5
# OpenCode waits 5 s for a lock, and a session is written in one transaction.
_LARGEST_BESIDE_OPENCODE = 100_000_000

NEEDS_PROGRAM = (
    "Only OpenCode can make a database that it will accept, and no `opencode` of version 1.2 or "
    "later is on PATH. Name it with --opencode PATH."
)
NEEDS_V2_DATABASE = (
    "Sessions of OpenCode 2.x need a database that 2.x made, and the `opencode` that was found, if "
    "any, is not that. Name a 2.x program with --opencode PATH."
)
NEEDS_V2 = (
    "Only OpenCode 2.x can convert sessions of 1.x, and the `opencode` on PATH, if any, is not "
    "that. Name it with --opencode PATH."
)


def require_none_adrift(database: str) -> None:
    if holders := processes.deleted_but_open(os.path.realpath(database)):
        raise WriteError(
            f"{adrift(holders)} Nothing was changed. Save it first:\n"
            f"  {rescue_command(holders)}\n"
            "Close OpenCode after that (for 2.x also: opencode service stop), and try again."
        )


def require_closed(database: str, why: str) -> None:
    """Call it while this process has no connection to the database."""
    if pids := processes.holders(os.path.realpath(database)):
        who = f" (pid {', '.join(map(str, pids))})" if all(pids) else ""
        raise WriteError(
            f"OpenCode{who} has the database open, and {why}. Nothing was changed.\n"
            "Close OpenCode (for 2.x also: opencode service stop), then run the command again."
        )


def check(scene: StoreState, plan: Plan) -> None:
    archive = scene.workspace.archive
    needed = archive.size(plan.restore) * _SIZE_FACTOR
    reusable = 0 if plan.replace else scene.database.free_bytes
    require_room(os.path.dirname(scene.database.path), max(needed - reusable, 0))
    if scene.running and any(
        archive.size([id_]) > _LARGEST_BESIDE_OPENCODE for id_ in plan.restore
    ):
        scene.workspace.close()
        require_closed(scene.path, "one session is too large to write without holding it up")
