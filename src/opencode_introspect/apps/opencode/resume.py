"""Build the shell command that continues a session in OpenCode."""

import os
import shlex

from opencode_introspect.model.session import Session

_QUOTES = "'\u2018\u2019\u201a\u201b"  # PowerShell takes the curly ones for straight ones.


def resume_command(session: Session, database: str | None = None) -> str | None:
    """Return the command, for PowerShell on Windows and for a POSIX shell elsewhere.

    Return None if OpenCode no longer has the session: given its id, 2.x would start a new one.
    `database` is the file with the session, if OpenCode would not open that by itself.
    """
    is_plain_id = session.id.isascii() and session.id.replace("_", "").isalnum()
    if not (session.resumable and is_plain_id):
        return None
    command = f"opencode --session {session.id}"
    folder = session.directory if session.directory.isprintable() else ""
    if os.name == "nt":
        if database:
            command = f"$env:OPENCODE_DB = {_powershell_quote(database)}; {command}"
        return f"cd -LiteralPath {_powershell_quote(folder)}; {command}" if folder else command
    if database:
        command = f"OPENCODE_DB={shlex.quote(database)} {command}"
    if folder.startswith("-"):  # `cd` would take it for an option.
        folder = f"./{folder}"
    return f"cd {shlex.quote(folder)} && {command}" if folder else command


def _powershell_quote(text: str) -> str:
    escaped = "".join(char + char if char in _QUOTES else char for char in text)
    return f"'{escaped}'"
