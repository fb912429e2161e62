"""Build a session's own row, and its project's, in a form that OpenCode accepts."""

import json
import os

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.reading.copy_ranking import STAND_IN_SLUG, UNKNOWN_VERSION
from opencode_introspect.apps.opencode.stored_paths import accepted_form, is_absolute
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.validation.fixing import fix_value
from opencode_introspect.apps.opencode.validation.shapes import checker, fields
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.model.names import short_id
from opencode_introspect.support.json_values import Json, label, number, obj, parsed, text

_TOTALS = (
    "cost",
    "tokens_input",
    "tokens_output",
    "tokens_reasoning",
    "tokens_cache_read",
    "tokens_cache_write",
)
_TITLE_LENGTH = 60


def valid_row(row: Json, table: str, bodies: Bodies, *, allow_unknown: bool) -> Json:
    """Return `row` with each invalid value replaced, and with its JSON columns as text."""
    content = bodies.content
    if folder := accepted_form(row.get("directory"), records.generation_of(table)):
        row = row | {"directory": folder}
    if not records.is_valid_session(table, row, allow_unknown):
        before = records.session_fields(row)
        after = _fixed_fields(before, table, bodies)
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        row = row | {name: after.get(name) for name in changed}
    if any(row.get(name) is None for name in _TOTALS):
        row = row | {
            name: total for name, total in _totals(content).items() if row.get(name) is None
        }
    return {name: _column_value(name, value) for name, value in row.items()} | {"id": content.id}


def _column_value(name: str, value: object) -> object:
    """Convert a value to what SQLite stores: JSON becomes text, and text becomes valid UTF-8."""
    if isinstance(value, dict | list):
        return json.dumps(value, separators=(",", ":"))
    if name in kinds.JSON_COLUMNS and isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return label(value) if isinstance(value, str) else value


def _fixed_fields(row: Json, table: str, bodies: Bodies) -> Json:
    """Fix a session's parsed row: from its earlier versions if possible, else from its messages."""
    content, shape = bodies.content, records.SHAPES[table]
    row = _with_earlier_valid_values(row, shape, content)
    if not is_absolute(row.get("directory")):
        row["directory"] = bodies.directory() or _guessed_directory(content)
    row["directory"] = accepted_form(row["directory"], records.generation_of(table))
    if type(rules := row.get("permission")) is dict:  # This is the config file's format.
        row["permission"] = [
            {"permission": tool, "pattern": pattern, "action": action}
            for tool, rule in rules.items()
            for pattern, action in (obj(rule) or {"*": rule}).items()
        ]
    times = [int(message.created) for message in content.messages if message.created] or [0]
    hints: Json = {
        "time_created": min(times),
        "time_updated": max(times),
        "title": _generated_title(content),
        "slug": STAND_IN_SLUG + short_id(content.id).lower(),
        "version": UNKNOWN_VERSION,
    }
    if type(model := row.get("model")) is dict:
        hints["id"] = model.get("modelID")
    fixed: Json = fix_value(shape, row, hints)
    return fixed


def _with_earlier_valid_values(row: Json, shape: Json, content: Restorable) -> Json:
    """Replace each invalid value with the newest valid one that the archive has for its column."""
    versions = [
        records.session_fields(sessions.row_of(record) or {})
        for record in reversed(content.stored.records)
        if record.kind in kinds.SESSIONS
    ]
    row = dict(row)
    for name, inner, required in fields(shape):
        if name == "summary_diffs":  # Users clear these because they are huge.
            continue
        fits = is_absolute if name == "directory" else checker(inner)
        if (required or name in row) and not fits(row.get(name)):
            if valid := [version[name] for version in versions if fits(version.get(name))]:
                row[name] = valid[0]
            elif name in kinds.JSON_COLUMNS and any(name not in version for version in versions):
                del row[name]
    return row


def _guessed_directory(content: Restorable) -> str:
    """Return the project's folder, or else the user's home folder."""
    worktree = project_row(content).get("worktree")
    known = is_absolute(worktree) and worktree != "/"
    return str(worktree) if known else os.path.expanduser("~")


def _generated_title(content: Restorable) -> str:
    """Make up a title from the start of the first prompt."""
    for message in content.messages:
        if not message.is_prompt:
            continue
        for chosen in filter(None, (*message.v1_parts, message.v2)):
            start = (text(chosen.data.get("text")) or "")[: 4 * _TITLE_LENGTH]
            if words := start.split():
                return "Recovered: " + " ".join(words)[:_TITLE_LENGTH]
    return "Recovered session"


def _totals(content: Restorable) -> Json:
    """Add up the session's cost and tokens from its messages."""
    totals: Json = dict.fromkeys(_TOTALS, 0)
    for message in content.messages:
        steps = [part for part in message.v1_parts if part.data.get("type") == "step-finish"]
        for chosen in steps or filter(None, [message.v1 or message.v2]):
            spent = sessions.info_as_row(
                {name: chosen.data.get(name) for name in ("cost", "tokens")}
            )
            for name in _TOTALS:
                totals[name] += number(spent.get(name))
    return totals


def columns_replacing_stand_in(stand_in: Json, real: Json) -> Json:
    """Return the column values with which a session's real row replaces its stand-in.

    What has changed in the stand-in since it was written, such as a new title, is kept.
    """
    columns = {name: value for name, value in real.items() if stand_in.get(name) is None}
    columns |= {name: real[name] for name in ("slug", "version", "time_created")}
    for name in ("time_updated", *_TOTALS):
        columns[name] = max(number(stand_in.get(name)), number(real.get(name)))
    if str(stand_in.get("title")).startswith("Recovered"):
        columns["title"] = real["title"]
    if columns["time_updated"] != real["time_updated"]:
        columns.pop("revert", None)  # An old undo would hide the later turns.
    return {name: value for name, value in columns.items() if name not in ("id", "path")}


def project_row(content: Restorable) -> Json:
    """Return the newest archived row of the session's project, or {}."""
    wanted = content.row.get("project_id")
    for record in reversed(content.stored.records):
        if record.kind in (kinds.PROJECT, kinds.PROJECT_INFO):
            row = record.columns if record.kind == kinds.PROJECT else _info_as_row(record.body)
            if row.get("id") == wanted and is_absolute(row.get("worktree")):
                return {name: _column_value(name, value) for name, value in row.items()}
    return {}


def _info_as_row(body: bytes) -> Json:
    """Convert a project's JSON file to a row."""
    info = parsed(body) or {}
    icon = {f"icon_{name}": value for name, value in obj(info.get("icon")).items()}
    return sessions.info_as_row(info) | icon
