"""The history that OpenCode sends to a provider, in the same terms for both generations.

Each object points into the parsed `data` of a row, so a change to it changes that row in memory.
"""

import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opencode_introspect.apps.opencode.doctor.stuck.rows import Row
from opencode_introspect.recovery.attachments import Attachment
from opencode_introspect.support.json_values import Json, obj


class FieldNames(NamedTuple):
    """What one generation calls the fields of a reply's parts."""

    call_id: str
    tool_name: str
    #: The provider's own data: in reasoning or a text, and in a tool call.
    provider_data: str
    provider_data_of_call: str
    #: The fields that a part keeps when it becomes a text.
    kept_in_text: tuple[str, ...] = ()


@dataclass(eq=False)
class Text:
    """A string that the model is sent."""

    row: Row
    #: The object or the array that holds it, and its key there.
    holder: Any
    key: str | int
    #: `prompt`, `reply`, `reasoning`, `tool input` or `tool output`.
    kind: str
    #: The provider has not answered any request that held it.
    is_new: bool
    is_base64: bool = False

    @property
    def value(self) -> str:
        stored: str = self.holder[self.key]
        return from_base64(stored).decode(errors="replace") if self.is_base64 else stored

    @value.setter
    def value(self, new: str) -> None:
        self.holder[self.key] = to_base64(new) if self.is_base64 else new


@dataclass(eq=False)
class Media:
    """An attachment, and its place in a row."""

    row: Row
    node: Json
    attachment: Attachment
    #: Puts a note in the attachment's place.
    replace: Callable[[str], None]


@dataclass(eq=False)
class Item:
    """A part of a reply: a text, reasoning or a tool call."""

    row: Row
    node: Json
    #: The texts that it holds.
    texts: list[Text]
    names: FieldNames

    @property
    def provider_field(self) -> str:
        """The field with the provider's own data, such as a signature."""
        is_call = self.node.get("type") == "tool"
        return self.names.provider_data_of_call if is_call else self.names.provider_data

    @property
    def provider_data(self) -> Json:
        # The second API also notes there whether the provider ran a call.
        fields = obj(self.node.get(self.provider_field))
        return {name: value for name, value in fields.items() if name != "executed"}

    @property
    def state(self) -> Json:
        return obj(self.node.get("state"))

    @property
    def has_ended(self) -> bool:
        return self.state.get("status") in ("completed", "error")

    @property
    def ran_at_provider(self) -> bool:
        """Whether it calls one of the provider's own tools, such as a web search."""
        in_v1 = obj(self.node.get("metadata")).get("providerExecuted")
        in_second_api = obj(self.node.get("provider")).get("executed")
        return bool(in_v1 or in_second_api or self.node.get("executed"))

    def become_text(self, content: str) -> None:
        kept = {name: self.node.get(name) for name in self.names.kept_in_text}
        self.node.clear()
        self.node.update(type="text", text=content, **kept)


@dataclass
class SentReply:
    items: list[Item]
    #: The model that now refuses wrote it. Only that model is sent its provider's data.
    is_by_same_model: bool

    def of_type(self, part_type: str) -> list[Item]:
        return [item for item in self.items if item.node.get("type") == part_type]


@dataclass
class StoredHistory:
    """All that is sent with the next prompt, oldest first."""

    names: FieldNames
    rows: list[Row] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    media: list[Media] = field(default_factory=list)
    replies: list[SentReply] = field(default_factory=list)
    #: The size of the last request that the model accepted, or 0.
    accepted_tokens: float = 0

    @property
    def calls(self) -> list[Item]:
        return [call for reply in self.replies for call in reply.of_type("tool")]


def string_places(holder: Any, key: str | int) -> Iterator[tuple[Any, str | int]]:
    """Yield the holder and the key of each string at `holder[key]`, or nested in it."""
    value = holder.get(key) if isinstance(holder, dict) else holder[key]
    if isinstance(value, str):
        yield holder, key
    elif isinstance(value, dict | list):
        for inner in value if isinstance(value, dict) else range(len(value)):
            yield from string_places(value, inner)


def from_base64(encoded: str) -> bytes:
    """Decode base64. Invalid text gives no bytes."""
    try:
        return base64.b64decode(encoded + "==")
    except ValueError:
        return b""


def to_base64(content: str) -> str:
    return base64.b64encode(content.encode()).decode()
