"""Convert the messages of OpenCode 2.x to the model. 1.19's second API has the same shapes."""

import json
from collections.abc import Iterator

from opencode_introspect.apps.opencode.reading.context import SessionContext
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.reading.neutral_terms import (
    BOOKKEEPING,
    STOP_REASONS,
    SWITCHES,
)
from opencode_introspect.apps.opencode.reading.sessions import model_name, variant_name
from opencode_introspect.apps.opencode.reading.slash_commands import typed_command
from opencode_introspect.apps.opencode.reading.tools import tool_part
from opencode_introspect.apps.opencode.reading.usage import lacks_cost, read_usage
from opencode_introspect.model.session import Message, Part, Role
from opencode_introspect.model.times import datetime_or_epoch, datetime_or_none
from opencode_introspect.support.json_values import Json, label, obj, objects, text, unknown_fields

#: Maps a message's `type` to its role and kind. Any other type is an event.
_ROLES_AND_KINDS: dict[str, tuple[Role, str]] = {
    "user": ("user", "prompt"),
    "assistant": ("assistant", "reply"),
    "shell": ("user", "shell"),
    "compaction": ("system", "compaction"),
    "synthetic": ("system", "note"),
    "system": ("system", "note"),
    "skill": ("system", "note"),
}
# The fields and columns that this release knows. Any others are kept in `extra`.
_MESSAGE_FIELDS = frozenset(
    """id type time metadata text files agents skills agent model content finish rawFinish cost
    tokens error native snapshot outcome status reason summary recent shellID callID command exit
    output description skill name previous location projectID subpath""".split()
)
_ITEM_FIELDS = frozenset(
    """id type text time name state native providerState provider providerMetadata
    executed""".split()
)
_COLUMNS = frozenset(
    ("id", "session_id", "type", "seq", "time_created", "time_updated", "position")
)


def read_message(message: MergedMessage, context: SessionContext) -> Message:
    """Convert a message. If its own record is lost, make a stand-in for its parts."""
    data = message.v2.data if message.v2 else {}
    message_type = label(message.v2_type) or ("unknown" if message.v2 else "assistant")
    role, kind = _ROLES_AND_KINDS.get(message_type, ("system", message_type))
    parts = list(_parts(message, message_type, data, context))
    if message.v2 and not data:
        parts.append(Part(id=f"{message.id}.{len(parts)}", type="unreadable"))
    error = obj(data.get("error"))
    finish = label(data.get("finish") or data.get("outcome"))
    has_usage = "cost" in data or "tokens" in data
    columns = message.v2.record.columns if message.v2 else {}
    extra = unknown_fields(data, _MESSAGE_FIELDS) or {}
    extra |= unknown_fields(columns, _COLUMNS) or {}
    return Message(
        id=message.id,
        role=role,
        kind=kind,
        created=datetime_or_epoch(message.created or context.created),
        parts=tuple(parts),
        reverted=message.reverted,
        gone=message.gone,
        completed=datetime_or_none(obj(data.get("time")).get("completed")),
        model=model_name(obj(data.get("model"))),
        variant=variant_name(data),
        agent=label(data.get("agent")),
        directory=context.directory,
        finish=finish,
        stop_reason=STOP_REASONS.get(finish),
        error=text(error.get("message") or error.get("type") or data.get("error")),
        aborted=error.get("type") == "aborted" or data.get("outcome") == "interrupted",
        calls=(read_usage(data),) if has_usage else (),
        cost_unknown=(has_usage or role == "assistant") and lacks_cost(data),
        copied=0 < message.created < context.created,
        stand_in=not data,
        extra=extra or None,
        gap=message.gap,
        keeps_from=label(obj(data.get("metadata")).get("keepID")),
        switch=SWITCHES.get(message_type),
        slash_command=typed_command(parts) if kind == "prompt" else None,
    )


def read_queued(chosen: ChosenRecord, context: SessionContext) -> Message | None:
    """Convert a prompt that waits in the inbox. Return None for any other item there."""
    record = chosen.record
    if record.columns.get("type", "user") != "user":
        return None
    return Message(
        id=record.key,
        role="user",
        kind="queued",
        created=datetime_or_epoch(record.columns.get("time_created")),
        parts=tuple(_text_and_attachments(record.key, "user", chosen.data, context)),
        gone=chosen.in_winning_copy is None,
    )


def _parts(
    message: MergedMessage, kind: str, data: Json, context: SessionContext
) -> Iterator[Part]:
    """Yield a message's parts. 2.x gives them no ids, so each gets `MESSAGE_ID.INDEX`."""
    if kind == "assistant":
        items = message.ordered_v2_parts()
        for index, item in enumerate(items):
            yield from _item_parts(f"{message.id}.{index}", item, context)
        if changed := obj(data.get("snapshot")).get("files"):
            yield context.snapshot(f"{message.id}.{len(items)}", changed)
    elif kind == "shell":
        yield _user_shell(f"{message.id}.0", data, context)
    elif kind == "compaction":
        yield Part(id=f"{message.id}.0", type="compaction", text=text(data.get("summary")))
    else:
        yield from _text_and_attachments(message.id, kind, data, context)


def _text_and_attachments(
    message_id: str, kind: str, data: Json, context: SessionContext
) -> Iterator[Part]:
    if (content := text(data.get("text"))) is not None:
        # A background command's output comes in a note, and may be cut there.
        spilled = context.spilled([], content) if kind == "synthetic" else None
        yield Part(
            id=f"{message_id}.0",
            type="text",
            text=content,
            synthetic=kind != "user",
            spilled=spilled,
            name=label(data.get("name")),
        )
    files, skills = objects(data.get("files")), objects(data.get("skills"))
    for index, file in enumerate(files, 1):
        inline = f"data:{file.get('mime')};base64,{file['data']}" if "data" in file else None
        url = inline or file.get("uri")
        yield context.attachment(f"{message_id}.{index}", file.get("name"), file.get("mime"), url)
    for index, skill in enumerate(skills, 1 + len(files)):
        yield Part(
            id=f"{message_id}.{index}",
            type="skill",
            text=text(skill.get("text")),
            synthetic=True,
            name=label(skill.get("name") or skill.get("id")),
        )


def _item_parts(part_id: str, item: Json, context: SessionContext) -> Iterator[Part]:
    """Convert one item of a reply. The files that a tool call returned follow it as parts."""
    kind = label(item.get("type")) or ("unknown" if item else "unreadable")
    extra = unknown_fields(item, _ITEM_FIELDS)
    if kind != "tool":
        yield Part(
            id=part_id,
            type=kind,
            text=text(item.get("text")),
            extra=extra,
            bookkeeping=BOOKKEEPING.get(kind),
        )
        return
    state, time = obj(item.get("state")), obj(item.get("time"))
    content, structured = objects(state.get("content")), obj(state.get("structured"))
    metadata = structured | obj(state.get("metadata"))
    texts = [block["text"] for block in content if type(block.get("text")) is str]
    output = "\n".join(texts) if texts else _structured_output(structured)
    output_paths = state["outputPaths"] if isinstance(state.get("outputPaths"), list) else []
    yield tool_part(
        part_id,
        label(item.get("name")) or "unknown",
        state,
        metadata=metadata,
        output=output,
        error=text(obj(state.get("error")).get("message") or state.get("error")),
        started=time.get("ran") or time.get("created"),
        ended=time.get("completed"),
        spilled=context.spilled([*output_paths, metadata.get("outputPath")], output),
        directory=context.directory,
        extra=extra,
    )
    for index, file in enumerate(block for block in content if block.get("type") == "file"):
        yield context.attachment(
            f"{part_id}.{index}", file.get("name"), file.get("mime"), file.get("uri")
        )


def _structured_output(structured: Json) -> str | None:
    """Return what the model saw of a result that has no text, as happens in 1.19."""
    if not structured:
        return None
    if structured.get("encoding") != "base64" and (content := text(structured.get("content"))):
        return content
    return json.dumps(structured, ensure_ascii=False)


def _user_shell(part_id: str, data: Json, context: SessionContext) -> Part:
    """Convert a command that the user ran, as if it were a tool call."""
    time = obj(data.get("time"))
    output = text(obj(data.get("output")).get("output") or data.get("output"))
    status = "running" if data.get("status") == "running" else "completed"
    return tool_part(
        part_id,
        "shell",
        {"status": status, "input": {"command": data.get("command")}},
        metadata={"exit": data.get("exit")},
        output=output,
        error=None,
        started=time.get("created"),
        ended=time.get("completed"),
        spilled=context.spilled([], output),
        directory=context.directory,
        extra=None,
    )


def late_exit_codes(messages: list[MergedMessage]) -> dict[str, int]:
    """Collect the exit codes of background commands, by shell id. They come in later notes."""
    exit_codes = {}
    for message in messages:
        metadata = obj(message.v2.data.get("metadata")) if message.v2 else {}
        if type(metadata.get("exit")) is int:
            exit_codes[str(metadata.get("shellID"))] = metadata["exit"]
    return exit_codes


def with_exit_codes(message: Message, exit_codes: dict[str, int]) -> Message:
    """Give a message's background commands the codes that `late_exit_codes` found."""
    parts = []
    for part in message.parts:
        shell_id = str(obj(obj(part.extra).get("metadata")).get("shellID"))
        if part.exit_code is None and shell_id in exit_codes:
            part = part._replace(exit_code=exit_codes[shell_id])
        parts.append(part)
    return message._replace(parts=tuple(parts))
