"""Write the export format of OpenCode 2.x. Records of 2.x stay as stored; others are converted."""

from binascii import b2a_base64

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.export.common import (
    INTERRUPTED,
    Writer,
    end_time,
    usage_fields,
    valid_id,
    without_nulls,
)
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.model.session import Message, Part, total_usage
from opencode_introspect.model.times import millis
from opencode_introspect.model.tool_results import with_results
from opencode_introspect.support.json_values import Json, obj, objects

_ITEM_TYPES = ("text", "reasoning", "tool")


class V2Writer(Writer):
    def info(self) -> Json:
        row = self._valid_session_row(kinds.SESSION_V2)
        fork = {"sessionID": row.get("fork_session_id"), "boundary": row.get("fork_boundary")}
        own_fields = {
            "location": {"directory": row["directory"]},
            "subpath": row.get("path") or None,
            "outcome": row.get("idle_outcome"),
            "fork": fork if all(fork.values()) else None,
            "permissions": row.get("permission") or None,
            "model": {"variant": "default"} | row["model"] if "model" in row else None,
            "cost": row.get("cost") or self.session.cost,  # 1.x did not always keep a total.
        }
        return without_nulls(self._common_info(row, "busy", "idle", "viewed") | own_fields)

    def messages(self, merged_message: MergedMessage, message: Message) -> list[Json]:
        winner = self.merged.copies[0]
        defaults = self._defaults(message)
        if winner.is_v2 and merged_message.v2 and merged_message.v2.data:
            data = self._complete_stored(
                merged_message, merged_message.v2.data | {"type": merged_message.v2_type}, defaults
            )
        elif not (merged_message.v2 or merged_message.gone) and merged_message.created < (
            winner.imported_at or 0
        ):
            return []  # OpenCode's own import from 1.x folded it into another message.
        else:
            return self.convert(message)
        return self._valid_message(message, data)

    def convert(self, message: Message) -> list[Json]:
        data = without_nulls(_convert_message(message))
        return self._valid_message(message, data) if data else []

    def _valid_message(self, message: Message, data: Json) -> list[Json]:
        data = data | {"id": valid_id("msg", message.id)}
        valid = self._make_valid(kinds.SESSION_MESSAGE, data, self._defaults(message))
        return [valid] if valid else []

    def _complete_stored(self, message: MergedMessage, data: Json, defaults: Json) -> Json:
        """Put into a 2.x message what the database keeps apart from it: items and blobs."""
        if data["type"] == "assistant":
            items = map(self._item_with_inline_blobs, message.ordered_v2_parts())
            checked = [self._make_valid(kinds.SESSION_PART, item, defaults) for item in items]
            data["content"] = [item for item in checked if item]
        elif data.get("files"):
            data["files"] = [self._with_inline_blob(file) for file in objects(data["files"])]
        return data

    def _blob_base64(self, uri: object) -> str | None:
        """Return the blob that a `media:` address names, in base64, if the session has it."""
        if not (isinstance(uri, str) and uri.startswith("media:")):
            return None
        blob = self.merged.files.get(uri.removeprefix("media:"))
        return b2a_base64(blob.body, newline=False).decode() if blob else None

    def _with_inline_blob(self, file: Json) -> Json:
        data = self._blob_base64(file.get("uri"))
        return file if data is None else without_nulls(file | {"uri": None, "data": data})

    def _item_with_inline_blobs(self, item: Json) -> Json:
        state = obj(item.get("state"))
        if not state.get("content"):
            return item
        content = []
        for block in objects(state["content"]):
            if data := self._blob_base64(block.get("uri")):
                block = block | {"uri": f"data:{block.get('mime')};base64,{data}"}
            content.append(block)
        return item | {"state": state | {"content": content}}


def _convert_message(message: Message) -> Json:
    """Convert a message to the shape of 2.x. Return {} if it has nothing to export.

    Required fields that are not set here, such as the model, are filled from the defaults.
    """
    texts = [part.text for part in message.parts if part.text and part.type != "reasoning"]
    usage = usage_fields(total_usage(message.calls)) if message.calls else {}
    if message.kind == "compaction":
        summary = {"status": "completed", "reason": "auto", "summary": "\n\n".join(texts)}
        return {"type": "compaction", **summary, **usage} if texts else {}
    if message.kind == "prompt":
        files = [file for part in message.parts if (file := _convert_file(part))]
        prompt_texts = [p.text for p in message.parts if p.text and p.type != "file"]
        return {"type": "user", "text": "\n\n".join(prompt_texts), "files": files}
    if message.role != "assistant" and not any(part.type == "tool" for part in message.parts):
        return {"type": "synthetic", "text": "\n\n".join(texts)} if texts else {}
    error = {"type": "aborted" if message.aborted else "unknown", "message": message.error}
    created = millis(message.created)
    return {
        "type": "assistant",
        # An import leaves out a message that has not ended.
        "time": {"created": created, "completed": millis(message.completed or message.created)},
        "content": [
            _convert_part(part, files, created)
            for part, files in with_results(message)
            if part.type in _ITEM_TYPES
        ],
        "finish": message.finish,
        "error": error if message.error else None,
        **usage,
    }


def _convert_file(part: Part) -> Json | None:
    """Convert an attached file. Return None unless its content is inline."""
    header, _, data = (part.url or "").partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        return None
    return without_nulls(
        {"mime": part.mime, "name": part.name, "source": {"type": "inline"}, "data": data}
    )


def _convert_part(part: Part, files: list[Part], created: int) -> Json:
    if part.type != "tool":
        return {"type": part.type, "text": part.text or ""}
    metadata = without_nulls({"exit": part.exit_code, "sessionID": part.child_id})
    state: Json = {"input": obj(part.input), "metadata": metadata}
    if part.status == "completed":
        content = [{"type": "text", "text": part.output or ""}]
        content += [{"type": "file", "uri": f.url or "", "mime": f.mime or ""} for f in files]
        state |= {"status": "completed", "content": content}
    else:
        error = {"type": "tool.execution", "message": part.error or INTERRUPTED}
        state |= {"status": "error", "error": error}
    time = {"created": created, "completed": end_time(part, created)}
    call_id = valid_id("call", part.id)
    return {"type": "tool", "id": call_id, "name": part.tool, "state": state, "time": time}
