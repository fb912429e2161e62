"""What `install` did, so that `uninstall` takes out exactly that and `doctor` can check it."""

import json
from dataclasses import asdict, dataclass, field

from opencode_introspect.install import host_paths


@dataclass
class Receipt:
    #: For each part, the checksum of each file that was written whole.
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The folders and config files that did not exist before.
    made: list[str] = field(default_factory=list)
    #: For each config file, the text of the server entry that it had, or else how many of the
    #: objects around the entry it had.
    entries: dict[str, str | int] = field(default_factory=dict)
    #: The program that `plugin` and `timer` run, once each is switched on.
    programs: dict[str, str] = field(default_factory=dict)
    #: The scheduler that has the timer.
    scheduler: str = ""
    #: When automatic archiving last changed, in Unix seconds.
    since: float = 0.0


def load() -> Receipt:
    """An empty receipt stands in for a lost one: then only what is plainly ours gets removed."""
    try:
        with open(host_paths.receipt(), "rb") as file:
            stored = json.load(file)
        known = asdict(Receipt()).items()
        return Receipt(**{k: stored[k] for k, blank in known if type(stored[k]) is type(blank)})
    except (OSError, ValueError, TypeError, KeyError):
        return Receipt()
