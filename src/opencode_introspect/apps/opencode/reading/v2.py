"""Messages of OpenCode 2.x, and of the second API of 1.19, which has nearly the same shapes."""

import json
from collections.abc import Iterator

from opencode_introspect.apps.opencode.reading.context import SessionContext
from opencode_introspect.apps.opencode.reading.entries import MergedMessage, Piece
from opencode_introspect.apps.opencode.reading.neutral_terms import (
    BOOKKEEPING,
    STOP_REASONS,
    SWITCHES,
)
from opencode_introspect.apps.opencode.reading.sessions import model_name
from opencode_introspect.apps.opencode.reading.tools import tool_part
from opencode_introspect.apps.opencode.reading.usage import lacks_cost, usage_of
from opencode_introspect.apps.opencode.values import (
    Json,
    label,
    number,
    obj,
    objects,
    text,
    unknown,
)
from opencode_introspect.model.session import Message, Part, Role
from opencode_introspect.model.times import moment, stored_moment

_ROLES: dict[str, tuple[Role, str]] = {
    "user": ("user", "prompt"),
    "assistant": ("assistant", "reply"),
    "shell": ("user", "shell"),
    "compaction": ("system", "compaction"),
    "synthetic": ("system", "note"),
    "system": ("system", "note"),
    "skill": ("system", "note"),
}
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


def message(entry: MergedMessage, context: SessionContext) -> Message:
    data = entry.v2.data if entry.v2 else {}
    kind = label(entry.v2_type) or ("unknown" if entry.v2 else "assistant")
    role, named = _ROLES.get(kind, ("system", kind))
    parts = tuple(_parts(entry, kind, data, context))
    if entry.v2 and not data:
        parts += (Part(f"{entry.id}.{len(parts)}", "unreadable"),)
    created, error = entry.created, obj(data.get("error"))
    columns = entry.v2.record.columns if entry.v2 else {}
    extra = (unknown(data, _MESSAGE_FIELDS) or {}) | (unknown(columns, _COLUMNS) or {})
    return Message(
        entry.id,
        role,
        named,
        stored_moment(created or context.created),
        parts,
        entry.reverted,
        entry.gone,
        moment(obj(data.get("time")).get("completed")),
        model_name(obj(data.get("model"))),
        label(data.get("agent")),
        context.directory,
        label(data.get("finish") or data.get("outcome")),
        text(error.get("message") or error.get("type") or data.get("error")),
        error.get("type") == "aborted" or data.get("outcome") == "interrupted",
        (usage_of(data),) if "cost" in data or "tokens" in data else (),
        0 < created < context.created,
        not data,
        extra or None,
        entry.gap,
        stop_reason=STOP_REASONS.get(label(data.get("finish") or data.get("outcome"))),
        switch=SWITCHES.get(kind),
        cost_unknown=(role == "assistant" or "tokens" in data) and lacks_cost(data),
    )


def queued(piece: Piece, context: SessionContext) -> Message | None:
    """A prompt that waits in the inbox. Other things wait there too, and repeat a message."""
    record = piece.record
    if record.columns.get("type", "user") != "user":
        return None
    parts = tuple(_said(record.key, "user", piece.data, context))
    created = stored_moment(record.columns.get("time_created"))
    return Message(record.key, "user", "queued", created, parts, gone=piece.own is None)


def _parts(entry: MergedMessage, kind: str, data: Json, context: SessionContext) -> Iterator[Part]:
    """Items have no ids of their own, so each is named by its message and its place."""
    if kind == "assistant":
        rows = sorted(entry.items, key=lambda piece: number(piece.record.columns.get("ordinal")))
        items = [piece.data for piece in rows] or objects(data.get("content"))
        for n, item in enumerate(items):
            yield from _item(f"{entry.id}.{n}", item, context)
        if changed := obj(data.get("snapshot")).get("files"):
            yield context.changes(f"{entry.id}.{len(items)}", changed)
    elif kind == "shell":
        yield _user_shell(f"{entry.id}.0", data, context)
    elif kind == "compaction":
        yield Part(f"{entry.id}.0", "compaction", text(data.get("summary")))
    else:
        yield from _said(entry.id, kind, data, context)


def _said(message_id: str, kind: str, data: Json, context: SessionContext) -> Iterator[Part]:
    if (content := text(data.get("text"))) is not None:
        # A background command's output comes in a note, and may be cut there.
        spilled = context.spilled([], content) if kind == "synthetic" else None
        name = label(data.get("name"))
        yield Part(f"{message_id}.0", "text", content, kind != "user", spilled=spilled, name=name)
    files, skills = objects(data.get("files")), objects(data.get("skills"))
    for n, file in enumerate(files, 1):
        inline = f"data:{file.get('mime')};base64,{file['data']}" if "data" in file else None
        url = inline or file.get("uri")
        yield context.attachment(f"{message_id}.{n}", file.get("name"), file.get("mime"), url)
    for n, skill in enumerate(skills, 1 + len(files)):
        name = label(skill.get("name") or skill.get("id"))
        yield Part(f"{message_id}.{n}", "skill", text(skill.get("text")), True, name=name)


def _item(part_id: str, item: Json, context: SessionContext) -> Iterator[Part]:
    kind = label(item.get("type")) or ("unknown" if item else "unreadable")
    extra = unknown(item, _ITEM_FIELDS)
    if kind != "tool":
        yield Part(
            part_id, kind, text(item.get("text")), extra=extra, bookkeeping=BOOKKEEPING.get(kind)
        )
        return
    state, time = obj(item.get("state")), obj(item.get("time"))
    content, structured = objects(state.get("content")), obj(state.get("structured"))
    metadata = structured | obj(state.get("metadata"))
    texts = [found for piece in content if (found := text(piece.get("text"))) is not None]
    output = "\n".join(texts) if texts else _structured_output(structured)
    named = state["outputPaths"] if isinstance(state.get("outputPaths"), list) else []
    yield tool_part(
        part_id,
        label(item.get("name")) or "unknown",
        state,
        metadata=metadata,
        output=output,
        error=text(obj(state.get("error")).get("message") or state.get("error")),
        span=(time.get("ran") or time.get("created"), time.get("completed")),
        spilled=context.spilled([*named, metadata.get("outputPath")], output),
        directory=context.directory,
        extra=extra,
    )
    for n, file in enumerate(piece for piece in content if piece.get("type") == "file"):
        yield context.attachment(
            f"{part_id}.{n}", file.get("name"), file.get("mime"), file.get("uri")
        )


def _structured_output(structured: Json) -> str | None:
    """In 1.19's second API, a result without text reaches the model as its structure."""
    if not structured:
        return None
    if structured.get("encoding") != "base64" and (content := text(structured.get("content"))):
        return content
    return json.dumps(structured, ensure_ascii=False)


def _user_shell(part_id: str, data: Json, context: SessionContext) -> Part:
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
        span=(time.get("created"), time.get("completed")),
        spilled=context.spilled([], output),
        directory=context.directory,
        extra=None,
    )


def late_exit_codes(entries: list[MergedMessage]) -> dict[str, int]:
    """A background command's exit code comes in a later note. These are by shell id."""
    notes = (obj(entry.v2.data.get("metadata")) for entry in entries if entry.v2)
    return {
        str(note.get("shellID")): note["exit"] for note in notes if type(note.get("exit")) is int
    }


def with_exit_codes(read: Message, codes: dict[str, int]) -> Message:
    def finished(part: Part) -> Part:
        shell_id = obj(obj(part.extra).get("metadata")).get("shellID")
        code = codes.get(str(shell_id)) if part.exit_code is None else None
        return part if code is None else part._replace(exit_code=code)

    return read._replace(parts=tuple(map(finished, read.parts)))
