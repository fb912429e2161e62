"""Record what `install` did, so that `uninstall` removes exactly that and `doctor` can check it."""

import json
from dataclasses import asdict, dataclass, field

from opencode_introspect.install import host_paths


@dataclass
class Receipt:
    #: For each part, the checksum of each file that was written whole.
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The folders and config files that did not exist before.
    made: list[str] = field(default_factory=list)
    #: For each config file, the text of the server entry that it had before. If it had none, the
    #: number of enclosing objects that it had, which is 0 for a blank file.
    entries: dict[str, str | int] = field(default_factory=dict)
    #: The program that `plugin` and `timer` run, once each is switched on.
    programs: dict[str, str] = field(default_factory=dict)
    #: The scheduler that has the timer.
    scheduler: str = ""
    #: When automatic archiving last changed, in Unix seconds.
    since: float = 0.0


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
            if type(stored[name]) is type(default)
        }
        return Receipt(**valid_fields)
    except (OSError, ValueError, TypeError, KeyError):
        return Receipt()
