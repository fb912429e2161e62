"""The apps whose sessions ocin reads. Each has one folder here, which holds all knowledge of it.

This module is the registry. All other code reaches an app through it, as an `App`.
"""

from __future__ import annotations

import os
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
_FOLDERS = {"opencode": "opencode", "claude-code": "claude_code"}


@cache
def named(name: str) -> App:
    """Load the app with this name."""
    app: App = __import__(f"{__name__}.{_FOLDERS[name]}.app", fromlist=["APP"]).APP
    return app


def every() -> list[App]:
    return [named(name) for name in _FOLDERS]


def with_database() -> App:
    """Return the app that keeps its sessions in a database."""
    return next(app for app in every() if app.has_database)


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
    return completed(named(stored.app).transcript(stored), stored)


def completed(transcript: Transcript, stored: Stored) -> Transcript:
    """Add to an app's transcript what is worked out in the same way for every app."""
    from opencode_introspect.model.archive_facts import with_archive_facts
    from opencode_introspect.pricing.estimates import with_estimates

    return with_estimates(with_archive_facts(transcript, stored))


def find_installed(watched: Mapping[str, Sequence[str]]) -> FoundSources:
    """Find each app's own stores. `watched` has the names of those that it had before, by app."""
    return _combined(app.find_installed(watched.get(app.name, ())) for app in every())


def find_at(paths: Sequence[str]) -> FoundSources:
    """Find the stores and exports at paths that the user named."""
    return _combined(map(_find_at, paths))


def _find_at(path: str) -> FoundSources:
    """Ask the apps that claim a path. If none does, all search it."""
    full_path = os.path.abspath(os.path.expanduser(path))
    results, errors = [], []
    for app in [app for app in every() if app.claims(full_path)] or every():
        try:
            results.append(app.find_at([path]))
        except InvalidInputError as error:
            errors.append(error)
    found = _combined(results)
    if errors and not found.sources:
        raise errors[0]
    # One app's search must not take another's files for its own.
    finders = [named(name) for name in {source.app for source in found.sources}]
    sources = [
        source
        for source in found.sources
        if not any(app.name != source.app and app.claims(source.path) for app in finders)
    ]
    return found._replace(sources=sources)


def _combined(results: Iterable[FoundSources]) -> FoundSources:
    every_result = list(results)
    sources = {source.name: source for found in every_result for source in found.sources}
    return FoundSources(
        sources=list(sources.values()),
        live=next((found.live for found in every_result if found.live), ""),
        warnings=tuple(warning for found in every_result for warning in found.warnings),
    )
