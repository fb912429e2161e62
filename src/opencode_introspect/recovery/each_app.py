"""Run one operation for several apps, and skip those that have no data for it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from opencode_introspect import apps
from opencode_introspect.errors import NoDataError, NotFoundError
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.apps.protocol import App

Answer = TypeVar("Answer")


def names_with_data(workspace: Workspace) -> set[str]:
    """Name the apps that have a store, or anything in the archive."""
    names = {source.app for source in workspace.found.sources}
    if workspace.storage.has_archive():
        names |= {source.app for source in workspace.storage.archive().sources().values()}
    return names


def with_data(workspace: Workspace) -> "list[App]":
    """List the apps that have data. If none has, list all, so that they say where they looked."""
    names = names_with_data(workspace)
    return [app for app in apps.every() if app.name in names] or apps.every()


def answers(
    asked: "Iterable[App]", ask: "Callable[[App], Answer]"
) -> "Iterator[tuple[App, Answer]]":
    """Yield each app's answer. Skip an app that has no data, or lacks what the user named.

    If all are skipped, one of their errors is raised: a `NotFoundError` if there is one.
    """
    errors: list[NoDataError | NotFoundError] = []
    has_answer = False
    for app in asked:
        try:
            answer = ask(app)
        except (NoDataError, NotFoundError) as error:
            errors.append(error)
        else:
            has_answer = True
            yield app, answer
    if errors and not has_answer:
        raise min(errors, key=lambda error: isinstance(error, NoDataError))
