"""Find the directories and models that the text of a filter means.

A text is matched in several ways, the most exact first. The first way that matches anything is
used. So `shop` does not match `shop-secret` if there is a project `shop`.
"""

from collections.abc import Collection

from opencode_introspect.model import paths
from opencode_introspect.model.filters import UNKNOWN, Filters
from opencode_introspect.model.paths import project_key


def matching_directories(filters: Filters, known: Collection[str]) -> list[str]:
    """List the `known` directories that pass the filters `project`, `folder` and `directory`."""
    chosen = list(known)
    if filters.project:
        chosen = _in_folder(filters.project, known) or _by_name(filters.project, known)
    if filters.folder:
        chosen = _in_folder(filters.folder, chosen)
    if filters.directory:
        wanted = project_key(filters.directory)
        chosen = [directory for directory in chosen if project_key(directory) == wanted]
    return chosen


def _in_folder(folder: str, known: Collection[str]) -> list[str]:
    """Match a folder and everything below it. If nothing matches, try again ignoring case."""
    folder = paths.resolve(folder, "")
    if exact := [path for path in known if paths.is_inside(project_key(path), folder)]:
        return exact
    folder = paths.comparable(folder)
    return [path for path in known if paths.is_inside(paths.comparable(path), folder)]


def _by_name(text: str, known: Collection[str]) -> list[str]:
    """Match by project name. If none matches, try any folder name, then any part of a path."""
    text = paths.comparable(text)
    name = f"/{text.strip('/')}/"
    normalized = {directory: paths.comparable(directory).rstrip("/") + "/" for directory in known}
    projects = tuple(path for path in normalized.values() if path.endswith(name))
    return (
        [directory for directory, path in normalized.items() if path.startswith(projects)]
        or [directory for directory, path in normalized.items() if name in path]
        or [directory for directory, path in normalized.items() if text in path]
    )


def matching_models(text: str, known: Collection[str]) -> list[str]:
    """Match `provider/model` in full, or else the model's name in full, or else any part."""
    if text in known:
        return [text]
    text = text.casefold()
    return (
        [model for model in known if model.casefold() == text]
        or [model for model in known if model.casefold().endswith(f"/{text}")]
        or [model for model in known if text in model.casefold() and model != UNKNOWN]
    )
