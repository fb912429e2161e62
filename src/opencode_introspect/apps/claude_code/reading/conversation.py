"""Turn a transcript's entries into messages, in the order in which they were written."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from opencode_introspect.apps.claude_code.reading import tools, usage, user_text
from opencode_introspect.apps.claude_code.reading.entries import (
    blocks_of,
    content_of,
    text_of,
    time_of,
)
from opencode_introspect.apps.claude_code.reading.replies import ReplyBuilder
from opencode_introspect.model.session import Message, Part, Role
from opencode_introspect.model.times import EPOCH, millis
from opencode_introspect.support.json_values import Json, label, obj, text

_NO_RESPONSE = "No response requested."
_QUIET_EVENTS = ("turn_duration", "stop_hook_summary")


class Conversation:
    """Collects messages. A message's id is the `uuid` of its first entry."""

    def __init__(self) -> None:
        self._messages: list[Message | ReplyBuilder] = []
        #: For each message, its first entry and how many entries it has.
        self.first_entries: dict[str, Json] = {}
        self._reply: ReplyBuilder | None = None
        self._reply_by_call: dict[str | None, ReplyBuilder] = {}
        #: What the user typed during a turn, and the model has not yet got.
        self._waiting: list[Message] = []
        self._after_caveat = False
        self._time: datetime = EPOCH
        self._directory = ""
        self._entry: Json = {}

    def messages(self, spill_files: Mapping[str, bytes]) -> list[Message]:
        """Return the messages. A prompt gets the model that answered it."""
        messages = [
            m.message(spill_files) if isinstance(m, ReplyBuilder) else m for m in self._messages
        ]
        answer = None
        for index, message in reversed(list(enumerate(messages))):
            if message.model:
                answer = message
            elif answer and message.is_work:
                messages[index] = message._replace(model=answer.model, variant=answer.variant)
        return list(self._with_side_calls(messages))

    def _with_side_calls(self, messages: list[Message]) -> Iterator[Message]:
        """Put the calls that the provider made within a reply before that reply."""
        for message, source in zip(messages, self._messages, strict=True):
            if isinstance(source, ReplyBuilder):
                for call in usage.side_calls(message, source.counts):
                    self.first_entries[call.id] = self.first_entries[message.id]
                    yield call
            yield message

    def queued(self) -> list[Message]:
        """Return the prompts that still wait for the model."""
        return [m._replace(kind="queued") for m in self._waiting if m.kind == "prompt"]

    def add(self, entry: Json) -> None:
        self._entry = entry
        self._time = time_of(entry) or self._time
        self._directory = label(entry.get("cwd")) or self._directory
        kind, uuid = entry.get("type"), label(entry.get("uuid"))
        if kind == "queue-operation":
            self._add_queue_operation(entry)
        elif uuid is None:
            return
        elif kind == "assistant":
            self._add_reply_line(uuid, entry)
        elif kind == "user":
            self._add_user_line(uuid, entry)
        elif kind == "system":
            self._add_event(uuid, entry)
        elif kind == "attachment":
            self._add_attachment(uuid, obj(entry.get("attachment")))

    def add_inline_subagent(self, entry: Json) -> None:
        """Link the first line of a subagent in this transcript to the call with its prompt."""
        prompt = text_of(content_of(entry))
        for call_id, call in self._reply.calls.items() if self._reply else ():
            is_its_call = obj(call.use.get("input")).get("prompt") == prompt
            if self._reply and is_its_call and call_id not in self._reply.child_ids:
                self._reply.child_ids[call_id] = tools.subagent_of(call, str(entry.get("uuid")))
                return

    # Replies

    def _add_reply_line(self, uuid: str, entry: Json) -> None:
        body = obj(entry.get("message"))
        if body.get("model") == usage.SYNTHETIC and not entry.get("isApiErrorMessage"):
            if (written := text_of(content_of(entry))) != _NO_RESPONSE:
                self._add_note(uuid, written)
            return
        reply = self._reply
        if reply is None or not body.get("id") or body.get("id") != reply.api_id:
            reply = self._new_reply(uuid)
        reply.add(entry)
        self._reply_by_call.update(dict.fromkeys(reply.calls, reply))

    def _new_reply(self, uuid: str) -> ReplyBuilder:
        self._reply = ReplyBuilder(uuid, self._time, self._directory)
        self._append(self._reply)
        return self._reply

    def _add_result(self, uuid: str, block: Json, entry: Json) -> None:
        reply = self._reply_by_call.get(label(block.get("tool_use_id"))) or self._reply
        (reply or self._new_reply(uuid)).add_result(block, entry)

    def _add_interruption(self, uuid: str) -> None:
        if self._reply:
            self._reply.aborted = True
        elif self._messages:  # The user stopped the model before it had written anything.
            self._new_reply(uuid).aborted = True

    # What is written in the user's name

    def _add_user_line(self, uuid: str, entry: Json) -> None:
        blocks = []
        for block in content_of(entry):
            if block.get("type") == "tool_result":
                self._add_result(uuid, block, entry)
            else:
                blocks.append(block)
        if blocks:
            if uuid in self.first_entries:  # A reply was made up for this line's result.
                uuid = f"{uuid}.t"
            self._add_user_text(uuid, user_text.kind_of(entry, text_of(blocks)), blocks)

    def _add_user_text(self, uuid: str, kind: user_text.TextKind, blocks: list[Json]) -> None:
        written, last = text_of(blocks), self._last()
        follows_caveat, self._after_caveat = self._after_caveat, kind == "caveat"
        if kind == "interruption":
            self._add_interruption(uuid)
        elif kind == "slash-command":
            command = user_text.slash_command(written)
            if follows_caveat or self._entry.get("type") == "system":
                self._add_note(uuid, command, is_local_command=True)
            else:
                self._add_prompt(uuid, [Part(id=f"{uuid}.0", type="text", text=command)])
        elif kind == "command-output":
            self._add_command_output(uuid, user_text.output_of("local-command", written))
        elif kind == "shell-input":
            command = user_text.inside("bash-input", written)
            call = tools.Call({"name": "Bash", "input": {"command": command}}, {})
            self._add(uuid, "user", "shell", [tools.tool_part(f"{uuid}.0", call, "", {})])
        elif kind == "shell-output" and last and last.kind == "shell":
            output = user_text.output_of("bash", written)
            self._replace_parts([last.parts[0]._replace(output=output, status="completed")])
        elif kind == "summary":
            self._add_summary(uuid, written)
        elif kind != "caveat":
            parts = list(user_text.prompt_parts(uuid, blocks, is_typed=kind == "typed"))
            if kind == "typed" and not all(part.synthetic for part in parts):
                self._add_prompt(uuid, parts)
            elif last and last.kind == "prompt":  # Such as the text of a slash command.
                self._replace_parts([*last.parts, *parts])
            else:
                self._add(uuid, "system", "note", parts)

    def _add_prompt(self, uuid: str, parts: list[Part]) -> None:
        self._reply = None
        self._waiting.clear()
        prompt = self._message(uuid, "user", "prompt", parts)
        self._append(prompt._replace(drafted="planContent" in self._entry))

    def _add_command_output(self, uuid: str, output: str) -> None:
        """Add what a slash command printed. Such a command ran locally, and so is no prompt."""
        last = self._last()
        if last and last.parts and (last.parts[0].text or "").startswith("/"):
            parts = [part._replace(synthetic=True) for part in last.parts]
            parts[0] = parts[0]._replace(is_local_command=True)
            if output.strip():
                parts.append(Part(id=f"{uuid}.0", type="text", text=output, synthetic=True))
            notices = tuple(part._replace(is_notice=True) for part in parts)
            self._messages[-1] = last._replace(role="system", kind="note", parts=notices)
        else:
            self._add_note(uuid, output)

    def _add_summary(self, uuid: str, written: str) -> None:
        part = Part(id=f"{uuid}.0", type="compaction", text=user_text.summary_in(written))
        last = self._last()
        if last and last.kind == "compaction" and not last.parts[0].text:
            self._replace_parts([part])
        else:
            self._add(uuid, "system", "compaction", [part])

    # Prompts that were typed during a turn

    def _add_queue_operation(self, entry: Json) -> None:
        """Follow the queue of prompts. Old versions record nowhere else what they delivered."""
        operation = entry.get("operation")
        if operation == "enqueue":
            uuid = f"queued-{millis(self._time)}"
            blocks = blocks_of(entry.get("content"))
            is_typed = user_text.kind_of({}, text_of(blocks)) == "typed"
            is_prompt = is_typed and bool(blocks) and not text_of(blocks).startswith("/")
            parts = user_text.prompt_parts(uuid, blocks, is_typed=is_typed)
            kind = "prompt" if is_prompt else "note"
            self._waiting.append(self._message(uuid, "user", kind, list(parts)))
        elif operation == "popAll":  # The user took them back.
            self._waiting.clear()
        elif self._waiting:
            texts = [message.text for message in self._waiting]
            content = entry.get("content")
            message = self._waiting.pop(texts.index(content) if content in texts else 0)
            if operation == "remove" and message.kind == "prompt" and self._reply:
                self._append(message._replace(created=self._time))

    def _add_attachment(self, uuid: str, attachment: Json) -> None:
        kind, last = attachment.get("type"), self._last()
        if kind == "queued_command":
            blocks = blocks_of(attachment.get("prompt"))
            written = text_of(blocks)
            is_typed = user_text.kind_of(attachment, written) == "typed"
            is_typed = is_typed and attachment.get("commandMode", "prompt") == "prompt"
            self._waiting = [message for message in self._waiting if message.text != written]
            self._drop_delivered(written)
            parts = list(user_text.prompt_parts(uuid, blocks, is_typed=is_typed))
            if is_typed:
                self._add(uuid, "user", "prompt", parts)
            else:
                self._add(uuid, "system", "note", parts)
        elif kind == "file" and last and last.kind == "prompt":  # The user named it with `@`.
            content = text(obj(obj(attachment.get("content")).get("file")).get("content"))
            name = label(attachment.get("filename"))
            part = Part(id=f"{uuid}.0", type="file", text=content, name=name, mime="text/plain")
            self._replace_parts([*last.parts, part])

    def _drop_delivered(self, written: str) -> None:
        """Remove the prompt that the queue gave for a text, since its own entry follows."""
        for index in reversed(range(len(self._messages))):
            message = self._messages[index]
            if isinstance(message, ReplyBuilder):
                return
            if message.id.startswith("queued-") and message.text == written:
                del self._messages[index]
                return

    # Events

    def _add_event(self, uuid: str, entry: Json) -> None:
        event, written = entry.get("subtype"), text(entry.get("content")) or ""
        if event == "compact_boundary":
            kept = obj(obj(entry.get("compactMetadata")).get("preservedMessages")).get("uuids")
            part = Part(id=f"{uuid}.0", type="compaction")
            message = self._message(uuid, "system", "compaction", [part])
            keeps_from = label(kept[0]) if isinstance(kept, list) and kept else None
            self._append(message._replace(keeps_from=keeps_from))
        elif event == "local_command":
            kind = user_text.kind_of({"isMeta": True}, written)
            self._add_user_text(uuid, kind, blocks_of(written))
        elif event == "api_error":
            error = obj(entry.get("error"))
            cause = error.get("formatted") or error.get("message") or error.get("status")
            self._add_note(uuid, f"The request failed and was sent again: {cause or 'no answer'}")
        elif event not in _QUIET_EVENTS:
            self._add_note(uuid, written)

    def _add_note(self, uuid: str, written: str, *, is_local_command: bool = False) -> None:
        if written.strip():
            part = Part(id=f"{uuid}.0", type="text", text=written, synthetic=True, is_notice=True)
            self._add(uuid, "system", "note", [part._replace(is_local_command=is_local_command)])

    # The list of messages

    def _message(self, uuid: str, role: Role, kind: str, parts: list[Part]) -> Message:
        return Message(
            id=uuid,
            role=role,
            kind=kind,
            created=self._time,
            parts=tuple(parts),
            directory=self._directory,
        )

    def _add(self, uuid: str, role: Role, kind: str, parts: list[Part]) -> None:
        if parts:
            self._append(self._message(uuid, role, kind, parts))

    def _append(self, message: Message | ReplyBuilder) -> None:
        self._messages.append(message)
        self.first_entries[message.id] = self._entry

    def _last(self) -> Message | None:
        """Return the last message, unless it is a reply."""
        last = self._messages[-1] if self._messages else None
        return None if isinstance(last, ReplyBuilder) else last

    def _replace_parts(self, parts: list[Part]) -> None:
        if last := self._last():
            self._messages[-1] = last._replace(parts=tuple(parts))
