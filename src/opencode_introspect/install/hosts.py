"""The skill and the OpenCode plugin: files that a host finds by their place alone."""

import json

from opencode_introspect.apps.opencode.environment import reads_claudes_skills
from opencode_introspect.install import host_paths
from opencode_introspect.install.changes import InstallChanges, read
from opencode_introspect.install.host_paths import NAME

_SKILL = ("skills", NAME, "SKILL.md")


def has_claude_plugin() -> bool:
    """Claude Code then has the skill and the server already."""
    try:
        settings = json.loads(read(host_paths.in_claude("settings.json")) or b"{}")
        return bool(settings["enabledPlugins"][f"{NAME}@{NAME}"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _skill_files() -> dict[str, bytes]:
    """OpenCode reads Claude Code's usual folder too, so one copy mostly serves both."""
    paths = [] if has_claude_plugin() else [host_paths.in_claude(*_SKILL)]
    if not (reads_claudes_skills() and host_paths.in_home(".claude", *_SKILL) in paths):
        paths.append(host_paths.in_opencode(*_SKILL))
    return dict.fromkeys(paths, host_paths.shipped("plugin", *_SKILL).encode())


def install_skill(work: InstallChanges) -> None:
    work.put_files(_skill_files(), "Teaches agents when and how to use ocin.")


def uninstall_skill(work: InstallChanges) -> None:
    work.drop_files(_skill_files())


def _plugin_files(work: InstallChanges) -> dict[str, bytes]:
    # Where its own data is, OpenCode's environment says best.
    ours = ("OCIN_HOME", "XDG_CACHE_HOME")
    environment = {name: path for name, path in work.launcher.environment.items() if name in ours}
    settings = json.dumps({"command": work.launcher.command("sync"), "environment": environment})
    code = host_paths.shipped("install", "opencode-plugin.js").replace("__SETTINGS__", settings)
    return {host_paths.opencode_plugin(): code.encode()}


def install_plugin(work: InstallChanges) -> None:
    if work.put_files(_plugin_files(work), "Archives a session each time it goes idle."):
        work.receipt.programs["plugin"] = work.launcher.program


def uninstall_plugin(work: InstallChanges) -> None:
    work.drop_files(_plugin_files(work))
    work.receipt.programs.pop("plugin", None)
