"""Which directories and models the text of a filter means.

A text can be read in several ways. The most exact reading that fits anything in the history is
taken, so `shop` never brings `shop-secret` along with `shop`.
"""

from collections.abc import Collection

from opencode_introspect.model import paths
from opencode_introspect.model.filters import UNKNOWN, Filters
from opencode_introspect.model.paths import project_key


def directories(filters: Filters, known: Collection[str]) -> list[str]:
    """The `known` directories that pass the filters `project`, `folder` and `directory`."""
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
    """The folder and all below it. Another case is tried only if this one finds nothing."""
    folder = paths.resolve(folder, "")
    exact = [d for d in known if paths.is_inside(project_key(d), folder)]
    folder = paths.comparable(folder)
    return exact or [d for d in known if paths.is_inside(paths.comparable(d), folder)]


def _by_name(text: str, known: Collection[str]) -> list[str]:
    """The projects of that name with all below them, or else the paths that have the text."""
    text = paths.comparable(text)
    name = f"/{text.strip('/')}/"
    spelled = {directory: paths.comparable(directory).rstrip("/") + "/" for directory in known}
    projects = tuple(path for path in spelled.values() if path.endswith(name))
    return (
        [directory for directory, path in spelled.items() if path.startswith(projects)]
        or [directory for directory, path in spelled.items() if name in path]
        or [directory for directory, path in spelled.items() if text in path]
    )


def models(text: str, known: Collection[str]) -> list[str]:
    """The `known` models of that whole name, or else those whose name has the text."""
    if text in known:
        return [text]
    text = text.casefold()
    return (
        [model for model in known if model.casefold() == text]
        or [model for model in known if model.casefold().endswith(f"/{text}")]
        or [model for model in known if text in model.casefold() and model != UNKNOWN]
    )
