"""Read a session's own record. Every format is first converted to the columns of a database row."""

from opencode_introspect.apps.opencode import NAME, kinds
from opencode_introspect.apps.opencode.values import column_object
from opencode_introspect.model import paths
from opencode_introspect.model.names import short_id
from opencode_introspect.model.records import Record
from opencode_introspect.model.session import Session, State
from opencode_introspect.model.times import EPOCH, datetime_or_none
from opencode_introspect.support.json_values import Json, label, number, obj, parsed, unknown_fields

UNTITLED = "Untitled session"

_COLUMN_NAMES = {
    "projectID": "project_id",
    "parentID": "parent_id",
    "workspaceID": "workspace_id",
    "subpath": "path",
    "permissions": "permission",
    "outcome": "idle_outcome",
}
_KNOWN_COLUMNS = frozenset(
    """id project_id workspace_id parent_id fork_session_id fork_boundary slug directory path title
    version share_url summary_additions summary_deletions summary_files summary_diffs metadata cost
    tokens_input tokens_output tokens_reasoning tokens_cache_read tokens_cache_write revert
    permission agent model time_created time_updated time_busy time_idle time_viewed idle_outcome
    time_compacting time_archived time_suspended resume_attempts""".split()
)


def info_as_row(info: Json | None) -> Json:
    """Convert the session object of a JSON file or an export to the columns of a row."""
    row = {_COLUMN_NAMES.get(name, name): value for name, value in (info or {}).items()}
    tokens = dict(obj(row.pop("tokens", None)))
    fork, location = obj(row.pop("fork", None)), obj(row.pop("location", None))
    nested = {
        "tokens_cache": obj(tokens.pop("cache", None)),
        "tokens": tokens,
        "time": obj(row.pop("time", None)),
        "summary": obj(row.pop("summary", None)),
        "share": {"url": obj(row.pop("share", None)).get("url")},
        "fork": {"session_id": fork.get("sessionID"), "boundary": fork.get("boundary")},
    }
    for prefix, fields in nested.items():
        row |= {f"{prefix}_{name}": value for name, value in fields.items() if value is not None}
    return row | {_COLUMN_NAMES.get(name, name): value for name, value in location.items()}


def row_of(record: Record) -> Json | None:
    """Return the session in a record as a row, or None if the record is damaged."""
    if record.kind in (kinds.SESSION, kinds.SESSION_V2):
        row = record.columns
    else:
        row = info_as_row(parsed(record.body))
    return row if datetime_or_none(row.get("time_created")) or label(row.get("title")) else None


def deleted_in_v2(row: Json, import_marker: Json, has_events: bool) -> bool:
    """Return whether 2.x imported, and then deleted, a session that only the 1.x tables have.

    `has_events` means that the session has an event counter, so 1.x wrote to it after the import.
    """
    progress = column_object(import_marker.get("value"))
    cursor = label(progress.get("cursor"))
    was_reached = progress.get("phase") == "completed" or (cursor and str(row.get("id")) >= cursor)
    is_older = number(row.get("time_created")) < number(import_marker.get("time_created"))
    return bool(was_reached) and is_older and not has_events


def model_name(fields: Json) -> str | None:
    """Return `provider/model`, or only the model if no provider is recorded."""
    model = label(fields.get("modelID") or fields.get("id"))
    provider = label(fields.get("providerID"))
    return f"{provider}/{model}" if provider and model else model


def variant_name(record: Json) -> str | None:
    """Return a message's reasoning effort. It is beside the model's name, or in the model."""
    variant = label(record.get("variant") or obj(record.get("model")).get("variant"))
    return variant if variant and variant != "default" else None


def main_worktree(directory: str, project: Json) -> str | None:
    """Return a project's main folder, if a session's directory is in another of its worktrees."""
    main = label(project.get("worktree")) or ""
    if not directory or not paths.is_absolute(main) or main == "/":  # `/` means outside git.
        return None
    return None if paths.is_inside(paths.project_key(directory), paths.project_key(main)) else main


def describe(
    session_id: str, row: Json, *, still_in_source: bool, visible_to_opencode: bool = True
) -> Session:
    """Convert a row to a `Session`, without the totals that need its messages.

    `still_in_source`: a store has the session now.
    `visible_to_opencode`: OpenCode would find it in that store.
    """
    created = datetime_or_none(row.get("time_created"))
    updated = datetime_or_none(row.get("time_updated")) or created or EPOCH
    state: State = "archived" if row.get("time_archived") else "live"
    unknown = unknown_fields(row, _KNOWN_COLUMNS) or {}
    extra = {name: value for name, value in unknown.items() if value is not None}
    return Session(
        id=session_id,
        title=label(row.get("title")) or UNTITLED,
        directory=label(row.get("directory")) or "",
        parent_id=label(row.get("parent_id")) or None,
        created=created or updated,
        updated=updated,
        state=state if still_in_source else "gone",
        short_id=short_id(session_id),
        slug=label(row.get("slug")) or None,
        model=model_name(column_object(row["model"])) if row.get("model") else None,
        agent=label(row.get("agent")),
        version=label(row.get("version")),
        resumable=still_in_source and visible_to_opencode,
        extra=extra or None,
        app=NAME,
    )


def stand_in(session_id: str) -> Session:
    """Describe a session whose own record is missing or damaged, before its messages are read."""
    return describe(session_id, {}, still_in_source=False)._replace(stand_in=True)
