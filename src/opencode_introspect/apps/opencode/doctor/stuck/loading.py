"""Read from the database the history that OpenCode would send with a session's next prompt."""

from collections.abc import Callable
from functools import partial
from itertools import groupby

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.stuck.ending import Entry, Layout
from opencode_introspect.apps.opencode.doctor.stuck.history import (
    FieldNames,
    Item,
    Media,
    SentReply,
    StoredHistory,
    Text,
    from_base64,
    string_places,
    to_base64,
)
from opencode_introspect.apps.opencode.doctor.stuck.rows import Row, read_rows
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.recovery.attachments import Attachment
from opencode_introspect.support.json_values import Json, number, obj, objects, text

# OpenCode sends these as text.
_TEXT_MIMES = ("text/plain", "application/x-directory")


def load_history(rows: Rows, layout: Layout, entries: list[Entry], refused: Entry) -> StoredHistory:
    """Read the messages since the last compaction. `entries` are all messages, oldest first."""
    loader = _LOADERS[layout](rows)
    entries = entries[loader.first_sent(entries) :]
    replies = [entry for entry in entries if entry.type == "assistant"]
    model = refused.model if refused.type == "assistant" or not replies else replies[-1].model
    accepted = [reply for reply in replies if reply.is_finished and reply.model == model]
    if accepted:
        tokens = obj(accepted[-1].data.get("tokens"))
        counts = [tokens.get("input"), *obj(tokens.get("cache")).values()]
        loader.history.accepted_tokens = sum(map(number, counts))
    loader.is_new = not accepted
    for entry in entries:
        # A reply is first sent with the request after its own.
        loader.is_new = loader.is_new or entry is accepted[-1]
        loader.add(entry, is_by_same_model=entry.model == model)
    return loader.history


class _Loader:
    """Adds messages to a history, one by one."""

    names: FieldNames

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.history = StoredHistory(self.names)
        #: The provider has not answered any request that held the messages that are added now.
        self.is_new = False

    def add_rows(self, table: str, key: tuple[str, ...], column: str, value: str) -> list[Row]:
        """Read some rows, and add them to the history."""
        found = read_rows(self.rows, table, key, column, value)
        self.history.rows += found
        return found

    def add_texts(self, row: Row, holder: Json, key: str, kind: str) -> None:
        for inner_holder, inner_key in string_places(holder, key):
            self.history.texts.append(Text(row, inner_holder, inner_key, kind, self.is_new))

    def add_media(self, row: Row, node: Json, replace: Callable[[str], None]) -> None:
        name = text(node.get("filename") or node.get("name")) or ""
        attachment = Attachment(str(node.get("mime")), name, self._content(node), self.is_new)
        self.history.media.append(Media(row, node, attachment, replace))

    def _content(self, file: Json) -> bytes | None:
        """Return the bytes of a file, or None if the database has only its address."""
        if (encoded := text(file.get("data"))) is not None:
            return from_base64(encoded)
        address = text(file.get("url") or file.get("uri")) or ""
        if address.startswith("data:"):
            return from_base64(address.partition(",")[2])
        if address.startswith("media:") and kinds.BLOB in self.rows.columns:
            sql = "SELECT CAST(data AS BLOB) FROM blob WHERE hash = ?"
            found = self.rows.execute(sql, (address.removeprefix("media:"),))
            return found[0][0] if found else None
        return b"" if address.startswith("file:") else None  # No provider can fetch a local file.

    def add_reply(self, parts: list[tuple[Row, Json]], *, is_by_same_model: bool) -> None:
        items = []
        for row, node in parts:
            first_text = len(self.history.texts)
            if node.get("type") == "tool":
                self.add_texts(row, obj(node.get("state")), "input", "tool input")
                self.add_tool_result(row, obj(node.get("state")))
            elif node.get("type") in ("text", "reasoning"):
                kind = "reply" if node["type"] == "text" else "reasoning"
                self.add_texts(row, node, "text", kind)
            else:
                continue
            items.append(Item(row, node, self.history.texts[first_text:], self.names))
        self.history.replies.append(SentReply(items, is_by_same_model))

    def add_tool_result(self, row: Row, state: Json) -> None:
        raise NotImplementedError


class _LoaderV1(_Loader):
    names = FieldNames("callID", "tool", provider_data="metadata", provider_data_of_call="metadata")

    def first_sent(self, entries: list[Entry]) -> int:
        """Return the position of the oldest message that is still sent."""
        summaries = [entry for entry in entries if entry.is_compaction and entry.is_finished]
        if not summaries:
            return 0
        request = text(summaries[-1].data.get("parentID"))
        sql = "SELECT data ->> 'tail_start_id' FROM part WHERE message_id = ? AND json_valid(data)"
        starts = {request, *(tail for (tail,) in self.rows.execute(sql, (request,)))}
        return next((n for n, entry in enumerate(entries) if entry.id in starts), 0)

    def add(self, entry: Entry, *, is_by_same_model: bool) -> None:
        if entry.has_failed:
            return
        parts = self.add_rows(kinds.PART, ("id",), "message_id", entry.id)
        if entry.type == "assistant":
            # Each step is sent as a message of its own.
            for _, step in groupby(parts, lambda row: row.data.get("type") == "step-start"):
                self.add_reply([(row, row.data) for row in step], is_by_same_model=is_by_same_model)
            return
        for row in parts:
            part = row.data
            if part.get("type") == "text" and part.get("text") and not part.get("ignored"):
                self.add_texts(row, part, "text", "prompt")
            elif part.get("type") == "file" and part.get("mime") not in _TEXT_MIMES:
                self.add_media(row, part, partial(_replace_by_text, part, synthetic=True))

    def add_tool_result(self, row: Row, state: Json) -> None:
        if obj(state.get("time")).get("compacted"):
            return
        self.add_texts(row, state, "output", "tool output")
        self.add_texts(row, state, "error", "tool output")
        if obj(state.get("metadata")).get("interrupted"):
            self.add_texts(row, state["metadata"], "output", "tool output")
        for file in objects(state.get("attachments")):
            self.add_media(row, file, partial(_replace_in_v1_result, state, file))


class _LoaderV2(_Loader):
    names = FieldNames("id", "name", provider_data="native", provider_data_of_call="native")

    def first_sent(self, entries: list[Entry]) -> int:
        """Return the position of the oldest message that is still sent."""
        summaries = [entry for entry in entries if entry.is_compaction and entry.is_finished]
        if not summaries:
            return 0
        starts = (summaries[-1].id, obj(summaries[-1].data.get("metadata")).get("keepID"))
        return next(n for n, entry in enumerate(entries) if entry.id in starts)

    def add(self, entry: Entry, *, is_by_same_model: bool) -> None:
        [row] = self.add_rows(kinds.SESSION_MESSAGE, ("id",), "id", entry.id)
        if entry.type == "assistant":
            key = ("message_id", "ordinal")
            own_rows = self.add_rows(kinds.SESSION_PART, key, "message_id", entry.id)
            parts = [(part, part.data) for part in own_rows]
            parts = parts or [(row, node) for node in objects(row.data.get("content"))]
            self.add_reply(parts, is_by_same_model=is_by_same_model)
        else:
            self.add_input(row)

    def add_input(self, row: Row) -> None:
        """Add a message that is not a reply."""
        self.add_texts(row, row.data, "summary", "reply")
        self.add_texts(row, obj(row.data.get("output")), "output", "tool output")
        for holder in (row.data, *objects(row.data.get("skills"))):
            if holder.get("text"):
                self.add_texts(row, holder, "text", "prompt")
        for file in objects(row.data.get("files")):
            if file.get("mime") not in _TEXT_MIMES:
                self.add_media(row, file, partial(_replace_v2_file, file))
            elif text(file.get("data")):
                content = Text(row, file, "data", "prompt", self.is_new, is_base64=True)
                self.history.texts.append(content)

    def add_tool_result(self, row: Row, state: Json) -> None:
        self.add_texts(row, obj(state.get("error")), "message", "tool output")
        for node in objects(state.get("content")):
            if node.get("type") == "file":
                self.add_media(row, node, partial(_replace_by_text, node))
            else:
                self.add_texts(row, node, "text", "tool output")


class _LoaderSecondApi(_LoaderV2):
    names = FieldNames(
        "id",
        "name",
        provider_data="providerMetadata",
        provider_data_of_call="provider",
        kept_in_text=("id",),
    )

    def add_input(self, row: Row) -> None:
        kinds_of_text = {"summary": "reply", "recent": "reply", "output": "tool output"}
        for key, kind in (kinds_of_text | {"text": "prompt"}).items():
            self.add_texts(row, row.data, key, kind)
        for file in objects(row.data.get("files")):
            self.add_media(row, file, partial(_replace_in_prompt, row.data, file))

    def add_tool_result(self, row: Row, state: Json) -> None:
        super().add_tool_result(row, state)
        if not state.get("content"):
            self.add_texts(row, state, "structured", "tool output")


_LOADERS: dict[Layout, type[_LoaderV1 | _LoaderV2]] = {
    Layout.V1: _LoaderV1,
    Layout.SECOND_API: _LoaderSecondApi,
    Layout.V2: _LoaderV2,
}


def _replace_in_prompt(prompt: Json, file: Json, note: str) -> None:
    prompt["files"] = [other for other in prompt["files"] if other is not file]
    prompt["text"] = f"{prompt.get('text', '')}\n{note}"


def _replace_by_text(node: Json, note: str, **fields: object) -> None:
    node.clear()
    node.update(type="text", text=note, **fields)


def _replace_in_v1_result(state: Json, file: Json, note: str) -> None:
    state["attachments"] = [other for other in state["attachments"] if other is not file]
    state["output"] = f"{state.get('output', '')}\n{note}"


def _replace_v2_file(file: Json, note: str) -> None:
    file.pop("uri", None)
    file.update(mime="text/plain", data=to_base64(note), source={"type": "inline"})
