"""The apps whose sessions ocin reads. Each has one folder here, which holds all knowledge of it.

This module is the registry. All other code reaches an app through it, as an `App`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.sources import FoundSources

if TYPE_CHECKING:
    from opencode_introspect.apps.protocol import App
    from opencode_introspect.model.records import Stored
    from opencode_introspect.model.session import Transcript

#: Each app's name, and its folder. The folder's module `app` has the object `APP`.
_FOLDERS = {"opencode": "opencode"}


@cache
def named(name: str) -> App:
    """Load the app with this name."""
    app: App = __import__(f"{__name__}.{_FOLDERS[name]}.app", fromlist=["APP"]).APP
    return app


def every() -> list[App]:
    return [named(name) for name in _FOLDERS]


def checked_name(name: str) -> str:
    """Return the name of the app that the user means, or raise if there is none."""
    normalized = name.strip().lower().replace(" ", "-")
    if normalized not in _FOLDERS:
        raise InvalidInputError(f"There is no app {name!r}. Choose from: {', '.join(_FOLDERS)}.")
    return normalized


def titles() -> str:
    """The apps' names as users know them, for a message."""
    return " or ".join(app.title for app in every())


def transcript(stored: Stored) -> Transcript:
    """Turn archived records into a transcript, by the app that wrote them."""
    from opencode_introspect.model.archive_facts import with_archive_facts
    from opencode_introspect.pricing.estimates import with_estimates

    return with_estimates(with_archive_facts(named(stored.app).transcript(stored), stored))


def find_installed(watched: Mapping[str, Sequence[str]]) -> FoundSources:
    """Find each app's own stores. `watched` has the names of those that it had before, by app."""
    return _combined(app.find_installed(watched.get(app.name, ())) for app in every())


def find_at(paths: Sequence[str]) -> FoundSources:
    """Find the stores and exports at paths that the user named."""
    return _combined(app.find_at(paths) for app in every())


def _combined(results: Iterable[FoundSources]) -> FoundSources:
    combined = FoundSources([], live="")
    for found in results:
        combined = FoundSources(
            sources=combined.sources + found.sources,
            live=combined.live or found.live,
            warnings=combined.warnings + found.warnings,
        )
    return combined
