"""Convert the oldest message files, which hold their parts inside them, to the shape of 1.x."""

from opencode_introspect.support.json_values import Json, obj, objects

_STATUSES = {"result": "completed", "call": "running"}


def upgrade_if_old(message: Json) -> tuple[Json, list[Json]]:
    """Do as `upgrade` if a message has the old shape. Otherwise return it, with no parts."""
    if "parts" in message or "time" not in message:
        return upgrade(message)
    return message, []


def upgrade(message: Json) -> tuple[Json, list[Json]]:
    """Return the message without its parts, and the parts."""
    fields = {name: value for name, value in message.items() if name not in ("parts", "metadata")}
    metadata = obj(message.get("metadata"))
    from_metadata = {name: metadata[name] for name in ("time", "error") if name in metadata}
    tool_metadata = obj(metadata.get("tool"))
    parts = [_upgrade_part(part, tool_metadata) for part in objects(message.get("parts"))]
    return obj(metadata.get("assistant")) | from_metadata | fields, parts


def _upgrade_part(part: Json, tool_metadata: Json) -> Json:
    if part.get("type") == "file" and "mediaType" in part:
        return {"mime" if name == "mediaType" else name: value for name, value in part.items()}
    if part.get("type") == "reasoning" and "text" not in part:
        return {"type": "reasoning", "text": part.get("reasoning")}
    if part.get("type") != "tool-invocation":
        return part
    call = obj(part.get("toolInvocation"))
    metadata = obj(tool_metadata.get(str(call.get("toolCallId"))))
    state = {
        "status": _STATUSES.get(str(call.get("state")), "pending"),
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
