"""Install the skill and the OpenCode plugin. Each is a file that needs no entry in a config."""

import json

from opencode_introspect.apps.opencode.environment import reads_claudes_skills
from opencode_introspect.install import host_paths, presence
from opencode_introspect.install.changes import InstallChanges, read
from opencode_introspect.install.host_paths import NAME

_SKILL = ("skills", NAME, "SKILL.md")


def has_claude_plugin() -> bool:
    """Tell whether our Claude Code plugin is enabled. It includes the skill and the server."""
    try:
        settings = json.loads(read(host_paths.claude_settings()) or b"{}")
        return bool(settings["enabledPlugins"][f"{NAME}@{NAME}"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _skill_files() -> dict[str, bytes]:
    """Map each path that needs the skill to its content.

    OpenCode also reads Claude Code's default folder, so one copy usually serves both.
    """
    paths = [] if has_claude_plugin() else [host_paths.in_claude(*_SKILL)]
    is_shared = reads_claudes_skills() and host_paths.in_home(".claude", *_SKILL) in paths
    if not (is_shared or presence.is_claude_code_alone()):
        paths.append(host_paths.in_opencode(*_SKILL))
    return dict.fromkeys(paths, host_paths.package_text("plugin", *_SKILL).encode())


def install_skill(changes: InstallChanges) -> None:
    changes.install_files(_skill_files(), "Teaches agents when and how to use ocin.")


def uninstall_skill(changes: InstallChanges) -> None:
    changes.remove_files(_skill_files())


def _plugin_files(changes: InstallChanges) -> dict[str, bytes]:
    # The plugin runs inside OpenCode, whose environment already says where OpenCode's data is.
    our_variables = ("OCIN_HOME", "XDG_CACHE_HOME")
    environment = {
        name: path for name, path in changes.launcher.environment.items() if name in our_variables
    }
    settings = json.dumps({"command": changes.launcher.command("sync"), "environment": environment})
    code = host_paths.package_text("install", "opencode-plugin.js").replace(
        "__SETTINGS__", settings
    )
    return {host_paths.opencode_plugin(): code.encode()}


def install_plugin(changes: InstallChanges) -> None:
    if changes.install_files(_plugin_files(changes), "Archives a session each time it goes idle."):
        changes.receipt.programs["plugin"] = changes.launcher.program


def uninstall_plugin(changes: InstallChanges) -> None:
    changes.remove_files(_plugin_files(changes))
    changes.receipt.programs.pop("plugin", None)
