"""The requests that Anthropic's Messages API refuses, with the messages that users report."""

import base64
import json
import re
import struct
from collections.abc import Iterator

from record_claude import SIGNATURE
from recording import Json

ID_PATTERN = "^[a-zA-Z0-9_-]+$"
NAME_PATTERN = "^[a-zA-Z0-9_-]{1,128}$"
IMAGE_BYTES = 5 * 1024 * 1024
IMAGE_SIDE = 8000
MANY_IMAGES, MANY_IMAGES_SIDE = 20, 2000
MAGIC = {
    "image/png": b"\x89PNG\r\n\x1a\n",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}
BLOCK_TYPES = {
    "user": {"text", "image", "document", "tool_result", "tool_reference", "search_result"},
    "assistant": {"text", "thinking", "redacted_thinking", "tool_use", "server_tool_use"},
}


def refusals(request: Json, *, token_limit: int) -> Iterator[str]:
    """Yield the error message for each fault of a request. A token counts as four characters."""
    messages = request["messages"]
    body = json.dumps(messages, ensure_ascii=False)
    if lone := re.search("[\ud800-\udfff]", body):
        yield (
            "The request body is not valid JSON: no low surrogate in string: "
            f"line 1 column {lone.end()} (char {lone.start()})"
        )
    located = [found for n, m in enumerate(messages) for found in walk(m, f"messages.{n}")]
    images = sum(block["type"] == "image" for _, block in located)
    for number, message in enumerate(messages):
        yield from message_faults(message, f"messages.{number}")
    for place, block in located:
        yield from block_faults(block, place, many_images=images > MANY_IMAGES)
    yield from pairing_faults(messages)
    media = sum(len(block.get("source", {}).get("data", "")) for _, block in located)
    if (tokens := (len(body) - media) // 4) > token_limit:
        yield f"prompt is too long: {tokens} tokens > {token_limit} maximum"


def blocks_of(holder: Json) -> list[Json]:
    content = holder.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def walk(holder: Json, place: str) -> Iterator[tuple[str, Json]]:
    """Yield each block with its place, also those inside tool results."""
    for number, block in enumerate(blocks_of(holder)):
        yield f"{place}.content.{number}", block
        if block["type"] == "tool_result" and isinstance(block.get("content"), list):
            yield from walk(block, f"{place}.content.{number}.tool_result")


def message_faults(message: Json, place: str) -> Iterator[str]:
    if message["role"] not in BLOCK_TYPES:
        return
    blocks = blocks_of(message)
    if not blocks:
        yield (
            f"{place}: all messages must have non-empty content except for the optional final "
            "assistant message"
        )
    elif blocks[-1]["type"] == "thinking":
        yield f"{place}: The final block in an assistant message cannot be `thinking`."
    for number, block in enumerate(blocks):
        if block["type"] not in BLOCK_TYPES[message["role"]]:
            yield (
                f"{place}.content.{number}: Input tag '{block['type']}' found using 'type' does "
                "not match any of the expected tags"
            )


def block_faults(block: Json, place: str, *, many_images: bool) -> Iterator[str]:
    match block["type"]:
        case "text" if not block["text"]:
            yield "messages: text content blocks must be non-empty"
        case "text" if block["text"].isspace():
            yield "messages: text content blocks must contain non-whitespace text"
        case "thinking" if "signature" not in block:
            yield f"{place}.thinking.signature: Field required"
        case "thinking" if block["signature"] != SIGNATURE:
            yield f"{place}: Invalid `signature` in `thinking` block"
        case "redacted_thinking" if block.get("data") != SIGNATURE:
            yield f"{place}: Invalid `data` in `redacted_thinking` block"
        case "tool_use" if not re.fullmatch(ID_PATTERN, block["id"]):
            yield f"{place}.tool_use.id: String should match pattern '{ID_PATTERN}'"
        case "tool_use" if not re.fullmatch(NAME_PATTERN, block["name"]):
            yield f"{place}.tool_use.name: String should match pattern '{NAME_PATTERN}'"
        case "tool_use" if not isinstance(block.get("input"), dict):
            yield f"{place}.tool_use.input: Input should be a valid dictionary"
        case "tool_result" if block.get("is_error") and not block.get("content"):
            yield f"{place}.tool_result: content cannot be empty if `is_error` is true"
        case "image" if block["source"]["type"] == "base64":
            yield from image_faults(block["source"], f"{place}.image.source.base64", many_images)
        case "document" if block["source"]["type"] == "base64":
            if not base64.b64decode(block["source"]["data"]).startswith(b"%PDF-"):
                yield f"{place}.pdf.source.base64.data: The PDF specified was not valid."


def image_faults(source: Json, place: str, many_images: bool) -> Iterator[str]:
    """Yield the faults of an image. Only a PNG's size in pixels is checked."""
    size, media_type = len(source["data"]), source["media_type"]
    data = base64.b64decode(source["data"])
    actual = next((name for name, magic in MAGIC.items() if data.startswith(magic)), None)
    side = max(struct.unpack(">II", data[16:24])) if actual == "image/png" else 0
    too_wide = f"{place}.data: At least one of the image dimensions exceed max allowed size"
    if media_type not in MAGIC:
        yield f"{place}.media_type: Input should be {', '.join(map(repr, MAGIC))}"
    elif not data:
        yield f"{place}: image cannot be empty"
    elif size > IMAGE_BYTES:
        yield f"{place}: image exceeds 5 MB maximum: {size} bytes > {IMAGE_BYTES} bytes"
    elif actual is None:
        yield "Could not process image"
    elif actual != media_type:
        yield f"{place}.data: Image does not match the provided media type {media_type}"
    elif side > IMAGE_SIDE:
        yield f"{too_wide}: {IMAGE_SIDE} pixels"
    elif many_images and side > MANY_IMAGES_SIDE:
        yield f"{too_wide} for many-image requests: {MANY_IMAGES_SIDE} pixels"


def pairing_faults(messages: list[Json]) -> Iterator[str]:
    """Yield the calls without a result at the start of the next message, and the reverse."""
    waiting: list[str] = []
    seen: set[str] = set()
    for number, message in enumerate([*messages, {}]):
        blocks, answered = blocks_of(message), []
        for index, block in enumerate(blocks):
            place = f"messages.{number}.content.{index}"
            if block["type"] == "tool_use":
                if block["id"] in seen:
                    yield f"{place}: `tool_use` ids must be unique"
                seen.add(block["id"])
            elif block["type"] != "tool_result":
                continue
            elif block["tool_use_id"] in answered:
                yield (
                    f"{place}: each tool_use must have a single result. Found multiple "
                    f"`tool_result` blocks with id: {block['tool_use_id']}"
                )
            elif block["tool_use_id"] not in waiting:
                yield (
                    f"{place}: unexpected `tool_use_id` found in `tool_result` blocks: "
                    f"{block['tool_use_id']}. Each `tool_result` block must have a corresponding "
                    "`tool_use` block in the previous message."
                )
            elif index == len(answered):
                answered.append(block["tool_use_id"])
        if unanswered := [call for call in waiting if call not in answered]:
            yield (
                f"messages.{number - 1}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(unanswered)}. Each `tool_use` block must have a "
                "corresponding `tool_result` block in the next message."
            )
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
