"""How to start an app on a session."""

import os
from typing import NamedTuple

_QUOTES = "'\u2018\u2019\u201a\u201b"  # PowerShell takes the curly ones for straight ones.


class Launch(NamedTuple):
    """A program to start, and where."""

    #: The program, and then its arguments. An argument is never more than a plain word.
    arguments: tuple[str, ...]
    directory: str
    #: The variables to add to the environment.
    environment: dict[str, str]

    @property
    def command(self) -> str:
        """The command line, for PowerShell on Windows and for a POSIX shell elsewhere."""
        folder = self.directory if self.directory.isprintable() else ""
        return self._for_powershell(folder) if os.name == "nt" else self._for_posix(folder)

    def _for_posix(self, folder: str) -> str:
        import shlex

        settings = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        command = " ".join([*settings, shlex.join(self.arguments)])
        if folder.startswith("-"):  # `cd` would take it for an option.
            folder = f"./{folder}"
        return f"cd {shlex.quote(folder)} && {command}" if folder else command

    def _for_powershell(self, folder: str) -> str:
        program, *arguments = self.arguments
        if not program.isalnum():
            program = f"& {_powershell_quote(program)}"
        steps = [f"cd -LiteralPath {_powershell_quote(folder)}"] if folder else []
        for name, value in self.environment.items():
            steps.append(f"$env:{name} = {_powershell_quote(value)}")
        return "; ".join([*steps, " ".join([program, *arguments])])


def _powershell_quote(text: str) -> str:
    escaped = "".join(char + char if char in _QUOTES else char for char in text)
    return f"'{escaped}'"
