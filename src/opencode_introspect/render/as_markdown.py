"""Render a session and its subagents as one Markdown file, with nothing folded."""

from collections.abc import Iterator, Sequence

from opencode_introspect.model.session import Part, Transcript
from opencode_introspect.render import inert_markdown as inert
from opencode_introspect.render import layout, notes, tool_calls
from opencode_introspect.render.money import spent
from opencode_introspect.support import words

_MAX_SUBJECT_LENGTH = 200


def markdown(transcripts: Sequence[Transcript], masked: int | None) -> str:
    """Render the file. The first transcript is the session, and the rest are its subagents.

    `masked` is how many secrets were masked in them, or None if masking was off.
    """
    session, *subagents = transcripts
    blocks = [*_heading(session, ""), f"*{layout.masking_note(masked)}*", *_turns(session)]
    for subagent in subagents:
        blocks += [*_heading(subagent, "Subagent: "), *_turns(subagent)]
    return "\n\n".join(blocks) + "\n"


def _heading(transcript: Transcript, label: str) -> Iterator[str]:
    session = transcript.session
    yield f"# {label}{inert.words(session.title)}"
    facts = {
        "Session": inert.code(session.id),
        "Subagent of": inert.code(session.parent_id or ""),
        "Folder": inert.code(session.directory),
        "Model": inert.code(session.model or ""),
        "Started": f"{words.clock(session.created)} ({layout.time_zone(session.created)})",
        "Size": ", ".join(filter(None, [words.count(session.turns or 0, "turn"), spent(session)])),
    }
    yield "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)
    for note in notes.session_notes(session):
        yield f"**{inert.words(note.text)}.**"
    for problem in transcript.problems:
        yield f"**{inert.words(problem)}**"


def _turns(transcript: Transcript) -> Iterator[str]:
    window, last_error = layout.full_window(transcript), None
    for laid_out in layout.entries(window):
        if turn := laid_out.turn:
            last_error = None
            yield f"## Turn {turn.number}"
            yield f"*{' · '.join(filter(None, [words.clock(turn.created), spent(turn)]))}*"
        if laid_out.speaker:
            yield f"### {inert.words(laid_out.speaker)}"
        yield from _message(laid_out)
        if (error := notes.why_stopped(laid_out.message)) and error != last_error:
            last_error = error
            yield (
                "**Interrupted**"
                if laid_out.message.aborted
                else f"**Error:** {inert.words(error)}"
            )
        if laid_out.unfinished:
            yield "*Unfinished: still running, or cut off.*"
    for laid_out in layout.queued_entries(window):
        yield f"## {laid_out.speaker}"
        yield from _message(laid_out)


def _message(laid_out: layout.LaidOutMessage) -> Iterator[str]:
    for gap in laid_out.gaps:
        yield f"**{inert.words(gap)}**"
    if laid_out.event:
        yield f"*{inert.words(laid_out.event)}*"
    for part in laid_out.message.parts:
        if part.bookkeeping:
            continue
        if note := notes.state_note(part, laid_out.app):
            yield f"*({note.text})*"
        if part.questions:
            yield from _questions(part)
        elif part.type == "tool":
            yield from _tool_call(part)
        elif part.type == "unreadable":
            yield "**A damaged record, which cannot be read.**"
        else:
            yield from _other_part(part, laid_out.app)


def _questions(part: Part) -> Iterator[str]:
    for question in part.questions:
        yield inert.prose(question.in_full)
        yield f"**You:** {inert.words(question.answer)}" if question.answers else "*Not answered.*"
    if part.error:
        yield inert.fenced(part.error)


def _other_part(part: Part, app: str) -> Iterator[str]:
    """Yield the blocks of a part that is not a tool call: text, reasoning or an attachment."""
    text = part.text if part.text and part.text.strip() else ""
    if part.type == "compaction" or (part.type == "text" and not part.synthetic):
        if text:
            yield inert.prose(text)
    elif text or part.type not in ("reasoning", "text"):
        label = inert.words(notes.aside_label(part, app))
        yield f"*{label}* {inert.words(notes.aside_details(part))}".rstrip()
        if text:
            yield inert.prose(text, quoted=True) if part.type == "reasoning" else inert.fenced(text)


def _tool_call(part: Part) -> Iterator[str]:
    subject = part.subject or ""
    if "\n" in subject or len(subject) > _MAX_SUBJECT_LENGTH:
        subject = ""  # The arguments show it in full.
    heading = [f"**{inert.words(part.tool or '')}**", inert.code(subject)]
    if outcome := inert.words(tool_calls.outcome(part)):
        heading.append(f"({outcome})")
    yield " ".join(filter(None, heading))

    for section in tool_calls.sections(part, headline=subject):
        match section:
            case tool_calls.ArgumentsSection(values) if values:
                yield inert.fenced("\n".join(f"{name}: {text}" for name, text in values.items()))
            case tool_calls.SubagentSection(session_id):
                yield f"Subagent: {inert.code(session_id)}"
            case tool_calls.TodosSection(todos):
                yield "\n".join(
                    f"- {tool_calls.todo_mark(todo)} {inert.words(todo.content)}" for todo in todos
                )
            case tool_calls.ChangesSection(files):
                with_diff = [file for file in files if file.diff]
                for file in with_diff:
                    if len(with_diff) > 1:
                        yield f"{file.action} {inert.code(file.path)}"
                    yield inert.fenced(file.diff, "diff")
            case tool_calls.ResultSection(output, error) if part.failed or not part.todos:
                yield from (inert.fenced(text) for text in (output, error) if text.strip())
