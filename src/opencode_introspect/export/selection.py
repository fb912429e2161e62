"""Choose an export's sessions, format and output path."""

import os
from collections.abc import Sequence

from opencode_introspect.errors import InvalidInputError, NotFoundError
from opencode_introspect.export.results import FORMATS
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import Session
from opencode_introspect.workspace.workspace import Workspace

#: A session, then its subagents, each after its parent.
Family = list[Session]

_FORMAT_ALIASES = {"md": "markdown", "htm": "html", "json": "opencode", "ndjson": "jsonl"}
# These get an error. Any other unknown extension may be part of a name, as in `notes.v2`.
_UNSUPPORTED_EXTENSIONS = """pdf doc docx odt rtf epub tex rst csv tsv xls xlsx ods ppt
    pptx xml yaml yml toml ipynb png jpg jpeg svg zip gz tgz tar xz zst db sqlite parquet""".split()


def output_path(path_like: str | os.PathLike[str], *, named: bool) -> str:
    """Expand the output path, and end it with a slash if it must be a folder.

    When filters choose the sessions (`named` is false), a path with no extension is always a
    folder. Otherwise the number of matching sessions would decide that.
    """
    if not (path := os.path.expanduser(path_like)):
        raise InvalidInputError("The place to write to is empty. Give a file or a folder.")
    has_extension = bool(os.path.splitext(path)[1])
    return path if named or has_extension else os.path.join(path, "")


def chosen_format(name: str | None, path: str) -> str:
    """Return the format that `name` gives, or else the one that the path's extension gives."""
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


def families(
    workspace: Workspace, names: Sequence[str], filters: Filters, *, subagents: bool
) -> list[Family]:
    """The named sessions, or without names all that pass the filters. None is there twice."""
    ids = [workspace.resolve(name, filters) for name in names]
    with workspace.fresh_catalog(None if names else filters) as index:
        ids = ids or [session.id for session in reversed(catalog.select(index, filters))]
        members = {
            session_id: catalog.family(index, session_id) if subagents else [session_id]
            for session_id in ids
        }
        sessions = catalog.by_ids(
            index, {session_id for family in members.values() for session_id in family}
        )
    if not ids:
        raise NotFoundError("No session passes these filters. See what there is: ocin list")
    workspace.sync_sessions(list(sessions))
    found, taken = [], set[str]()
    # The larger first, so that a subagent that was chosen too stays with its parent.
    for session_id in sorted(members, key=lambda session_id: -len(members[session_id])):
        if session_id not in taken:
            taken.update(members[session_id])
            found.append(
                [sessions.get(m) or workspace.transcript(m).session for m in members[session_id]]
            )
    order = {session_id: n for n, session_id in enumerate(members)}
    return sorted(map(_oldest_first, found), key=lambda family: order[family[0].id])


def _oldest_first(family: Family) -> Family:
    depths = {family[0].id: 0}
    for session in family[1:]:
        depths[session.id] = depths.get(session.parent_id or "", 0) + 1
    return sorted(family, key=lambda session: (depths[session.id], session.created, session.id))
