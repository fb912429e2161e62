"""Which of a message's commands changed which files.

A snapshot lists the files that changed during a step. It does not say how, or who changed them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.model.session import Action, FileAction, Message, Part
from opencode_introspect.shell import file_programs

if TYPE_CHECKING:
    from opencode_introspect.shell.changes import ChangedPath
    from opencode_introspect.shell.programs import Invocation

#: A file's change, and the tool call whose command made it.
Change = tuple[Part, FileAction]

_WORD = re.compile(r"[\w-]+")
_REDIRECT = re.compile(r">(?<![2=-]>)(?!&|\s*(?:/dev/|\$null))")


class _Line(NamedTuple):
    """What the command line of one tool call does to files."""

    part: Part
    named: list[ChangedPath]
    #: Those of them that its exit code shows to be changed.
    certain: list[ChangedPath]
    #: What it may do to other files.
    others: set[Action]


def in_snapshot(message: Message, directory: str) -> list[Change]:
    """The changes in a message's snapshot that no tool names, and that a command can explain."""
    changed = [file.path for part in message.parts if part.type != "tool" for file in part.files]
    if not changed:
        return []
    tools = [part for part in message.parts if part.type == "tool"]
    by_tools = {file.path for part in tools for file in part.files if file.action != "read"}
    unexplained = [path for path in dict.fromkeys(changed) if path not in by_tools]
    if not unexplained:
        return []
    lines = [_read(part, directory) for part in tools if part.command and part.status != "error"]
    if any(part.child_id for part in tools):  # The subagent may have changed any of them.
        lines = [line._replace(others=set()) for line in lines]
    return [change for path in unexplained if (change := _explain(path, lines))]


def by_commands(message: Message, directory: str) -> list[Change]:
    """Those, and what else its commands name and are known to have changed."""
    seen = in_snapshot(message, directory)
    found = list(seen)
    for part in message.parts:
        if part.exit_code == 0 and part.command and _may_name_files(part.command):
            for target in dict.fromkeys(_read(part, directory).certain):
                if not any(target.covers(file.path) for _, file in seen):
                    found.append((part, FileAction(target.path, target.action)))
    return found


def _may_name_files(command: str) -> bool:
    if ">" in command and _REDIRECT.search(command):
        return True
    return not file_programs.ALL.isdisjoint(_WORD.findall(command.lower()))


def _explain(path: str, lines: Sequence[_Line]) -> Change | None:
    """The last command that names the file, or else the last that may have changed it."""
    for line in reversed(lines):
        for target in reversed(line.named):
            if target.covers(path):
                return line.part, FileAction(path, target.action)
    for line in reversed(lines):
        if line.others:
            action: Action = next(iter(line.others)) if len(line.others) == 1 else "edit"
            return line.part, FileAction(path, action)
    return None


def _read(part: Part, directory: str) -> _Line:
    # The parser is slow to load, and most messages do not need it.
    from opencode_introspect.shell import changes, programs

    folder = programs.resolve(part.workdir or "", directory)
    calls = programs.calls(part.command or "", folder, paths.is_windows(folder))
    certain = (target for call in _sure_to_succeed(calls) for target in changes.targets(call))
    return _Line(
        part=part,
        named=[target for call in calls for target in changes.targets(call)],
        certain=[target for target in certain if target.is_literal],
        others={action for call in calls if (action := changes.action_on_others(call))},
    )


def _sure_to_succeed(calls: Sequence[Invocation]) -> Iterator[Invocation]:
    """The commands that ran and succeeded if the line did: its last chain of `&&`."""
    start = len(calls) - 1
    while start > 0 and calls[start - 1].command.then == "&&":
        start -= 1
    is_fallback = start > 0 and calls[start - 1].command.then == "||"
    yield from calls[start + 1 :] if is_fallback else calls[max(start, 0) :]
