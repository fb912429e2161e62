"""Make systemd, launchd, Windows Task Scheduler or cron run `ocin sync` at least once a day."""

import os
import plistlib
import shlex
import subprocess
from typing import Protocol
from xml.sax.saxutils import escape

from opencode_introspect.install import host_paths
from opencode_introspect.install.host_paths import NAME
from opencode_introspect.install.launcher import Launcher
from opencode_introspect.support import programs

_JOB = "ocin-sync"
_DESCRIPTION = "Archive OpenCode and Claude Code sessions"
# A laptop is more often awake at noon than at night.
_HOUR, _MINUTE = 12, 17
_TIMEOUT_SECONDS = 30


class SchedulerError(Exception):
    """A scheduler's program failed."""

    def __init__(self, words: tuple[str, ...], stderr: str) -> None:
        reason = f": {stderr.rstrip('.')}" if stderr else ""
        super().__init__(f"`{shlex.join(words)}` failed{reason}.")
        self.stderr = stderr


def _run(*words: str, stdin: bytes = b"") -> bytes:
    try:
        process = subprocess.run(
            [programs.require(words[0]), *words[1:]],
            input=stdin,
            capture_output=True,
            env=programs.environment() | {"LC_ALL": "C"},
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SchedulerError(words, str(error)) from error
    if process.returncode:
        raise SchedulerError(words, " ".join(process.stderr.decode(errors="replace").split()))
    return process.stdout


def _succeeds(*words: str) -> bool:
    try:
        _run(*words)
    except SchedulerError:
        return False
    return True


class Scheduler(Protocol):
    """A system's scheduler. Its `files` are written before it is switched on."""

    def files(self, launcher: Launcher) -> dict[str, bytes]: ...

    def is_on(self, launcher: Launcher) -> bool: ...

    def switch_on(self, launcher: Launcher) -> None: ...

    def switch_off(self) -> None: ...


class Systemd:
    def files(self, launcher: Launcher) -> dict[str, bytes]:
        def quoted(word: str) -> str:
            return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

        unit = ["[Unit]", f"Description={_DESCRIPTION}", ""]
        service = [*unit, "[Service]", "Type=oneshot", "Nice=10"]
        service += [
            f"Environment={quoted(f'{name}={value}')}"
            for name, value in launcher.environment.items()
        ]
        service += [f"ExecStart={' '.join(map(quoted, launcher.command('sync')))}", ""]
        timer = [*unit, "[Timer]", f"OnCalendar={_HOUR}:{_MINUTE}", "Persistent=true", ""]
        timer += ["[Install]", "WantedBy=timers.target", ""]
        return {
            host_paths.in_config("systemd", "user", f"{_JOB}.{kind}"): "\n".join(lines).encode()
            for kind, lines in (("service", service), ("timer", timer))
        }

    def is_on(self, launcher: Launcher) -> bool:
        return _succeeds("systemctl", "--user", "is-active", f"{_JOB}.timer")

    def switch_on(self, launcher: Launcher) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", "--now", f"{_JOB}.timer")

    def switch_off(self) -> None:
        _run("systemctl", "--user", "disable", "--now", f"{_JOB}.timer")


class Launchd:
    _LABEL = f"local.{NAME}.sync"

    def _plist(self) -> str:
        return host_paths.in_home("Library", "LaunchAgents", f"{self._LABEL}.plist")

    def _service(self) -> str:
        return f"gui/{os.getuid()}/{self._LABEL}"

    def files(self, launcher: Launcher) -> dict[str, bytes]:
        job = {
            "Label": self._LABEL,
            "ProgramArguments": launcher.command("sync"),
            "EnvironmentVariables": launcher.environment,
            # The calendar catches up after sleep, and RunAtLoad after the machine was off.
            "StartCalendarInterval": {"Hour": _HOUR, "Minute": _MINUTE},
            "RunAtLoad": True,
            "ProcessType": "Background",
        }
        return {self._plist(): plistlib.dumps(job)}

    def is_on(self, launcher: Launcher) -> bool:
        return _succeeds("launchctl", "print", self._service())

    def switch_on(self, launcher: Launcher) -> None:
        self.switch_off()
        _run("launchctl", "bootstrap", f"gui/{os.getuid()}", self._plist())

    def switch_off(self) -> None:
        if _succeeds("launchctl", "print", self._service()):
            _run("launchctl", "bootout", self._service())


class TaskScheduler:
    """Windows' scheduler. Only a task defined in XML can run on battery and catch up later."""

    def _path(self, extension: str) -> str:
        return host_paths.in_config(NAME, f"{_JOB}.{extension}")

    def files(self, launcher: Launcher) -> dict[str, bytes]:
        files = {}
        program, *arguments = launcher.command("sync")
        if launcher.environment:  # A task has no variables of its own, so a script sets them.
            lines = [
                "chcp 65001 >nul",
                *(f'set "{name}={value}"' for name, value in launcher.environment.items()),
            ]
            lines.append(" ".join([f'"{program}"', *arguments]))
            program, arguments = self._path("cmd"), []
            files[program] = "".join(f"@{line}\r\n" for line in lines).replace("%", "%%").encode()
        task = host_paths.package_text("install", "windows-task.xml").format(
            purpose=_DESCRIPTION,
            time=f"{_HOUR}:{_MINUTE}",
            program=escape(program),
            arguments=" ".join(arguments),
        )
        return files | {self._path("xml"): task.encode("utf-16")}

    def is_on(self, launcher: Launcher) -> bool:
        return _succeeds("schtasks", "/query", "/tn", _JOB)

    def switch_on(self, launcher: Launcher) -> None:
        _run("schtasks", "/create", "/f", "/tn", _JOB, "/xml", self._path("xml"))

    def switch_off(self) -> None:
        if _succeeds("schtasks", "/query", "/tn", _JOB):
            _run("schtasks", "/delete", "/f", "/tn", _JOB)


class Cron:
    _LINE_SUFFIX = f" # {_JOB}\n".encode()

    def _line(self, launcher: Launcher) -> bytes:
        settings = [f"{name}={shlex.quote(path)} " for name, path in launcher.environment.items()]
        command = "".join(settings) + shlex.join(launcher.command("sync"))
        command = command.replace("%", "\\%")  # To cron, a bare % ends the command.
        # Cron skips a run while the computer is off, so try every hour.
        return f"{_MINUTE} * * * * {command} >/dev/null 2>&1".encode() + self._LINE_SUFFIX

    def _crontab_lines(self) -> list[bytes]:
        try:
            table = _run("crontab", "-l")
        except SchedulerError as error:
            # After any other failure a crontab may exist, and writing ours would replace it.
            if "no crontab" in error.stderr or "No such file" in error.stderr:
                return []
            raise
        return [line + b"\n" for line in table.removesuffix(b"\n").split(b"\n") if table]

    def _other_lines(self) -> list[bytes]:
        return [line for line in self._crontab_lines() if not line.endswith(self._LINE_SUFFIX)]

    def files(self, launcher: Launcher) -> dict[str, bytes]:
        return {}

    def is_on(self, launcher: Launcher) -> bool:
        return self._line(launcher) in self._crontab_lines()

    def switch_on(self, launcher: Launcher) -> None:
        _run("crontab", "-", stdin=b"".join([*self._other_lines(), self._line(launcher)]))

    def switch_off(self) -> None:
        if (others := self._other_lines()) != self._crontab_lines():
            _run("crontab", "-" if others else "-r", stdin=b"".join(others))


SCHEDULERS: dict[str, Scheduler] = {
    "launchd": Launchd(),
    "Task Scheduler": TaskScheduler(),
    "systemd": Systemd(),
    "cron": Cron(),
}


def preferred_name() -> str | None:
    """Choose a scheduler. Containers and WSL often have `systemctl` but no user session."""
    if programs.find("launchctl"):
        return "launchd"
    if programs.find("schtasks"):
        return "Task Scheduler"
    if programs.find("crontab") and not _succeeds("systemctl", "--user", "show-environment"):
        return "cron"
    return "systemd" if programs.find("systemctl") else None
