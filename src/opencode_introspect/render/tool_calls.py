"""Decide what is shown of a tool call, and in which order.

The terminal and Markdown print `sections` one after another. HTML takes the same content from
`arguments`, `changes` and `result`, but puts the diffs and todos first and folds the rest.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from opencode_introspect.model.session import FileAction, Part, Todo
from opencode_introspect.render.terminal import one_line
from opencode_introspect.support import words

_TODO_MARKS = {"completed": "[x]", "in_progress": "[~]", "cancelled": "[-]"}
# A call that takes this long has its duration in its outcome.
_SLOW_SECONDS = 5


class ArgumentsSection(NamedTuple):
    #: Each argument's value as text, by its name.
    values: dict[str, str]


class SubagentSection(NamedTuple):
    session_id: str


class TodosSection(NamedTuple):
    todos: tuple[Todo, ...]


class ChangesSection(NamedTuple):
    files: list[FileAction]


class ResultSection(NamedTuple):
    #: The full output, also if the model saw only a part of it.
    output: str
    #: Empty if the call has no error, or if the output is that error.
    error: str

    @property
    def text(self) -> str:
        return f"{self.output}\n{self.error}" if self.error else self.output


Section = ArgumentsSection | SubagentSection | TodosSection | ChangesSection | ResultSection


def sections(part: Part, *, headline: str | None, repeats: bool = False) -> Iterator[Section]:
    """Yield a call's sections in reading order. `arguments` explains the options."""
    yield ArgumentsSection(arguments(part, headline=headline, repeats=repeats))
    if part.child_id:
        yield SubagentSection(part.child_id)
    if part.todos:
        yield TodosSection(part.todos)
    if files := changes(part):
        yield ChangesSection(files)
    yield result(part)


def arguments(
    part: Part, *, headline: str | None, repeats: bool = False, indent: int | None = None
) -> dict[str, str]:
    """Return the arguments that the reader does not already see elsewhere, as text.

    An argument that equals `headline` is left out. So are those that the call's diff or todo list
    shows, unless `repeats` is set. Values that are not strings become JSON, with `indent`.
    """
    values = part.input if isinstance(part.input, dict) else {"input": part.input}
    hidden = () if repeats else part.repeated_arguments
    return {
        name: value if isinstance(value, str) else json_text(value, indent=indent)
        for name, value in values.items()
        if value is not None and value != headline and name not in hidden
    }


def changes(part: Part) -> list[FileAction]:
    """Return the call's writes, edits and deletes."""
    return [file for file in part.files if file.action != "read"]


def result(part: Part) -> ResultSection:
    output = part.spilled or part.output or ""
    error = part.error or ""
    return ResultSection(output, "" if error == output else error)


def outcome(part: Part) -> str:
    """Describe how a call ended, such as "exit 1, 12 s". It is empty if nothing stands out."""
    notes = []
    if part.status == "error":
        notes.append("cancelled" if part.cancelled else "failed")
    elif part.status != "completed":
        notes.append(f"unfinished: {one_line(part.status or 'unknown')}")
    if part.exit_code:
        notes.append(f"exit {part.exit_code}")
    if files := changes(part):
        added = sum(file.added for file in files)
        removed = sum(file.removed for file in files)
        notes.append(f"+{added} -{removed}")
    if part.seconds and part.seconds >= _SLOW_SECONDS:
        notes.append(words.duration(part.seconds))
    return ", ".join(notes)


def todo_mark(todo: Todo) -> str:
    """Return a todo's checkbox, such as `[x]`."""
    return _TODO_MARKS.get(todo.status, "[ ]")


def json_text(value: Any, *, indent: int | None = None) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, indent=indent)
    except RecursionError:
        return "(nested too deeply to show)"
