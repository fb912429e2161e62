"""Check whether OpenCode would accept a stored row."""

from collections.abc import Callable
from functools import cache
from typing import Any

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.stored_paths import is_accepted
from opencode_introspect.apps.opencode.validation import v1, v2
from opencode_introspect.apps.opencode.validation.shapes import Check, Shape, checker
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, parsed

SHAPES: dict[str, Shape] = {
    kinds.SESSION: v1.SESSION,
    kinds.MESSAGE: v1.MESSAGE,
    kinds.PART: v1.PART,
    kinds.SESSION_V2: v2.SESSION,
    kinds.SESSION_MESSAGE: v2.MESSAGE,
    kinds.SESSION_PART: v2.ITEM,
}
# The releases that the shapes describe. A later release may add new types.
_DESCRIBED_V1 = (1, 19, 6)
_DESCRIBED_V2 = (2, 2, 5)


@cache
def check_for(table: str, allow_unknown: bool = False) -> Check:
    """Return the function that checks the parsed records of one table."""
    return checker(SHAPES[table], allow_unknown=allow_unknown)


def is_newer_than_shapes(version: tuple[int, ...]) -> bool:
    """Return whether a release is newer than the one whose records ocin knows."""
    return version > _DESCRIBED_V2 or _DESCRIBED_V1 < version < (2,)


def body_fields(
    body: bytes, v2_type: object = None, *, parse: Callable[[bytes], Json | None] = parsed
) -> Json | None:
    """Parse a `data` column as OpenCode does. Return None if it is not a JSON object.

    `v2_type` is the `type` column of a 2.x message, which OpenCode adds to the object.
    """
    if body.startswith(b"\xef"):  # JavaScript refuses a byte order mark.
        return None
    data = parse(body) or parse(body.decode(errors="replace").encode())
    return data if data is None or v2_type is None else data | {"type": v2_type}


def session_fields(row: Json) -> Json:
    """Return a session's row with its JSON columns parsed and its NULLs left out."""
    fields = {}
    for name, value in row.items():
        is_json = name in kinds.JSON_COLUMNS
        if value is None or (is_json and value == "null"):
            continue
        fields[name] = _parse_json_column(value) if is_json else value
    return fields


def _parse_json_column(value: Any) -> Any:
    """Parse a JSON column. Return the value unchanged if it is not valid JSON."""
    try:
        return jsonio.loads(value.encode(errors="replace")) if type(value) is str else value
    except (ValueError, RecursionError):
        return value


def is_valid_session(table: str, row: Json, allow_unknown: bool = False) -> bool:
    """Return whether OpenCode on this platform accepts a session's row."""
    has_folder = is_accepted(row.get("directory"), generation_of(table))
    return has_folder and check_for(table, allow_unknown)(session_fields(row))


def generation_of(session_table: str) -> int:
    return 2 if session_table == kinds.SESSION_V2 else 1


def sandboxes(project: Json) -> list[object] | None:
    """Return a project's additional folders, or None if that column is damaged."""
    folders = _parse_json_column(project.get("sandboxes", []))
    return folders if type(folders) is list else None


def is_valid_project(row: Json, generation: int) -> bool:
    """Return whether OpenCode on this platform accepts all paths in a project's row."""
    if (folders := sandboxes(row)) is None:
        return False
    return all(is_accepted(path, generation) for path in (row.get("worktree"), *folders))
