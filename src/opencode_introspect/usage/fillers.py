"""Measure the tool results and the files that filled a session's context."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from opencode_introspect.model import paths
from opencode_introspect.model.names import handle
from opencode_introspect.model.session import Message, Part, Transcript
from opencode_introspect.usage.results import ContextCall, Filler, tokens_in

_MAX_NAME_LENGTH = 200


class _Carriers:
    """Counts the calls that had a tool's result in their context."""

    def __init__(self, messages: Sequence[Message], calls: Sequence[ContextCall]) -> None:
        self._positions = positions = {message.id: n for n, message in enumerate(messages)}
        self._end = len(messages)
        self._times = [call.time for call in calls]
        #: The position of each call's message.
        self._calls = [positions[call.message_id] for call in calls]
        self._compactions = [
            n for n, message in enumerate(messages) if is_summary(message) and not message.reverted
        ]
        self._not_undone = [n for n, message in enumerate(messages) if not message.reverted]

    def count(self, message: Message, part: Part) -> int:
        """Count the later calls, until a compaction, an undo or the app removed the result."""
        position = self._positions[message.id]
        last = self._next(self._compactions, position)  # The call for the summary reads it too.
        if message.reverted:
            last = min(last, self._next(self._not_undone, position) - 1)
        start, end = bisect_right(self._calls, position), bisect_right(self._calls, last)
        if part.cleared:
            end = bisect_left(self._times, part.cleared, start, max(start, end))
        return max(end - start, 0)

    def _next(self, positions: list[int], after: int) -> int:
        found = bisect_right(positions, after)
        return positions[found] if found < len(positions) else self._end


def is_summary(message: Message) -> bool:
    """Whether a message replaced the context before it.

    The request for a summary may be a message of its own, and the summary may fail.
    """
    return message.kind == "compaction" and message.role != "user" and not message.error


def outputs(transcript: Transcript, calls: Sequence[ContextCall]) -> Iterator[Filler]:
    """Measure each tool result as the model saw it, and count which of `calls` carried it."""
    carriers = _Carriers(transcript.messages, calls)
    for message, part in transcript.tool_calls():
        if not part.output:
            continue
        name = part.subject or ""
        if len(name) > _MAX_NAME_LENGTH:  # The ellipsis lets masking find a secret that was cut.
            name = f"{name[: _MAX_NAME_LENGTH - 1]}…"
        yield Filler(
            name=name,
            tokens=tokens_in(len(part.output)),
            times=1,
            tool=part.tool,
            handle=handle(transcript.session.short_id, part.id),
            calls=carriers.count(message, part),
        )


def files(transcript: Transcript) -> Iterator[Filler]:
    """Measure each file, over all the times that it was read, attached, written or edited."""
    # For each file, the length and the part's id of each appearance.
    appearances: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    spellings = paths.Spellings()
    for message in transcript.messages:
        for part in message.parts:
            if part.type == "file" and part.name and part.text:
                appearances[part.name].append((len(part.text), part.id))
            elif part.type == "tool":
                for file in part.files:
                    text = part.output if file.action == "read" else file.diff
                    name = paths.relative(spellings.of(file.path), transcript.session.directory)
                    appearances[name].append((len(text or ""), part.id))
    for name, of_file in appearances.items():
        if characters := sum(length for length, _ in of_file):
            _, largest_part_id = max(of_file)
            yield Filler(
                name=name,
                tokens=tokens_in(characters),
                times=len(of_file),
                tool=None,
                handle=handle(transcript.session.short_id, largest_part_id),
            )
