"""Turn the copy of another app's session into the lines of a transcript.

A reply has no `usage`, so that no program counts its tokens again, and no `model`, so that Claude
Code continues with its default. Each line has one block: version 2.0 would split any other line,
and write the rest of the conversation again.
"""

import uuid
from collections.abc import Iterator
from datetime import datetime

from opencode_introspect.apps.claude_code.importing.tool_names import ALL
from opencode_introspect.model.session import Message, Part
from opencode_introspect.model.tool_results import with_results
from opencode_introspect.resume.results import Handover
from opencode_introspect.resume.tool_names import translate
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json


def as_uuid(digits: str) -> str:
    """Format 32 hex digits as a valid UUID."""
    return str(uuid.UUID(digits, version=4))


def transcript_bytes(handover: Handover) -> bytes:
    """Write the messages as one chain, and then the title."""
    session = handover.session
    lines: list[Json] = []
    parent = None
    for message in handover.messages:
        for own_fields in _lines(message, handover):
            line = {
                "parentUuid": parent,
                "isSidechain": False,
                "cwd": session.directory,
                "sessionId": session.id,
                **own_fields,
                "timestamp": _timestamp(message.created),
                "forkedFrom": {"sessionId": handover.original.id},
            }
            if line["type"] == "system":  # The model sees nothing from before a break in the chain.
                line |= {"parentUuid": None, "logicalParentUuid": parent}
            lines.append(line)
            parent = line["uuid"]
    lines.append({"type": "custom-title", "customTitle": session.title, "sessionId": session.id})
    return b"".join(jsonio.dumps(line) + b"\n" for line in lines)


def _timestamp(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _lines(message: Message, handover: Handover) -> Iterator[Json]:
    if message.kind == "reply":
        yield from _reply(message, handover)
    elif message.kind == "prompt":
        contents: list[tuple[str, object]] = [(message.id, message.text)] if message.text else []
        contents += [(part.id, [_block(part)]) for part in message.parts if part.type == "file"]
        yield _user(*contents[0])
        yield from (_user(*content) | {"isMeta": True} for content in contents[1:])
    elif message.kind == "note":
        yield _user(message.id, message.parts[0].text) | {"isMeta": True}
    else:
        yield {
            "type": "system",
            "subtype": "compact_boundary",
            "content": "Conversation compacted",
            "level": "info",
            "compactMetadata": {"trigger": "manual", "preTokens": 0},
            "uuid": as_uuid(message.id),
        }
        flags = {"isCompactSummary": True, "isVisibleInTranscriptOnly": True}
        yield _user(message.parts[0].id, message.text) | flags


def _user(digits: str, content: object) -> Json:
    return {
        "type": "user",
        "message": {"role": "user", "content": content},
        "uuid": as_uuid(digits),
    }


def _reply(message: Message, handover: Handover) -> Iterator[Json]:
    """Yield a reply, and then the result of each of its calls."""
    has_calls = any(part.type == "tool" for part in message.parts)
    results = []
    for part, files in with_results(message):
        if part.type == "tool":
            call, call_id = translate(part, handover.tools, ALL), f"toolu_{part.id[:24]}"
            block = {"type": "tool_use", "id": call_id, "name": call.tool, "input": call.input}
            results.append(_user(part.id[::-1], [_result(call, call_id, files)]))
        else:
            block = _block(part)
        body = {
            "id": f"msg_{message.id[:24]}",
            "type": "message",
            "role": "assistant",
            "content": [block],
            "stop_reason": "tool_use" if has_calls else "end_turn",
        }
        yield {"type": "assistant", "message": body, "uuid": as_uuid(part.id)}
    yield from results


def _result(call: Part, call_id: str, files: list[Part]) -> Json:
    text = call.output or ""
    if call.exit_code:
        failure = f"Exit code {call.exit_code}\n"
        text = failure + text.removeprefix(failure)
    with_files = [{"type": "text", "text": text}, *map(_block, files)]
    return {
        "type": "tool_result",
        "tool_use_id": call_id,
        "content": with_files if files else text,
        "is_error": call.failed,
    }


def _block(part: Part) -> Json:
    if part.type == "text":
        return {"type": "text", "text": part.text}
    data = (part.url or "").partition(",")[2]
    kind = "image" if (part.mime or "").startswith("image/") else "document"
    return {"type": kind, "source": {"type": "base64", "media_type": part.mime, "data": data}}
