"""Read the model calls that Claude Code made for itself. They are paid for, but no conversation."""

from collections.abc import Iterable

from opencode_introspect.apps.claude_code.reading import usage
from opencode_introspect.apps.claude_code.reading.conversation import Conversation
from opencode_introspect.apps.claude_code.reading.entries import time_of
from opencode_introspect.model.session import Message
from opencode_introspect.model.times import EPOCH
from opencode_introspect.support.json_values import Json, label, obj


def read_helper_calls(entries: Iterable[Json]) -> list[Message]:
    """Return a message without parts for each call."""
    messages: list[Message] = []
    conversation = Conversation()
    model = None
    for entry in entries:
        attachment = obj(entry.get("attachment"))
        if attachment.get("type") != "model_call":
            conversation.add(entry)
        elif sent := obj(attachment.get("sent")):
            model = usage.model_name(sent.get("model"))
        elif (came := obj(attachment.get("came"))) and (uuid := label(entry.get("uuid"))):
            fields = usage.call_fields(
                obj(came.get("usage")),
                call_id=came.get("requestId"),
                has_ended=bool(came.get("stop_reason")),
            )
            created = time_of(entry) or EPOCH
            messages.append(
                Message(uuid, "system", usage.HELPER_CALL, created, model=model, **fields)
            )
    for reply in conversation.messages({}):
        messages.append(
            reply._replace(
                role="system", kind=usage.HELPER_CALL, parts=(), error=None, aborted=False
            )
        )
    return [message for message in messages if message.calls]
