"""Short names for projects that tell them apart."""

from collections import Counter
from collections.abc import Iterable

from opencode_introspect.model.paths import project_key


class ProjectNames:
    """Names a directory by its last step, with as many more as no other project shares."""

    def __init__(self, directories: Iterable[str]) -> None:
        self._keys = set(map(project_key, directories))
        self._uses = Counter(ending for key in self._keys for ending in _endings(key))

    def __call__(self, directory: str) -> str:
        key = project_key(directory)
        own_uses = 1 if key in self._keys else 0
        return next((name for name in _endings(key) if self._uses[name] == own_uses), key)


def _endings(key: str) -> list[str]:
    """`/a/b/c` gives `c`, `b/c` and `a/b/c`."""
    steps = [step for step in key.split("/") if step]
    return ["/".join(steps[-count:]) for count in range(1, len(steps) + 1)]
