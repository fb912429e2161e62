"""The command that opens a session in OpenCode."""

import os
import shlex

from opencode_introspect.model.session import Session

_QUOTES = "'\u2018\u2019\u201a\u201b"  # PowerShell takes the curly ones for straight ones.


def resume_command(session: Session, database: str | None = None) -> str | None:
    """None where OpenCode no longer has the session: given its id, 2.x would start a new one.

    `database` has the session, if OpenCode would not open that file by itself.
    """
    if not (session.resumable and session.id.isascii() and session.id.replace("_", "").isalnum()):
        return None
    command = f"opencode --session {session.id}"
    folder = session.directory if session.directory.isprintable() else ""
    if os.name == "nt":
        command = f"$env:OPENCODE_DB = {_powershell(database)}; {command}" if database else command
        return f"cd -LiteralPath {_powershell(folder)}; {command}" if folder else command
    command = f"OPENCODE_DB={shlex.quote(database)} {command}" if database else command
    folder = f"./{folder}" if folder.startswith("-") else folder
    return f"cd {shlex.quote(folder)} && {command}" if folder else command


def _powershell(text: str) -> str:
    return "'" + "".join(c * 2 if c in _QUOTES else c for c in text) + "'"
