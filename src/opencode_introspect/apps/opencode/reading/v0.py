"""Bring the oldest message files, which hold their parts inline, to the shape of 1.x."""

from opencode_introspect.apps.opencode.values import Json, obj, objects


def upgrade(message: Json) -> tuple[Json, list[Json]]:
    """The message without its parts, and the parts."""
    rest = {name: value for name, value in message.items() if name not in ("parts", "metadata")}
    metadata = obj(message.get("metadata"))
    lifted = {name: metadata[name] for name in ("time", "error") if name in metadata}
    tools = obj(metadata.get("tool"))
    parts = [_part(part, tools) for part in objects(message.get("parts"))]
    return obj(metadata.get("assistant")) | lifted | rest, parts


def _part(part: Json, tools: Json) -> Json:
    if part.get("type") == "file" and "mediaType" in part:
        return {"mime" if name == "mediaType" else name: value for name, value in part.items()}
    if part.get("type") == "reasoning" and "text" not in part:
        return {"type": "reasoning", "text": part.get("reasoning")}
    if part.get("type") != "tool-invocation":
        return part
    call = obj(part.get("toolInvocation"))
    metadata = obj(tools.get(str(call.get("toolCallId"))))
    state = {
        "status": {"result": "completed", "call": "running"}.get(str(call.get("state")), "pending"),
        "input": call.get("args"),
        "output": call.get("result"),
        "title": metadata.get("title"),
        "metadata": metadata,
        "time": metadata.get("time"),
    }
    return {
        "type": "tool",
        "tool": call.get("toolName"),
        "callID": call.get("toolCallId"),
        "state": state,
    }
