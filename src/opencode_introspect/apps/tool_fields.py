"""Convert the arguments that the tools of different apps have in common."""

from opencode_introspect.model.session import Action, Choice, FileAction, Question, Todo
from opencode_introspect.support.json_values import Json, objects, text


def todos_in(arguments: Json) -> tuple[Todo, ...]:
    return tuple(
        Todo(content=str(item.get("content", "")), status=str(item.get("status", "")))
        for item in objects(arguments.get("todos"))
    )


def questions_in(arguments: Json) -> list[Question]:
    """Return the questions that a call asks, without answers. Each app stores those its own way."""
    return [
        Question(text(asked.get("question")) or "", _choices(asked))
        for asked in objects(arguments.get("questions"))
    ]


def _choices(question: Json) -> tuple[Choice, ...]:
    return tuple(
        Choice(text(option.get("label")) or "", text(option.get("description")) or "")
        for option in objects(question.get("options"))
    )


def diff_lines(sign: str, content: object) -> str:
    """Put `+` or `-` before each line of a text."""
    body = (text(content) or "").removesuffix("\n")
    return sign + body.replace("\n", f"\n{sign}") if body else ""


def file_change(path: str, action: Action, diff: str) -> FileAction:
    """Describe a change, and count the lines that its diff adds and removes."""
    lines = f"\n{diff}"
    # Several edits of one file can come as several diffs. Each header has a `+++` and a `---` line.
    headers = lines.count("\nIndex: ")
    return FileAction(
        path=path,
        action=action,
        diff=diff,
        added=lines.count("\n+") - headers,
        removed=lines.count("\n-") - headers,
    )
