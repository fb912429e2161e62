"""OpenCode lists it, and cannot use it."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import refused_rows
from opencode_introspect.apps.opencode.program import dotted, version_of
from opencode_introspect.apps.opencode.stored_paths import is_absolute, is_accepted
from opencode_introspect.recovery.phrases import RECOVER, sessions
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support.words import count


def unreadable_record(scene: StoreState, _: Losses) -> Iterator[Problem]:
    if scene.refused:
        tables = sorted({table for found in scene.refused.values() for table, _ in found})
        message = (
            f"OpenCode refuses records of {sessions(scene.refused)} (in {', '.join(tables)}). "
            "One is enough to keep a session from opening or continuing, or a whole project "
            "from being listed."
        )
        if path := _foreign_folder(scene):
            message += f" One cause is the folder {path}, which is no path on this platform."
        yield Problem("unreadable-record", "error", message, tuple(scene.refused), RECOVER)
    elif scene.refused_projects:
        message = (
            f"OpenCode refuses a path of {count(len(scene.refused_projects), 'project')}, and one "
            "is enough to keep it from listing any project."
        )
        yield Problem("unreadable-record", "error", message, (), RECOVER)


def _foreign_folder(scene: StoreState) -> str | None:
    generation = scene.database.schema.generation
    folders = (scene.database.sessions[id_].directory for id_ in scene.refused)
    return next((f for f in folders if is_absolute(f) and not is_accepted(f, generation)), None)


def unfinished_tool_call(scene: StoreState, losses: Losses) -> Iterator[Problem]:
    ids = tuple(id_ for id_ in scene.scan.unfinished if id_ in losses.present)
    if ids and not scene.running:
        message = (
            f"OpenCode was stopped during a tool call in {sessions(ids)}. The call shows as "
            "running for good. Send a new prompt to carry on."
        )
        yield Problem("unfinished-tool-call", "info", message, ids)


def id_wrap(scene: StoreState, _: Losses) -> Iterator[Problem]:
    newest, ids = scene.newest_writer, []
    if not scene.uses_database:
        held = [s for h in scene.holdings.values() if h.store.live for s in h.sessions.values()]
        newest = max((version_of(session.version) for session in held), default=())
        ids = [s.id for s in held if s.created.timestamp() * 1000 < refused_rows.ID_WRAP]
    if not () < newest <= refused_rows.LAST_TO_ORDER_BY_ID:
        return
    if scene.is_examinable and scene.database.schema.generation == 1:
        ids = refused_rows.from_before_the_wrap(scene.database)
    if ids:
        message = (
            f"Message ids wrapped round on 2026-08-14. OpenCode {dotted(newest)} orders messages "
            f"by id, so it stops answering in {sessions(ids)} from before that. Upgrade to a "
            f"release after {dotted(refused_rows.LAST_TO_ORDER_BY_ID)}."
        )
        yield Problem("id-wrap", "warning", message, tuple(ids), "opencode upgrade")


def schema_newer(scene: StoreState, _: Losses) -> Iterator[Problem]:
    schema, installed = scene.database.schema, scene.installed
    if not scene.database.usable:
        return
    known = scene.newest_writer[:1] >= (schema.generation,)
    opener = dotted(scene.newest_writer) if known else f"{schema.generation}.x"
    if schema.unknown:
        message = (
            f"A newer OpenCode than ocin knows has migrated the database: {schema.unknown}. Only "
            f"that release opens it; the newest that started a session here is {opener}. ocin "
            "reads what it can and writes nothing. Upgrade both."
        )
        yield Problem("schema-newer", "warning", message)
    elif not scene.workspace.given and _is_too_old(scene):
        message = (
            f"The installed OpenCode {dotted(installed.version)} is older than the one that "
            f"migrated the database, and may refuse it. Use {opener} or later. Nothing is lost."
        )
        yield Problem("schema-newer", "warning", message, (), "opencode upgrade")


def _is_too_old(scene: StoreState) -> bool:
    schema, installed = scene.database.schema, scene.installed
    if not installed.version:
        return False
    if installed.version[0] < schema.generation:
        return not (schema.has_v1_tables and installed.has_database)
    if installed.version >= scene.newest_writer:
        return False
    return not installed.has_database or "" < installed.new_database[1] < schema.last_migration


CHECKS = (unreadable_record, unfinished_tool_call, id_wrap, schema_newer)
