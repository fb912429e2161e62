"""Find where a file is after its folder has moved."""

from collections.abc import Iterable

from opencode_introspect.model import paths
from opencode_introspect.model.session import Move


def path_after_moves(path: str, moves: Iterable[Move]) -> str | None:
    """Return a file's new path, or None if no folder above it moved. The deepest folder decides."""
    for old, new in sorted(moves, key=lambda move: len(move.old), reverse=True):
        # If the folder moved into one of its own subfolders, a path there is already up to date.
        is_current = paths.is_inside(path, new) and paths.is_inside(new, old)
        if paths.is_inside(path, old) and not is_current:
            return new + path[len(old) :]
    return None
