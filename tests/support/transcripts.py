"""Write Claude Code transcripts, for the cases that no recorded home has."""

import json
import random
from datetime import UTC, datetime, timedelta
from uuid import UUID

PROJECT = "-home-dev-code-shop"
START = datetime(2026, 12, 1, 9, tzinfo=UTC)


class TranscriptFile:
    """Appends lines to one transcript, in the form that Claude Code 2.1 writes."""

    def __init__(self, home, *, seed=0, version="2.1.358", folder=PROJECT):
        self._random = random.Random(seed)
        self.id, self.version = self.new_uuid(), version
        self.path = home.claude / "projects" / folder / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.leaf, self.time = None, START + timedelta(days=seed % 20)

    def new_uuid(self):
        return str(UUID(int=self._random.getrandbits(128), version=4))

    def raw(self, line):
        text = line if isinstance(line, bytes) else dumps(line)
        with self.path.open("ab") as file:
            file.write(text)

    def entry(self, kind, **fields):
        """Add an entry below the last one, and return its `uuid`."""
        self.time += timedelta(seconds=1)
        entry = {"parentUuid": self.leaf, "isSidechain": False, "type": kind}
        entry |= {"uuid": self.new_uuid(), "timestamp": self.timestamp()}
        entry |= {"cwd": "/home/dev/code/shop", "sessionId": self.id, "version": self.version}
        self.raw(entry | fields)
        self.leaf = fields.get("uuid", entry["uuid"])
        return self.leaf

    def timestamp(self):
        return self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def prompt(self, content, **fields):
        return self.entry("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block, *, call=None, stop="end_turn", output=5, **fields):
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        call = call or f"msg_{self.new_uuid()}"
        message = {"model": "claude-opus-4-6", "id": call, "role": "assistant", "content": [block]}
        message |= {"stop_reason": stop, "usage": {"input_tokens": 10, "output_tokens": output}}
        return self.entry("assistant", message=message, requestId=f"req_{call}", **fields)

    def use(self, name, arguments, *, call=None):
        """Add a tool call, and return its id."""
        block = {"type": "tool_use", "id": f"toolu_{self.new_uuid()}", "name": name}
        self.reply(block | {"input": arguments}, call=call, stop="tool_use")
        return block["id"]

    def result(self, use_id, content, *, error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": use_id, "content": content}
        return self.prompt([block | {"is_error": error}], **fields)

    def tool(self, name, arguments, content, **fields):
        return self.result(self.use(name, arguments), content, **fields)

    def turn(self, prompt, answer="Done."):
        self.prompt(prompt)
        return self.reply(answer)

    def request_copy(self, text):
        """Add the line with which Claude Code logs one message of a request."""
        self.raw({"type": "api-request-blob", "sessionId": self.id, "message": {"content": text}})


def dumps(entry):
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"
