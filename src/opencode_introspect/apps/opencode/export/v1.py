"""Write the export format of OpenCode 1.x. Records of 1.x stay as stored; others are converted."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.export.common import (
    INTERRUPTED,
    Writer,
    end_time,
    usage_fields,
    valid_id,
    without_nulls,
)
from opencode_introspect.apps.opencode.reading import v0
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.model.session import Message, Part, total_usage
from opencode_introspect.model.times import millis
from opencode_introspect.model.tool_results import with_results
from opencode_introspect.support.json_values import Json, text


class V1Writer(Writer):
    #: The last prompt that was written. A reply names it as its parent.
    _prompt_id: str | None = None

    def info(self) -> Json:
        row = self._valid_session_row(kinds.SESSION)
        counts = {name: row.get(f"summary_{name}") for name in ("additions", "deletions", "files")}
        summary = without_nulls(counts | {"diffs": row.get("summary_diffs")})
        own_fields = {
            **{name: row.get(name) for name in ("slug", "directory", "path", "version")},
            "workspaceID": text(row.get("workspace_id")),
            "summary": summary if None not in counts.values() else None,
            "share": {"url": row["share_url"]} if row.get("share_url") else None,
            "permission": row.get("permission"),
        }
        return without_nulls(self._common_info(row, "compacting") | own_fields)

    def messages(self, merged_message: MergedMessage, message: Message) -> list[Json]:
        if merged_message.v1 or merged_message.v1_parts:
            return self._from_v1_records(merged_message, message)
        return self.convert(message)

    def _from_v1_records(self, merged_message: MergedMessage, message: Message) -> list[Json]:
        data, inline_parts = v0.upgrade_if_old(merged_message.v1.data if merged_message.v1 else {})
        chosen_records = merged_message.ordered_v1_parts()
        parts = [
            chosen.data | {"id": chosen.record.key} for chosen in chosen_records if chosen.data
        ]
        if message.role == "system":  # 1.x does not know this role.
            self.not_importable.append({"info": data | {"id": message.id}, "parts": parts})
            return []
        return [self._message(message, data, parts or inline_parts)]

    def convert(self, message: Message) -> list[Json]:
        parts = list(_convert_parts(message))
        if message.kind == "compaction":  # 1.x has a request for it, and a reply with the summary.
            request = self._message(message._replace(role="user"), {}, [{"type": "compaction"}])
            summary = message._replace(id=f"{message.id}s", role="assistant")
            return [request, self._message(summary, {"summary": True, "finish": "stop"}, parts)]
        if not parts and message.role == "system":
            return []  # 1.x has no message for the end of a run or a change of model.
        if message.kind not in ("reply", "shell"):
            return [self._message(message._replace(role="user"), {}, parts)]
        ending: Json = {"finish": message.finish}
        if message.error:
            name = "MessageAbortedError" if message.aborted else "UnknownError"
            ending["error"] = {"name": name, "data": {"message": message.error}}
        if message.completed:
            ending["time"] = {"completed": millis(message.completed)}
        return [self._message(message._replace(role="assistant"), without_nulls(ending), parts)]

    def _message(self, message: Message, data: Json, parts: list[Json]) -> Json:
        """Complete a message and its parts with their ids and all required fields."""
        message_id = valid_id("msg", message.id)
        if message.role == "user":
            self._prompt_id = message_id
        elif "tokens" not in data:
            data = usage_fields(total_usage(message.calls)) | data
        defaults = self._defaults(message) | {"parentID": self._prompt_id or message_id}
        own_fields = {"id": message_id, "sessionID": self.session.id, "role": message.role}
        info = self._make_valid(kinds.MESSAGE, data | own_fields, defaults)
        valid_parts = []
        for index, part in enumerate(parts):
            # OpenCode orders parts by id.
            part_id = valid_id("prt", text(part.get("id")) or f"{message_id[4:]}{index:05}")
            ids = {"id": part_id, "sessionID": self.session.id, "messageID": message_id}
            if valid_part := self._make_valid(kinds.PART, part | ids, defaults | ids):
                valid_parts.append(valid_part)
        return {"info": info, "parts": valid_parts}


def _convert_parts(message: Message) -> Iterator[Json]:
    """Yield the parts of a message in the shapes of 1.x."""
    start = millis(message.created)
    for part, files in with_results(message):
        if part.type == "tool":
            call = {"callID": valid_id("call", part.id), "tool": part.tool}
            yield {"type": "tool", **call, "state": _tool_state(part, files, start)}
        elif part.type == "file":
            yield _file(part)
        elif part.type == "reasoning":
            yield {"type": "reasoning", "text": part.text, "time": {"start": start}}
        elif part.text is not None:
            yield without_nulls(
                {"type": "text", "text": part.text, "synthetic": part.synthetic or None}
            )


def _file(part: Part) -> Json:
    return without_nulls(
        {"type": "file", "mime": part.mime, "url": part.url, "filename": part.name}
    )


def _tool_state(part: Part, files: list[Part], start: int) -> Json:
    time = {"start": start, "end": end_time(part, start)}
    metadata = without_nulls({"exit": part.exit_code, "sessionId": part.child_id})
    if part.command and part.output:  # OpenCode shows a command's output from here.
        metadata["output"] = part.output
    state = {"input": part.input, "metadata": metadata, "time": time}
    if files:
        state["attachments"] = [_file(file) | {"id": valid_id("prt", file.id)} for file in files]
    if part.status == "completed":
        return state | {"status": "completed", "output": part.output, "title": part.subject}
    return state | {"status": "error", "error": part.error or INTERRUPTED}
