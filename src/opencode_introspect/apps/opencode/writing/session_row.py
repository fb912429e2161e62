"""A session's own row and its project's, in a form that OpenCode accepts."""

import json
import os

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.reading.copy_ranking import STAND_IN_SLUG, UNKNOWN_VERSION
from opencode_introspect.apps.opencode.stored_paths import accepted_form, is_absolute
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.validation.fixing import mend
from opencode_introspect.apps.opencode.validation.shapes import checker, fields
from opencode_introspect.apps.opencode.values import Json, label, number, obj, parsed, text
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.model.names import short_id

_TOTALS = (
    "cost",
    *(f"tokens_{n}" for n in "input output reasoning cache_read cache_write".split()),
)
_TITLE_LENGTH = 60


def session_row(row: Json, table: str, bodies: Bodies, *, open_ended: bool) -> Json:
    """`row` with each value that OpenCode would refuse replaced, and its JSON columns as text."""
    content = bodies.content
    if folder := accepted_form(row.get("directory"), records.generation_of(table)):
        row = row | {"directory": folder}
    if not records.session_fits(table, row, open_ended):
        before = records.session_fields(row)
        after = _mended(before, table, bodies)
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        row = row | {name: after.get(name) for name in changed}
    if any(row.get(name) is None for name in _TOTALS):
        row = row | {n: total for n, total in _totals(content).items() if row.get(n) is None}
    return {name: _cell(name, value) for name, value in row.items()} | {"id": content.id}


def _cell(name: str, value: object) -> object:
    if isinstance(value, dict | list):
        return json.dumps(value, separators=(",", ":"))
    if name in kinds.JSON_COLUMNS and isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return label(value) if isinstance(value, str) else value


def _mended(row: Json, table: str, bodies: Bodies) -> Json:
    content, shape = bodies.content, records.SHAPES[table]
    heads = [r for r in reversed(content.stored.records) if r.kind in kinds.SESSIONS]
    earlier = [records.session_fields(sessions.row_of(record) or {}) for record in heads]
    row = dict(row)
    for name, inner, required in fields(shape):
        fits = is_absolute if name == "directory" else checker(inner)
        if (required or name in row) and not fits(row.get(name)):
            if sound := [other[name] for other in earlier if fits(other.get(name))]:
                row[name] = sound[0]
            elif name in kinds.JSON_COLUMNS and any(name not in other for other in earlier):
                del row[name]
    if not is_absolute(row.get("directory")):
        row["directory"] = bodies.directory() or _guessed_directory(content)
    row["directory"] = accepted_form(row["directory"], records.generation_of(table))
    if type(rules := row.get("permission")) is dict:  # As the config file writes them.
        row["permission"] = [
            {"permission": tool, "pattern": pattern, "action": action}
            for tool, rule in rules.items()
            for pattern, action in (obj(rule) or {"*": rule}).items()
        ]
    times = [int(entry.created) for entry in content.entries if entry.created] or [0]
    hints = {"time_created": min(times), "time_updated": max(times), "title": _title(content)}
    hints |= {"slug": STAND_IN_SLUG + short_id(content.id).lower(), "version": UNKNOWN_VERSION}
    if type(model := row.get("model")) is dict:
        hints["id"] = model.get("modelID")
    mended: Json = mend(shape, row, hints)
    return mended


def _guessed_directory(content: Restorable) -> str:
    worktree = project_row(content).get("worktree")
    known = is_absolute(worktree) and worktree != "/"
    return str(worktree) if known else os.path.expanduser("~")


def _title(content: Restorable) -> str:
    for entry in content.entries:
        for piece in [*entry.parts, *filter(None, [entry.v2])] if entry.is_prompt else ():
            if words := (text(piece.data.get("text")) or "")[: 4 * _TITLE_LENGTH].split():
                return "Recovered: " + " ".join(words)[:_TITLE_LENGTH]
    return "Recovered session"


def _totals(content: Restorable) -> Json:
    totals: Json = dict.fromkeys(_TOTALS, 0)
    for entry in content.entries:
        steps = [part for part in entry.parts if part.data.get("type") == "step-finish"]
        for piece in steps or filter(None, [entry.v1 or entry.v2]):
            spent = sessions.info_as_row({n: piece.data.get(n) for n in ("cost", "tokens")})
            for name in _TOTALS:
                totals[name] += number(spent.get(name))
    return totals


def over_stand_in(made_up: Json, real: Json) -> Json:
    """The columns of a real row that replace a stand-in's. What was changed since stays."""
    columns = {name: value for name, value in real.items() if made_up.get(name) is None}
    columns |= {name: real[name] for name in ("slug", "version", "time_created")}
    for name in ("time_updated", *_TOTALS):
        columns[name] = max(number(made_up.get(name)), number(real.get(name)))
    if str(made_up.get("title")).startswith("Recovered"):
        columns["title"] = real["title"]
    if columns["time_updated"] != real["time_updated"]:
        columns.pop("revert", None)  # An old undo would hide the later turns.
    return {name: value for name, value in columns.items() if name not in ("id", "path")}


def project_row(content: Restorable) -> Json:
    """What the archive has of the session's project, or {}."""
    wanted = content.row.get("project_id")
    for record in reversed(content.stored.records):
        if record.kind in (kinds.PROJECT, kinds.PROJECT_INFO):
            row = record.columns if record.kind == kinds.PROJECT else _info_as_row(record.body)
            if row.get("id") == wanted and is_absolute(row.get("worktree")):
                return {name: _cell(name, value) for name, value in row.items()}
    return {}


def _info_as_row(body: bytes) -> Json:
    info = parsed(body) or {}
    icon = {f"icon_{name}": value for name, value in obj(info.get("icon")).items()}
    return sessions.info_as_row(info) | icon
