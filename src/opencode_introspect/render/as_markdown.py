"""A session and its subagents as one Markdown file. Nothing is folded."""

import json
from collections.abc import Iterator, Sequence

from opencode_introspect.model.session import BOOKKEEPING, Part, Transcript
from opencode_introspect.render import inert_markdown as inert
from opencode_introspect.render import layout, notes
from opencode_introspect.render.message_parts import TODO_MARKS, outcome_of
from opencode_introspect.support import words

_ASIDES = {"reasoning": "Thinking", "text": "Added by OpenCode", "file": "Attached"}
_LONGEST_SUBJECT = 200


def markdown(transcripts: Sequence[Transcript], masked: int | None) -> str:
    """The first transcript is the session, and the rest are its subagents.

    `masked` is how many secrets were masked in them, or None if none were looked for.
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
        "Size": f"{words.count(session.turns or 0, 'turn')}, {words.money(session.cost or 0)}",
    }
    yield "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)
    for note in notes.session_notes(session):
        yield f"**{inert.words(note.text)}.**"
    for problem in transcript.problems:
        yield f"**{inert.words(problem)}**"


def _turns(transcript: Transcript) -> Iterator[str]:
    window, last_error = layout.whole(transcript), None
    for entry in layout.entries(window):
        if turn := entry.turn:
            last_error = None
            yield f"## Turn {turn.number}"
            yield f"*{words.clock(turn.created)} · {words.money(turn.cost)}*"
        if entry.speaker:
            yield f"### {inert.words(entry.speaker)}"
        yield from _message(entry)
        if (error := entry.message.error) and error != last_error:
            last_error = error
            yield "**Interrupted**" if entry.message.aborted else f"**Error:** {inert.words(error)}"
        if entry.unfinished:
            yield "*Unfinished: still running, or cut off.*"
    for entry in layout.queued_entries(window):
        yield f"## {entry.speaker}"
        yield from _message(entry)


def _message(entry: layout.LaidOutMessage) -> Iterator[str]:
    for gap in entry.gaps:
        yield f"**{inert.words(gap)}**"
    if entry.event:
        yield f"*{inert.words(entry.event)}*"
    for part in entry.message.parts:
        if part.type in BOOKKEEPING:
            continue
        if note := notes.state_note(part):
            yield f"*({note.text})*"
        if part.questions:
            yield from _questions(part)
        elif part.type == "tool":
            yield from _tool(part)
        elif part.type == "unreadable":
            yield "**A damaged record, which cannot be read.**"
        else:
            yield from _said(part)


def _questions(part: Part) -> Iterator[str]:
    for question in part.questions:
        yield inert.prose(question.in_full)
        yield f"**You:** {inert.words(question.answer)}" if question.answers else "*Not answered.*"
    if part.error:
        yield inert.fenced(part.error)


def _said(part: Part) -> Iterator[str]:
    text = (part.text or "").strip() and part.text
    if part.type == "compaction" or (part.type == "text" and not part.synthetic):
        if text:
            yield inert.prose(text)
    elif text or part.type not in ("reasoning", "text"):
        about = " ".join(filter(None, (part.name, part.subject, part.mime and f"({part.mime})")))
        yield f"*{inert.words(_ASIDES.get(part.type, part.type))}* {inert.words(about)}".rstrip()
        if text:
            yield inert.prose(text, quoted=True) if part.type == "reasoning" else inert.fenced(text)


def _tool(part: Part) -> Iterator[str]:
    subject = part.subject or ""
    if "\n" in subject or len(subject) > _LONGEST_SUBJECT:
        subject = ""  # It is among the arguments, whole.
    name, outcome = f"**{inert.words(part.tool or '')}**", inert.words(outcome_of(part))
    yield " ".join(filter(None, (name, inert.code(subject), outcome and f"({outcome})")))

    diffs = [file for file in part.files if file.diff]
    shown = layout.arguments_shown_otherwise(part)
    given = part.input if isinstance(part.input, dict) else {"input": part.input}
    arguments = [
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in given.items()
        if value not in (None, subject) and key not in shown
    ]
    if arguments:
        yield inert.fenced("\n".join(arguments))
    if part.child_id:
        yield f"Subagent: {inert.code(part.child_id)}"
    if part.todos:
        marks = (TODO_MARKS.get(todo.status, "[ ]") for todo in part.todos)
        yield "\n".join(
            f"- {mark} {inert.words(todo.content)}"
            for mark, todo in zip(marks, part.todos, strict=True)
        )
    for file in diffs:
        if len(diffs) > 1:
            yield f"{file.action} {inert.code(file.path)}"
        yield inert.fenced(file.diff, "diff")
    output = part.spilled or part.output or ""
    for text in (output, part.error if part.error != output else None):
        if text and text.strip() and (part.failed or not part.todos):
            yield inert.fenced(text)
