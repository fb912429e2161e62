"""Make a conversation fit a model's context. An app cannot even compact one that does not."""

import json
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from opencode_introspect.model.paths import Spellings
from opencode_introspect.model.session import Message, Part
from opencode_introspect.resume import images
from opencode_introspect.resume.conversation import left_out, text_message
from opencode_introspect.resume.omissions import Omissions
from opencode_introspect.resume.pdfs import PDF, page_count
from opencode_introspect.support.surrogates import replace_surrogates

#: The bytes of text that the model gets, about 100,000 tokens. Most models take 200,000, and the
#: app's own instructions and the next turns need room too.
BUDGET = 340_000
# Both apps cut a tool's output before this. OpenAI refuses one that is much longer.
_LONGEST_TEXT = 60_000
_OLD_OUTPUT_BYTES = 600
_PROMPT_BYTES_IN_SUMMARY = 1500
_PROMPTS_BYTES, _PATHS_BYTES = 30_000, 5000
# The most that `_summary` takes: an earlier summary, the prompts, the paths, and its own words.
_SUMMARY_BYTES = _LONGEST_TEXT + _PROMPTS_BYTES + _PATHS_BYTES + 1000
_BYTES_PER_IMAGE = 5000
_BYTES_PER_PDF_PAGE = 8000
_BYTES_PER_PART = 150


def fit(messages: list[Message], omissions: Omissions) -> list[Message]:
    """Shorten old tool calls until the model's part fits. If that fails, summarize its start."""
    start = context_start(messages)
    earlier, context = messages[:start], _with_latest_images(messages[start:], omissions)
    said_bytes = BUDGET if sum(map(_size, context)) <= BUDGET else _LONGEST_TEXT
    fitted = [_shortened(message, said_bytes, _LONGEST_TEXT) for message in context]
    excess = sum(map(_size, fitted)) - BUDGET
    for n in range(len(fitted) - _how_many_fit(fitted, BUDGET // 3)):
        if excess <= 0:
            break
        shorter = _shortened(context[n], _LONGEST_TEXT, _OLD_OUTPUT_BYTES)
        excess -= _size(fitted[n]) - _size(shorter)
        fitted[n] = shorter
    cut = len(fitted) - _how_many_fit(fitted, BUDGET - _SUMMARY_BYTES) if excess > 0 else 0
    for before, after in zip(context[cut:], fitted[cut:], strict=True):
        omissions.shortened += sum(a != b for a, b in zip(before.parts, after.parts, strict=True))
    if not cut:
        return earlier + fitted
    omissions.summarized += cut
    summary = text_message(context[cut - 1], "compaction", _summary(context[:cut]))
    return [*earlier, *context[:cut], summary, *fitted[cut:]]


def context_start(messages: list[Message]) -> int:
    """Return the position of the first message that the model gets: the last summary, or 0."""
    return max((n for n, message in enumerate(messages) if message.kind == "compaction"), default=0)


def _with_latest_images(messages: list[Message], omissions: Omissions) -> list[Message]:
    """Leave out the oldest images, if there are more than one request may have."""
    shown = [part for message in messages for part in message.parts if _is_image(part)]
    latest = shown[::-1][: images.MAX_IMAGES]
    totals = accumulate(len(image.url or "") for image in latest)
    to_drop = len(shown) - sum(total <= images.MAX_TOTAL_LENGTH for total in totals)
    omissions.attachments += to_drop
    kept = []
    for message in messages:
        parts = []
        for part in message.parts:
            if not (_is_image(part) and to_drop):
                parts.append(part)
                continue
            to_drop -= 1
            if message.opens_turn:
                parts.append(Part(id=part.id, type="text", text=left_out(part.mime or "")))
        kept.append(message._replace(parts=tuple(parts)))
    return kept


def _is_image(part: Part) -> bool:
    return part.type == "file" and part.mime != PDF


def _size(message: Message) -> int:
    size = 0
    for part in message.parts:
        arguments = json.dumps(part.input, ensure_ascii=False) if part.input else ""
        size += len((part.text or part.output or "").encode()) + len(arguments.encode())
        size += _BYTES_PER_IMAGE if _is_image(part) else _BYTES_PER_PART
        size += _BYTES_PER_PDF_PAGE * page_count(part)
    return size


def _how_many_fit(messages: list[Message], budget: int) -> int:
    """Count the latest messages that fit a budget."""
    return sum(total <= budget for total in accumulate(map(_size, reversed(messages))))


def _shortened(message: Message, said_bytes: int, other_bytes: int) -> Message:
    """Limit the size of what the user and the model said, and of each other text."""
    parts = []
    for part in message.parts:
        if part.type == "tool":
            output = _clipped(part.output, other_bytes)
            arguments = _clipped(part.input, other_bytes)
            part = part._replace(input=arguments, output=output, error=part.error and output)
        elif part.text:
            limit = other_bytes if part.synthetic else said_bytes
            part = part._replace(text=_clipped(part.text, limit))
        parts.append(part)
    return message._replace(parts=tuple(parts))


def _clipped(value: Any, limit: int) -> Any:
    """Cut the middle out of each text in a JSON value that has more than `limit` bytes."""
    if isinstance(value, dict):
        return {name: _clipped(inner, limit) for name, inner in value.items()}
    if isinstance(value, list):
        return [_clipped(inner, limit) for inner in value]
    if not isinstance(value, str) or len(data := value.encode()) <= limit:
        return value
    gap = b"\n[Shortened to fit the context.]\n"
    half = (limit - len(gap)) // 2
    return (data[:half] + gap + data[-half:]).decode(errors="ignore")


def _summary(messages: list[Message]) -> str:
    """Summarize messages without a model: what the user asked for, and which files changed."""
    sections = ["The start of this conversation no longer fits the context. This is what is known."]
    if messages[0].kind == "compaction":
        sections.append(_clipped(messages[0].text, _LONGEST_TEXT))
    prompts = [_clipped(m.text, _PROMPT_BYTES_IN_SUMMARY) for m in messages if m.opens_turn]
    if prompts:
        listed = "\n".join(f"- {prompt}" for prompt in prompts)
        sections.append(f"The user asked, in order:\n{_clipped(listed, _PROMPTS_BYTES)}")
    if paths := dict.fromkeys(map(Spellings().of, _changed_paths(messages))):
        listed = replace_surrogates("\n".join(paths))
        sections.append(f"Files that were changed:\n{_clipped(listed, _PATHS_BYTES)}")
    return "\n\n".join(sections)


def _changed_paths(messages: list[Message]) -> Iterator[str]:
    for message in messages:
        for part in message.parts:
            yield from (file.path for file in part.files if file.action != "read")
