"""Find OpenCode's config files and folders for a project, and read single settings from them."""

import os
from collections.abc import Iterator
from typing import Any

from opencode_introspect.install import host_paths

_PROJECT_FOLDER = ".opencode"
_FILE_NAMES = ("opencode.jsonc", "opencode.json")


def config_files(directory: str) -> Iterator[str]:
    """Yield the paths of the config files that apply in a folder, the strongest first."""
    for folder in _up_to_project_root(directory):
        yield from (os.path.join(folder, _PROJECT_FOLDER, name) for name in _FILE_NAMES)
        yield from (os.path.join(folder, name) for name in _FILE_NAMES)
    if custom := os.environ.get("OPENCODE_CONFIG"):
        yield custom
    yield from reversed(host_paths.opencode_configs())


def config_folders(directory: str) -> Iterator[str]:
    """Yield the folders that may hold commands and agents for a folder, the strongest first."""
    yield from (os.path.join(folder, _PROJECT_FOLDER) for folder in _up_to_project_root(directory))
    yield host_paths.in_opencode()
    yield host_paths.in_home(_PROJECT_FOLDER)


def _up_to_project_root(directory: str) -> Iterator[str]:
    while directory:
        yield directory
        parent = os.path.dirname(directory)
        if parent == directory or os.path.exists(os.path.join(directory, ".git")):
            return
        directory = parent


def setting(path: str, key: str) -> Any:
    """Return one value of a JSONC file, or None if the file is missing or not valid."""
    if not os.path.isfile(path):
        return None
    from opencode_introspect.install.jsonc import JsoncDocument

    try:
        with open(path, encoding="utf-8-sig") as file:
            return JsoncDocument(file.read()).get([key])
    except (OSError, ValueError):
        return None
