"""Convert the messages and parts of OpenCode 0.x and 1.x to the model."""

import json

from opencode_introspect.apps.opencode.reading import v0
from opencode_introspect.apps.opencode.reading.context import SessionContext
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.apps.opencode.reading.neutral_terms import BOOKKEEPING, STOP_REASONS
from opencode_introspect.apps.opencode.reading.sessions import model_name, variant_name
from opencode_introspect.apps.opencode.reading.slash_commands import typed_command
from opencode_introspect.apps.opencode.reading.tools import tool_part
from opencode_introspect.apps.opencode.reading.usage import lacks_cost, read_usage
from opencode_introspect.model.session import Message, Part, Role, Usage
from opencode_introspect.model.times import datetime_or_epoch, datetime_or_none
from opencode_introspect.support.json_values import Json, label, obj, objects, text, unknown_fields

# The fields and columns that this release knows. Any others are kept in `extra`.
_MESSAGE_FIELDS = frozenset(
    """id sessionID role time agent mode model modelID providerID parentID path cost tokens finish
    error summary system tools format variant""".split()
)
_COMMON_FIELDS = frozenset(("id", "sessionID", "messageID", "type"))
_PART_FIELDS = {
    "text": _COMMON_FIELDS | {"text", "synthetic", "time", "metadata"},
    "reasoning": _COMMON_FIELDS | {"text", "time", "metadata"},
    "tool": _COMMON_FIELDS | {"callID", "tool", "state", "metadata"},
    "file": _COMMON_FIELDS | {"mime", "url", "filename", "source"},
    "step-start": _COMMON_FIELDS | {"snapshot"},
    "step-finish": _COMMON_FIELDS | {"snapshot", "reason", "cost", "tokens"},
    "patch": _COMMON_FIELDS | {"hash", "files"},
    "subtask": _COMMON_FIELDS | {"prompt", "description", "agent"},
}
_OTHER_FIELDS = _COMMON_FIELDS | {"text"}
_STATE_FIELDS = frozenset(
    ("status", "input", "raw", "output", "title", "metadata", "time", "attachments", "error")
)
_MESSAGE_COLUMNS = frozenset(("id", "session_id", "time_created", "time_updated", "position"))
_PART_COLUMNS = _MESSAGE_COLUMNS | {"message_id"}
_STEP_TYPES = ("step-start", "step-finish")
_USER_SHELL_NOTE = "The following tool was executed by the user"

#: A part's id, body and columns, and whether it is gone: the winning copy has its message, but no
#: longer the part. There is one for every part, so it is a plain tuple for speed.
_StoredPart = tuple[str, Json, Json, bool]


def read_message(message: MergedMessage, context: SessionContext) -> Message:
    """Convert a message. If its own record is lost, make a stand-in for its parts."""
    data, inline_parts = v0.upgrade_if_old(message.v1.data if message.v1 else {})
    directory = label(obj(data.get("path")).get("cwd")) or context.directory
    stored_parts = _stored_parts(message, inline_parts)
    parts = _read_parts(stored_parts, message.reverted_from, directory, context)
    role, kind = _role_and_kind(data, parts)
    if role == "user":
        parts = _without_repeated_attachments(parts)

    # Each model call ends with a part that has its usage. Without those, the message has the sum.
    bodies = [body for _, body, _, _ in stored_parts]
    call_records = [body for body in bodies if body.get("type") == "step-finish"]
    calls = [
        read_usage(record, reasoning_in_output=context.reasoning_in_output)
        for record in call_records
    ]
    if not calls and role != "user" and ("cost" in data or "tokens" in data):
        total = read_usage(data, reasoning_in_output=context.reasoning_in_output)
        calls = [total] if total != Usage() else []

    error_text, is_aborted = _error_of(data) if "error" in data else (None, False)
    finish = label(data.get("finish"))
    columns = message.v1.record.columns if message.v1 else {}
    extra = unknown_fields(data, _MESSAGE_FIELDS) or {}
    extra |= unknown_fields(columns, _MESSAGE_COLUMNS) or {}
    return Message(
        id=message.id,
        role=role,
        kind=kind,
        created=datetime_or_epoch(message.created or context.created),
        parts=tuple(parts),
        reverted=message.reverted,
        gone=message.gone,
        completed=datetime_or_none(obj(data.get("time")).get("completed")),
        model=model_name(obj(data.get("model")) if role == "user" else data),
        variant=variant_name(data),
        agent=label(data.get("agent") or data.get("mode")),
        directory=directory,
        finish=finish,
        stop_reason=STOP_REASONS.get(finish),
        error=error_text,
        aborted=is_aborted,
        calls=tuple(calls),
        cost_unknown=role == "assistant" and any(map(lacks_cost, call_records or [data])),
        copied=0 < message.created < context.created,
        stand_in=not data,
        extra=extra or None,
        gap=message.gap,
        keeps_from=label(bodies[0].get("tail_start_id")) if bodies else None,
        system=text(data.get("system")) if role == "user" else None,
        slash_command=typed_command(parts) if kind == "prompt" else None,
    )


def _error_of(data: Json) -> tuple[str | None, bool]:
    """Return the text of a message's error, and whether the error is that the user stopped it."""
    error = obj(data["error"])
    error_text = obj(error.get("data")).get("message") or error.get("name") or data["error"]
    return text(error_text), error.get("name") == "MessageAbortedError"


def _stored_parts(message: MergedMessage, inline_parts: list[Json]) -> list[_StoredPart]:
    """List a message's parts in order: its `part` records, or else the parts inside it."""
    if not message.v1_parts:
        return [
            (label(body.get("id")) or f"{message.id}.{index}", body, {}, False)
            for index, body in enumerate(inline_parts)
        ]
    has_message = bool(message.v1 and message.v1.in_winning_copy)
    return [
        (record.key, data, record.columns, has_message and in_winning_copy is None)
        for record, data, in_winning_copy in message.ordered_v1_parts()
    ]


def _read_parts(
    stored_parts: list[_StoredPart],
    first_undone_id: str | None,
    directory: str,
    context: SessionContext,
) -> list[Part]:
    """Convert parts. The files that a tool call returned follow it as parts of their own."""
    parts = []
    is_undone = False
    for part_id, body, columns, gone in stored_parts:
        part = _part(part_id, body, directory, context)
        if unknown_columns := unknown_fields(columns, _PART_COLUMNS):
            part = part._replace(extra=(part.extra or {}) | unknown_columns)
        is_undone = is_undone or part_id == first_undone_id
        if is_undone or gone:
            part = part._replace(reverted=is_undone, gone=gone)
        parts.append(part)
        if part.type == "tool" and (attachments := obj(body.get("state")).get("attachments")):
            for index, file in enumerate(objects(attachments)):
                file_body = file | {"type": "file"}
                parts.append(_part(f"{part_id}.{index}", file_body, directory, context))
    return parts


def _role_and_kind(data: Json, parts: list[Part]) -> tuple[Role, str]:
    role = data.get("role")
    if role is None:  # The message's own record is lost. Only a model's messages have steps.
        is_reply = any(part.type in (*_STEP_TYPES, "tool", "reasoning") for part in parts)
        role = "assistant" if is_reply or not parts else "user"
    if role == "assistant":
        return "assistant", "compaction" if data.get("summary") is True else "reply"
    if role != "user":
        return "system", label(role) or "unknown"
    if any(part.type == "compaction" for part in parts):
        return "user", "compaction"
    if parts and all(part.synthetic for part in parts):
        return "user", "shell" if parts[0].text == _USER_SHELL_NOTE else "note"
    return "user", "prompt"


def _without_repeated_attachments(parts: list[Part]) -> list[Part]:
    """Drop a pasted file's text where OpenCode repeats it in a part of its own."""
    repeated = {part.text for part in parts if part.synthetic}
    return [
        part._replace(text=None) if part.type == "file" and part.text in repeated else part
        for part in parts
    ]


def _part(part_id: str, body: Json, directory: str, context: SessionContext) -> Part:
    kind = label(body.get("type")) or ("unknown" if body else "unreadable")
    extra = unknown_fields(body, _PART_FIELDS.get(kind, _OTHER_FIELDS))
    if kind in _STEP_TYPES and extra is None:
        return Part(id=part_id, type=kind, bookkeeping=BOOKKEEPING[kind])
    if kind == "tool":
        return _tool(part_id, body, directory, context, extra)
    if kind == "file":
        file = context.attachment(part_id, body.get("filename"), body.get("mime"), body.get("url"))
        return file._replace(extra=extra)
    if kind == "patch":
        return context.snapshot(part_id, body.get("files"))._replace(extra=extra)
    if kind == "subtask":
        return Part(
            id=part_id,
            type=kind,
            text=text(body.get("prompt")),
            subject=text(body.get("description")),
            name=label(body.get("agent")),
            extra=extra,
        )
    content = text(body.get("text"))
    if content is None and kind in ("text", "reasoning"):
        content = _as_text(body.get("text")) or ""
    # A plugin shows the user a notice as text that the model is told to ignore.
    synthetic = body.get("synthetic") is True or body.get("ignored") is True
    return Part(
        id=part_id,
        type=kind,
        text=content,
        synthetic=synthetic,
        is_notice=body.get("ignored") is True,
        extra=extra,
        bookkeeping=BOOKKEEPING.get(kind),
    )


def _tool(
    part_id: str, body: Json, directory: str, context: SessionContext, extra: Json | None
) -> Part:
    state = obj(body.get("state"))
    metadata, time = obj(state.get("metadata")), obj(state.get("time"))
    output, error = _as_text(state.get("output")), _as_text(state.get("error"))
    if output is None:  # A command that is running, or was stopped, has its output so far here.
        output = text(metadata.get("output")) or None
    if unknown_state := unknown_fields(state, _STATE_FIELDS):
        extra = (extra or {}) | {"state": unknown_state}
    return tool_part(
        part_id,
        label(body.get("tool")) or "unknown",
        state,
        metadata=metadata,
        output=output,
        error=error,
        started=time.get("start"),
        ended=time.get("end"),
        spilled=context.spilled([metadata.get("outputPath")], output),
        directory=directory,
        extra=extra,
    )


def _as_text(value: object) -> str | None:
    """Return a string or None unchanged, and any other value as JSON text."""
    return value if value is None or type(value) is str else json.dumps(value, ensure_ascii=False)
