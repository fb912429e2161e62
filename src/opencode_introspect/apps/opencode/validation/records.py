"""Judge stored rows: would OpenCode accept them?"""

from functools import cache
from typing import Any

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.stored_paths import is_accepted
from opencode_introspect.apps.opencode.validation import v1, v2
from opencode_introspect.apps.opencode.validation.shapes import Check, Shape, checker
from opencode_introspect.apps.opencode.values import Json, parsed
from opencode_introspect.support import jsonio

SHAPES: dict[str, Shape] = {
    kinds.SESSION: v1.SESSION,
    kinds.MESSAGE: v1.MESSAGE,
    kinds.PART: v1.PART,
    kinds.SESSION_V2: v2.SESSION,
    kinds.SESSION_MESSAGE: v2.MESSAGE,
    kinds.SESSION_PART: v2.ITEM,
}
#: The releases that the shapes describe. A later one may have types that they lack.
DESCRIBED = ((1, 19, 6), (2, 2, 5))


@cache
def check_for(table: str, open_ended: bool = False) -> Check:
    return checker(SHAPES[table], open_ended=open_ended)


def is_beyond_shapes(version: tuple[int, ...]) -> bool:
    return version > DESCRIBED[1] or DESCRIBED[0] < version < (2,)


def body_fields(body: bytes, kind: object = None) -> Json | None:
    """A body as OpenCode reads it. `kind` is the `type` column of a 2.x message."""
    if body.startswith(b"\xef"):  # JavaScript takes no byte order mark.
        return None
    data = parsed(body) or parsed(body.decode(errors="replace").encode())
    return data if data is None or kind is None else data | {"type": kind}


def session_fields(row: Json) -> Json:
    """A session's row as its shape describes it."""
    return {
        name: _column_value(value) if name in kinds.JSON_COLUMNS else value
        for name, value in row.items()
        if value is not None and not (name in kinds.JSON_COLUMNS and value == "null")
    }


def _column_value(value: Any) -> Any:
    try:
        return jsonio.loads(value.encode(errors="replace")) if type(value) is str else value
    except (ValueError, RecursionError):
        return value


def session_fits(table: str, row: Json, open_ended: bool = False) -> bool:
    has_folder = is_accepted(row.get("directory"), generation_of(table))
    return has_folder and check_for(table, open_ended)(session_fields(row))


def generation_of(session_table: str) -> int:
    return 2 if session_table == kinds.SESSION_V2 else 1


def sandboxes(project: Json) -> list[object] | None:
    """A project's further folders, or None if that column is damaged."""
    found = _column_value(project.get("sandboxes", []))
    return found if type(found) is list else None


def project_fits(row: Json, generation: int) -> bool:
    if (further := sandboxes(row)) is None:
        return False
    return all(is_accepted(path, generation) for path in (row.get("worktree"), *further))
