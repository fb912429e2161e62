"""Give projects short names that are still unique."""

from collections import Counter
from collections.abc import Iterable

from opencode_introspect.model.paths import project_key


class ProjectNames:
    """Names a directory by the shortest end of its path that no other project has."""

    def __init__(self, directories: Iterable[str]) -> None:
        self._keys = set(map(project_key, directories))
        self._uses = Counter(suffix for key in self._keys for suffix in _path_suffixes(key))

    def __call__(self, directory: str) -> str:
        key = project_key(directory)
        own_uses = 1 if key in self._keys else 0
        return next((name for name in _path_suffixes(key) if self._uses[name] == own_uses), key)


def _path_suffixes(key: str) -> list[str]:
    """`/a/b/c` gives `c`, `b/c` and `a/b/c`."""
    segments = [step for step in key.split("/") if step]
    return ["/".join(segments[-count:]) for count in range(1, len(segments) + 1)]
