"""A session's own record, in any of its shapes. The columns of its row are the common form."""

from opencode_introspect.apps.opencode import NAME, kinds
from opencode_introspect.apps.opencode.values import Json, column_object, label, number, obj, parsed
from opencode_introspect.model.names import short_id
from opencode_introspect.model.records import Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import EPOCH, moment

UNTITLED = "Untitled session"

_RENAMED = {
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
    """The session of a JSON file or an export, under the names of the columns."""
    row = {_RENAMED.get(name, name): value for name, value in (info or {}).items()}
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
    return row | {_RENAMED.get(name, name): value for name, value in location.items()}


def row_of(record: Record) -> Json | None:
    """The session in a record, or None if the record is damaged."""
    if record.kind in (kinds.SESSION, kinds.SESSION_V2):
        row = record.columns
    else:
        row = info_as_row(parsed(record.body))
    return row if moment(row.get("time_created")) or label(row.get("title")) else None


def deleted_in_v2(row: Json, marker: Json, written_since: bool) -> bool:
    """Whether a session that only the 1.x tables have is one that 2.x imported, then deleted."""
    progress = column_object(marker.get("value"))
    cursor = label(progress.get("cursor"))
    reached = progress.get("phase") == "completed" or (cursor and str(row.get("id")) >= cursor)
    older = number(row.get("time_created")) < number(marker.get("time_created"))
    return bool(reached) and older and not written_since


def model_name(choice: Json) -> str | None:
    model = label(choice.get("modelID") or choice.get("id"))
    provider = label(choice.get("providerID"))
    return f"{provider}/{model}" if provider and model else model


def describe(session_id: str, row: Json, *, held: bool, usable: bool = True) -> Session:
    """`held`: a store has the session. `usable`: OpenCode, using that store, would find it."""
    get = row.get
    created = moment(get("time_created"))
    updated = moment(get("time_updated")) or created or EPOCH
    extra = None
    if not row.keys() <= _KNOWN_COLUMNS:
        extra = {k: v for k, v in row.items() if k not in _KNOWN_COLUMNS and v is not None}
    return Session(
        session_id,
        label(get("title")) or UNTITLED,
        label(get("directory")) or "",
        label(get("parent_id")) or None,
        created or updated,
        updated,
        ("archived" if get("time_archived") else "live") if held else "gone",
        short_id(session_id),
        label(get("slug")) or None,
        model_name(column_object(get("model"))) if get("model") else None,
        label(get("agent")),
        label(get("version")),
        held and usable,
        extra=extra or None,
        app=NAME,
    )


def stand_in(session_id: str) -> Session:
    """A session whose own record is missing or damaged, before its messages are read."""
    return describe(session_id, {}, held=False)._replace(stand_in=True)
