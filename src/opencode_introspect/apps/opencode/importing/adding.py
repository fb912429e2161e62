"""Add the copy of another app's session to the database, as a plan that can be undone."""

from functools import partial

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.importing.model_choice import default_model
from opencode_introspect.apps.opencode.importing.records import as_stored
from opencode_introspect.apps.opencode.program import dotted
from opencode_introspect.apps.opencode.reading.copy_ranking import UNKNOWN_VERSION
from opencode_introspect.apps.opencode.repair import applying, new_database, plans
from opencode_introspect.errors import WriteError
from opencode_introspect.model.session import last_reply
from opencode_introspect.recovery.results import Repair
from opencode_introspect.resume.results import Handover
from opencode_introspect.workspace.workspace import Workspace


def add_copy(
    workspace: Workspace, handover: Handover, *, program: str | None, apply: bool
) -> Repair:
    """Plan the new session. With `apply`, write it."""
    model = default_model(workspace, handover.session.directory)
    planner = partial(_plan, handover, model, apply=apply)
    return applying.repair(
        workspace, planner, opencode=program, deep=False, apply=apply, may_be_unused=True
    )


def _plan(
    handover: Handover, model: str | None, state: StoreState, losses: Losses, *, apply: bool
) -> plans.Plan:
    if state.database.is_usable:
        generation, version = state.database.schema.generation, state.newest_writer
    else:
        version = state.installed.version
        generation = 2 if version >= (2,) else 1
    if generation == 2:
        note = "OpenCode continues with its default model."
    elif model:
        note = f"OpenCode continues with {model}."
    else:
        model = reply.model if (reply := last_reply(handover.messages)) else None
        note = "OpenCode has no default model yet. Choose one there with /models."
    stored = as_stored(
        handover, generation=generation, version=dotted(version) or UNKNOWN_VERSION, model=model
    )
    plan = plans.plan_addition(state, losses, plans.Addition(stored, handover.step))
    if apply and plan.replace and (need := new_database.missing_program_note(state, ())):
        # Going on would leave an empty data folder, which looks like a lost database.
        raise WriteError(f"{need} Nothing was changed.")
    plan.notes += [*handover.notes, note]
    return plan
