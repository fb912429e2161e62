"""Which sessions an export holds, and in which format."""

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

_OTHER_NAMES = {"md": "markdown", "htm": "html", "json": "opencode", "ndjson": "jsonl"}
# Any other ending may be part of a name, as in `notes.v2`.
_UNWRITTEN = """pdf doc docx odt rtf epub tex rst csv tsv xls xlsx ods ppt pptx xml yaml yml toml
    ipynb png jpg jpeg svg zip gz tgz tar xz zst db sqlite parquet""".split()


def place(given: str | os.PathLike[str], *, named: bool) -> str:
    """Where to write. How many sessions pass the filters must not decide if that is a folder."""
    if not (path := os.path.expanduser(given)):
        raise InvalidInputError("The place to write to is empty. Give a file or a folder.")
    return path if named or os.path.splitext(path)[1] else os.path.join(path, "")


def chosen_format(name: str | None, path: str) -> str:
    """Without a name, the ending of the path tells."""
    word = (name or os.path.splitext(path)[1][1:]).lower()
    word = _OTHER_NAMES.get(word, word)
    if name and word not in FORMATS:
        raise InvalidInputError(f"There is no format {name!r}. Choose from: {', '.join(FORMATS)}.")
    if word in _UNWRITTEN and not os.path.isdir(path):
        raise InvalidInputError(
            f"ocin does not write .{word} files. Nothing was written. End the name with .md, "
            f".html, .jsonl or .json, or choose with --format: {', '.join(FORMATS)}."
        )
    return word if word in FORMATS else "markdown"


def families(
    workspace: Workspace, names: Sequence[str], filters: Filters, *, subagents: bool
) -> list[Family]:
    """The named sessions, or without names all that pass the filters. None is there twice."""
    ids = [workspace.resolve(name, filters) for name in names]
    with workspace.fresh_catalog(None if names else filters) as index:
        ids = ids or [session.id for session in reversed(catalog.select(index, filters))]
        members = {id_: catalog.family(index, id_) if subagents else [id_] for id_ in ids}
        sessions = catalog.by_ids(index, {id_ for family in members.values() for id_ in family})
    if not ids:
        raise NotFoundError("No session passes these filters. See what there is: ocin list")
    workspace.sync_sessions(list(sessions))
    found, taken = [], set[str]()
    # The larger first, so that a subagent that was chosen too stays with its parent.
    for id_ in sorted(members, key=lambda id_: -len(members[id_])):
        if id_ not in taken:
            taken.update(members[id_])
            found.append([sessions.get(m) or workspace.transcript(m).session for m in members[id_]])
    order = {id_: n for n, id_ in enumerate(members)}
    return sorted(map(_oldest_first, found), key=lambda family: order[family[0].id])


def _oldest_first(family: Family) -> Family:
    depths = {family[0].id: 0}
    for session in family[1:]:
        depths[session.id] = depths.get(session.parent_id or "", 0) + 1
    return sorted(family, key=lambda session: (depths[session.id], session.created, session.id))
