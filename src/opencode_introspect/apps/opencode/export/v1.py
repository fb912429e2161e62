"""The export of OpenCode 1.x. Its own records stay as stored, and others are converted."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.export.common import (
    INTERRUPTED,
    Writer,
    present,
    spending,
    usable_id,
)
from opencode_introspect.apps.opencode.reading import v0
from opencode_introspect.apps.opencode.reading.entries import MergedMessage
from opencode_introspect.apps.opencode.values import Json, text
from opencode_introspect.model.session import Message, Part, total_usage
from opencode_introspect.model.times import millis


class V1Writer(Writer):
    _prompt_id: str | None = None

    def info(self) -> Json:
        row = self._row(kinds.SESSION)
        counts = {name: row.get(f"summary_{name}") for name in ("additions", "deletions", "files")}
        summary = present(counts | {"diffs": row.get("summary_diffs")})
        own = {
            **{name: row.get(name) for name in ("slug", "directory", "path", "version")},
            "workspaceID": text(row.get("workspace_id")),
            "summary": summary if None not in counts.values() else None,
            "share": {"url": row["share_url"]} if row.get("share_url") else None,
            "permission": row.get("permission"),
        }
        return present(self._common_info(row, "compacting") | own)

    def messages(self, entry: MergedMessage, read: Message) -> list[Json]:
        if entry.v1 or entry.parts:
            data, inline = entry.v1.data if entry.v1 else {}, list[Json]()
            if "parts" in data or "time" not in data:
                data, inline = v0.upgrade(data)
            parts = [p.data | {"id": p.record.key} for p in entry.ordered_parts() if p.data]
            if read.role == "system":
                self.refused.append({"info": data | {"id": read.id}, "parts": parts})
                return []
            return [self._message(read, data, parts or inline)]
        parts = list(_converted(read))
        if read.kind == "compaction":
            asking = self._message(read._replace(role="user"), {}, [{"type": "compaction"}])
            summary = read._replace(id=f"{read.id}s", role="assistant")
            return [asking, self._message(summary, {"summary": True, "finish": "stop"}, parts)]
        if not parts and read.role == "system":
            return []  # 1.x has no message for the end of a run or a change of model.
        if read.kind not in ("reply", "shell"):
            return [self._message(read._replace(role="user"), {}, parts)]
        ending: Json = {"finish": read.finish}
        if read.error:
            name = "MessageAbortedError" if read.aborted else "UnknownError"
            ending["error"] = {"name": name, "data": {"message": read.error}}
        if read.completed:
            ending["time"] = {"completed": millis(read.completed)}
        return [self._message(read._replace(role="assistant"), present(ending), parts)]

    def _message(self, read: Message, data: Json, parts: list[Json]) -> Json:
        message_id = usable_id("msg", read.id)
        if read.role == "user":
            self._prompt_id = message_id
        elif "tokens" not in data:
            data = spending(total_usage(read.calls)) | data
        hints = self._hints(read) | {"parentID": self._prompt_id or message_id}
        own = {"id": message_id, "sessionID": self.session.id, "role": read.role}
        info, kept = self._fitted(kinds.MESSAGE, data | own, hints), []
        for n, part in enumerate(parts):
            # OpenCode orders parts by id.
            part_id = usable_id("prt", text(part.get("id")) or f"{message_id[4:]}{n:05}")
            ids = {"id": part_id, "sessionID": self.session.id, "messageID": message_id}
            if fitted := self._fitted(kinds.PART, part | ids, hints | ids):
                kept.append(fitted)
        return {"info": info, "parts": kept}


def _converted(read: Message) -> Iterator[Json]:
    start = millis(read.created)
    for part in read.parts:
        if part.type == "tool":
            call = {"callID": usable_id("call", part.id), "tool": part.tool}
            yield {"type": "tool", **call, "state": _state(part, start)}
        elif part.type == "file":
            file = {"type": "file", "mime": part.mime, "url": part.url, "filename": part.name}
            yield present(file)
        elif part.type == "reasoning":
            yield {"type": "reasoning", "text": part.text, "time": {"start": start}}
        elif part.text is not None:
            yield present({"type": "text", "text": part.text, "synthetic": part.synthetic or None})


def _state(part: Part, start: int) -> Json:
    time = {"start": start, "end": start + round((part.seconds or 0) * 1000)}
    metadata = present({"exit": part.exit_code, "sessionId": part.child_id})
    state = {"input": part.input, "metadata": metadata, "time": time}
    if part.status == "completed":
        return state | {"status": "completed", "output": part.output, "title": part.subject}
    return state | {"status": "error", "error": part.error or INTERRUPTED}
