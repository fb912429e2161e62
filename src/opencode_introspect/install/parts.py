"""Install or uninstall some parts."""

from collections.abc import Callable, Iterable

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.install import hosts, launcher, servers, timer
from opencode_introspect.install.changes import InstallChanges
from opencode_introspect.install.results import SETUP_PARTS, SetupPart, SetupReport

Doers = dict[SetupPart, Callable[[InstallChanges], None]]

_INSTALLERS: Doers = {
    "skill": hosts.install_skill,
    "mcp": servers.install,
    "plugin": hosts.install_plugin,
    "timer": timer.install,
}
_UNINSTALLERS: Doers = {
    "skill": hosts.uninstall_skill,
    "mcp": servers.uninstall,
    "plugin": hosts.uninstall_plugin,
    "timer": timer.uninstall,
}


def install(parts: str | Iterable[str], *, apply: bool) -> SetupReport:
    chosen, work = _chosen(parts), InstallChanges(launcher.find(), apply=apply)
    if chosen != ["skill"]:
        launcher.require_lasting(work.launcher)
    work.save()  # If this fails, nothing has been changed yet.
    return _carry_out(work, _INSTALLERS, chosen)


def uninstall(parts: str | Iterable[str], *, apply: bool) -> SetupReport:
    return _carry_out(InstallChanges(launcher.find(), apply=apply), _UNINSTALLERS, _chosen(parts))


def _chosen(parts: str | Iterable[str]) -> list[SetupPart]:
    named = {parts} if isinstance(parts, str) else set(parts)
    if unknown := named.difference(SETUP_PARTS):
        raise InvalidInputError(
            f"There is no part {min(unknown)!r}. Name any of {', '.join(SETUP_PARTS)}, or none "
            "for all."
        )
    return [part for part in SETUP_PARTS if part in named or not named]


def _carry_out(work: InstallChanges, doers: Doers, parts: list[SetupPart]) -> SetupReport:
    try:
        for part in parts:
            work.part = part
            doers[part](work)
    finally:
        work.finish()
    return SetupReport(work.apply, tuple(work.steps))
