"""Follow the list of tasks. Each call of `TaskCreate` or `TaskUpdate` changes one item of it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opencode_introspect.model.session import Message, Todo
from opencode_introspect.support.json_values import obj, text


class TaskChange(NamedTuple):
    part_id: str
    task_id: str
    subject: str | None
    status: str | None


def task_changes(messages: Iterable[Message]) -> Iterator[TaskChange]:
    for message in messages:
        for part in message.parts:
            if part.tool_kind != "todo" or part.status != "completed" or part.todos is not None:
                continue
            arguments = obj(part.input)
            created = re.match(r"Task #(\w+) created", part.output or "")
            yield TaskChange(
                part_id=part.id,
                task_id=created[1] if created else str(arguments.get("taskId")),
                subject=text(arguments.get("subject")),
                status="pending" if created else text(arguments.get("status")),
            )


def lists_after(changes: Iterable[TaskChange]) -> dict[str, tuple[Todo, ...]]:
    """Return the whole list after each change, by the id of the call's part."""
    tasks: dict[str, Todo] = {}
    lists = {}
    for part_id, task_id, subject, status in changes:
        if task_id not in tasks and not any(task.is_open for task in tasks.values()):
            tasks = {}  # Claude Code starts a new list once all of the old one is done.
        old = tasks.get(task_id, Todo(f"Task #{task_id}", "pending"))
        tasks[task_id] = Todo(subject or old.content, status or old.status)
        if status == "deleted":
            del tasks[task_id]
        lists[part_id] = tuple(tasks.values())
    return lists
