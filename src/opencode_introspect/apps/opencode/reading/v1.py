"""Messages and parts of OpenCode 0.x and 1.x."""

import json
from collections.abc import Iterator

from opencode_introspect.apps.opencode.reading import v0
from opencode_introspect.apps.opencode.reading.context import SessionContext
from opencode_introspect.apps.opencode.reading.entries import MergedMessage
from opencode_introspect.apps.opencode.reading.neutral_terms import BOOKKEEPING, STOP_REASONS
from opencode_introspect.apps.opencode.reading.sessions import model_name
from opencode_introspect.apps.opencode.reading.tools import tool_part
from opencode_introspect.apps.opencode.reading.usage import lacks_cost, usage_of
from opencode_introspect.apps.opencode.values import Json, label, obj, objects, text, unknown
from opencode_introspect.model.session import Message, Part, Role, Usage
from opencode_introspect.model.times import moment, stored_moment

_MESSAGE_FIELDS = frozenset(
    """id sessionID role time agent mode model modelID providerID parentID path cost tokens finish
    error summary system tools format variant""".split()
)
_IDS = frozenset(("id", "sessionID", "messageID", "type"))
_PART_FIELDS = {
    "text": _IDS | {"text", "synthetic", "time", "metadata"},
    "reasoning": _IDS | {"text", "time", "metadata"},
    "tool": _IDS | {"callID", "tool", "state", "metadata"},
    "file": _IDS | {"mime", "url", "filename", "source"},
    "step-start": _IDS | {"snapshot"},
    "step-finish": _IDS | {"snapshot", "reason", "cost", "tokens"},
    "patch": _IDS | {"hash", "files"},
    "subtask": _IDS | {"prompt", "description", "agent"},
}
_OTHER_FIELDS = _IDS | {"text"}
_STATE_FIELDS = frozenset(
    ("status", "input", "raw", "output", "title", "metadata", "time", "attachments", "error")
)
_MESSAGE_COLUMNS = frozenset(("id", "session_id", "time_created", "time_updated", "position"))
_PART_COLUMNS = _MESSAGE_COLUMNS | {"message_id"}
_STEPS = ("step-start", "step-finish")
_USER_SHELL_NOTE = "The following tool was executed by the user"


def message(entry: MergedMessage, context: SessionContext) -> Message:
    data = entry.v1.data if entry.v1 else {}
    inline: list[Json] = []
    if "parts" in data or "time" not in data:
        data, inline = v0.upgrade(data)
    directory = label(obj(data.get("path")).get("cwd")) or context.directory
    held = bool(entry.v1 and entry.v1.own)

    parts: list[Part] = []
    calls: list[Usage] = []
    undone = cost_unknown = False
    for part_id, body, columns, gone in _part_bodies(entry, inline):
        read = _part(part_id, body, directory, context)
        if read.type == "step-finish":
            calls.append(usage_of(body, overlap=context.overlap))
            cost_unknown = cost_unknown or lacks_cost(body)
        if not columns.keys() <= _PART_COLUMNS:
            read = read._replace(extra=(read.extra or {}) | (unknown(columns, _PART_COLUMNS) or {}))
        undone = undone or part_id == entry.reverted_from
        parts.append(read._replace(reverted=undone, gone=gone and held) if undone or gone else read)
        if read.type == "tool" and (attached := obj(body.get("state")).get("attachments")):
            for n, file in enumerate(objects(attached)):
                parts.append(_part(f"{part_id}.{n}", file | {"type": "file"}, directory, context))

    role, kind = _role_and_kind(data, parts)
    if role == "user":
        parts = _without_repeated_attachments(parts)
    elif not calls and ("cost" in data or "tokens" in data):
        own = usage_of(data, overlap=context.overlap)
        calls = [own] if own != Usage() else []
    if role == "assistant" and not any(part.bookkeeping == "call-end" for part in parts):
        cost_unknown = lacks_cost(data)
    created, error = entry.created, obj(data.get("error"))
    columns = entry.v1.record.columns if entry.v1 else {}
    extra = (unknown(data, _MESSAGE_FIELDS) or {}) | (unknown(columns, _MESSAGE_COLUMNS) or {})
    return Message(
        entry.id,
        role,
        kind,
        stored_moment(created or context.created),
        tuple(parts),
        entry.reverted,
        entry.gone,
        moment(obj(data.get("time")).get("completed")),
        model_name(obj(data.get("model")) if role == "user" else data) if data else None,
        label(data.get("agent") or data.get("mode")),
        directory,
        label(data.get("finish")),
        text(obj(error.get("data")).get("message") or error.get("name") or data.get("error")),
        error.get("name") == "MessageAbortedError",
        tuple(calls),
        0 < created < context.created,
        not data,
        extra or None,
        entry.gap,
        system=text(data.get("system")) if role == "user" else None,
        stop_reason=STOP_REASONS.get(label(data.get("finish"))),
        cost_unknown=cost_unknown,
    )


def _part_bodies(
    entry: MergedMessage, inline: list[Json]
) -> Iterator[tuple[str, Json, Json, bool]]:
    """Each part's id, body and columns, and whether the winning copy lacks it."""
    for piece in entry.ordered_parts():
        yield piece.record.key, piece.data, piece.record.columns, piece.own is None
    if not entry.parts:
        for n, body in enumerate(inline):
            yield label(body.get("id")) or f"{entry.id}.{n}", body, {}, False


def _role_and_kind(data: Json, parts: list[Part]) -> tuple[Role, str]:
    role = data.get("role")
    if role is None:  # The message's own record is lost. Only a model's messages have steps.
        is_reply = any(part.type in (*_STEPS, "tool", "reasoning") for part in parts)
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
    """OpenCode repeats a pasted file's text in a part of its own. Keep that text once."""
    repeated = {part.text for part in parts if part.synthetic}
    return [p._replace(text=None) if p.type == "file" and p.text in repeated else p for p in parts]


def _part(part_id: str, body: Json, directory: str, context: SessionContext) -> Part:
    kind = label(body.get("type")) or ("unknown" if body else "unreadable")
    extra = unknown(body, _PART_FIELDS.get(kind, _OTHER_FIELDS))
    if kind in _STEPS and extra is None:
        return Part(part_id, kind, bookkeeping=BOOKKEEPING[kind])
    if kind == "tool":
        return _tool(part_id, body, directory, context, extra)
    if kind == "file":
        read = context.attachment(part_id, body.get("filename"), body.get("mime"), body.get("url"))
        return read._replace(extra=extra)
    if kind == "patch":
        return context.changes(part_id, body.get("files"))._replace(extra=extra)
    if kind == "subtask":
        about, agent = text(body.get("description")), label(body.get("agent"))
        return Part(part_id, kind, text(body.get("prompt")), subject=about, name=agent, extra=extra)
    content = text(body.get("text"))
    if content is None and kind in ("text", "reasoning"):
        content = "" if body.get("text") is None else json.dumps(body["text"], ensure_ascii=False)
    # A plugin shows the user a notice as text that the model is told to ignore.
    synthetic = body.get("synthetic") is True or body.get("ignored") is True
    return Part(part_id, kind, content, synthetic, extra=extra, bookkeeping=BOOKKEEPING.get(kind))


def _tool(
    part_id: str, body: Json, directory: str, context: SessionContext, extra: Json | None
) -> Part:
    state = obj(body.get("state"))
    metadata, time = obj(state.get("metadata")), obj(state.get("time"))
    output, error = _as_text(state.get("output")), _as_text(state.get("error"))
    if output is None:  # A command that is running, or was stopped, has its output so far here.
        output = text(metadata.get("output")) or None
    if rest := unknown(state, _STATE_FIELDS):
        extra = (extra or {}) | {"state": rest}
    return tool_part(
        part_id,
        label(body.get("tool")) or "unknown",
        state,
        metadata=metadata,
        output=output,
        error=error,
        span=(time.get("start"), time.get("end")),
        spilled=context.spilled([metadata.get("outputPath")], output),
        directory=directory,
        extra=extra,
    )


def _as_text(value: object) -> str | None:
    return value if value is None or type(value) is str else json.dumps(value, ensure_ascii=False)
