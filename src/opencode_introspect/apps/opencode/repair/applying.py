"""Run a repair: make its plan, and with `--apply` also archive, write and verify."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.deleted_while_open import deleted_file_warning
from opencode_introspect.apps.opencode.doctor.losses import V1_ONLY, Losses, find_losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.database_facts import DatabaseFacts
from opencode_introspect.apps.opencode.repair import advice, json_store, new_database, preflight
from opencode_introspect.apps.opencode.repair.executor import Executor
from opencode_introspect.apps.opencode.repair.outcome import WriteOutcome
from opencode_introspect.apps.opencode.repair.plans import Plan
from opencode_introspect.errors import NoDataError, SourceError, WriteError
from opencode_introspect.recovery.journal import Journal
from opencode_introspect.recovery.results import Repair
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace.workspace import Workspace

Planner = Callable[[StoreState, Losses], Plan]


@contextmanager
def fresh_workspace(workspace: Workspace, *, quiet: bool = False) -> Iterator[Workspace]:
    """Open a new workspace, which looks at the sources again. A `quiet` one gives no warnings."""
    reporter = Reporter(on_progress=workspace.reporter.progress) if quiet else workspace.reporter
    workspace.close()
    with closing(Workspace(workspace.storage, workspace.source_paths, reporter)) as new:
        yield new


def sync(workspace: Workspace, *, damaged: bool = False) -> None:
    """Archive all that can be read. If the database is known to be `damaged`, ignore its errors."""
    ignored = (SourceError, NoDataError) if damaged else ()
    with fresh_workspace(workspace, quiet=damaged) as new, suppress(*ignored):
        new.sync()


def repair(
    workspace: Workspace,
    planner: Planner,
    *,
    opencode: str | None,
    deep: bool,
    apply: bool,
    may_be_unused: bool = False,
) -> Repair:
    """Make a plan with `planner`. Carry it out only if `apply` is set."""
    if not apply:
        state = StoreState(workspace, opencode, deep=deep, may_be_unused=may_be_unused)
        losses = find_losses(state)
        plan = planner(state, losses)
        _note_queued_prompts(state, plan, losses)
        return Repair(
            applied=False, actions=plan.steps(state), notes=plan.notes + _requirements(state, plan)
        )
    with (
        closing(Journal(workspace.storage.archive_path, NAME)) as journal,
        fresh_workspace(workspace) as current,
    ):
        new_database.reverse_unfinished_swap(journal)
        state = StoreState(current, opencode, deep=deep, may_be_unused=may_be_unused)
        return _apply(state, planner, journal)


def _note_queued_prompts(state: StoreState, plan: Plan, losses: Losses) -> None:
    # A session that OpenCode still has keeps its own queue.
    absent = [session_id for session_id in plan.restore if session_id not in losses.in_opencode]
    plan.notes += advice.on_queued_prompts(state, absent)


def _requirements(state: StoreState, plan: Plan) -> list[str]:
    """List what the user must do before the plan can be applied."""
    notes = []
    if state.deleted_file_holders:
        notes.append(
            f"{deleted_file_warning(state.deleted_file_holders)} Before you close OpenCode, "
            "run `ocin doctor`. It says how to save the sessions."
        )
    elif plan.replace and state.running_pids:
        notes.append("OpenCode has the database open. Close OpenCode before you apply this.")
    if plan.replace and (need := new_database.missing_program_note(state, plan.restore)):
        notes.append(need)
    if V1_ONLY in plan.restore.values() and state.installed.version < (2,):
        notes.append(preflight.NEEDS_V2)
    return notes


def _apply(state: StoreState, planner: Planner, journal: Journal) -> Repair:
    """Archive the originals, carry out the plan, verify it, and archive the result."""
    preflight.require_no_deleted_file_in_use(state.path)
    workspace = state.workspace
    losses = find_losses(state)
    plan = planner(state, losses)
    if not plan.steps(state):
        return Repair(applied=False, actions=[], notes=plan.notes)
    if plan.replace:
        workspace.close()
        preflight.require_closed(state.path, new_database.WHY_OPENCODE_MUST_BE_CLOSED)

    _archive_originals(state, plan)
    if state.json_store:
        return _apply_to_json_files(state, plan, journal)
    archive = state.look_at_archive_again()
    if plan.salvage:  # Salvage may have found more sessions, so plan again.
        losses = find_losses(state)
        plan = dataclasses.replace(planner(state, losses), salvage=True, replace=plan.replace)
    _note_queued_prompts(state, plan, losses)
    _sync_deeply(workspace, [*plan.rows_to_fix, *plan.revive])

    state.repair_notes.set_lost(losses.lost)
    with archive.db.writing():
        archive.damage.mark_restored(plan.restore)
    outcome = Executor(state, plan, journal, losses.lost).run()
    _verify(state, plan, outcome)
    # Without this, a wipe before the next sync would bring back the state before the repair.
    sync(workspace, damaged=not (state.database.is_usable or plan.replace))

    restored = plan.restore.keys() - outcome.not_written.keys()
    notes = state.repair_notes
    notes.add_deleted(losses.proven_deleted - restored)
    notes.set_lost(
        {session_id: code for session_id, code in losses.lost.items() if session_id not in restored}
    )
    notes.update_partial(written=restored, partial=restored & set(outcome.partial))
    return _report(state, plan, outcome, restored)


def _apply_to_json_files(state: StoreState, plan: Plan, journal: Journal) -> Repair:
    """Carry out a plan for the files of OpenCode 1.1 or older, and archive the result."""
    owners = (file.session_id for file in plan.damaged_files)
    edited = list(dict.fromkeys([*filter(None, owners), *plan.revive, *plan.json_projects]))
    _sync_deeply(state.workspace, edited)
    state.look_at_archive_again()
    outcome = json_store.write_plan(state, plan, journal)
    _sync_deeply(state.workspace, edited)
    return _report(state, plan, outcome, restored=set())


def _sync_deeply(workspace: Workspace, session_ids: list[str]) -> None:
    """Archive sessions in full, even where their stamps show no change."""
    if session_ids:
        with fresh_workspace(workspace, quiet=True) as quiet:
            quiet.sync_sessions(session_ids, deep=True)


def _archive_originals(state: StoreState, plan: Plan) -> None:
    """Copy to the archive all that the repair could overwrite or set aside."""
    if plan.salvage:
        from opencode_introspect.apps.opencode.salvage.into_archive import salvage_into

        with fresh_workspace(state.workspace, quiet=True) as quiet:
            salvage_into(quiet, state.path)
    sync(state.workspace, damaged=not state.database.is_usable)


def _report(state: StoreState, plan: Plan, outcome: WriteOutcome, restored: set[str]) -> Repair:
    """Describe what was really done, leaving out the sessions that could not be written."""
    notes = outcome.describe(pages_were_only_copy=plan.salvage and not state.was_fully_synced)
    plan.additions = [new for new in plan.additions if new.stored.id not in outcome.not_written]
    plan.restore = {
        session_id: code for session_id, code in plan.restore.items() if session_id in restored
    }
    plan.forgotten = [
        session_id for session_id in plan.forgotten if session_id not in outcome.not_written
    ]
    for session_id in outcome.not_written:
        plan.revive.pop(session_id, None)
    steps = plan.steps(state)
    damaged = restored & state.workspace.storage.archive().damage.reported().keys()
    left = tuple(sorted({*outcome.not_written, *outcome.omitted_messages, *damaged}))
    return Repair(applied=bool(steps), actions=steps, notes=notes + plan.notes, left=left)


def _verify(state: StoreState, plan: Plan, outcome: WriteOutcome) -> None:
    """Open the database again, and check that it is intact and lists each written session.

    Each session's messages were already checked inside its transaction.
    """
    database = DatabaseFacts(state.path)
    expected = plan.sessions_to_write - outcome.not_written.keys()
    missing = expected - (database.sessions.keys() - database.counter_too_low)
    if missing or (plan.replace and not database.is_usable):
        fault = database.damage or f"{min(missing)} is incomplete"
        raise WriteError(
            f"The plan was carried out, but {tilde(state.path)} failed the check afterwards "
            f"({fault}). The archive still has everything. Run `ocin doctor --deep` for details, "
            "or `ocin undo` to reverse the plan."
        )
