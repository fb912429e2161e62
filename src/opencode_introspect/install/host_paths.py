"""The paths where OpenCode and Claude Code look for skills, servers, plugins and hooks."""

import os

from opencode_introspect.support.folders import xdg

NAME = "opencode-introspect"


def in_home(*names: str) -> str:
    return os.path.join(os.path.expanduser("~"), *names)


def in_config(*names: str) -> str:
    return os.path.join(xdg("XDG_CONFIG_HOME", ".config"), *names)


def in_claude(*names: str) -> str:
    return os.path.join(xdg("CLAUDE_CONFIG_DIR", ".claude"), *names)


def in_opencode(*names: str) -> str:
    """Return a path in OpenCode's config folder. If a custom one is set, 2.x reads no other."""
    custom_folder = os.environ.get("OPENCODE_CONFIG_DIR")
    return os.path.join(
        os.path.abspath(custom_folder) if custom_folder else in_config("opencode"), *names
    )


def claude_settings() -> str:
    return in_claude("settings.json")


def claude_config() -> str:
    return os.path.join(xdg("CLAUDE_CONFIG_DIR"), ".claude.json")


def opencode_configs() -> list[str]:
    """Return the config files that OpenCode merges. A new entry goes into the first that exists."""
    return [in_opencode(name) for name in ("opencode.json", "opencode.jsonc")]


def opencode_plugin() -> str:
    return in_opencode("plugins", f"{NAME}.js")


def receipt() -> str:
    return in_config(NAME, "installed.json")


def package_text(*names: str) -> str:
    """Return the text of a file that comes with this package."""
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), *names)
    with open(path, encoding="utf-8") as file:
        return file.read()
