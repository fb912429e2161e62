"""Checks for sessions that are not in the database that OpenCode reads."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor import salvage_need
from opencode_introspect.apps.opencode.doctor.deleted_while_open import (
    SAVE_BY_EXPORT,
    deleted_file_warning,
    rescue_command,
)
from opencode_introspect.apps.opencode.doctor.losses import (
    ELSEWHERE,
    GONE,
    JSON_ONLY,
    OTHER_DATABASE,
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.other_stores import JSON
from opencode_introspect.recovery.phrases import RECOVER, count_sessions, restore_command
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support import command_lines
from opencode_introspect.support.folders import tilde

_KEEP_CLOSED = "Keep OpenCode closed until then, because it may overwrite data that can be saved."


def deleted_while_open(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report a running OpenCode whose database file was deleted."""
    if state.deleted_file_holders:
        fix = rescue_command(state.deleted_file_holders)
        first_step = "First save it with the command below." if fix else SAVE_BY_EXPORT
        message = (
            f"{deleted_file_warning(state.deleted_file_holders)} {first_step} Then close OpenCode "
            "(for 2.x, also run `opencode service stop`). Then run `ocin recover`."
        )
        yield Problem("deleted-while-open", "error", message, (), fix)


def database_missing(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report a database file that is missing or empty, and say what can be put back."""
    database = state.database
    if not state.uses_database or database.state not in ("missing", "empty"):
        return
    if losses.lost and set(losses.lost) <= set(losses.foreign) and not database.wal_size:
        return  # This machine never had these sessions. `sessions_elsewhere` offers them.
    message = f"The database {tilde(state.path)} is {database.state}."
    if losses.lost:
        message += f" ocin can put {count_sessions(losses.lost)} back in a new database."
    if database.wal_size:
        message += (
            " Its write-ahead log is still there, and may hold sessions. `ocin recover` reads "
            f"them first, as `ocin salvage` does. {_KEEP_CLOSED}"
        )
    if losses.lost or database.wal_size:
        yield Problem("database-missing", "error", message, tuple(losses.lost), RECOVER)
    elif not (losses.archived or state.other_stores or state.deleted_file_holders or database.size):
        message += (
            " The archive has no sessions, so ocin has nothing to put back. It cannot undelete a "
            "file. If you have a backup or any copy of the database, add it to the archive. Then "
            "run `ocin recover`. If OpenCode keeps its data in another place, set XDG_DATA_HOME "
            "or OPENCODE_DB. Otherwise OpenCode starts with an empty database."
        )
        yield Problem("database-missing", "error", message, (), "ocin sync BACKUP")


def database_corrupt(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report a corrupt database: as an error if OpenCode uses it, else as a warning."""
    if state.database.state == "corrupt":
        message = (
            f"The database {tilde(state.path)} is corrupt ({state.database.damage}). "
            "`ocin salvage` copies its intact records to the archive. `ocin recover` does that "
            f"too. Then it renames the file and builds a new database. {_KEEP_CLOSED} Afterwards "
            "you may have to log in to your providers again."
        )
        affected = tuple({**losses.lost, **dict.fromkeys(state.database.sessions)})
        yield Problem("database-corrupt", "error", message, affected, RECOVER)
    for other in state.other_stores.values():
        if other.store.generation == "corrupt":
            message = f"{tilde(other.store.path)} is corrupt. OpenCode does not use it now."
            fix = command_lines.join(["ocin", "salvage", other.store.path])
            yield Problem("database-corrupt", "warning", message, (), fix)


def sessions_lost(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report sessions that an intact database lost, or whose old rows are in its pages."""
    lost = losses.lost_with(GONE)
    if lost and state.database.is_usable:
        yield Problem(GONE, "error", _explain_loss(lost, losses), lost, RECOVER)
    elif salvage_need.was_emptied(state, losses):
        message = (
            "The database has no sessions, but its free space holds traces of some. `ocin salvage` "
            f"copies them to the archive. Then `ocin recover` puts them back. {_KEEP_CLOSED}"
        )
        yield Problem(GONE, "error", message, (), "ocin salvage")
    elif salvage_need.was_mostly_emptied(state, losses):
        message = (
            "Most of the database is free space, which holds traces of removed sessions. If you "
            f"are missing any, `ocin salvage` copies them to the archive. {_KEEP_CLOSED}"
        )
        yield Problem(GONE, "warning", message, (), "ocin salvage")


def sessions_deleted(_: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report missing sessions that the user probably deleted, and that `recover` leaves out."""
    left_out = losses.left_out_with(GONE)
    if ambiguous := tuple(session_id for session_id in left_out if session_id in losses.ambiguous):
        message = (
            f"OpenCode does not have {count_sessions(ambiguous)} that ocin can still read. Two "
            "causes fit. If this was a deletion, do nothing: `recover` leaves deleted sessions "
            "out. If an older copy of the database was put in place, run the command below."
        )
        yield Problem(GONE, "info", message, ambiguous, restore_command(ambiguous))
    if deleted := tuple(
        session_id for session_id in left_out if session_id not in losses.ambiguous
    ):
        message = (
            f"OpenCode does not have {count_sessions(deleted)} that ocin can still read. That "
            "looks intended. `recover` does not put back sessions that you deleted."
        )
        yield Problem(GONE, "info", message, deleted, restore_command(deleted))


def _explain_loss(lost: tuple[str, ...], losses: Losses) -> str:
    """Describe each cause of the loss, with the number of sessions that it explains."""
    newest = [session_id for session_id in lost if session_id in losses.ambiguous]
    incomplete = [
        session_id for session_id in lost if session_id in losses.state.repair_notes.partial
    ]
    certain = [
        session_id
        for session_id in lost
        if session_id not in losses.ambiguous and session_id not in incomplete
    ]
    sentences = []
    if incomplete:
        sentences.append(
            f"An earlier repair put back only part of {count_sessions(incomplete)}. The archive "
            "now has more."
        )
    if certain:
        sentences.append(
            f"The database lost all or part of {count_sessions(certain)}. It was emptied, created "
            "again, or replaced by an older copy. ocin can put back what is missing."
        )
    if newest:
        sentences.append(
            f"The database lost its newest {count_sessions(newest)}, and shows no trace of a "
            "deletion. Two causes fit. If an older copy was put in place, run `ocin recover`. If "
            "you deleted a session, run `ocin forget SESSION`. That erases it from the archive, so "
            "it does not come back."
        )
    return " ".join(sentences)


def sessions_elsewhere(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report sessions and turns that were never in OpenCode on this machine."""
    if offered := losses.lost_with(ELSEWHERE):
        message = (
            f"The archive has {state.origins.describe(offered)} that OpenCode here does not have. "
            "Its database is new, rebuilt or not there yet, so `recover` adds them."
        )
        yield Problem(ELSEWHERE, "warning", message, offered, RECOVER)
    if others := losses.left_out_with(ELSEWHERE):
        message = (
            f"The archive has {state.origins.describe(others)}. OpenCode here never had them, so "
            "nothing is missing. Use `restore` to add any of them."
        )
        fix = restore_command(others)
        if len(others) > 1 and (machine := state.origins.machine_of(others)):
            fix = command_lines.join(["ocin", "restore", "--machine", machine])
        yield Problem(ELSEWHERE, "info", message, others, fix)
    if continued := tuple(
        session_id for session_id in losses.continued_elsewhere if session_id not in losses.lost
    ):
        message = (
            f"Another machine or database has later turns of {count_sessions(continued)}. "
            "`restore` adds them here."
        )
        yield Problem(ELSEWHERE, "info", message, continued, restore_command(continued))


def json_not_imported(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report sessions that are only in the JSON files of OpenCode 1.1 or older."""
    if lost := losses.lost_with(JSON_ONLY):
        message = (
            f"OpenCode never imported {count_sessions(lost)} from its old JSON files. Since "
            "version 1.2 it no longer reads those files. Nothing is lost."
        )
        yield Problem(JSON_ONLY, "error", message, lost, RECOVER)
    if deleted := losses.left_out_with(JSON_ONLY):
        message = (
            f"The old JSON files have {count_sessions(deleted)} that the database lacks. The rest "
            "of the project was imported, so this was probably a deletion."
        )
        yield Problem(JSON_ONLY, "info", message, deleted, restore_command(deleted))
    in_json = any(other.store.generation == JSON for other in state.other_stores.values())
    if in_json and not (
        state.uses_database or state.installed.path or state.workspace.source_paths
    ):
        message = (
            "The sessions are in JSON files, which only OpenCode 1.1 and older read. Later "
            "versions need a database. No `opencode` is on PATH, so ocin cannot check your "
            "version or create the database."
        )
        yield Problem(JSON_ONLY, "info", message, (), f"{RECOVER} --opencode PATH")


def other_database(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report sessions and turns that are in a database which OpenCode does not use now."""
    lost = losses.lost_with(OTHER_DATABASE)
    if not lost:
        return
    paths = [
        tilde(other.store.path)
        for other in state.other_stores.values()
        if other.store.generation != JSON and other.sessions.keys() & set(lost)
    ]
    missing = count_sessions(lost)
    if any(session_id in losses.in_opencode for session_id in lost):
        missing = f"all or the last turns of {missing}"
    message = (
        f"OpenCode uses {tilde(state.path)}, so it does not see {missing} in "
        f"{' and '.join(paths) or 'another database'}. This happens when you change the release "
        "channel, the package manager or OPENCODE_DB, or start OpenCode from a Snap or Flatpak "
        "app. Nothing is lost."
    )
    yield Problem(OTHER_DATABASE, "error", message, lost, RECOVER)


def v1_not_imported(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report sessions and turns that are only in the 1.x tables of a 2.x database."""
    if lost := losses.lost_with(V1_ONLY):
        message = (
            f"OpenCode 2.x lacks all or the last turns of {count_sessions(lost)} from 1.x. It "
            "imports from 1.x only once. Either you used 1.x after that, or the import stopped "
            "early. Nothing is lost."
        )
        yield Problem(V1_ONLY, "error", message, lost, RECOVER)


CHECKS = (
    deleted_while_open,
    database_missing,
    database_corrupt,
    sessions_lost,
    sessions_deleted,
    sessions_elsewhere,
    json_not_imported,
    other_database,
    v1_not_imported,
)
