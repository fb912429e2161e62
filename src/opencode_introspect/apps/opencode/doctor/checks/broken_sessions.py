"""Checks for sessions that OpenCode lists, but cannot open or continue."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.program import dotted, version_of
from opencode_introspect.apps.opencode.stored_paths import is_absolute, is_accepted
from opencode_introspect.model.times import EPOCH
from opencode_introspect.recovery import stuck
from opencode_introspect.recovery.phrases import RECOVER, count_sessions
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import count

#: When the 48 bits of time in an id last wrapped to zero: 2026-08-14 11:19:55 UTC.
_ID_WRAP = 26 * 2**36
_LAST_VERSION_THAT_SORTS_BY_ID = (1, 18, 14)
_MAX_NAMED_FILES = 3


def unreadable_record(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report rows that fail OpenCode's validation."""
    if state.invalid_rows:
        tables = sorted({table for rows in state.invalid_rows.values() for table, _ in rows})
        message = (
            f"OpenCode refuses invalid records in {count_sessions(state.invalid_rows)} (tables: "
            f"{', '.join(tables)}). One invalid record can stop a session from opening or "
            "continuing. It can also break the session list of a whole project."
        )
        if path := _folder_of_another_platform(state):
            message += f" For example, the folder {path} is not a valid path on this platform."
        yield Problem("unreadable-record", "error", message, tuple(state.invalid_rows), RECOVER)
    elif state.invalid_projects:
        message = (
            f"OpenCode refuses an invalid path in {count(len(state.invalid_projects), 'project')}. "
            "Because of that, it cannot list any project."
        )
        yield Problem("unreadable-record", "error", message, (), RECOVER)


def damaged_file(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report JSON files that are empty, cut off or overwritten, as a crash leaves them."""
    if files := state.damaged_files:
        named = ", ".join(tilde(file.path) for file in files[:_MAX_NAMED_FILES])
        more = ", …" if len(files) > _MAX_NAMED_FILES else ""
        message = (
            f"OpenCode cannot read {count(len(files), 'damaged file')}: {named}{more}. One such "
            "file can hide a session, or stop it from opening."
        )
        ids = tuple(dict.fromkeys(file.session_id for file in files if file.session_id))
        yield Problem("damaged-file", "error", message, ids, RECOVER)


def _folder_of_another_platform(state: StoreState) -> str | None:
    """Return the first folder of an invalid session that is absolute only on another OS."""
    for session_id in state.invalid_rows:
        folder = state.database.sessions[session_id].directory
        if is_absolute(folder) and not is_accepted(folder, state.database.schema.generation):
            return folder
    return None


def session_stuck(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report sessions that no longer answer, because of something that they store."""
    return stuck.findings([revival.session for revival in state.revivals.values()])


def unfinished_tool_call(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report tool calls that are marked as running, although OpenCode is closed."""
    ids = tuple(
        session_id for session_id in state.scan.unfinished if session_id in losses.in_opencode
    )
    if ids and not state.running_pids:
        message = (
            f"OpenCode was stopped during a tool call in {count_sessions(ids)}. The call will "
            "always show as running. Send a new prompt to continue."
        )
        yield Problem("unfinished-tool-call", "info", message, ids)


def id_wrap(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report old sessions in which an OpenCode that sorts messages by id no longer answers."""
    newest, ids = state.newest_writer, []
    if not state.uses_database:
        live_stores = [other for other in state.other_stores.values() if other.store.live]
        in_use = [session for other in live_stores for session in other.sessions.values()]
        newest = max((version_of(session.version) for session in in_use), default=())
        dated = (session for session in in_use if session.created != EPOCH)
        ids = [session.id for session in dated if session.created.timestamp() * 1000 < _ID_WRAP]
    if not newest or newest > _LAST_VERSION_THAT_SORTS_BY_ID:
        return
    if state.can_check_rows and state.database.schema.generation == 1:
        ids = state.database.sessions_with_messages_before(_ID_WRAP)
    if ids:
        message = (
            f"OpenCode {dotted(newest)} no longer answers in {count_sessions(ids)} from before "
            "2026-08-14. It sorts messages by id, and ids started again from zero on that day. "
            f"Upgrade to a release after {dotted(_LAST_VERSION_THAT_SORTS_BY_ID)}."
        )
        yield Problem("id-wrap", "warning", message, tuple(ids), "opencode upgrade")


def schema_newer(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report a database whose schema is too new for ocin, or for the installed OpenCode."""
    schema = state.database.schema
    if not state.database.is_usable:
        return
    if state.newest_writer[:1] >= (schema.generation,):
        needed_version = dotted(state.newest_writer)
    else:  # It migrated the database, but has not started a session yet.
        needed_version = f"{schema.generation}.x"
    if schema.unknown_reason:
        message = (
            f"The database has a schema that is newer than ocin knows: {schema.unknown_reason}. An "
            "older OpenCode cannot open it either. The newest OpenCode that started a session "
            f"here is {needed_version}. ocin reads what it can and writes nothing. Upgrade ocin "
            "and OpenCode."
        )
        yield Problem("schema-newer", "warning", message)
    if not state.workspace.source_paths and _installed_is_too_old(state):
        message = (
            f"The installed OpenCode {dotted(state.installed.version)} cannot use the database, "
            f"because a newer release changed its schema. Use {needed_version} or later. Nothing "
            "is lost."
        )
        yield Problem("schema-newer", "error", message, (), "opencode upgrade")


def _installed_is_too_old(state: StoreState) -> bool:
    """Return whether the database has a migration unknown to the installed OpenCode."""
    schema, installed = state.database.schema, state.installed
    if not installed.version:
        return False
    if installed.version[0] < schema.generation:
        return not (schema.has_v1_tables and installed.supports_database)
    if installed.version >= state.newest_writer:
        return False
    if not installed.supports_database:
        return True
    _, last_known_migration = installed.new_database
    return bool(last_known_migration) and last_known_migration < schema.last_migration


CHECKS = (
    unreadable_record,
    damaged_file,
    session_stuck,
    unfinished_tool_call,
    id_wrap,
    schema_newer,
)
