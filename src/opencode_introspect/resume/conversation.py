"""Reduce a transcript to the conversation that any app can hold and any provider accepts.

Lone surrogates are replaced in every text, because a provider refuses a request that has one.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from opencode_introspect.model.session import Message, Part, Transcript
from opencode_introspect.resume.images import as_image
from opencode_introspect.resume.omissions import Omissions
from opencode_introspect.resume.pdfs import PDF, page_count, with_accepted_pdfs
from opencode_introspect.support.surrogates import replace_surrogates

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

UNFINISHED = "The call did not finish."
# Both apps wrap their instructions to the model in this tag. Those would be wrong in the other.
_REMINDER = "<system-reminder>"


def portable_messages(
    transcript: Transcript, omissions: Omissions, masker: "Masker | None" = None
) -> list[Message]:
    """List the prompts, replies, notes and summaries, in the order in which a model needs them.

    `masker` only finds the PDFs that have a secret. The result is not yet masked.
    """
    omissions.queued += len(transcript.queued)
    messages: list[Message] = []
    position_of: dict[str | None, int] = {}
    keeps_from = None
    for message in with_accepted_pdfs(_with_files_in_replies(transcript.messages), masker):
        position_of[message.id] = len(messages)
        if message.reverted:
            omissions.undone += message.is_work
        elif message.kind != "compaction":
            keeps_from = None
            messages += _converted(message, omissions)
        else:
            keeps_from = message.keeps_from or keeps_from
            summary = "\n\n".join(filter(None, map(_text_of, message.parts)))
            if summary and not message.error:
                # A summary does not cover the messages that were kept, so those follow it.
                position = position_of.get(keeps_from, len(messages))
                _insert_summary(messages, position, text_message(message, "compaction", summary))
    return messages


def _with_files_in_replies(messages: Sequence[Message]) -> list[Message]:
    """Move each file that an app noted right after a tool call into that call's reply."""
    moved = list(messages)
    caller = None  # The position of the reply, while only notes have followed it.
    for position, message in enumerate(messages):
        if message.kind != "note":
            has_calls = message.kind == "reply" and any(p.type == "tool" for p in message.parts)
            caller = position if has_calls else None
        elif caller is not None and not message.reverted:
            files = [part for part in message.parts if part.type == "file" and part.url]
            moved[caller] = moved[caller]._replace(parts=(*moved[caller].parts, *files))
            moved[position] = message._replace(
                parts=tuple(part for part in message.parts if part not in files)
            )
    return moved


def _as_attachment(file: Part) -> Part | None:
    """Return a file as an image or a PDF that a provider accepts, or else None."""
    if not page_count(file):
        return as_image(file)
    return Part(id=file.id, type="file", name=file.name, mime=PDF, url=file.url, extra=file.extra)


def text_message(like: Message, kind: str, text: str) -> Message:
    """Make a note or a summary, at the time of another message."""
    part = Part(id=like.id, type="text", text=text, synthetic=kind == "note")
    return Message(id=like.id, role="system", kind=kind, created=like.created, parts=(part,))


def _insert_summary(messages: list[Message], position: int, summary: Message) -> None:
    """Put a summary before the messages from `position` on, but after all earlier summaries."""
    earlier = [n for n, message in enumerate(messages) if message.kind == "compaction"]
    position = max(position, earlier[-1] + 1) if earlier else position
    if position < len(messages):
        summary = summary._replace(created=messages[position].created)
    messages.insert(position, summary)


def _converted(message: Message, omissions: Omissions) -> Iterator[Message]:
    parts = [part for part in message.parts if not (part.reverted or part.bookkeeping)]
    omissions.reasoning += sum(part.type == "reasoning" for part in parts)
    omissions.errors += bool(message.error) and not message.aborted
    if message.role == "assistant":
        for reply_parts in _model_calls(parts, omissions):
            yield _plain(message, "reply", reply_parts)
    elif message.kind in ("prompt", "note", "shell"):
        yield from _from_user(message, parts, omissions)


def _plain(message: Message, kind: str, parts: list[Part]) -> Message:
    """Copy a message without its cost and its app's own fields."""
    return Message(
        id=message.id,
        role=message.role,
        kind=kind,
        created=message.created,
        parts=tuple(parts),
        model=message.model,
    )


def _from_user(message: Message, parts: list[Part], omissions: Omissions) -> Iterator[Message]:
    """Yield what the user typed as a prompt, and what came with it as a note."""
    typed: list[Part] = []
    added: list[str] = []
    for part in parts:
        text = _text_of(part)
        if part.type == "tool":
            added.append(
                replace_surrogates(
                    f"The user ran this command:\n{part.command}\n\n{part.output or ''}"
                )
            )
        elif part.type == "file":
            if message.opens_turn and (attachment := _as_attachment(part)):
                typed.append(attachment)
            elif description := _attachment_text(part, omissions):
                added.append(description)
        elif not text:
            continue
        elif message.opens_turn and not part.synthetic:
            typed.append(Part(id=part.id, type="text", text=text))
        elif part.is_notice or text.lstrip().startswith(_REMINDER):
            omissions.reminders += 1
        else:
            added.append(text)
    if typed:
        yield _plain(message, "prompt", typed)
    if added:
        yield text_message(message, "note", "\n\n".join(added))


def _attachment_text(file: Part, omissions: Omissions) -> str:
    """Return the text of an attached file, or say that it is missing."""
    name = replace_surrogates(file.name or file.mime or "a file")
    if text := _text_of(file):
        omissions.pdfs_as_text += file.mime == PDF
        return f"The user attached {name}:\n{text}"
    if (file.mime or "").startswith(("text/", "application/x-directory")):
        return ""  # The app gave the model its content as a text of its own.
    omissions.attachments += 1
    return left_out(name)


def left_out(name: str) -> str:
    """Tell the model that an attachment is missing."""
    return f"[An attachment ({name}) was left out of this copy of the conversation.]"


def _model_calls(parts: list[Part], omissions: Omissions) -> Iterator[list[Part]]:
    """Yield the parts of each model call in a reply. Text after a tool call starts the next."""
    current: list[Part] = []
    for part in parts:
        if part.type == "tool":
            current.append(_finished_call(part, omissions))
        elif part.type == "file":
            _add_result_file(current, part, omissions)
        elif part.is_spoken and (text := _text_of(part)):
            if current and current[-1].type != "text":
                yield current
                current = []
            current.append(Part(id=part.id, type="text", text=text))
    if current:
        yield current


def _add_result_file(parts: list[Part], file: Part, omissions: Omissions) -> None:
    """Add a file, or else its text, to the result of the last call among `parts` that succeeded."""
    succeeded = [n for n, part in enumerate(parts) if part.type == "tool" and not part.failed]
    attachment, text = _as_attachment(file), _text_of(file)
    if not (succeeded and (attachment or text)):
        omissions.attachments += 1
        return
    position = succeeded[-1]
    if attachment:
        earlier_files = takewhile(lambda part: part.type == "file", parts[position + 1 :])
        parts.insert(position + 1 + len(list(earlier_files)), attachment)
    else:
        omissions.pdfs_as_text += file.mime == PDF
        parts[position] = parts[position]._replace(output=f"{parts[position].output}\n\n{text}")


def _finished_call(call: Part, omissions: Omissions) -> Part:
    """Give a call a result, and an object as its input. A provider refuses it without them."""
    omissions.subagents += bool(call.child_id)
    omissions.spilled += bool(call.spilled)
    texts = [call.output or ""]
    if call.status not in ("completed", "error"):
        omissions.unfinished += 1
        texts.append(UNFINISHED)
    elif call.error and call.error not in texts[0] and not call.exit_code:
        texts.append(call.error)
    has_run = call.status == "completed" or bool(call.exit_code)
    output = replace_surrogates("\n".join(filter(None, texts)))
    if not output.strip():
        output = "(no output)" if has_run else "The call failed."
    return Part(
        id=call.id,
        type="tool",
        tool=call.tool,
        input=_arguments(call.input),
        output=output,
        status="completed" if has_run else "error",
        error=None if has_run else output,
        exit_code=call.exit_code,
        command=call.command and replace_surrogates(call.command),
        subject=replace_surrogates(call.subject or ""),
        seconds=call.seconds,
        files=call.files,
    )


def _arguments(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        value = {"input": value} if value else {}
    arguments = json.loads(replace_surrogates(json.dumps(value, ensure_ascii=False)))
    return {name: inner for name, inner in arguments.items() if name}  # Bedrock refuses "".


def _text_of(part: Part) -> str:
    """Return a part's text, or "" if that is blank or reasoning."""
    is_blank = not part.text or part.text.isspace()
    return "" if is_blank or part.type == "reasoning" else replace_surrogates(part.text or "")
