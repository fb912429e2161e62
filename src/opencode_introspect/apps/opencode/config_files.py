"""Find OpenCode's config files and folders for a project, and read them."""

import os
from collections.abc import Iterator
from contextlib import suppress

from opencode_introspect.install import host_paths
from opencode_introspect.support.json_values import Json, obj

_PROJECT_FOLDER = ".opencode"
_FILE_NAMES = ("opencode.jsonc", "opencode.json")
_MAX_FILE_BYTES = 2_000_000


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


def text_of(path: str) -> str:
    """Return a file's text. It is "" unless the path is an ordinary file of a sensible size."""
    with suppress(OSError):
        if os.path.isfile(path) and 0 < os.path.getsize(path) <= _MAX_FILE_BYTES:
            # OpenCode keeps the line ends too, and replaces bytes that are not valid.
            with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
                return file.read()
    return ""


def settings(path: str) -> Json:
    """Return the settings in a JSONC file. A file that is missing or not valid has none."""
    if content := text_of(path):
        from opencode_introspect.install.jsonc import JsoncDocument

        with suppress(ValueError):
            return obj(JsoncDocument(content).value)
    return {}
