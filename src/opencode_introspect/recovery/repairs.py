"""What each command asks of a planner."""

from opencode_introspect.apps.opencode.repair import plans
from opencode_introspect.apps.opencode.repair.applying import repair
from opencode_introspect.errors import InvalidInputError, NotFoundError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.recovery.results import Repair
from opencode_introspect.workspace.workspace import Workspace


def recover(workspace: Workspace, opencode: str | None, apply: bool) -> Repair:
    # Damage that only the integrity check finds is also for this command to fix.
    return repair(workspace, plans.recovery, opencode=opencode, deep=True, apply=apply)


def restore(
    workspace: Workspace,
    names: list[str],
    options: FilterOptions,
    opencode: str | None,
    apply: bool,
    undone: bool = False,
) -> Repair:
    if not (names or any(options.values())):
        raise InvalidInputError(
            "Name the sessions to restore, or choose them with a filter such as --project. "
            "`ocin list` marks those that OpenCode lacks as gone."
        )
    filters = workspace.filters(**options)
    named = [workspace.resolve(name, filters) for name in names]
    with workspace.fresh_catalog(None if named else filters) as index:
        roots = named or [session.id for session in catalog.select(index, filters)]
        chosen = list(dict.fromkeys(id_ for root in roots for id_ in catalog.family(index, root)))
    if not chosen:
        raise NotFoundError("No session passes these filters. See what there is: ocin list")
    workspace.sync_sessions(chosen)
    named += filter(None, [filters.session_id])
    return repair(
        workspace,
        lambda scene, losses: plans.restoration(scene, losses, chosen, named, with_undone=undone),
        opencode=opencode,
        deep=False,
        apply=apply,
    )


def move(workspace: Workspace, old: str, new: str, apply: bool) -> Repair:
    return repair(
        workspace,
        lambda scene, _: plans.relocation(scene, old, new),
        opencode=None,
        deep=False,
        apply=apply,
    )
