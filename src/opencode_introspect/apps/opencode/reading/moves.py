"""Find the folders that a session was in before it was moved."""

from collections.abc import Iterator, Sequence

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions
from opencode_introspect.apps.opencode.reading.merge import Merged
from opencode_introspect.model import paths
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Message, Move
from opencode_introspect.support.json_values import label, obj


def find_moves(stored: Stored, merged: Merged, messages: Sequence[Message]) -> tuple[Move, ...]:
    """Pair each of the session's former folders with the folder that replaced it."""
    directory = label(merged.row.get("directory")) or ""
    former = {name for name in _directories(stored, merged, messages) if name} - {directory}
    if not (former and paths.is_absolute(directory)):
        return ()
    new = paths.resolve(directory, "")
    subpath = (label(merged.row.get("path")) or "").replace("\\", "/").strip("/")
    moves = set()
    for old in filter(paths.is_absolute, former):
        if move := _move(paths.resolve(old, ""), new, subpath):
            moves.add(move)
    return tuple(sorted(moves))


def _directories(
    stored: Stored, merged: Merged, messages: Sequence[Message]
) -> Iterator[str | None]:
    """Yield each directory in a version of the session's row, a recorded move or a message."""
    for record in stored.records:
        if record.kind in kinds.SESSIONS:
            yield label((sessions.row_of(record) or {}).get("directory"))
    for merged_message in merged.messages:
        if merged_message.v2 and merged_message.v2_type == kinds.MOVED:
            yield label(
                obj(obj(merged_message.v2.data.get("previous")).get("location")).get("directory")
            )
    yield from (message.directory for message in messages)


def _move(old: str, new: str, subpath: str) -> Move | None:
    """Return the folder move that took a session from `old` to `new`, if any folder moved.

    `subpath` is the path from the root of the project to `new`.
    """
    if subpath and old.endswith(f"/{subpath}") and new.endswith(f"/{subpath}"):
        # The whole project moved, including the files outside the session's own folder.
        return Move(old.removesuffix(f"/{subpath}"), new.removesuffix(f"/{subpath}"))
    root = new.removesuffix(f"/{subpath}") if subpath else new
    is_nested = paths.is_inside(old, new) or paths.is_inside(new, old)
    if is_nested and root and paths.is_inside(old, root):
        return None  # The session went up or down in its project, and the files stayed.
    return Move(old, new) if old != new else None
