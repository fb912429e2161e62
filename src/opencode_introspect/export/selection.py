"""Choose an export's sessions, format and output path."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from opencode_introspect import apps
from opencode_introspect.errors import InvalidInputError, NotFoundError
from opencode_introspect.export.results import FORMATS
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import Session
from opencode_introspect.model.subagents import SubagentTree
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.apps.protocol import App

#: A session, then its subagents, each after its parent.
Family = list[Session]

_FORMAT_ALIASES = {"md": "markdown", "htm": "html", "json": "opencode", "ndjson": "jsonl"}
# These get an error. Any other unknown extension may be part of a name, as in `notes.v2`.
_UNSUPPORTED_EXTENSIONS = """pdf doc docx odt rtf epub tex rst csv tsv xls xlsx ods ppt
    pptx xml yaml yml toml ipynb png jpg jpeg svg zip gz tgz tar xz zst db sqlite""".split()


def output_path(path_like: str | os.PathLike[str], *, by_name: bool) -> str:
    """Expand the output path, and end it with a slash if it must be a folder.

    When filters choose the sessions (`by_name` is false), a path with no extension is always a
    folder. Otherwise the number of matching sessions would decide that.
    """
    if not (path := os.path.expanduser(path_like)):
        raise InvalidInputError("The place to write to is empty. Give a file or a folder.")
    has_extension = bool(os.path.splitext(path)[1])
    return path if by_name or has_extension else os.path.join(path, "")


def chosen_format(name: str | None, path: str) -> str:
    """Return the format called `name`. Without a name, choose it by the path's extension."""
    format_name = (name or os.path.splitext(path)[1][1:]).lower()
    format_name = _FORMAT_ALIASES.get(format_name, format_name)
    if name and format_name not in FORMATS:
        raise InvalidInputError(f"There is no format {name!r}. Choose from: {', '.join(FORMATS)}.")
    if format_name in _UNSUPPORTED_EXTENSIONS and not os.path.isdir(path):
        raise InvalidInputError(
            f"ocin does not write .{format_name} files. Nothing was written. End the name with "
            f".md, .html, .jsonl or .json, or choose with --format: {', '.join(FORMATS)}."
        )
    return format_name if format_name in FORMATS else "markdown"


def select_families(
    workspace: Workspace,
    names: Sequence[str],
    filters: Filters,
    *,
    subagents: bool,
    app: "App | None",
    with_empty: bool = False,
) -> list[Family]:
    """Return the named sessions, or with no names all that pass the filters, each in one family.

    `app` is the app whose own format is wanted. Its format holds only its own sessions.
    `with_empty` lets the filters choose empty sessions too.
    """
    if app and not filters.app:
        filters = filters._replace(app=app.name)
    chosen = [workspace.resolve(name, filters) for name in names]
    with workspace.fresh_catalog(None if names else filters) as index:
        chosen = chosen or [session.id for session in reversed(catalog.select(index, filters))]
        if with_empty and not names:
            chosen += catalog.empty_ids(index, filters)
        tree = catalog.subagent_tree(index) if subagents else SubagentTree({})
        # For each chosen session, the depth of each member of its family.
        depths = {root: {member: depth for depth, member in tree.walk(root)} for root in chosen}
        sessions = catalog.by_ids(index, set().union(*depths.values()))
    if not chosen:
        raise NotFoundError("No session passes these filters. See what there is: ocin list")
    workspace.sync_sessions(list(sessions))
    families = _families(workspace, depths, sessions)
    for session, *_ in families:
        if app and session.app != app.name:
            raise _other_app_error(session, app)
    return families


def _families(
    workspace: Workspace, depths: dict[str, dict[str, int]], sessions: dict[str, Session]
) -> list[Family]:
    """Build the family of each chosen session, unless that session is in another one's family."""
    by_root: dict[str, Family] = {}
    exported: set[str] = set()
    # Larger families go first. Then a subagent stays with its parent, even if both were chosen.
    for root in sorted(depths, key=lambda root: -len(depths[root])):
        if root in exported:
            continue
        depth_of = depths[root]
        exported.update(depth_of)
        family = [
            sessions.get(member) or workspace.transcript(member).session for member in depth_of
        ]
        family.sort(key=lambda session: (depth_of[session.id], session.created, session.id))
        by_root[root] = family
    return [by_root[root] for root in depths if root in by_root]


def _other_app_error(session: Session, wanted: "App") -> InvalidInputError:
    own = apps.named(session.app)
    return InvalidInputError(
        f"{session.short_id} is a session of {own.title}, and this format holds only those of "
        f"{wanted.title}. Nothing was written. Use --format {own.export_formats[0]} or jsonl. "
        f"To copy it to {wanted.title}: ocin resume {session.short_id} --in {wanted.name}"
    )
