"""Format the prompts that the user typed, grouped by session."""

from collections.abc import Iterator, Sequence

from opencode_introspect.model import paths
from opencode_introspect.prompts.results import Prompt
from opencode_introspect.render.sessions import session_line
from opencode_introspect.render.terminal import Style, one_line, safe
from opencode_introspect.render.terminal_markdown import wrap_lines
from opencode_introspect.support import words

_INDENT = "    "
_SHORTENED_LENGTH = 400
_AFTER = {
    "interruption": "after an interruption",
    "undo": "after an undo",
    "refusal": "refusing a tool call",
}
# A prompt that was typed in this many sessions is a habit.
_HABIT_SESSIONS = 3


def by_session(prompts: Sequence[Prompt]) -> list[list[Prompt]]:
    """Group prompts, given newest first. Within a session, they are put oldest first."""
    groups: dict[str, list[Prompt]] = {}
    for prompt in prompts:
        groups.setdefault(prompt.session_id, []).append(prompt)
    return [group[::-1] for group in groups.values()]


def prompt_marks(prompt: Prompt) -> list[str]:
    """Say what the user did just before a prompt, and whether it was undone."""
    marks = [_AFTER[prompt.after]] if prompt.after else []
    return [*marks, "undone"] if prompt.reverted else marks


def prompt_lines(style: Style, prompts: Sequence[Prompt], *, full: bool = False) -> Iterator[str]:
    """Format prompts. Unless `full` is set, shorten long ones, and give each habit only once."""
    habits = [] if full else _habits(prompts)
    if habits:
        yield style("Typed in several sessions", "bold")
    for latest, *earlier in habits:
        yield style(f"  {one_line(latest.handle)}  {1 + len(earlier)} times", "dim")
        yield from _text_lines(style, shortened(latest.text))
    counted = {prompt for habit in habits for prompt in habit}
    for group in by_session([prompt for prompt in prompts if prompt not in counted]):
        first = group[0]
        details = f" · {one_line(paths.last_name(first.project))}"
        yield session_line(style, first.handle.partition(":")[0], first.title, details)
        for prompt in group:
            heading = style(f"  {one_line(prompt.handle)}  {words.clock(prompt.time)}", "dim")
            if marks := prompt_marks(prompt):
                heading += style(f"  ({', '.join(marks)})", "yellow")
            yield heading
            yield from _text_lines(style, safe(prompt.text) if full else shortened(prompt.text))


def _habits(prompts: Sequence[Prompt]) -> list[list[Prompt]]:
    """Group the unmarked prompts whose text recurs in several sessions, the most frequent first."""
    by_text: dict[str, list[Prompt]] = {}
    for prompt in prompts:
        if not prompt_marks(prompt):
            by_text.setdefault(prompt.text.casefold(), []).append(prompt)
    habits = [
        group
        for group in by_text.values()
        if len({prompt.session_id for prompt in group}) >= _HABIT_SESSIONS
    ]
    return sorted(habits, key=len, reverse=True)


def _text_lines(style: Style, text: str) -> Iterator[str]:
    return ((_INDENT + line).rstrip() for line in wrap_lines(style, text, len(_INDENT)))


def shortened(text: str) -> str:
    """Put a prompt on one line. A long one keeps both ends: a request often follows a paste."""
    line = one_line(text)
    if len(line) <= _SHORTENED_LENGTH:
        return line
    end_length = _SHORTENED_LENGTH // 4
    left_out = words.count(len(line) - _SHORTENED_LENGTH, "character")
    return f"{line[: _SHORTENED_LENGTH - end_length]}… [{left_out}] …{line[-end_length:]}"
