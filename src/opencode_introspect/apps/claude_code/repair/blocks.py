"""The content blocks that Claude Code sends to the model, in a form that a repair can edit."""

import json
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import groupby

from opencode_introspect.apps.claude_code.doctor.outline import Link, Outline
from opencode_introspect.apps.claude_code.repair.content import Content
from opencode_introspect.support.json_values import Json, obj, objects, parsed


def read_records(content: Content, links: Iterable[Link]) -> dict[Link, Json]:
    """Read the records that some links stand for, in the links' order."""
    by_offset = {link.offset: link for link in links}
    found = {start: line for start, line in content.placed_lines() if start in by_offset}
    return {link: obj(parsed(found.pop(start, b""))) for start, link in by_offset.items()}


class SentRecord:
    """One record of the history, whose `blocks` may be changed in place."""

    def __init__(self, link: Link, record: Json, *, is_new: bool) -> None:
        """`is_new` says that the model has not answered a request that held it."""
        self.link, self.is_new, self._record = link, is_new, record
        #: The object and the field that hold its content. A prompt typed during a turn differs.
        self._place = ("message", "content") if link.is_message else ("attachment", "prompt")
        content = obj(record.get(self._place[0])).get(self._place[1])
        self._original = [text_block(content)] if isinstance(content, str) else objects(content)
        self.blocks = deepcopy(self._original)

    @property
    def is_changed(self) -> bool:
        return self.blocks != self._original

    def edited(self) -> Json:
        """Return the record with its blocks as they are now."""
        holder, field = self._place
        # The model does not get `toolUseResult`, which may hold an image once more.
        record = {name: value for name, value in self._record.items() if name != "toolUseResult"}
        return record | {holder: obj(record.get(holder)) | {field: self.blocks}}


@dataclass(eq=False)
class ContentBlock:
    """A block, and the list that it is in: a record's content, or a tool result's."""

    record: SentRecord
    siblings: list[Json]
    data: Json

    @property
    def type(self) -> str:
        return str(self.data.get("type"))

    @property
    def call_id(self) -> str:
        return str(self.data.get("id") or self.data.get("tool_use_id") or "")

    def remove(self) -> None:
        self.siblings[:] = [block for block in self.siblings if block is not self.data]

    def replace_by_text(self, text: str) -> None:
        self.data.clear()
        self.data.update(text_block(text))

    def turn_into_text(self) -> None:
        """Replace a tool call or its result by a text that says the same."""
        if "input" in self.data:
            arguments = json.dumps(self.data["input"], ensure_ascii=False)
            self.replace_by_text(f"[Called {self.data.get('name')} with {arguments}]")
            return
        content = self.data.get("content")
        texts = [content] if isinstance(content, str) else [b.get("text") for b in objects(content)]
        self.replace_by_text(f"[A tool returned: {' '.join(map(str, filter(None, texts)))}]")


class ResumedHistory:
    """What the model gets when a session is resumed."""

    def __init__(self, content: Content, outline: Outline) -> None:
        links = outline.history(outline.true_end)
        answered = max((n for n, link in enumerate(links) if link.reply), default=-1)
        self.records = []
        sent = (link for link in links if link.reply or link.type in ("user", "attachment"))
        records = read_records(content, sent)
        for place, link in enumerate(links):
            record = records.get(link)
            if record and (link.is_message or "prompt" in obj(record.get("attachment"))):
                self.records.append(SentRecord(link, record, is_new=place > answered))

    def changed(self) -> list[SentRecord]:
        return [record for record in self.records if record.is_changed]

    def blocks(self, *types: str) -> list[ContentBlock]:
        """List the blocks of some types, or all, including those inside tool results."""
        found = [block for record in self.records for block in _blocks_in(record, record.blocks)]
        return [block for block in found if block.type in types or not types]

    def messages(self) -> list[list[ContentBlock]]:
        """Group the blocks as the API gets them: the user's and the model's take turns."""
        # Results arrive while a reply is still written, and Claude Code sorts them after it.
        starts: dict[str, int] = {}
        for place, record in enumerate(self.records):
            starts.setdefault(record.link.reply or record.link.uuid, place)
        ordered = sorted(self.records, key=lambda r: starts[r.link.reply or r.link.uuid])
        return [
            [ContentBlock(record, record.blocks, data) for record in run for data in record.blocks]
            for _, run in groupby(ordered, lambda record: record.link.type == "assistant")
        ]


def _blocks_in(record: SentRecord, siblings: list[Json]) -> Iterator[ContentBlock]:
    for data in objects(siblings):
        yield ContentBlock(record, siblings, data)
        if data.get("type") == "tool_result" and isinstance(data.get("content"), list):
            yield from _blocks_in(record, data["content"])


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}
