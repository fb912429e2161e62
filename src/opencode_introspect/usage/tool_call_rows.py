"""Count the tool calls of some messages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from opencode_introspect.model.filters import UNKNOWN, Filters
from opencode_introspect.model.session import Message, Part
from opencode_introspect.usage import model_call_rows


def rows(messages: Sequence[Message], span: Filters | None = None) -> list[tuple[Any, ...]]:
    """The rows of `tool_use`. With `span`, only of the calls that were made in it."""
    alike: defaultdict[tuple[model_call_rows.Voice, str], list[tuple[int, Part]]] = defaultdict(
        list
    )
    for message, time, voice in model_call_rows.replies(messages, span):
        for part in message.parts:
            if part.type == "tool":
                alike[voice, part.tool or UNKNOWN].append((time, part))
    found = []
    for (voice, tool), calls in alike.items():
        times = [time for time, _ in calls]
        failures = sum(part.failed for _, part in calls)
        characters = sum(len(part.output or "") for _, part in calls)
        found.append(
            (*model_call_rows.about(voice, times), tool, len(calls), failures, characters),
        )
    return found
