"""Work out which of a message's commands changed which files.

A snapshot lists the files that changed during a model call. It does not say how, or who changed
them.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.model.session import Action, FileAction, Message, Part
from opencode_introspect.shell import file_programs

if TYPE_CHECKING:
    from opencode_introspect.shell.changes import ChangedPath
    from opencode_introspect.shell.invocation import Invocation

#: A file's change, and the tool call whose command made it.
Change = tuple[Part, FileAction]

_WORD = re.compile(r"[\w-]+")
_REDIRECT = re.compile(r">(?<![2=-]>)(?!&|\s*(?:/dev/|\$null))")


class _LineEffects(NamedTuple):
    """What the command line of one tool call does to files."""

    part: Part
    #: The paths that its commands name and would change.
    named: list[ChangedPath]
    #: The named paths that have certainly changed if the line succeeded.
    certain: list[ChangedPath]
    #: What it may do to files that it does not name.
    unnamed_actions: set[Action]


def in_snapshot(message: Message, directory: str) -> list[Change]:
    """Return the changes in a message's snapshot that a command explains and no file tool does."""
    changed = [file.path for part in message.parts if part.type != "tool" for file in part.files]
    if not changed:
        return []
    tools = [part for part in message.parts if part.type == "tool"]
    by_tools = {
        paths.identity(file.path) for part in tools for file in part.files if file.action != "read"
    }
    unexplained = [path for path in dict.fromkeys(changed) if paths.identity(path) not in by_tools]
    if not unexplained:
        return []
    lines = [
        _effects_of(part, directory) for part in tools if part.command and part.status != "error"
    ]
    if any(part.child_id for part in tools):  # The subagent may have changed any of them.
        lines = [line._replace(unnamed_actions=set()) for line in lines]
    return [change for path in unexplained if (change := _command_that_changed(path, lines))]


def by_commands(message: Message, directory: str) -> list[Change]:
    """Return all changes by a message's commands, from its snapshot and from their arguments."""
    from_snapshot = in_snapshot(message, directory)
    from_arguments = []
    for part in message.parts:
        if part.exit_code == 0 and part.command and _may_name_files(part.command):
            for target in dict.fromkeys(_effects_of(part, directory).certain):
                if not any(target.covers(file.path) for _, file in from_snapshot):
                    from_arguments.append((part, FileAction(target.path, target.action)))
    return from_snapshot + from_arguments


def _may_name_files(command: str) -> bool:
    """Tell quickly whether a command line is worth parsing."""
    if ">" in command and _REDIRECT.search(command):
        return True
    return not file_programs.ALL.isdisjoint(_WORD.findall(command.lower()))


def _command_that_changed(path: str, lines: Sequence[_LineEffects]) -> Change | None:
    """Find the last command that names a file. If none does, the last that may have changed it."""
    for line in reversed(lines):
        for target in reversed(line.named):
            if target.covers(path):
                return line.part, FileAction(path, target.action)
    for line in reversed(lines):
        if line.unnamed_actions:
            action: Action = (
                next(iter(line.unnamed_actions)) if len(line.unnamed_actions) == 1 else "edit"
            )
            return line.part, FileAction(path, action)
    return None


def _effects_of(part: Part, directory: str) -> _LineEffects:
    # The parser is slow to load, and most messages do not need it.
    from opencode_introspect.shell import changes, invocation, programs

    folder = invocation.resolve(part.folder or "", directory)
    calls = programs.parse_line(part.command or "", folder, paths.is_windows(folder))
    certain = (target for call in _sure_to_succeed(calls) for target in changes.targets(call))
    return _LineEffects(
        part=part,
        named=[target for call in calls for target in changes.targets(call)],
        certain=[target for target in certain if target.is_literal],
        unnamed_actions={
            action for call in calls if (action := changes.action_on_unnamed_files(call))
        },
    )


def _sure_to_succeed(calls: Sequence[Invocation]) -> Sequence[Invocation]:
    """Return the commands that must have succeeded if the line did: its last chain of `&&`."""
    start = max(len(calls) - 1, 0)
    while start > 0 and calls[start - 1].command.operator == "&&":
        start -= 1
    if start > 0 and calls[start - 1].command.operator == "||":
        start += 1  # In `a || b && c`, `b` may not have run.
    return calls[start:]
