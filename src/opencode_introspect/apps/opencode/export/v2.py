"""The export of OpenCode 2.x. Its own records stay as stored, and older ones are converted."""

from binascii import b2a_base64

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.export.common import (
    INTERRUPTED,
    Writer,
    present,
    spending,
    usable_id,
)
from opencode_introspect.apps.opencode.reading.entries import MergedMessage
from opencode_introspect.apps.opencode.values import Json, number, obj, objects
from opencode_introspect.model.session import Message, Part, total_usage
from opencode_introspect.model.times import millis

_ITEM_TYPES = ("text", "reasoning", "tool")


class V2Writer(Writer):
    def info(self) -> Json:
        row = self._row(kinds.SESSION_V2)
        fork = {"sessionID": row.get("fork_session_id"), "boundary": row.get("fork_boundary")}
        own = {
            "location": {"directory": row["directory"]},
            "subpath": row.get("path") or None,
            "outcome": row.get("idle_outcome"),
            "fork": fork if all(fork.values()) else None,
            "permissions": row.get("permission") or None,
            "model": {"variant": "default"} | row["model"] if "model" in row else None,
            "cost": row.get("cost") or self.session.cost,  # 1.x did not always keep a total.
        }
        return present(self._common_info(row, "busy", "idle", "viewed") | own)

    def messages(self, entry: MergedMessage, read: Message) -> list[Json]:
        primary, hints = self.merged.standings[0], self._hints(read)
        if primary.is_v2 and entry.v2 and entry.v2.data:
            data = self._stored(entry, entry.v2.data | {"type": entry.v2_type}, hints)
        elif not (entry.v2 or entry.gone) and entry.created < (primary.imported_at or 0):
            return []  # OpenCode's own import from 1.x folded it into another message.
        elif not (data := present(_converted(read))):
            return []
        fitted = self._fitted(
            kinds.SESSION_MESSAGE, data | {"id": usable_id("msg", read.id)}, hints
        )
        return [fitted] if fitted else []

    def _stored(self, entry: MergedMessage, data: Json, hints: Json) -> Json:
        if data["type"] == "assistant":
            rows = sorted(entry.items, key=lambda p: number(p.record.columns.get("ordinal")))
            items = [piece.data for piece in rows] or objects(data.get("content"))
            fitted = (self._fitted(kinds.SESSION_PART, self._item(item), hints) for item in items)
            data["content"] = list(filter(None, fitted))
        elif data.get("files"):
            data["files"] = [self._attached(file) for file in objects(data["files"])]
        return data

    def _blob(self, uri: object) -> str | None:
        named = isinstance(uri, str) and uri.startswith("media:")
        blob = self.merged.files.get(str(uri).removeprefix("media:")) if named else None
        return b2a_base64(blob.body, newline=False).decode() if blob else None

    def _attached(self, file: Json) -> Json:
        data = self._blob(file.get("uri"))
        return file if data is None else present(file | {"uri": None, "data": data})

    def _item(self, item: Json) -> Json:
        def inlined(piece: Json) -> Json:
            data = self._blob(piece.get("uri"))
            return piece | {"uri": f"data:{piece.get('mime')};base64,{data}"} if data else piece

        state = obj(item.get("state"))
        if not state.get("content"):
            return item
        return item | {"state": state | {"content": list(map(inlined, objects(state["content"])))}}


def _converted(read: Message) -> Json:
    """What is required and not given here, such as the model, comes from the hints."""
    texts = [part.text for part in read.parts if part.text and part.type != "reasoning"]
    spent = spending(total_usage(read.calls))
    if read.kind == "compaction":
        summary = {"status": "completed", "reason": "auto", "summary": "\n\n".join(texts)}
        return {"type": "compaction", **summary, **spent} if texts else {}
    if read.kind == "prompt":
        files = [found for part in read.parts if (found := _file(part))]
        said = [p.text for p in read.parts if p.text and p.type != "file"]
        return {"type": "user", "text": "\n\n".join(said), "files": files}
    if read.role != "assistant" and not any(part.type == "tool" for part in read.parts):
        return {"type": "synthetic", "text": "\n\n".join(texts)} if texts else {}
    error = {"type": "aborted" if read.aborted else "unknown", "message": read.error}
    created = millis(read.created)
    return {
        "type": "assistant",
        # An import leaves out a message that has not ended.
        "time": {"created": created, "completed": millis(read.completed or read.created)},
        "content": [_as_item(p, created) for p in read.parts if p.type in _ITEM_TYPES],
        "finish": read.finish,
        "error": error if read.error else None,
        **spent,
    }


def _file(part: Part) -> Json | None:
    header, _, data = (part.url or "").partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        return None
    return present(
        {"mime": part.mime, "name": part.name, "source": {"type": "inline"}, "data": data}
    )


def _as_item(part: Part, created: int) -> Json:
    if part.type != "tool":
        return {"type": part.type, "text": part.text or ""}
    metadata = present({"exit": part.exit_code, "sessionID": part.child_id})
    state: Json = {"input": obj(part.input), "metadata": metadata}
    if part.status == "completed":
        state |= {"status": "completed", "content": [{"type": "text", "text": part.output or ""}]}
    else:
        error = {"type": "tool.execution", "message": part.error or INTERRUPTED}
        state |= {"status": "error", "error": error}
    time = {"created": created, "completed": created + round((part.seconds or 0) * 1000)}
    call_id = usable_id("call", part.id)
    return {"type": "tool", "id": call_id, "name": part.tool, "state": state, "time": time}
