"""Change the blocks of a history that the API refuses, and no others."""

import json
import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from opencode_introspect.apps.claude_code.repair.blocks import (
    ContentBlock,
    ResumedHistory,
    text_block,
)
from opencode_introspect.recovery import attachments, refused_texts
from opencode_introspect.recovery.attachments import Attachment
from opencode_introspect.recovery.refusals import Cause, Refusal
from opencode_introspect.support.json_values import obj, text

_REASONING = ("thinking", "redacted_thinking")
_LONGEST_NAME = 128
_CONTEXT_TOKENS = 200_000

#: An object, and its field that holds a text.
_TextPlace = tuple[dict[str, Any], str]


def fix_invalid(history: ResumedHistory) -> None:
    """Fix what the API never accepts. An error names only the first such fault."""
    _fix_calls(history)
    _unpaired_to_text(history, with_calls=False)
    for block in history.blocks():
        if block.type == "text" and not (text(block.data.get("text")) or "").strip():
            block.remove()
    for block in history.blocks("tool_result"):
        if block.data.get("is_error") and not block.data.get("content"):
            block.data["content"] = [text_block("(no output)")]
    _replace_characters(history, refused_texts.LONE_SURROGATE)
    _remove_attachments(history, Refusal(Cause.UNEXPLAINED, ""))


def _fix_calls(history: ResumedHistory) -> None:
    """Give each call a valid name, an object as input, and a valid id of its own."""
    new_ids: dict[str, str] = {}
    seen: set[str] = set()
    for block in history.blocks("tool_use", "tool_result"):
        data, old_id = block.data, block.call_id
        if block.type == "tool_result":
            data["tool_use_id"] = new_ids.get(old_id, old_id)
            continue
        new_id = refused_texts.valid_name(old_id) or "call"
        while new_id in seen:
            new_id += f"_{len(seen)}"
        seen.add(new_id)
        data["id"] = new_ids[old_id] = new_id
        name = refused_texts.valid_name(text(data.get("name")) or "unknown")
        data["name"] = name[:_LONGEST_NAME]
        if not isinstance(data.get("input"), dict):
            data["input"] = {"input": data.get("input")}


def _unpaired_to_text(history: ResumedHistory, *, with_calls: bool) -> None:
    """Turn results without a call into text. `with_calls` includes calls without a result."""
    waiting: dict[str, ContentBlock] = {}
    for message in [*history.messages(), []]:
        for block in message:
            if block.type == "tool_result" and not waiting.pop(block.call_id, None):
                block.turn_into_text()
        if with_calls:
            for call in waiting.values():
                call.turn_into_text()
        waiting = {block.call_id: block for block in message if block.type == "tool_use"}


def _replace_characters(history: ResumedHistory, pattern: str) -> None:
    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {cleaned(key): cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return [cleaned(item) for item in value]
        return re.sub(pattern, "\ufffd", value) if isinstance(value, str) else value

    for block in history.blocks(*_REASONING):
        if cleaned(block.data) != block.data:  # Its signature would no longer fit.
            block.remove()
    for record in history.records:
        record.blocks[:] = cleaned(record.blocks)


def _remove_reasoning(history: ResumedHistory, _: Refusal) -> None:
    for block in history.blocks(*_REASONING):
        block.remove()


def finish_replies(history: ResumedHistory) -> None:
    """Fix the replies that lost their end: a call has no result, or reasoning comes last."""
    _unpaired_to_text(history, with_calls=True)
    replies = defaultdict(list)
    for block in history.blocks():
        replies[block.record.link.reply].append(block)
    for blocks in replies.values():
        while blocks and blocks[-1].type in _REASONING:
            blocks.pop().remove()


def _fix_pairs(history: ResumedHistory, refusal: Refusal) -> None:
    finish_replies(history)
    named = set(re.findall(r"[\w-]{8,}", refusal.text))
    for block in history.blocks():
        if block.call_id in named:  # Such as a call that the provider ran itself.
            block.turn_into_text()


def _attachments(history: ResumedHistory) -> dict[Attachment, ContentBlock]:
    found = {}
    for block in history.blocks("image", "document"):
        source, content = obj(block.data.get("source")), None
        if source.get("type") == "base64":
            content = b""
            with suppress(ValueError):
                content = b64decode(text(source.get("data")) or "")
        mime = text(source.get("media_type")) or f"{block.type}/unknown"
        found[Attachment(mime, "", content, is_new=block.record.is_new)] = block
    return found


def _leave_out(attachment: Attachment, block: ContentBlock) -> None:
    block.replace_by_text(f"[Left out, because the provider refuses it: {attachment.describe()}]")


def _remove_attachments(history: ResumedHistory, refusal: Refusal) -> None:
    found = _attachments(history)
    for attachment in attachments.refused(list(found), refusal):
        _leave_out(attachment, found[attachment])


def _shrink_request(history: ResumedHistory, refusal: Refusal) -> None:
    """Make the request smaller: by its largest attachments, and then by its texts."""
    found, texts = _attachments(history), _texts(history)
    size = sum(attachment.encoded_size for attachment in found) + sum(_lengths(texts))
    excess = refused_texts.request_excess(size, refusal)
    for attachment in sorted(found, key=lambda a: a.encoded_size, reverse=True):
        if excess > 0:
            _leave_out(attachment, found[attachment])
            excess -= attachment.encoded_size
    _shorten(texts, refused_texts.cuts_for_excess(_lengths(texts), excess))


def _texts(history: ResumedHistory) -> list[_TextPlace]:
    """List the place of each text, the longest first."""
    holders = [block.data for block in history.blocks("text", "tool_result")]
    places = [(data, field) for data in holders for field in ("text", "content")]
    inputs = [obj(block.data.get("input")) for block in history.blocks("tool_use")]
    places += [(arguments, name) for arguments in inputs for name in arguments]
    texts = [(holder, field) for holder, field in places if text(holder.get(field))]
    return sorted(texts, key=lambda place: len(place[0][place[1]]), reverse=True)


def _lengths(texts: list[_TextPlace]) -> list[int]:
    return [len(holder[field]) for holder, field in texts]


def _shorten(texts: list[_TextPlace], cuts: list[int]) -> None:
    for (holder, field), kept in zip(texts, cuts, strict=False):
        holder[field] = refused_texts.shortened(holder[field], kept)


def _shrink_context(history: ResumedHistory, refusal: Refusal) -> None:
    """Shorten the longest texts, until the history leaves room to go on and to compact."""
    texts = _texts(history)
    lengths = _lengths(texts)
    excess = refused_texts.context_excess(sum(lengths), tokens=refusal.limit or _CONTEXT_TOKENS)
    _shorten(texts, refused_texts.cuts_for_excess(lengths, excess))


def _shorten_texts(history: ResumedHistory, refusal: Refusal) -> None:
    texts = _texts(history)
    _shorten(texts, refused_texts.cuts_for_limit(_lengths(texts), refusal.limit))


def _replace_named_characters(history: ResumedHistory, refusal: Refusal) -> None:
    _replace_characters(history, refused_texts.bad_characters(refusal))


def exceeds_context(history: ResumedHistory, refusal: Refusal) -> bool:
    """Tell whether one block alone is too large, so that compacting cannot help."""
    sizes = (len(json.dumps(holder[field])) for holder, field in _texts(history)[:1])
    tokens = refusal.limit or _CONTEXT_TOKENS
    return max(sizes, default=0) > tokens * refused_texts.CHARACTERS_PER_TOKEN


#: What a cause needs, beyond `fix_invalid`.
FIXES: dict[Cause, Callable[[ResumedHistory, Refusal], None]] = {
    Cause.SIGNED_REASONING: _remove_reasoning,
    Cause.ATTACHMENT_SIZE: _remove_attachments,
    Cause.IMAGE_DIMENSIONS: _remove_attachments,
    Cause.ATTACHMENT_COUNT: _remove_attachments,
    Cause.BAD_IMAGE: _remove_attachments,
    Cause.BAD_DOCUMENT: _remove_attachments,
    Cause.UNSUPPORTED_ATTACHMENT: _remove_attachments,
    Cause.UNPAIRED_CALL: _fix_pairs,
    Cause.EMPTY_CONTENT: lambda history, _: finish_replies(history),
    Cause.BAD_CHARACTERS: _replace_named_characters,
    Cause.TEXT_LENGTH: _shorten_texts,
    Cause.REQUEST_SIZE: _shrink_request,
    Cause.CONTEXT_SIZE: _shrink_context,
}
