"""Run `shrink`: make its plan, and with `--apply` also archive, rewrite and swap the database."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import apsw

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.losses import GONE, find_losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.database_facts import DamageError
from opencode_introspect.apps.opencode.repair import applying, preflight
from opencode_introspect.apps.opencode.salvage.into_archive import salvage_into
from opencode_introspect.apps.opencode.shrink import COMMAND, links, room, swap
from opencode_introspect.apps.opencode.shrink.access import Access
from opencode_introspect.apps.opencode.shrink.plan import ShrinkPlan
from opencode_introspect.apps.opencode.shrink.rewrite import rewrite
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.writing import store_files
from opencode_introspect.errors import NoDataError, WriteError
from opencode_introspect.recovery.disk_space import SPARE_BYTES, free_bytes
from opencode_introspect.recovery.journal import NO_SESSION, Journal, JournalEntry
from opencode_introspect.shrink.results import ShrinkReport
from opencode_introspect.support import words
from opencode_introspect.support.file_stamps import file_size, file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace


def shrink(
    workspace: Workspace, *, before: int | None, work_dir: str | None, apply: bool
) -> ShrinkReport:
    """Carry out `ocin shrink`. Without `apply`, only measure and plan."""
    try:
        state = StoreState(workspace, scan_records=False)
    except NoDataError:
        note = (
            f"`shrink` works only on OpenCode's data, and there is none in "
            f"{tilde(locate.data_folder())}."
        )
        return ShrinkReport(applied=False, actions=[], notes=[note])
    stamp = _stamp(state.database.path)
    plan = ShrinkPlan(state, before=before, work_dir=work_dir)
    planned = plan.report()
    if not apply:
        return planned
    if plan.obstacle and not planned.actions:
        raise WriteError(f"{plan.obstacle} Nothing was changed.")
    if not planned.actions:
        return planned

    workspace.close()
    preflight.require_no_deleted_file_in_use(state.path)
    preflight.require_closed(state.path, swap.WHY_OPENCODE_MUST_BE_CLOSED)
    room.require(planned.room, state="Nothing was changed.")
    freed = _delete(plan.leftovers)  # This comes first, as even the journal needs some room.
    with closing(Journal(workspace.storage.archive_path, NAME)) as journal, _explain_errors(state):
        freed += _delete_old_work_files(plan)
        notes = []
        if plan.link and plan.space:
            _require_unchanged(state.database.path, stamp)
            _move_back(plan, plan.link)
            state.workspace.look_again()
            state.database.path = os.path.realpath(state.path)
            stamp = _stamp(state.database.path)
        if plan.rewrites:
            notes += _archive(plan)
            plan.old.prove()
        if plan.space and plan.rewrites:  # The proof may have left nothing to do.
            _replace_database(plan, plan.space.event_diffs.total(), stamp, journal)
            size = file_size(state.path)
            freed += max(plan.space.size - size, 0)
            sizes = f"{words.file_size(plan.space.size)} to {words.file_size(size)}"
            notes.append(f"The database went from {sizes}.")
        else:
            journal.finish(_add_to_journal(plan, journal))
        _confirm_removed(plan)
    return planned._replace(
        applied=True, actions=plan.steps(), notes=notes + plan.outcome_notes(), freed=freed
    )


def _stamp(database: str) -> str:
    """Return a text that changes when the database is written to. A reader leaves an empty WAL."""
    wal = f"{database}-wal"
    return f"{file_stamp(database)} {file_stamp(wal) if file_size(wal) else ''}"


def _require_unchanged(database: str, stamp: str) -> None:
    if _stamp(database) != stamp:
        raise WriteError(
            f"Another program wrote to {tilde(database)} while `shrink` ran, so ocin did not "
            "replace it. Keep OpenCode closed, and run the command again."
        )


def _delete(files: dict[str, int]) -> int:
    """Delete some files, and return their total size."""
    for path in files:
        with suppress(FileNotFoundError):
            if os.name == "nt":  # Git makes them read-only, and Windows deletes no such file.
                os.chmod(path, 0o600)
            os.remove(path)
    return sum(files.values())


def _delete_old_work_files(plan: ShrinkPlan) -> int:
    for path in plan.old_work_files:
        store_files.remove_database(path)
    return sum(plan.old_work_files.values())


@contextmanager
def _explain_errors(state: StoreState) -> Iterator[None]:
    """Turn a failure into an error that says what state the database is in, and what to do."""
    try:
        yield
    except (apsw.Error, OSError, DamageError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        remedy = "Check that the disk has room and can be written to, then run the command again."
        if isinstance(error, apsw.BusyError):
            cause, remedy = "another program has opened it", "Close OpenCode, and try again."
        elif isinstance(error, apsw.FullError):
            cause = "the disk is full"
            remedy = "Make room, or add --work-dir with a folder on another disk."
        elif isinstance(error, DamageError | apsw.CorruptError | apsw.ConstraintError):
            cause = f"its copy failed the check ({error})"
            remedy = "Run `ocin doctor --deep` to see whether the database is damaged."
        where = "No session is lost, and OpenCode can use the database as before."
        if links.link_to_work_file(state.path):
            where = (
                f"The database is complete, but it is at {tilde(os.path.realpath(state.path))}. "
                "OpenCode finds it through a link, so keep that file."
            )
        raise WriteError(f"Cannot shrink {tilde(state.path)}: {cause}. {where} {remedy}") from error


def _archive(plan: ShrinkPlan) -> list[str]:
    """Save all that the old file can tell, and the new one cannot. Return notes for the user."""
    state = plan.state
    with applying.fresh_workspace(state.workspace) as workspace:
        workspace.sync()
        report = salvage_into(workspace, state.database.path, copy_wal=False)
    archive = state.look_at_archive_again()
    archive.db.run("PRAGMA wal_checkpoint(FULL)")  # Now not even a power cut loses it.
    # Only the old file's pages, and the sessions that go now, show whether these were deleted.
    losses = find_losses(state)
    absent = losses.lost.keys() - losses.in_opencode.keys()
    state.repair_notes.set_lost({session_id: losses.lost[session_id] for session_id in absent})
    state.repair_notes.add_deleted(losses.left_out_with(GONE))
    if not report.sessions:
        return []
    return [
        f"Salvage added deleted or undone turns of {words.count(report.sessions, 'session')} to "
        "the archive."
    ]


def _replace_database(plan: ShrinkPlan, diff_bytes: int, stamp: str, journal: Journal) -> None:
    """Write the compact database to a work file, and put it in the old one's place."""
    state, path = plan.state, plan.state.database.path
    room.require(plan.rooms(only_for_database=True), state="The database is as it was.")
    state.workspace.close()
    _require_unchanged(path, stamp)
    with swap.locked(path) as database, _work_file(plan) as work_file:
        rewrite(
            path,
            work_file,
            without=plan.old.going,
            work_bytes=plan.result_size + diff_bytes,
            reporter=state.workspace.reporter,
        )
        access = Access.of(path)
        # The logins in it must not become readable in a folder that others can enter.
        database.finish(work_file, access.private() if plan.work_dir else access)
        plan.notes.add_leaving(plan.old.going)
        plan_number = _add_to_journal(plan, journal)
        if not plan.work_dir:
            database.replace(path, work_file)
        elif free_bytes(path) > file_size(work_file) + SPARE_BYTES:
            with (
                closing(apsw.Connection(work_file)) as source,
                database.copy_beside(path, source, access) as copy,
            ):
                database.replace(path, copy)
        else:
            plan.notes.set_access(access)
            database.replace_with_link(work_file)
    if os.path.islink(path):
        _move_back(plan, path)
    journal.finish(plan_number)


@contextmanager
def _work_file(plan: ShrinkPlan) -> Iterator[str]:
    """Create an empty work file. Delete it afterwards, unless it has become the database."""
    if plan.work_dir:
        path = links.new_work_path(plan.work_dir)
        plan.notes.set_work_file(path)
        store_files.create_private(path)
    else:
        path = store_files.new_draft(plan.state.database.path)
    try:
        yield path
    finally:
        if os.path.realpath(plan.state.path) != path:
            store_files.remove_database(path)
        plan.notes.set_work_file(None)


def _move_back(plan: ShrinkPlan, link: str) -> None:
    """Replace the link in the database's place with a copy of the work file that it leads to."""
    work_file = os.path.realpath(link)
    access = plan.notes.access or Access.of(work_file).private()
    with (
        swap.locked(work_file) as database,
        database.copy_beside(link, database.connection, access) as copy,
    ):
        plan.notes.set_work_file(work_file)
        database.replace(link, copy)
        if os.name == "posix":  # While it is locked, so that no OpenCode starts to use it.
            os.remove(work_file)
    store_files.remove_database(work_file)
    plan.notes.set_work_file(None)


def _add_to_journal(plan: ShrinkPlan, journal: Journal) -> int:
    """Record the plan, even if it removes no session. Else `undo` would reverse an earlier one."""
    number = journal.begin(COMMAND, plan.state.path)
    entries = (
        JournalEntry(session=session_id, changes=[], fingerprint=None, files={}, loss=None)
        for session_id in (NO_SESSION, *plan.old.going)
    )
    journal.add(number, entries)
    return number


def _confirm_removed(plan: ShrinkPlan) -> None:
    """Let the archive see the new database, and note which sessions have left it."""
    if plan.space:
        workspace = plan.state.workspace
        applying.sync(workspace)
        still_there = workspace.storage.archive().fingerprints(plan.state.source_name)
        plan.notes.confirm_removed(plan.notes.leaving.keys() - still_there.keys())
