"""Record what `install` did, so that `uninstall` can reverse it and `doctor` can check it."""

import json
from dataclasses import asdict, dataclass, field

from opencode_introspect.install import host_paths

#: In `Receipt.entries`: the config file was blank, so it did not even have a top-level object.
BLANK_FILE = 0


@dataclass
class Receipt:
    #: For each part, the checksum of each file that was written whole.
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The folders and config files that did not exist before.
    made: list[str] = field(default_factory=list)
    #: What each config file had before `install`. Released versions store it in this form:
    #: - A string is the text of the server entry that was there.
    #: - A number means that there was no entry. It counts the JSON objects that already existed on
    #:   the path to the entry, including the top-level one: 2 for `{"mcp": {}}`.
    entries: dict[str, str | int] = field(default_factory=dict)
    #: For each settings file with hooks, the paths that it had before: "" for the top-level
    #: object, "hooks", and each event's, such as "hooks.Stop".
    hooks: dict[str, list[str]] = field(default_factory=dict)
    #: The program that `plugin`, `hooks` and `timer` run, once each is switched on.
    programs: dict[str, str] = field(default_factory=dict)
    #: The scheduler that has the timer.
    scheduler: str = ""
    #: When automatic archiving last changed, in Unix seconds.
    since: float = 0.0

    def previous_entry_text(self, path: str) -> str | None:
        """Return the server entry that a config file had before `install`, if it had one."""
        before = self.entries.get(path)
        return before if isinstance(before, str) else None

    def previous_object_count(self, path: str) -> int | None:
        """Return how many objects existed on the path to the entry, if `install` added it."""
        before = self.entries.get(path)
        return None if isinstance(before, str) else before


def load() -> Receipt:
    """Read the receipt, or return an empty one if it is missing or damaged.

    With an empty receipt, `uninstall` removes only what is clearly ours.
    """
    try:
        with open(host_paths.receipt(), "rb") as file:
            stored = json.load(file)
        valid_fields = {
            name: stored[name]
            for name, default in asdict(Receipt()).items()
            if name in stored and type(stored[name]) is type(default)
        }
        return Receipt(**valid_fields)
    except (OSError, ValueError, TypeError):
        return Receipt()
