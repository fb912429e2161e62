"""Where the hosts look for skills, servers and plugins."""

import os

from opencode_introspect.support.folders import xdg

NAME = "opencode-introspect"


def in_home(*steps: str) -> str:
    return os.path.join(os.path.expanduser("~"), *steps)


def in_config(*steps: str) -> str:
    return os.path.join(xdg("XDG_CONFIG_HOME", ".config"), *steps)


def in_claude(*steps: str) -> str:
    return os.path.join(xdg("CLAUDE_CONFIG_DIR", ".claude"), *steps)


def in_opencode(*steps: str) -> str:
    """A path in OpenCode's config folder. Where one is chosen, 2.x reads no other."""
    chosen = os.environ.get("OPENCODE_CONFIG_DIR")
    return os.path.join(os.path.abspath(chosen) if chosen else in_config("opencode"), *steps)


def claude_config() -> str:
    return os.path.join(xdg("CLAUDE_CONFIG_DIR"), ".claude.json")


def opencode_configs() -> list[str]:
    """OpenCode merges these. A new entry goes into the first that exists."""
    return [in_opencode(name) for name in ("opencode.json", "opencode.jsonc")]


def opencode_plugin() -> str:
    return in_opencode("plugins", f"{NAME}.js")


def receipt() -> str:
    return in_config(NAME, "installed.json")


def shipped(*steps: str) -> str:
    """The text of a file in the package."""
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), *steps)
    with open(path, encoding="utf-8") as file:
        return file.read()
