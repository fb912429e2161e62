"""Install or uninstall the parts that the user named."""

from collections.abc import Callable, Iterable
from functools import partial

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.install import hooks, hosts, launcher, mirror, presence, servers, timer
from opencode_introspect.install.changes import InstallChanges
from opencode_introspect.install.results import SETUP_PARTS, SetupPart, SetupReport

Handlers = dict[SetupPart, Callable[[InstallChanges], None]]

_INSTALLERS: Handlers = {
    "skill": hosts.install_skill,
    "mcp": servers.install,
    "plugin": hosts.install_plugin,
    "hooks": hooks.install,
    "timer": timer.install,
}
_UNINSTALLERS: Handlers = {
    "skill": hosts.uninstall_skill,
    "mcp": servers.uninstall,
    "plugin": hosts.uninstall_plugin,
    "hooks": hooks.uninstall,
    "timer": timer.uninstall,
    "mirror": mirror.uninstall,
}


def install(parts: str | Iterable[str], *, mirror_folder: str | None, apply: bool) -> SetupReport:
    selected = _selected_parts(parts) or _useful_parts()
    if mirror_folder is not None:
        selected = _selected_parts([*selected, "mirror"])
    changes = InstallChanges(launcher.find(), apply=apply)
    if selected != ["skill"]:
        launcher.require_permanent_path(changes.launcher)
    changes.save()  # If this fails, nothing has been changed yet.
    handlers: Handlers = {"mirror": partial(mirror.install, path=mirror_folder)}
    return _run_handlers(changes, _INSTALLERS | handlers, selected)


def uninstall(parts: str | Iterable[str], *, apply: bool) -> SetupReport:
    selected = _selected_parts(parts) or list(SETUP_PARTS)
    return _run_handlers(InstallChanges(launcher.find(), apply=apply), _UNINSTALLERS, selected)


def _useful_parts() -> list[SetupPart]:
    """List all parts, except the one for an app that the user does not have."""
    useless = {"plugin": presence.is_claude_code_alone(), "hooks": presence.is_opencode_alone()}
    return [part for part in SETUP_PARTS if not useless.get(part)]


def _selected_parts(parts: str | Iterable[str]) -> list[SetupPart]:
    """Check the names of some parts, and return them in a fixed order."""
    named = {parts} if isinstance(parts, str) else set(parts)
    if unknown := named.difference(SETUP_PARTS):
        raise InvalidInputError(
            f"There is no part {min(unknown)!r}. Name any of {', '.join(SETUP_PARTS)}, or none "
            "for all."
        )
    return [part for part in SETUP_PARTS if part in named]


def _run_handlers(
    changes: InstallChanges, handlers: Handlers, parts: list[SetupPart]
) -> SetupReport:
    try:
        for part in parts:
            changes.part = part
            handlers[part](changes)
    finally:
        changes.finish()
    return SetupReport(changes.apply, tuple(changes.steps))
