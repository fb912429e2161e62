"""Check that it is safe to write, before the first write."""

import os

from opencode_introspect.apps.opencode import processes
from opencode_introspect.apps.opencode.doctor.deleted_while_open import (
    SAVE_BY_EXPORT,
    deleted_file_warning,
    rescue_command,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.repair.plans import Plan
from opencode_introspect.errors import WriteError
from opencode_introspect.recovery.disk_space import require_room

# Ids and indexes need space too, and each transaction is written to the WAL first.
_SIZE_FACTOR = 1.5
# OpenCode waits 5 s for a lock, and a session is written in one transaction.
_LARGEST_WHILE_RUNNING = 100_000_000

NEEDS_PROGRAM = (
    "ocin needs OpenCode 1.2 or later to create a database, and did not find it. Name the program "
    "with --opencode PATH."
)
NEEDS_V2_DATABASE = (
    "Sessions from OpenCode 2.x need a database that 2.x created, and ocin did not find OpenCode "
    "2.x. Name a 2.x program with --opencode PATH."
)
NEEDS_V2 = (
    "ocin needs OpenCode 2.x to convert sessions from 1.x, and did not find it. Name the program "
    "with --opencode PATH."
)


def require_no_deleted_file_in_use(database: str) -> None:
    """Stop if OpenCode still runs on a deleted database, which must be rescued first."""
    if holders := processes.deleted_but_open(os.path.realpath(database)):
        command = rescue_command(holders)
        first_step = f"Save it first:\n  {command}" if command else SAVE_BY_EXPORT
        raise WriteError(
            f"{deleted_file_warning(holders)} Nothing was changed. {first_step}\n"
            "Then close OpenCode (for 2.x, also run `opencode service stop`), and try again."
        )


def require_closed(database: str, why: str) -> None:
    """Stop if another process has the database open. `why` explains that in the error.

    Call this only while this process has no connection to the database.
    """
    if pids := processes.holders(os.path.realpath(database)):
        pid_note = f" (pid {', '.join(map(str, pids))})" if all(pids) else ""
        raise WriteError(
            f"OpenCode{pid_note} has the database open, and {why}. Nothing was changed.\n"
            "Close OpenCode (for 2.x, also run `opencode service stop`), then try again."
        )


def require_ready_to_write(state: StoreState, plan: Plan) -> None:
    """Stop if the disk is too full, or if a large session would hold up a running OpenCode."""
    archive = state.workspace.archive
    needed = archive.size(plan.restore) * _SIZE_FACTOR
    reusable = 0 if plan.replace else state.database.free_bytes
    require_room(os.path.dirname(state.database.path), max(needed - reusable, 0))
    sizes = (archive.size([session_id]) for session_id in plan.restore)
    if state.running_pids and max(sizes, default=0) > _LARGEST_WHILE_RUNNING:
        state.workspace.close()
        require_closed(state.path, "one session is too large to write while OpenCode runs")
