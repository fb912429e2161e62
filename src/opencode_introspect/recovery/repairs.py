"""Pass each repair command on to the apps, and combine their plans."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from opencode_introspect import apps
from opencode_introspect.errors import InvalidInputError, NotFoundError, WriteError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.recovery import each_app, folders_here
from opencode_introspect.recovery import journal as journals
from opencode_introspect.recovery.folders_here import FolderChoice
from opencode_introspect.recovery.journal import Journal
from opencode_introspect.recovery.results import Repair, SalvageReport
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import count
from opencode_introspect.workspace.names import resolve
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.apps.protocol import App


def recover(
    workspace: Workspace, names: Sequence[str] = (), *, program: str | None, apply: bool
) -> Repair:
    """Fix all that needs no decision, or else only the named sessions."""
    ids_by_app = _by_app(workspace, [resolve(workspace, name, strict=True) for name in names])
    return _in_each_app(
        workspace,
        [app for app in apps.every() if app.name in ids_by_app or not names],
        lambda app: app.recover(workspace, ids_by_app[app.name], program=program, apply=apply),
        applied_as="recover" if apply else None,
    )


def _by_app(workspace: Workspace, session_ids: list[str]) -> defaultdict[str, list[str]]:
    """Archive what is new in some sessions, and sort them by their app's name."""
    ids_by_app = defaultdict(list)
    if session_ids:
        workspace.sync_sessions(session_ids)
    for session_id in session_ids:
        copies = workspace.archive.copies(session_id) or workspace.stored(session_id).copies
        ids_by_app[copies[0].app].append(session_id)
    return ids_by_app


def restore(
    workspace: Workspace,
    names: list[str],
    options: FilterOptions,
    *,
    program: str | None,
    undone: bool,
    folder: FolderChoice,
    apply: bool,
) -> Repair:
    """Restore the named sessions, or else those that pass the filters, with their subagents."""
    if not (names or any(options.values())):
        raise InvalidInputError(
            "Name the sessions to restore, or choose them with a filter such as --project. "
            "`ocin list` marks those that their app lacks as gone."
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
        absent = [s for s in catalog.by_ids(index, chosen).values() if not s.resumable]
    if not chosen:
        raise NotFoundError("No session passes these filters. See what there is: ocin list")
    if filters.session_id:
        named_ids.append(filters.session_id)

    ids_by_app = _by_app(workspace, chosen)
    new_folders = folders_here.new_folders(absent, folder)

    def restore_in(app: "App") -> Repair:
        ids = ids_by_app[app.name]
        named = [session_id for session_id in named_ids if session_id in ids]
        return app.restore(
            workspace,
            ids,
            named_ids=named,
            new_folders=new_folders,
            program=program,
            undone=undone,
            apply=apply,
        )

    chosen_apps = [app for app in apps.every() if app.name in ids_by_app]
    repair = _in_each_app(
        workspace, chosen_apps, restore_in, applied_as="restore" if apply else None
    )
    written = {session_id for step in repair.actions for session_id in step.sessions}
    moved = Counter(new_folders[session_id] for session_id in written & new_folders.keys())
    notes = [
        f"The folder here of {count(n, 'session')} is {tilde(f)}." for f, n in sorted(moved.items())
    ]
    not_moved = written - new_folders.keys()
    missing = folders_here.missing_folders(s for s in absent if s.id in not_moved)
    if missing and not apply:
        notes.append("To restore a session in another folder, add --folder DIR.")
    return repair._replace(notes=repair.notes + notes, missing_folders=missing)


def move(workspace: Workspace, old: str, new: str, *, apply: bool) -> Repair:
    return _in_each_app(
        workspace,
        each_app.with_data(workspace),
        lambda app: app.move(workspace, old, new, apply=apply),
        applied_as="move" if apply else None,
    )


def undo(workspace: Workspace, *, apply: bool) -> Repair:
    """Reverse the last command, in each app that it changed."""
    names: Collection[str] = ()
    if journals.exists(workspace.storage.archive_path):
        with closing(Journal(workspace.storage.archive_path)) as journal:
            names = journal.last_command().values()
    changed = [app for app in apps.every() if app.name in names]
    return _combined(app.undo(workspace, apply=apply) for app in changed)


def _in_each_app(
    workspace: Workspace,
    chosen: "list[App]",
    repair: "Callable[[App], Repair]",
    *,
    applied_as: str | None,
) -> Repair:
    """Plan or apply a repair in several apps, as one command that one `undo` reverses.

    `applied_as` is the command's name, or None for a plan. An app that cannot be written to does
    not hold up the others.
    """
    failures: dict[str, WriteError] = {}

    def attempt(app: "App") -> Repair:
        try:
            return repair(app)
        except WriteError as error:
            failures[app.title] = error
            return Repair(applied=False, actions=[], notes=[f"In {app.title}: {error}"])

    has_several_apps = len(each_app.names_with_data(workspace)) > 1
    with _as_one_command(workspace, applied_as if has_several_apps else None):
        results = [result for _, result in each_app.answers(chosen, attempt)]
    combined = _combined(results)
    for title, error in failures.items():
        if not combined.actions:
            raise error
        if combined.applied:
            done = " ".join(step.message for step in combined.actions)
            raise WriteError(f"In {title}: {error}\nThe rest was done: {done}") from error
    return combined


@contextmanager
def _as_one_command(workspace: Workspace, command: str | None) -> Iterator[None]:
    """Join the plans that the block applies. This is noted first, because it may be killed."""
    path = workspace.storage.archive_path
    if not (command and path):
        yield
        return
    with closing(Journal(path)) as journal:
        journal.open_command(command)
    yield
    with closing(Journal(path)) as journal:
        journal.close_command()


def salvage(workspace: Workspace, path: str | None) -> SalvageReport:
    return apps.with_database().salvage(workspace, path)


def _combined(repairs: Iterable[Repair]) -> Repair:
    every = list(repairs)
    return Repair(
        applied=any(repair.applied for repair in every),
        actions=[step for repair in every for step in repair.actions],
        notes=[note for repair in every for note in repair.notes],
        left=tuple(session_id for repair in every for session_id in repair.left),
    )
