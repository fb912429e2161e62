"""Format one part of a message for a terminal."""

import json
from collections.abc import Iterator

from opencode_introspect.model.names import short_id
from opencode_introspect.model.session import Part
from opencode_introspect.render import notes, tool_calls
from opencode_introspect.render.terminal import Style, clip, one_line, safe
from opencode_introspect.render.terminal_markdown import markdown_lines, wrap_lines
from opencode_introspect.support import words

INDENT = "  "
# How many lines are left when each kind of text is folded.
_FOLDED_ARGUMENT_LINES = 2
_FOLDED_OUTPUT_LINES = 4
_FOLDED_FAILURE_LINES = 10
_FOLDED_DIFF_LINES = 30
# Folding looks at only this many characters at each end of a long text.
_END_LENGTH = 200_000


def part_lines(style: Style, part: Part, *, app: str, from_user: bool, full: bool) -> Iterator[str]:
    """Yield a part's lines. With `full`, nothing is folded or left out."""
    if part.questions and not full:
        yield from _questions(style, part)
    elif part.type == "tool":
        yield from _tool_call(style, part, full)
    elif part.type == "text" and not part.synthetic:
        if part.text and from_user:
            yield from (
                style(line, "bold") for line in wrap_lines(style, safe(part.text).strip(), 2)
            )
        elif part.text:
            yield from markdown_lines(style, part.text, len(INDENT))
    elif part.type == "compaction":
        yield from _folded(style, part.text or "", None if full else _FOLDED_FAILURE_LINES)
    elif part.type == "unreadable":
        yield style("(a damaged record, which cannot be read)", "red")
    elif not part.bookkeeping:
        yield from _aside(style, part, notes.aside_label(part, app, capital=False), full)
    if full and part.extra:
        yield style(safe(json.dumps(part.extra, ensure_ascii=False)), "dim")


def system_lines(style: Style, text: str, *, full: bool) -> Iterator[str]:
    """Yield the lines of the system text that was sent with a prompt."""
    return _aside(style, Part(id="", type="system text", text=text), "system text", full)


def _questions(style: Style, part: Part) -> Iterator[str]:
    yield f"{style('▸ question', 'magenta')}  {tool_calls.outcome(part)}".rstrip()
    for question in part.questions:
        question_lines = wrap_lines(style, safe(question.in_full), 2 * len(INDENT))
        answer = f"You: {question.answer}" if question.answers else "(not answered)"
        yield from (INDENT + line for line in question_lines)
        for line in wrap_lines(style, safe(answer), 2 * len(INDENT)):
            yield INDENT + style(line, "bold")
    yield from (INDENT + line for line in _folded(style, part.error or "", _FOLDED_FAILURE_LINES))


def _aside(style: Style, part: Part, name: str, full: bool) -> Iterator[str]:
    """Yield the lines of reasoning, an attachment, text that the app added, or an unknown part."""
    if part.type in ("reasoning", "text") and not (part.text or "").strip():
        return
    label = one_line(f"{name}: {notes.aside_details(part)}")
    if full:
        yield style(label, "dim italic")
        yield from _folded(style, part.text or "", None)
    else:
        text = part.text or (json.dumps(part.extra, ensure_ascii=False) if part.extra else "")
        line = f"{label} {one_line(text[:1000])}".rstrip()
        yield style(clip(line, style.width - len(INDENT)), "dim italic")


def _tool_call(style: Style, part: Part, full: bool) -> Iterator[str]:
    outcome = tool_calls.outcome(part)
    name, subject = one_line(part.tool or ""), safe(part.subject or "").strip()
    first, _, more = subject.partition("\n")
    if not full:
        room = style.width - len(name + outcome) - 8 if style.terminal else 300
        first = clip(first + (" …" if more else ""), max(room, 20))
    look = "bold red" if part.failed else "magenta"
    mark = "✗" if part.failed else "▸"
    ending = style(outcome, "bold red" if part.failed else "dim")
    yield f"{style(f'{mark} {name}', look)} {first}  {ending}".rstrip()
    yield from (INDENT + line for line in _tool_call_details(style, part, full))


def _tool_call_details(style: Style, part: Part, full: bool) -> Iterator[str]:
    # The heading shows only the first line of the subject.
    headline = None if "\n" in (part.subject or "") else part.subject
    # A diff omits some of what its arguments hold. A todo list does not.
    repeats = full and not part.todos
    for section in tool_calls.sections(part, headline=headline, repeats=repeats):
        match section:
            case tool_calls.ArgumentsSection(values) if full or not (part.subject or part.todos):
                max_lines = None if full else _FOLDED_ARGUMENT_LINES
                for name, text in values.items():
                    yield from _folded(style, f"{name}: {text}", max_lines, bar=False)
            case tool_calls.SubagentSection(session_id):
                yield f"subagent: {style(f'ocin show {one_line(short_id(session_id))}', 'cyan')}"
            case tool_calls.TodosSection(todos):
                for todo in todos:
                    yield f"{tool_calls.todo_mark(todo)} {one_line(todo.content)}"
            case tool_calls.ChangesSection(files):
                for file in files:
                    if len(files) > 1 or file.action == "delete":
                        yield style(f"{file.action} {one_line(file.path)}", "bold")
                    yield from diff_lines(style, file.diff, None if full else _FOLDED_DIFF_LINES)
            case tool_calls.ResultSection():
                yield from _result_lines(style, part, section.text, full)


def _result_lines(style: Style, part: Part, text: str, full: bool) -> Iterator[str]:
    if full or part.failed:
        yield from _folded(style, text, None if full else _FOLDED_FAILURE_LINES, failed=part.failed)
    elif tool_calls.changes(part) or part.todos:
        return  # The diff or the todo list says enough.
    elif part.files:  # For a read, the size is enough.
        line_count = text.count("\n") + 1
        yield style(f"({words.count(line_count, 'line')})", "dim")
    else:
        yield from _folded(style, text, _FOLDED_OUTPUT_LINES)


def _cut(text: str, max_lines: int | None, *, keep_end: bool) -> tuple[list[str], int, list[str]]:
    """Shorten text. Return its first lines, how many lines are hidden, and its last lines."""
    count = text.count("\n") + 1
    if max_lines is None or count <= 3 * max_lines:
        lines = text.strip("\r\n").split("\n") if text and not text.isspace() else []
        count = len(lines)
    else:  # The text may be hundreds of megabytes, so only its ends are split.
        start = text[:_END_LENGTH].lstrip("\r\n")
        end = text[-_END_LENGTH:].rstrip("\r\n")
        lines = start.split("\n")[:max_lines] + end.split("\n")[-max_lines:]
        if text.endswith("\n"):
            count -= 1
    if max_lines is None or count <= max_lines + 1:
        return lines, 0, []
    end_lines = max_lines * 2 // 3 if keep_end else 0
    return lines[: max_lines - end_lines], count - max_lines, lines[len(lines) - end_lines :]


def _fit_line(style: Style, line: str, folded: bool) -> str:
    """Make a line safe to print. If its text is folded, also cut it to the terminal's width."""
    if not folded:
        return safe(line.removesuffix("\r"))
    # A progress line redraws itself after each \r. Keep only its last state.
    line = line.removesuffix("\r").rpartition("\r")[2]
    return clip(safe(line[:2000]).expandtabs(4), style.width - 6 if style.terminal else 200)


def _folded(
    style: Style, text: str, max_lines: int | None, *, failed: bool = False, bar: bool = True
) -> Iterator[str]:
    """Yield text, shortened to `max_lines`.

    Both ends are kept, since a command's outcome is at its end. `bar` draws a line down the left
    side.
    """
    first, hidden, last = _cut(text, max_lines, keep_end=True)
    edge = style("│ ", "red" if failed else "dim") if bar else ""
    gap = [f"… {words.count(hidden, 'more line')}"] if hidden else []
    for line in (*first, *gap, *last):
        yield edge + style(_fit_line(style, line, max_lines is not None), "" if failed else "dim")


def diff_lines(style: Style, diff: str, max_lines: int | None = None) -> Iterator[str]:
    """Yield a coloured diff, cut after `max_lines`."""
    lines, hidden, _ = _cut(diff, max_lines, keep_end=False)
    looks = {"+": "green", "-": "red", "@": "cyan"}
    for line in lines:
        yield style(_fit_line(style, line, max_lines is not None), looks.get(line[:1], "dim"))
    if hidden:
        yield style(f"… {words.count(hidden, 'more line')}", "dim")
