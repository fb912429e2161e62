"""Format file reads and changes, grouped by session and prompt."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from opencode_introspect.files.results import FileEvent
from opencode_introspect.model import paths
from opencode_introspect.render.sessions import session_line
from opencode_introspect.render.terminal import Style, clip, one_line
from opencode_introspect.support import words

_ACTION_LOOKS = {"read": "dim", "write": "green", "edit": "yellow", "delete": "red"}


def file_lines(style: Style, events: Sequence[FileEvent]) -> Iterator[str]:
    """Format events, given newest first. Within a session, they are printed oldest first."""
    by_session: dict[str, list[FileEvent]] = {}
    for event in events:
        by_session.setdefault(event.session_id, []).append(event)
    for n, session_events in enumerate(by_session.values()):
        if n:
            yield ""
        latest = session_events[0]
        details = f" · {one_line(paths.last_name(latest.directory))}"
        yield session_line(style, latest.handle.partition(":")[0], latest.title, details)
        for prompt, group in groupby(reversed(session_events), lambda event: event.prompt):
            if prompt:
                yield "  " + style(clip(f"> {one_line(prompt)}", style.width - 2), "italic")
            for command, command_events in groupby(group, lambda event: event.command):
                for event in command_events:
                    yield from _event_lines(style, event)
                if command:
                    line = clip(f"by $ {one_line(command)}", style.width - 4)
                    yield f"    {style(line, 'dim')}"


def _event_lines(style: Style, event: FileEvent) -> Iterator[str]:
    notes = [f"+{event.added} -{event.removed}"] if event.added or event.removed else []
    if event.inferred:
        notes.append("(inferred)")
    if event.reverted:
        notes.append("(undone)")
    lead = style(f"  {one_line(event.handle)}  {words.clock(event.time)}", "dim")
    action = style(f"{event.action:6}", _ACTION_LOOKS[event.action])
    path = one_line(paths.relative(event.path, event.directory))
    yield f"{lead}  {action} {path}  {style(' '.join(notes), 'dim')}".rstrip()
    if event.diff:
        from opencode_introspect.render.message_parts import diff_lines

        yield from (f"    {line}" for line in diff_lines(style, event.diff))
