"""One part of a message, for a terminal."""

import json
from collections.abc import Iterator

from opencode_introspect.model.names import short_id
from opencode_introspect.model.session import ARGUMENTS_IN_DIFF, BOOKKEEPING, Part
from opencode_introspect.render.markdown import markdown_lines, wrapped
from opencode_introspect.render.terminal import Style, clip, one_line, safe
from opencode_introspect.support import words

INDENT = "  "
_FOLDED_OUTPUT_LINES, _FOLDED_FAILURE_LINES, _FOLDED_DIFF_LINES = 4, 10, 30
TODO_MARKS = {"completed": "[x]", "in_progress": "[~]", "cancelled": "[-]"}
_SLOW_SECONDS = 5
_FOLDED_BYTES = 200_000


def part_lines(style: Style, part: Part, *, from_user: bool, full: bool) -> Iterator[str]:
    """With `full`, nothing is folded or left out."""
    if part.questions and not full:
        yield from _questions(style, part)
    elif part.type == "tool":
        yield from _tool(style, part, full)
    elif part.type == "text" and not part.synthetic:
        if part.text and from_user:
            yield from (style(line, "bold") for line in wrapped(style, safe(part.text).strip(), 2))
        elif part.text:
            yield from markdown_lines(style, part.text, len(INDENT))
    elif part.type == "compaction":
        yield from _folded(style, part.text or "", None if full else _FOLDED_FAILURE_LINES)
    elif part.type == "unreadable":
        yield style("(a damaged record, which cannot be read)", "red")
    elif part.type not in BOOKKEEPING:
        yield from _aside(style, part, full)
    if full and part.extra:
        yield style(safe(json.dumps(part.extra, ensure_ascii=False)), "dim")


def system_lines(style: Style, text: str, *, full: bool) -> Iterator[str]:
    """The system text that came with a prompt."""
    return _aside(style, Part("", "system text", text), full)


def _questions(style: Style, part: Part) -> Iterator[str]:
    yield f"{style('▸ question', 'magenta')}  {outcome_of(part)}".rstrip()
    for question in part.questions:
        asked = wrapped(style, safe(question.in_full), 2 * len(INDENT))
        answer = f"You: {question.answer}" if question.answers else "(not answered)"
        yield from (INDENT + line for line in asked)
        for line in wrapped(style, safe(answer), 2 * len(INDENT)):
            yield INDENT + style(line, "bold")
    yield from (INDENT + line for line in _folded(style, part.error or "", _FOLDED_FAILURE_LINES))


def _aside(style: Style, part: Part, full: bool) -> Iterator[str]:
    """Reasoning, an attachment, text that OpenCode added, or a type that is new to this release."""
    names = {"reasoning": "thinking", "text": "added by OpenCode", "file": "attached"}
    if part.type in ("reasoning", "text") and not (part.text or "").strip():
        return
    about = " ".join(filter(None, (part.name, part.subject, part.mime and f"({part.mime})")))
    label = one_line(f"{names.get(part.type, part.type)}: {about}")
    if full:
        yield style(label, "dim italic")
        yield from _folded(style, part.text or "", None)
    else:
        said = part.text or (json.dumps(part.extra, ensure_ascii=False) if part.extra else "")
        line = f"{label} {one_line(said[:1000])}".rstrip()
        yield style(clip(line, style.width - len(INDENT)), "dim italic")


def _tool(style: Style, part: Part, full: bool) -> Iterator[str]:
    outcome = outcome_of(part)
    name, subject = one_line(part.tool or ""), safe(part.subject or "").strip()
    first, _, more = subject.partition("\n")
    if not full:
        room = style.width - len(name + outcome) - 8 if style.terminal else 300
        first = clip(first + (" …" if more else ""), max(room, 20))
    look = "bold red" if part.failed else "magenta"
    mark = "✗" if part.failed else "▸"
    ending = style(outcome, "bold red" if part.failed else "dim")
    yield f"{style(f'{mark} {name}', look)} {first}  {ending}".rstrip()
    yield from (INDENT + line for line in _details(style, part, full))


def outcome_of(part: Part) -> str:
    notes = []
    if part.status == "error":
        notes.append("failed")
    elif part.status != "completed":
        notes.append(f"unfinished: {one_line(part.status or 'unknown')}")
    if part.exit_code:
        notes.append(f"exit {part.exit_code}")
    if changes := [file for file in part.files if file.action != "read"]:
        notes.append(f"+{sum(f.added for f in changes)} -{sum(f.removed for f in changes)}")
    if part.seconds and part.seconds >= _SLOW_SECONDS:
        notes.append(words.duration(part.seconds))
    return ", ".join(notes)


def _details(style: Style, part: Part, full: bool) -> Iterator[str]:
    changes = [file for file in part.files if file.action != "read"]
    if full or not (part.subject or part.todos):
        yield from _arguments(style, part, full, has_diff=bool(changes))
    if part.child_id:
        yield f"subagent: {style(f'ocin show {one_line(short_id(part.child_id))}', 'cyan')}"
    for todo in part.todos or ():
        yield f"{TODO_MARKS.get(todo.status, '[ ]')} {one_line(todo.content)}"
    for file in changes:
        if len(changes) > 1 or file.action == "delete":
            yield style(f"{file.action} {one_line(file.path)}", "bold")
        yield from diff_lines(style, file.diff, None if full else _FOLDED_DIFF_LINES)

    output = part.spilled or part.output or ""
    if part.error and part.error != output:
        output = f"{output}\n{part.error}"
    if full or part.failed:
        yield from _folded(style, output, None if full else _FOLDED_FAILURE_LINES, part.failed)
    elif part.files and not changes:
        yield style(f"({words.count(output.count(chr(10)) + 1, 'line')})", "dim")
    elif not (changes or part.todos):
        yield from _folded(style, output, _FOLDED_OUTPUT_LINES)


def _arguments(style: Style, part: Part, full: bool, *, has_diff: bool) -> Iterator[str]:
    given = part.input if isinstance(part.input, dict) else {"input": part.input}
    in_diff = ARGUMENTS_IN_DIFF if has_diff else ()
    for name, value in given.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        repeats = text == part.subject and "\n" not in text
        shown_below = (name == "todos" and part.todos) or (name in in_diff and not full)
        if value is not None and not (repeats or shown_below):
            yield from _folded(style, f"{name}: {text}", None if full else 2, bar=False)


def _cut(text: str, most: int | None, *, keep_end: bool) -> tuple[list[str], int, list[str]]:
    """The lines to show first, how many are left out, and the lines to show last."""
    if most is None or (count := text.count("\n") + 1) <= 3 * most:
        lines = text.strip("\r\n").split("\n") if text and not text.isspace() else []
        count = len(lines)
    else:  # Only the ends of what may be hundreds of megabytes are split.
        ends = (text[:_FOLDED_BYTES].lstrip("\r\n"), text[-_FOLDED_BYTES:].rstrip("\r\n"))
        lines = ends[0].split("\n")[:most] + ends[1].split("\n")[-most:]
        count -= text.endswith("\n")
    if most is None or count <= most + 1:
        return lines, 0, []
    last = most * 2 // 3 if keep_end else 0
    return lines[: most - last], count - most, lines[len(lines) - last :]


def _fitted(style: Style, line: str, folded: bool) -> str:
    if not folded:
        return safe(line.removesuffix("\r"))
    # Of a progress line that redraws itself, the last state is what was seen.
    line = line.removesuffix("\r").rpartition("\r")[2]
    return clip(safe(line[:2000]).expandtabs(4), style.width - 6 if style.terminal else 200)


def _folded(
    style: Style, text: str, most: int | None, failed: bool = False, *, bar: bool = True
) -> Iterator[str]:
    """A command says how it ended at its end, so folding keeps both ends."""
    first, hidden, last = _cut(text, most, keep_end=True)
    edge = style("│ ", "red" if failed else "dim") if bar else ""
    gap = [f"… {words.count(hidden, 'more line')}"] if hidden else []
    for line in (*first, *gap, *last):
        yield edge + style(_fitted(style, line, most is not None), "" if failed else "dim")


def diff_lines(style: Style, diff: str, most: int | None = None) -> Iterator[str]:
    lines, hidden, _ = _cut(diff, most, keep_end=False)
    looks = {"+": "green", "-": "red", "@": "cyan"}
    for line in lines:
        yield style(_fitted(style, line, most is not None), looks.get(line[:1], "dim"))
    if hidden:
        yield style(f"… {words.count(hidden, 'more line')}", "dim")
