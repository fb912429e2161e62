"""Follow a path through the moves of its folder."""

from collections.abc import Iterable

from opencode_introspect.model import paths
from opencode_introspect.model.session import Move


def moved(path: str, moves: Iterable[Move]) -> str | None:
    """Where a file is now, if it was in a folder that has moved. The deepest folder decides."""
    for old, new in sorted(moves, key=lambda move: len(move.old), reverse=True):
        was_there = paths.is_inside(path, new) and paths.is_inside(new, old)
        if paths.is_inside(path, old) and not was_there:
            return new + path[len(old) :]
    return None
