"""Reverse a `shrink`, as far as that can be done: put back the sessions that it took out."""

from contextlib import closing

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.repair import applying, plans
from opencode_introspect.recovery.journal import Applied, Journal
from opencode_introspect.recovery.results import Repair, Step
from opencode_introspect.workspace.workspace import Workspace

_NOTE = (
    "`undo` cannot bring back the event log of a session that was taken out, the copies of diffs, "
    "the free pages or git's temporary files. OpenCode works fully without them."
)


def undo_shrink(workspace: Workspace, shrink: Applied, step: Step, *, apply: bool) -> Repair:
    """Undo the shrink that `step` describes. The journal must be closed."""

    def planner(state: StoreState, losses: Losses) -> plans.Plan:
        absent = {*step.sessions} - losses.in_opencode.keys() - state.forgotten
        return plans.plan_restore(state, losses, sorted(absent), (), with_undone=False)

    restored = Repair(applied=False, actions=[], notes=[])
    if step.sessions:
        restored = applying.repair(workspace, planner, opencode=None, deep=False, apply=apply)
    if apply:
        with closing(Journal(workspace.storage.archive_path, NAME)) as journal:
            # Like any undo, this cannot be undone. If some sessions failed, it can be run again.
            if restored.applied and (restore := journal.last()):
                journal.drop(restore.number)
            if not restored.left:
                journal.drop(shrink.number)
    return restored._replace(
        applied=apply, actions=[step, *restored.actions], notes=[*restored.notes, _NOTE]
    )
