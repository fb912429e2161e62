"""What happened to files, under the session and the prompt that led to it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from opencode_introspect.files.results import FileEvent
from opencode_introspect.model import paths
from opencode_introspect.render.terminal import Style, clip, one_line
from opencode_introspect.support import words

_LOOKS = {"read": "dim", "write": "green", "edit": "yellow", "delete": "red"}


def file_lines(style: Style, events: Sequence[FileEvent]) -> Iterator[str]:
    """The latest session first, and each session in the order in which it worked."""
    by_session: dict[str, list[FileEvent]] = {}
    for event in events:
        by_session.setdefault(event.session_id, []).append(event)
    for n, own in enumerate(by_session.values()):
        if n:
            yield ""
        short_id = one_line(own[0].handle.partition(":")[0])
        about = f" · {one_line(paths.last_name(own[0].directory))}"
        title = clip(one_line(own[0].title), max(style.width - len(short_id + about) - 2, 20))
        yield f"{style(short_id, 'cyan')}  {style(title, 'bold')}{style(about, 'dim')}"
        for prompt, group in groupby(reversed(own), lambda event: event.prompt):
            if prompt:
                yield "  " + style(clip(f"> {one_line(prompt)}", style.width - 2), "italic")
            for command, by_it in groupby(group, lambda event: event.command):
                for event in by_it:
                    yield from _event(style, event)
                if command:
                    line = clip(f"by $ {one_line(command)}", style.width - 4)
                    yield f"    {style(line, 'dim')}"


def _event(style: Style, event: FileEvent) -> Iterator[str]:
    notes = [f"+{event.added} -{event.removed}"] if event.added or event.removed else []
    notes += ["(inferred)"] if event.inferred else []
    notes += ["(undone)"] if event.reverted else []
    lead = style(f"  {one_line(event.handle)}  {words.clock(event.time)}", "dim")
    action = style(f"{event.action:6}", _LOOKS[event.action])
    path = one_line(paths.relative(event.path, event.directory))
    yield f"{lead}  {action} {path}  {style(' '.join(notes), 'dim')}".rstrip()
    if event.diff:
        from opencode_introspect.render.message_parts import diff_lines

        yield from (f"    {line}" for line in diff_lines(style, event.diff))
