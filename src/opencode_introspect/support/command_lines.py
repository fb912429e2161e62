"""Write command lines for the user to paste into a shell.

On Windows, a command must mean the same in cmd and in PowerShell 5, which share little syntax.
"""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache

#: Stands for a word that no quoting makes harmless in both of Windows' shells.
PLACEHOLDER = "PATH"

_ON_WINDOWS = os.name == "nt"
# A backslash is not plain, because Git Bash drops it outside quotes.
_PLAIN = r"(?:--)?[\w/][\w./:+-]*"
# PowerShell takes curly quotes for straight ones.
_SINGLE_QUOTES = "'\u2018\u2019\u201a\u201b"
_ACTIVE_IN_DOUBLE_QUOTES = '$`"\u201c\u201d\u201e'
_ACTIVE_IN_CMD = '&|<>^"'


def quote(word: str, *, windows: bool = _ON_WINDOWS) -> str:
    """Quote a word, so that a shell passes it on as one argument."""
    if not windows:
        return shlex.quote(word)
    if re.fullmatch(_PLAIN, word):
        return word
    if not word.isprintable():
        return PLACEHOLDER
    if word.endswith("\\"):  # It would escape the closing quote.
        word = f"{word[:-1]}/"
    if set(word).isdisjoint(_ACTIVE_IN_DOUBLE_QUOTES):
        return f'"{word}"'
    # Only PowerShell reads this form. In cmd it names a file that does not exist.
    return _powershell_quote(word) if set(word).isdisjoint(_ACTIVE_IN_CMD) else PLACEHOLDER


def join(words: Iterable[str], *, windows: bool = _ON_WINDOWS) -> str:
    """Quote some words and join them into a command line."""
    return " ".join(quote(word, windows=windows) for word in words)


@cache
def users_shell() -> str:
    """Return "posix", "cmd" or "powershell". On Windows, the nearest parent process tells."""
    if not _ON_WINDOWS:
        return "posix"
    import psutil

    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            name = parent.name().lower()
            if name in ("powershell.exe", "pwsh.exe"):
                break
            if name in ("cmd.exe", "bash.exe"):
                return "cmd" if name == "cmd.exe" else "posix"
    return "powershell"


def in_folder(folder: str, variables: Mapping[str, str], words: Iterable[str], shell: str) -> str:
    """Write a command that sets variables, and runs in a folder unless that is "".

    No form of this suits both cmd and PowerShell, so it is written for one shell.
    """
    write = {"posix": _for_posix, "cmd": _for_cmd, "powershell": _for_powershell}[shell]
    return write(folder if folder.isprintable() else "", variables, words)


def _for_posix(folder: str, variables: Mapping[str, str], words: Iterable[str]) -> str:
    settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    command = " ".join([*settings, shlex.join(words)])
    if folder.startswith("-"):  # `cd` would take it for an option.
        folder = f"./{folder}"
    return f"cd {shlex.quote(folder)} && {command}" if folder else command


def _for_cmd(folder: str, variables: Mapping[str, str], words: Iterable[str]) -> str:
    # Unlike `cd`, `pushd` also goes to another drive or to a network path.
    native = folder.replace("/", "\\")
    steps = [f'pushd "{native}"'] if folder and '"' not in folder else []
    steps += [f'set "{name}={value}"' for name, value in variables.items()]
    return " && ".join([*steps, join(words, windows=True)])


def _for_powershell(folder: str, variables: Mapping[str, str], words: Iterable[str]) -> str:
    steps = [f"cd -LiteralPath {_powershell_quote(folder)}"] if folder else []
    steps += [f"$env:{name} = {_powershell_quote(value)}" for name, value in variables.items()]
    command = join(words, windows=True)
    return "; ".join([*steps, command if command[0].isalnum() else f"& {command}"])


def _powershell_quote(text: str) -> str:
    escaped = "".join(char + char if char in _SINGLE_QUOTES else char for char in text)
    return f"'{escaped}'"
