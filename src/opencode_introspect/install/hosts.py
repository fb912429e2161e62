"""The skill and the OpenCode plugin: files that a host finds by their place alone."""

import json

from opencode_introspect.install import places
from opencode_introspect.install.places import NAME
from opencode_introspect.install.work import InstallChanges, read
from opencode_introspect.opencode.switches import reads_claudes_skills

_SKILL = ("skills", NAME, "SKILL.md")


def has_claude_plugin() -> bool:
    """Claude Code then has the skill and the server already."""
    try:
        settings = json.loads(read(places.in_claude("settings.json")) or b"{}")
        return bool(settings["enabledPlugins"][f"{NAME}@{NAME}"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _skill_files() -> dict[str, bytes]:
    """OpenCode reads Claude Code's usual folder too, so one copy mostly serves both."""
    paths = [] if has_claude_plugin() else [places.in_claude(*_SKILL)]
    if not (reads_claudes_skills() and places.in_home(".claude", *_SKILL) in paths):
        paths.append(places.in_opencode(*_SKILL))
    return dict.fromkeys(paths, places.shipped("plugin", *_SKILL).encode())


def install_skill(work: InstallChanges) -> None:
    work.put_files(_skill_files(), "Teaches agents when and how to use ocin.")


def uninstall_skill(work: InstallChanges) -> None:
    work.drop_files(_skill_files())


def _plugin_files(work: InstallChanges) -> dict[str, bytes]:
    # Where its own data is, OpenCode's environment says best.
    ours = ("OCIN_HOME", "XDG_CACHE_HOME")
    environment = {name: path for name, path in work.launcher.environment.items() if name in ours}
    settings = json.dumps({"command": work.launcher.command("sync"), "environment": environment})
    code = places.shipped("install", "opencode-plugin.js").replace("__SETTINGS__", settings)
    return {places.opencode_plugin(): code.encode()}


def install_plugin(work: InstallChanges) -> None:
    if work.put_files(_plugin_files(work), "Archives a session each time it goes idle."):
        work.receipt.programs["plugin"] = work.launcher.program


def uninstall_plugin(work: InstallChanges) -> None:
    work.drop_files(_plugin_files(work))
    work.receipt.programs.pop("plugin", None)
