"""Find the git commits that a tool call made."""

import re
from itertools import pairwise

from opencode_introspect.model import paths
from opencode_introspect.model.escapes import strip_escapes
from opencode_introspect.model.session import Part

_MAY_COMMIT = re.compile(r"\bgit(?:\.exe)? +(?:-[^\n]{0,300}? )?commit\b")
# Git confirms a commit with a line such as `[main (root-commit) 1a2b3c4] Add the cart`.
_CONFIRMATION = re.compile(r"^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] (.*)", re.MULTILINE)
_NOTHING_COMMITTED = re.compile(
    r"nothing (?:added )?to commit|no changes added to commit|^fatal: ", re.MULTILINE
)
_MESSAGE_OPTION = re.compile(r"-[aqsnv]*m|--message")
# A long message is often given as `-m "$(cat <<'EOF'`, with its subject on the next line.
_HEREDOC_SUBJECT = re.compile(r"\bcommit\b[^\n]{0,200}<<[^\n]{1,80}\n\s*([^\n]+)")


def commit_subjects(part: Part, directory: str) -> list[str]:
    """Return the subject of each commit that a command made. An unknown subject is empty."""
    command = part.command or ""
    if "commit" not in command or not _MAY_COMMIT.search(command):
        return []
    output = strip_escapes(part.spilled or part.output or "")
    if confirmed := _CONFIRMATION.findall(output):  # Even if a later command failed.
        return confirmed
    if part.failed or part.status != "completed" or _NOTHING_COMMITTED.search(output):
        return []
    # The parser is slow to load, and most commands do not need it.
    from opencode_introspect.shell import changes, programs

    return [
        _subject(call.arguments, command)
        for call in programs.parse_line(command, directory, paths.is_windows(directory))
        if changes.git_action(call) == "commit" and "--dry-run" not in call.arguments
    ]


def _subject(arguments: tuple[str, ...], command: str) -> str:
    """Read a commit's subject from its command, for when git printed nothing."""
    for option, value in pairwise(arguments):
        if _MESSAGE_OPTION.fullmatch(option) and not value.startswith("$("):
            return value.strip().partition("\n")[0]
    heredoc = _HEREDOC_SUBJECT.search(command)
    return heredoc[1] if heredoc else ""
