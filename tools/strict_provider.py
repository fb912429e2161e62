"""A scripted provider that refuses the histories which real ones refuse, in their words.

It speaks the protocols of Anthropic, OpenAI's Responses, Gemini, Bedrock and a chat gateway. Each
request is checked as OpenCode sent it. An accepted one is answered with `ANSWER`.
"""

import base64
import json
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

Json = dict[str, Any]

ANSWER = "## Objective\n- The heron."  # 2.x wants a heading in a summary.
#: The only signature, or encrypted reasoning, that this provider has issued.
OWN_SIGNATURE = "b3duU2lnbmF0dXJl"
BLOCKED_WORD = "nightshade"
CONTEXT_TOKENS = 200_000
#: The gateway is behind a proxy that refuses a larger request.
PROXY_BYTES = 500_000
#: For each provider: its package, and the id of its model.
PROVIDERS = {
    "anthropic": ("@ai-sdk/anthropic", "claude-scribe"),
    "openai": ("@ai-sdk/openai", "gpt-5-scribe"),
    "google": ("@ai-sdk/google", "gemini-3-scribe"),
    "amazon-bedrock": ("@ai-sdk/amazon-bedrock", "anthropic.claude-scribe"),
    "gateway": ("@ai-sdk/openai-compatible", "scribe"),
}
_MAGIC = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8", "image/gif": b"GIF8"}


def having(value: Any, key: str) -> Iterator[Json]:
    """Yield each object in a JSON value that has this key."""
    if isinstance(value, dict):
        if key in value:
            yield value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from having(inner, key)


def of_type(value: Any, name: str) -> list[Json]:
    return [block for block in having(value, "type") if block["type"] == name]


def anthropic_faults(messages: list[Json]) -> Iterator[str]:
    at = "messages.1.content.0"
    if re.search("[\ud800-\udfff]", json.dumps(messages, ensure_ascii=False)):
        yield "The request body is not valid JSON: no low surrogate in string: line 1 column 9"
    if any(block.get("signature") != OWN_SIGNATURE for block in of_type(messages, "thinking")):
        yield f"{at}: Invalid `signature` in `thinking` block"
    if any(not block["text"].strip() for block in of_type(messages, "text")):
        yield "messages: text content blocks must contain non-whitespace text"
    calls = of_type(messages, "tool_use")
    if len({call["id"] for call in calls}) < len(calls):
        yield f"{at}: `tool_use` ids must be unique"
    for blocks in (message["content"] for message in messages):
        types = [block["type"] for block in blocks] if isinstance(blocks, list) else []
        if "tool_use" in types and types[-1] != "tool_use":
            yield "messages.1: `tool_use` ids were found without `tool_result` blocks after"
    for call in calls:
        if not re.fullmatch("[a-zA-Z0-9_-]+", call["id"]):
            yield f"{at}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
        if len(call["name"]) > 200:
            yield f"{at}.tool_use.name: String should have at most 200 characters"
    for source in (block["source"] for block in of_type(messages, "image")):
        content = base64.b64decode(source["data"])
        if len(source["data"]) > 5 * 2**20:
            yield f"{at}.image.source.base64: image exceeds 5 MB maximum"
        elif not content.startswith(tuple(_MAGIC.values())):
            yield "Could not process image"
        elif not content.startswith(_MAGIC[source["media_type"]]):
            yield f"Image does not match the provided media type {source['media_type']}"
        elif content.startswith(b"\x89PNG") and max(struct.unpack(">II", content[16:24])) > 8000:
            yield "At least one of the image dimensions exceed max allowed size: 8000 pixels"
    for block in of_type(messages, "document"):
        if b"/Encrypt" in base64.b64decode(block["source"]["data"]):
            yield f"{at}.pdf.source.base64.data: The PDF specified is password protected."


def openai_faults(items: list[Json]) -> Iterator[str]:
    for item in of_type(items, "reasoning"):
        if item.get("encrypted_content") not in (None, OWN_SIGNATURE):
            yield "[invalid_encrypted_content] The encrypted content could not be verified."
    for item in of_type(items, "item_reference"):
        yield f"Item with id '{item['id']}' not found."
    for call in of_type(items, "function_call"):
        if len(call["call_id"]) > 64:
            yield "Invalid 'input[2].call_id': string too long. Expected maximum length 64"
        if not re.fullmatch("[a-zA-Z0-9_-]+", call["name"]):
            yield "Invalid 'input[2].name': string does not match pattern."
    if any(len(item["output"]) > 100_000 for item in of_type(items, "function_call_output")):
        yield "Invalid 'input[3].output': string too long. Expected maximum length 100000"


def google_faults(contents: list[Json]) -> Iterator[str]:
    accepted = (OWN_SIGNATURE, "skip_thought_signature_validator")
    if any(
        part["thoughtSignature"] not in accepted for part in having(contents, "thoughtSignature")
    ):
        yield "Corrupted thought signature."
    for file in (part["inlineData"] for part in having(contents, "inlineData")):
        if not base64.b64decode(file["data"]).startswith(_MAGIC.get(file["mimeType"], b"")):
            yield "Request contains an invalid argument."


def bedrock_faults(messages: list[Json]) -> Iterator[str]:
    at = "messages.1.content.0"
    for block in (block for message in messages for block in message["content"]):
        if "text" in block and not block["text"].strip():
            yield f"The text field in the ContentBlock object at {at} is blank."
    for call in (block["toolUse"] for block in having(messages, "toolUse")):
        if not re.fullmatch("[a-zA-Z0-9_-]{1,64}", call["name"]):
            yield f"Value at '{at}.member.toolUse.name' failed to satisfy constraint"
        if "" in call["input"]:
            yield f"The format of the value at {at}.toolUse.input is invalid."


def gateway_faults(messages: list[Json]) -> Iterator[str]:
    if (images := len(of_type(messages, "image_url"))) > 50:
        yield f"request contains {images} images, exceeding the maximum of 50 allowed per request"
    if BLOCKED_WORD in json.dumps(messages):
        yield "InternalError.Algo.DataInspectionFailed: Input may contain inappropriate content."
    replies = [message for message in messages if message["role"] == "assistant"]
    if any(not (reply.get("content") or reply.get("tool_calls")) for reply in replies):
        yield "the message at position 2 with role 'assistant' must not be empty"
    if any(reply.get("reasoning_content") for reply in replies) and any(
        reply.get("tool_calls") and not reply.get("reasoning_content") for reply in replies
    ):
        yield "thinking is enabled but reasoning_content is missing in assistant tool call message"


def size_faults(body: str) -> Iterator[str]:
    tokens = len(re.sub("[A-Za-z0-9+/]{1000,}", "", body)) // 4
    if tokens > CONTEXT_TOKENS:
        yield f"prompt is too long: {tokens} tokens > {CONTEXT_TOKENS} maximum"


def _events(*events: Json) -> bytes:
    lines = (f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in events)
    return "".join(lines).encode()


def _anthropic_answer() -> bytes:
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": "msg_1", "model": "scribe", "role": "assistant", "usage": usage}
    block = {"index": 0}
    return _events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", **block, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", **block, "delta": {"type": "text_delta", "text": ANSWER}},
        {"type": "content_block_stop", **block},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    )


def _openai_answer() -> bytes:
    item = {"output_index": 0, "item": {"type": "message", "id": "msg_1", "role": "assistant"}}
    response = {"id": "resp_1", "created_at": 1, "model": "scribe"}
    usage = {"input_tokens": 10, "output_tokens": 5}
    return _events(
        {"type": "response.created", "response": response},
        {"type": "response.output_item.added", **item},
        {"type": "response.output_text.delta", "item_id": "msg_1", "delta": ANSWER},
        {"type": "response.output_item.done", **item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    )


def _google_answer() -> bytes:
    content = {"role": "model", "parts": [{"text": ANSWER}]}
    return _events({"candidates": [{"content": content, "finishReason": "STOP"}]})


def _bedrock_answer() -> bytes:
    """Encode the answer in AWS's binary event stream."""
    events = {
        "messageStart": {"role": "assistant"},
        "contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": ANSWER}},
        "contentBlockStop": {"contentBlockIndex": 0},
        "messageStop": {"stopReason": "end_turn"},
        "metadata": {"usage": {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}},
    }
    stream = b""
    for name, event in events.items():
        headers = b"".join(
            bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for key, value in {":message-type": "event", ":event-type": name}.items()
        )
        payload = json.dumps(event).encode()
        frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
        stream += frame + struct.pack(">I", zlib.crc32(frame))
    return stream


def _gateway_answer() -> bytes:
    choice = {"index": 0, "delta": {"role": "assistant", "content": ANSWER}}
    return _events({"id": "1", "choices": [choice | {"finish_reason": "stop"}]})


#: For each provider: the request's field for the history, its checks, and its answer.
_PROTOCOLS = {
    "anthropic": ("messages", anthropic_faults, _anthropic_answer),
    "openai": ("input", openai_faults, _openai_answer),
    "google": ("contents", google_faults, _google_answer),
    "amazon-bedrock": ("messages", bedrock_faults, _bedrock_answer),
    "gateway": ("messages", gateway_faults, _gateway_answer),
}


class StrictHandler(BaseHTTPRequestHandler):
    """Serves each provider under the path of its name."""

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def received(self, body: str) -> None:
        """Look at a request's body. A subclass may keep it."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.received(body)
        provider = self.path.split("/")[1]
        field, find_faults, answer = _PROTOCOLS[provider]
        faults = [*find_faults(json.loads(body)[field]), *size_faults(body)]
        status, content_type, content = 200, "text/event-stream", answer()
        if provider == "gateway" and len(body) > PROXY_BYTES:
            status, content_type, content = (
                413,
                "text/html",
                b"<h1>413 Request Entity Too Large</h1>",
            )
        elif faults:
            error = {"type": "invalid_request_error", "message": faults[0]}
            refusal = {"type": "error", "message": faults[0], "error": error}
            if field == "contents":
                error |= {"code": 400, "status": "INVALID_ARGUMENT"}
            status, content_type, content = 400, "application/json", json.dumps(refusal).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(content)


def opencode_config(port: int) -> Json:
    """Return a configuration in which every provider is this one."""
    model = {
        "attachment": True,
        "reasoning": True,
        "tool_call": True,
        "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]},
        "limit": {"context": CONTEXT_TOKENS, "output": 8000},
    }
    providers = {
        name: {
            "npm": package,
            "options": {
                "baseURL": f"http://127.0.0.1:{port}/{name}",
                "apiKey": "unused",
                "region": "us-east-1",
            },
            "models": {model_id: model},
        }
        for name, (package, model_id) in PROVIDERS.items()
    }
    return {
        "model": "gateway/scribe",
        "share": "disabled",
        "snapshot": False,
        "provider": providers,
    }
