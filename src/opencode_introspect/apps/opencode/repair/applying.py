"""From a request to a plan, and with `apply` through to the verified result."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.deleted_while_open import adrift
from opencode_introspect.apps.opencode.doctor.losses import V1_ONLY, Losses, find_losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.database_facts import Inspection
from opencode_introspect.apps.opencode.repair import new_database, preflight
from opencode_introspect.apps.opencode.repair.executor import Executor
from opencode_introspect.apps.opencode.repair.plans import Plan
from opencode_introspect.errors import NoDataError, SourceError, WriteError
from opencode_introspect.recovery.journal import Journal
from opencode_introspect.recovery.origins import Origins
from opencode_introspect.recovery.results import Repair
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace.workspace import Workspace

Planner = Callable[[StoreState, Losses], Plan]


@contextmanager
def afresh(workspace: Workspace, *, quiet: bool = False) -> Iterator[Workspace]:
    """A workspace that has not yet looked at the sources. A `quiet` one gives no warnings."""
    reporter = Reporter(on_progress=workspace.reporter.progress) if quiet else workspace.reporter
    workspace.close()
    with closing(Workspace(workspace.storage, workspace.given, reporter)) as new:
        yield new


def sync(workspace: Workspace, *, damaged: bool = False) -> None:
    """Archive what can be read. That a `damaged` database cannot is no news."""
    with afresh(workspace, quiet=damaged) as new, suppress(*[SourceError, NoDataError] * damaged):
        new.sync()


def repair(
    workspace: Workspace, planner: Planner, *, opencode: str | None, deep: bool, apply: bool
) -> Repair:
    if not apply:
        scene = StoreState(workspace, opencode, deep)
        plan = planner(scene, find_losses(scene))
        return Repair(False, plan.steps(scene), plan.notes + _requirements(scene, plan))
    with closing(Journal(workspace.storage.archive_path)) as journal, afresh(workspace) as current:
        new_database.take_back_half_a_swap(journal)
        return _apply(StoreState(current, opencode, deep), planner, journal)


def _requirements(scene: StoreState, plan: Plan) -> list[str]:
    notes = []
    if scene.adrift:
        notes.append(f"{adrift(scene.adrift)} Before you close it, run `ocin doctor` to save that.")
    elif plan.replace and scene.running:
        notes.append("OpenCode has the database open. Close it before you apply this.")
    if plan.replace and (need := new_database.unmet_need(scene, plan.restore)):
        notes.append(need)
    if V1_ONLY in plan.restore.values() and scene.installed.version < (2,):
        notes.append(preflight.NEEDS_V2)
    return notes


def _apply(scene: StoreState, planner: Planner, journal: Journal) -> Repair:
    preflight.require_none_adrift(scene.path)
    workspace, losses = scene.workspace, find_losses(scene)
    plan = planner(scene, losses)
    if not plan.steps(scene):
        return Repair(False, [], plan.notes)
    if plan.replace:
        workspace.close()
        preflight.require_closed(scene.path, new_database.WHILE_OPEN)
    if plan.salvage:
        from opencode_introspect.apps.opencode.salvage.into_archive import salvage_into

        with afresh(workspace, quiet=True) as quiet:
            salvage_into(quiet, scene.path)
    sync(workspace, damaged=not scene.database.usable)
    if plan.salvage:
        scene.archive, replace = workspace.storage.archive(), plan.replace
        scene.origins = Origins(scene.archive, NAME)
        plan = planner(scene, losses := find_losses(scene))
        plan.salvage, plan.replace = True, replace
    if plan.mend:
        with afresh(workspace, quiet=True) as quiet:
            quiet.sync_sessions(list(plan.mend), deep=True)

    scene.verdicts.set_lost(losses.lost)
    archive = workspace.storage.archive()
    with archive.db.writing():
        archive.damage.mark_restored(plan.restore)
    executor = Executor(scene, plan, journal, losses.lost)
    executor.run()
    _verify(scene, plan, executor.left)
    # Otherwise a wipe before the next sync would bring back the state before the repair.
    sync(workspace, damaged=not (scene.database.usable or plan.replace))
    back = plan.restore.keys() - executor.left.keys()
    scene.verdicts.add_deleted(losses.deleted - back)
    scene.verdicts.set_lost({id_: code for id_, code in losses.lost.items() if id_ not in back})
    scene.verdicts.update_partial(written=back, partial=back & {*executor.partial})
    plan.restore = {id_: code for id_, code in plan.restore.items() if id_ in back}
    plan.carry = [id_ for id_ in plan.carry if id_ not in executor.left]
    damaged = back & workspace.storage.archive().damage.reported().keys()
    steps, left = plan.steps(scene), tuple(sorted({*executor.left, *executor.incomplete, *damaged}))
    return Repair(bool(steps), steps, executor.notes + plan.notes, left)


def _verify(scene: StoreState, plan: Plan, left: dict[str, str]) -> None:
    """Read the committed file anew. Each session's rows were counted before their commit."""
    now = Inspection(scene.path)
    missing = {*plan.restore, *plan.carry} - left.keys() - (now.sessions.keys() - now.behind)
    if missing or (plan.replace and not now.usable):
        raise WriteError(
            f"The plan was carried out, but {tilde(scene.path)} does not read back as it should "
            f"({now.damage or f'{min(missing)} is not whole'}). The archive keeps everything. Run "
            "`ocin doctor --deep`; `ocin undo` reverses the plan."
        )
