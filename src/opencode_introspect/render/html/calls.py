"""Prepare a tool call or an attachment for the HTML templates."""

import re
from typing import Any, NamedTuple

from opencode_introspect.model.session import FileAction, Part
from opencode_introspect.render import tool_calls

# A diff up to this size is shown unfolded.
_OPEN_DIFF_LINES = 80
_OPEN_DIFF_LENGTH = 12_000
_HEADLINE_LENGTH = 200
# Not SVG, which can hold script.
_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp|avif);base64,[A-Za-z0-9+/]+={0,2}")


class CallView(NamedTuple):
    headline: str
    #: The arguments that nothing else shows.
    arguments: dict[str, str]
    changes: list[FileAction]
    output: str
    #: Show its details without a click.
    unfolded: bool
    #: About how many characters its details have.
    size: int


class FoldedText(NamedTuple):
    head: str
    #: How many characters are left out before `tail`.
    hidden: int = 0
    tail: str = ""


def as_json(value: Any) -> str:
    return tool_calls.json_text(value, indent=2)


def call(part: Part, repeats: bool = False) -> CallView:
    """Collect what to show of a call. `repeats` adds the arguments that a diff or todos show."""
    arguments = tool_calls.arguments(part, headline=part.command or None, repeats=repeats, indent=2)
    changes = tool_calls.changes(part)
    output = tool_calls.result(part).text
    diff = "\n".join(file.diff for file in changes)
    return CallView(
        headline=" ".join((part.subject or "")[:_HEADLINE_LENGTH].split()),
        arguments=arguments,
        changes=changes,
        output=output.strip("\r\n"),
        unfolded=part.failed or bool(part.todos) or (bool(changes) and is_short_diff(diff)),
        size=sum(map(len, (output, part.command or "", diff, *arguments.values()))),
    )


def is_short_diff(diff: str | None) -> bool:
    return not diff or (len(diff) <= _OPEN_DIFF_LENGTH and diff.count("\n") <= _OPEN_DIFF_LINES)


def excerpt(text: str, max_length: int | None) -> FoldedText:
    """Keep both ends of a long text, since a command's outcome is at its end."""
    if max_length is None or len(text) <= max_length * 1.5:
        return FoldedText(text)
    head, tail = text[: max_length // 3], text[-max_length * 2 // 3 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return FoldedText(head, len(text) - len(head) - len(tail), tail)


def picture(part: Part) -> str | None:
    """Return an attached image's data URL, if it is a type that cannot run a script."""
    return part.url if part.url and _PICTURE.fullmatch(part.url) else None
