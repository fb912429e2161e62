"""Pass each repair command on to the apps, and combine their plans."""

from collections import defaultdict
from collections.abc import Iterable

from opencode_introspect import apps
from opencode_introspect.errors import InvalidInputError, NotFoundError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.recovery.results import Repair, SalvageReport
from opencode_introspect.workspace.names import resolve
from opencode_introspect.workspace.workspace import Workspace


def recover(workspace: Workspace, *, program: str | None, apply: bool) -> Repair:
    return _combined(app.recover(workspace, program=program, apply=apply) for app in apps.every())


def restore(
    workspace: Workspace,
    names: list[str],
    options: FilterOptions,
    *,
    program: str | None,
    undone: bool,
    apply: bool,
) -> Repair:
    """Restore the named sessions, or else those that pass the filters, with their subagents."""
    if not (names or any(options.values())):
        raise InvalidInputError(
            "Name the sessions to restore, or choose them with a filter such as --project. "
            f"`ocin list` marks those that {apps.titles()} lacks as gone."
        )
    filters = workspace.filters(**options)
    if (name := options.get("session")) is not None:
        filters = filters._replace(session_id=None)
        filters = filters._replace(session_id=resolve(workspace, name, filters, strict=True))
    named_ids = [resolve(workspace, name, filters, strict=True) for name in names]
    with workspace.fresh_catalog(None if named_ids else filters) as index:
        roots = named_ids or [session.id for session in catalog.select(index, filters)]
        tree = catalog.subagent_tree(index)
        chosen = list(dict.fromkeys(member for root in roots for member in tree.family(root)))
        described = catalog.by_ids(index, chosen)
    if not chosen:
        raise NotFoundError("No session passes these filters. See what there is: ocin list")
    workspace.sync_sessions(chosen)
    if filters.session_id:
        named_ids.append(filters.session_id)

    ids_by_app = defaultdict(list)
    for session_id in chosen:
        session = described.get(session_id) or workspace.transcript(session_id).session
        ids_by_app[session.app].append(session_id)
    return _combined(
        apps.named(name).restore(
            workspace, ids, named_ids=named_ids, program=program, undone=undone, apply=apply
        )
        for name, ids in ids_by_app.items()
    )


def move(workspace: Workspace, old: str, new: str, *, apply: bool) -> Repair:
    return _combined(app.move(workspace, old, new, apply=apply) for app in apps.every())


def undo(workspace: Workspace, *, apply: bool) -> Repair:
    return _combined(app.undo(workspace, apply=apply) for app in apps.every())


def salvage(workspace: Workspace, path: str | None) -> SalvageReport:
    """Salvage with the first app, which is the one that keeps its sessions in a database."""
    return apps.every()[0].salvage(workspace, path)


def _combined(repairs: Iterable[Repair]) -> Repair:
    every = list(repairs)
    return Repair(
        applied=any(repair.applied for repair in every),
        actions=[step for repair in every for step in repair.actions],
        notes=[note for repair in every for note in repair.notes],
        left=tuple(session_id for repair in every for session_id in repair.left),
    )
