"""Work out how to continue a session. If its app cannot open it, plan what makes that possible."""

from typing import TYPE_CHECKING

from opencode_introspect import apps
from opencode_introspect.errors import InvalidInputError, NotFoundError, WriteError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Session
from opencode_introspect.recovery import folders_here
from opencode_introspect.recovery.results import Repair
from opencode_introspect.resume.launching import launch_of
from opencode_introspect.resume.results import Handover, Resumption
from opencode_introspect.sessions.reading import find_session
from opencode_introspect.workspace import names
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker


def choices(
    workspace: Workspace,
    name: str | None,
    options: FilterOptions,
    *,
    in_app: str | None,
    strict: bool,
) -> list[Session]:
    """Implement `History.resume_choices`, which describes the arguments."""
    in_app, filters = in_app and apps.checked_name(in_app), workspace.filters(**options)
    if name is None:
        with workspace.fresh_catalog(filters) as index:
            sessions = [s for s in catalog.select(index, filters) if s.parent_id is None]
        if not sessions:
            raise NotFoundError("No session passes these filters. See what there is: ocin list")
    else:
        # A copy only adds a session, but a restore can change one.
        sessions = names.candidates(workspace, name, filters, strict=strict and not in_app)
    # A copy's title has the words of its original's, which is the one that the user means.
    return [session for session in sessions if session.app != in_app] or sessions


def resume(
    workspace: Workspace,
    name: str,
    options: FilterOptions,
    *,
    in_app: str | None,
    folder: str | None,
    program: str | None,
    apply: bool,
    masker: "Masker | None" = None,
) -> Resumption:
    """Implement `History.resume`, which describes the arguments."""
    in_app = in_app and apps.checked_name(in_app)
    named = choices(workspace, name, options, in_app=in_app, strict=apply)
    if len(named) > 1:
        raise names.ambiguity(name, named)
    session, notes = _main_session(workspace, named[0].id)
    if in_app and in_app != session.app:
        session, plan = _carry(
            workspace, session, in_app, folder, program=program, apply=apply, masker=masker
        )
    elif not (session.resumable or workspace.source_paths):
        session, plan = _restore(workspace, session, folder, program=program, apply=apply)
    else:
        plan = Repair(applied=False, actions=[], notes=[])
    notes += plan.notes
    if session.running:
        notes.append(f"{apps.named(session.app).title} is still working on {session.short_id}.")
    if plan.actions and not apply:
        missing = () if folder else folders_here.missing_folders([session])
        return Resumption(
            session, applied=False, actions=plan.actions, notes=notes, missing_folders=missing
        )
    if not (launch := launch_of(workspace, session, program=program)):
        raise _cannot_open(workspace, session, notes)
    return Resumption(
        session,
        applied=plan.applied,
        actions=plan.actions,
        notes=notes,
        launch=launch,
        command=launch.command,
    )


def _main_session(workspace: Workspace, session_id: str) -> tuple[Session, list[str]]:
    """Return a session, or for a subagent the session that it worked for. Add a note if so."""
    session = find_session(workspace, session_id)
    if session.parent_id is None:
        return session, []
    with workspace.fresh_catalog() as index:
        root_id = catalog.subagent_tree(index).root(session_id)
    if root_id == session_id:
        return session, []
    root = find_session(workspace, root_id)
    return root, [f"{session.short_id} is a subagent, so this continues {root.short_id}."]


def _restore(
    workspace: Workspace, session: Session, folder: str | None, *, program: str | None, apply: bool
) -> tuple[Session, Repair]:
    from opencode_introspect.recovery.repairs import restore

    plan = restore(
        workspace, [session.id], {}, program=program, undone=False, folder=folder, apply=apply
    )
    if plan.applied:
        workspace.look_again()
        session = find_session(workspace, session.id)
    return session, plan


def _carry(
    workspace: Workspace,
    session: Session,
    app_name: str,
    folder: str | None,
    *,
    program: str | None,
    apply: bool,
    masker: "Masker | None",
) -> tuple[Session, Repair]:
    """Plan a copy in another app. Return the copy if it exists now, and else the original."""
    from opencode_introspect.resume import copies

    target, transcript = apps.named(app_name), workspace.transcript(session.id)
    if original := copies.unchanged_original(workspace, transcript, target):
        note = f"{session.short_id} is an unchanged copy, so this continues {original.short_id}."
        return original, Repair(applied=False, actions=[], notes=[note])
    if new := folders_here.new_folders([session], folder).get(session.id):
        transcript = transcript._replace(session=transcript.session._replace(directory=new))
    copy = copies.copy_for(workspace, transcript, target, masker)
    if not isinstance(copy, Handover):
        note = f"{target.title} has a copy of {session.short_id} already: {copy.short_id}."
        return copy, Repair(applied=False, actions=[], notes=[note])
    plan = target.add_copy(workspace, copy, program=program, apply=apply)
    if not apply:
        return session, plan
    if plan.left or not plan.applied:
        raise WriteError(" ".join([f"{target.title} did not get the copy.", *plan.notes]))
    workspace.look_again()
    return find_session(workspace, copy.session.id), plan


def _cannot_open(workspace: Workspace, session: Session, notes: list[str]) -> InvalidInputError:
    problem = f"{apps.named(session.app).title} cannot open session {session.short_id}."
    if workspace.source_paths:
        advice = "Add it to the archive with `ocin sync PATH`, then resume it without --source."
    else:
        advice = f"To see why: ocin doctor {session.short_id}"
    return InvalidInputError(" ".join([problem, *notes, advice]))
