"""Find OpenCode's config files and folders for a project, and read single settings from them."""

import os
from collections.abc import Iterator
from typing import Any

from opencode_introspect.install import host_paths

_PROJECT_FOLDER = ".opencode"
_FILE_NAMES = ("opencode.jsonc", "opencode.json")


def config_files(directory: str) -> list[str]:
    """List the paths of the config files that apply in a folder, the strongest first."""
    return [*project_config_files(directory), *user_config_files()]


def project_config_files(directory: str) -> Iterator[str]:
    for folder in _up_to_project_root(directory):
        yield from (os.path.join(folder, _PROJECT_FOLDER, name) for name in _FILE_NAMES)
        yield from (os.path.join(folder, name) for name in _FILE_NAMES)


def user_config_files() -> Iterator[str]:
    if custom := os.environ.get("OPENCODE_CONFIG"):
        yield custom
    yield from reversed(host_paths.opencode_configs())


def project_config_folders(directory: str) -> list[str]:
    """List the folders that may hold a project's commands and agents, the strongest first."""
    return [os.path.join(folder, _PROJECT_FOLDER) for folder in _up_to_project_root(directory)]


def user_config_folders() -> list[str]:
    return [host_paths.in_opencode(), host_paths.in_home(_PROJECT_FOLDER)]


def _up_to_project_root(directory: str) -> Iterator[str]:
    while True:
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
