"""Start an app in place of ocin, without a shell."""

import os
import signal
import sys

from opencode_introspect.errors import NotFoundError
from opencode_introspect.model.launch import Launch
from opencode_introspect.support import programs
from opencode_introspect.support.folders import tilde


def folder_problem(launch: Launch) -> str | None:
    """Say why the app cannot start in the session's folder, if it cannot."""
    if os.path.isabs(launch.directory) and os.path.isdir(launch.directory):
        return None
    return (
        f"The session's folder {tilde(launch.directory)} does not exist. If it has moved, run "
        "`ocin move OLD_FOLDER NEW_FOLDER`. Otherwise, create it again."
    )


def checked_program(launch: Launch) -> str:
    """Return the path of the program, or raise if it cannot be started in the session's folder."""
    if problem := folder_problem(launch):
        raise NotFoundError(problem)
    if not (program := programs.find(launch.arguments[0])):
        raise NotFoundError(
            f"The program `{launch.arguments[0]}` is not on PATH. Install it, or add its folder to "
            f"PATH. The command that continues the session is:\n  {launch.command}"
        )
    return program


def start(program: str, launch: Launch) -> int:
    """Replace this process with the app. Windows cannot: there, return the app's exit status."""
    # OpenCode takes its folder from PWD, which only a shell keeps up to date.
    environment = os.environ | launch.environment | {"PWD": launch.directory}
    arguments = [program, *launch.arguments[1:]]
    sys.stdout.flush()
    if sys.platform == "win32":
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is meant for the app.
        environment |= {"NODEFAULTCURRENTDIRECTORYINEXEPATH": "1"}
        return subprocess.call(arguments, cwd=launch.directory, env=environment)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and so would the app.
        signal.signal(number, signal.SIG_DFL)
    os.chdir(launch.directory)
    return os.execve(program, arguments, environment)
