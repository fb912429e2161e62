"""Work out after how many days Claude Code's clean-up deletes a transcript."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from opencode_introspect.model.times import DAY_MILLIS
from opencode_introspect.support.json_values import integer, obj, parsed

_MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}
#: The first that has the setting decides for its project.
_PROJECT_FILES = ("settings.local.json", "settings.json")


class CleanUpPeriod(NamedTuple):
    """One value of `cleanupPeriodDays`."""

    days: int
    #: The file that sets it, or None for the default.
    file: str | None


_DEFAULT = CleanUpPeriod(days=30, file=None)


class Retention(NamedTuple):
    #: What holds when Claude Code starts in most folders.
    usual: CleanUpPeriod
    #: The shorter periods of some projects, the shortest first. One clean-up covers all projects.
    overrides: list[CleanUpPeriod]

    @property
    def shortest(self) -> CleanUpPeriod | None:
        """The period that decides. With a value of 0, the clean-up does not run."""
        periods = (period for period in (self.usual, *self.overrides) if period.days)
        return min(periods, key=lambda period: period.days, default=None)

    def is_due(self, modified: float, at: float) -> bool:
        """Tell whether the clean-up deletes a file at some time. Both are Unix milliseconds."""
        return self.shortest is not None and at - modified > self.shortest.days * DAY_MILLIS


def read_retention(root: str, project_folders: Iterable[str]) -> Retention:
    """Read the one setting from the managed, the user's and each project's settings."""
    managed = _MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code")
    if period := _first_period([os.path.join(managed, "managed-settings.json")]):
        return Retention(period, [])
    usual = _first_period([os.path.join(root, "settings.json")]) or _DEFAULT
    periods = {
        _first_period(os.path.join(folder, ".claude", name) for name in _PROJECT_FILES)
        for folder in project_folders
    }
    shorter = [p for p in periods if p and p.days and (p.days < usual.days or not usual.days)]
    return Retention(usual, sorted(shorter))


def ignored_settings(root: str) -> str | None:
    """Return the user's settings file if it names a period, but is not valid JSON."""
    path = os.path.join(root, "settings.json")
    with suppress(OSError):
        content = Path(path).read_bytes()
        if b"cleanupPeriodDays" in content and parsed(content) is None:
            return path
    return None


def _first_period(paths: Iterable[str]) -> CleanUpPeriod | None:
    for path in filter(os.path.isfile, paths):
        with suppress(OSError):
            days = integer(obj(parsed(Path(path).read_bytes())).get("cleanupPeriodDays"))
            if days is not None and days >= 0:
                return CleanUpPeriod(days, path)
    return None
