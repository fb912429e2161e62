"""What to show of a tool call or an attachment."""

import json
import re
from typing import Any, NamedTuple

from opencode_introspect.model.session import FileAction, Part
from opencode_introspect.render.layout import arguments_shown_otherwise

_OPEN_DIFF_LINES, _OPEN_DIFF_LENGTH = 80, 12_000
_HEADLINE_LENGTH = 200
# Not SVG, which can hold script.
_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp|avif);base64,[A-Za-z0-9+/]+={0,2}")


class CallView(NamedTuple):
    headline: str
    #: The arguments that nothing else shows.
    arguments: list[tuple[str, str]]
    changes: list[FileAction]
    output: str
    #: It is worth reading without a click.
    unfolded: bool
    #: About how many characters its details have.
    size: int


class FoldedText(NamedTuple):
    head: str
    #: How many characters are left out before `tail`.
    hidden: int = 0
    tail: str = ""


def as_json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, indent=2)
    except RecursionError:
        return "(nested too deeply to show)"


def call(part: Part, everything: bool = False) -> CallView:
    """With `everything`, also the arguments that a diff or a list of todos stands for."""
    changes = [file for file in part.files if file.action != "read"]
    given = part.input if isinstance(part.input, dict) else {"input": part.input}
    told = arguments_shown_otherwise(part)
    arguments = [
        (name, value if isinstance(value, str) else as_json(value))
        for name, value in given.items()
        if value is not None and (everything or name not in told)
        if not (part.command and value == part.command)
    ]
    output = part.spilled or part.output or ""
    if part.error and part.error != output:
        output = f"{output}\n{part.error}".lstrip("\n")
    diff = "\n".join(file.diff for file in changes)
    return CallView(
        " ".join((part.subject or "")[:_HEADLINE_LENGTH].split()),
        arguments,
        changes,
        output.strip("\r\n"),
        part.failed or bool(part.todos) or (bool(changes) and is_short_diff(diff)),
        len(output) + len(part.command or "") + len(diff) + sum(len(t) for _, t in arguments),
    )


def is_short_diff(diff: str | None) -> bool:
    return not diff or (len(diff) <= _OPEN_DIFF_LENGTH and diff.count("\n") <= _OPEN_DIFF_LINES)


def excerpt(text: str, most: int | None) -> FoldedText:
    """Both ends of a long text, as a command says how it ended at its end."""
    if most is None or len(text) <= most * 1.5:
        return FoldedText(text)
    head, tail = text[: most // 3], text[-most * 2 // 3 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return FoldedText(head, len(text) - len(head) - len(tail), tail)


def picture(part: Part) -> str | None:
    """The address of an attached image, if showing it fetches and runs nothing."""
    return part.url if part.url and _PICTURE.fullmatch(part.url) else None
