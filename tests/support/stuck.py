"""Sessions with a defect that a provider refuses, written for either generation of OpenCode."""

import base64
import hashlib
import json
import random
import struct
import time
import zlib
from itertools import count

from support.clinic import NOTES, session_table

MODELS = {
    "anthropic": "claude-scribe",
    "openai": "gpt-5-scribe",
    "google": "gemini-3-scribe",
    "amazon-bedrock": "anthropic.claude-scribe",
    "gateway": "scribe",
}
TOKENS = {"input": 900, "output": 9, "reasoning": 0, "cache": {"read": 0, "write": 0}}
HOUR = 3_600_000


def png(width=1, height=1, padding=0):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(bytes((width + 1) * height)))
        + chunk(b"paDd", random.Random(1).randbytes(padding))
        + chunk(b"IEND", b"")
    )


def data_url(mime, content):
    return f"data:{mime};base64,{base64.b64encode(content).decode()}"


class Session:
    """Writes a new session into a recorded home, message by message."""

    def __init__(self, home, name, provider="anthropic", age=HOUR):
        self.home, self.provider = home, provider
        self.table = session_table(home)
        self.is_v2 = self.table == "session_v2"
        self.time = int(time.time() * 1000) - age
        self.id = f"ses_{hashlib.sha1(name.encode()).hexdigest()[:26]}"
        self._numbers = count(1)
        self.model = {"id": MODELS[provider], "providerID": provider}
        home.sql(
            f"""INSERT INTO {self.table} (id, project_id, slug, directory, title, version, model,
                time_created, time_updated)
            SELECT ?1, project_id, ?2, directory, ?2, version, ?3, ?4, ?4 FROM {self.table}
            WHERE directory = ?5 LIMIT 1""",
            *(self.id, name, json.dumps(self.model), self.time, NOTES),
        )

    def _new_id(self, prefix):
        self.time += 1
        return f"{prefix}_{self.time * 4096 % 2**48:012x}{self.id[-10:]}{self.time % 10_000:04}"

    def _message(self, kind, data, parts=()):
        message_id = self._new_id("msg")
        times = {"created": self.time} | ({"completed": self.time} if kind == "assistant" else {})
        row = {"id": message_id, "session_id": self.id}
        row |= {"time_created": self.time, "time_updated": self.time}
        if self.is_v2:
            seq = next(self._numbers)
            self._insert(
                "session_message", row | {"type": kind, "seq": seq}, data | {"time": times}
            )
            self.home.sql("REPLACE INTO event_sequence VALUES (?, ?, NULL)", self.id, seq)
        else:
            self._insert("message", row, data | {"role": kind, "time": times, "agent": "build"})
            for part in parts:
                self._insert(
                    "part", row | {"id": self._new_id("prt"), "message_id": message_id}, part
                )
        return message_id

    def _insert(self, table, row, data):
        sql = f"INSERT INTO {table} ({', '.join(row)}, data) VALUES ({'?, ' * len(row)}?)"
        self.home.sql(sql, *row.values(), json.dumps(data))

    def prompt(self, text="Look at this.", *files):
        """Add a prompt. Each file is its type and its bytes."""
        if self.is_v2:
            attached = [
                {"mime": mime, "name": "file", "source": {"type": "inline"}}
                | {"data": base64.b64encode(content).decode()}
                for mime, content in files
            ]
            self.last_prompt = self._message("user", {"text": text, "files": attached})
        else:
            parts = [{"type": "text", "text": text}, *map(self._v1_file, files)]
            model = {"providerID": self.provider, "modelID": self.model["id"]}
            self.last_prompt = self._message("user", {"model": model}, parts)
        return self

    def _v1_file(self, file):
        return {"type": "file", "mime": file[0], "filename": "file", "url": data_url(*file)}

    def reply(self, *items, finish="stop", error=None):
        """Add a reply. A string is a text."""
        parts = [
            {"type": "text", "text": item} if isinstance(item, str) else item for item in items
        ]
        data = {"cost": 0, "tokens": TOKENS}
        data |= ({"finish": finish} if finish else {}) | ({"error": error} if error else {})
        if self.is_v2:
            data |= {"agent": "build", "model": self.model, "content": parts}
        else:
            data |= {"parentID": self.last_prompt, "mode": "build", "providerID": self.provider}
            data |= {"modelID": self.model["id"], "path": {"cwd": NOTES, "root": "/"}}
        self._message("assistant", data, parts)
        return self

    def refusal(self, text, status=400):
        """Add a prompt, and the error that it got."""
        error = {"type": "provider.invalid-request", "message": text, "status": status}
        if not self.is_v2:
            details = {"message": text, "statusCode": status, "isRetryable": False}
            error = {"name": "APIError", "data": details}
        return self.prompt("Carry on.").reply(finish=None, error=error)

    def subtask(self, agent):
        """Add a command's prompt that asks for a subtask. Only 1.x has those."""
        if not self.is_v2:
            part = {"type": "subtask", "prompt": "Review.", "description": "", "agent": agent}
            model = {"providerID": self.provider, "modelID": self.model["id"]}
            self._message("user", {"model": model}, [part])

    def undo_from(self, message_id):
        revert = json.dumps({"messageID": message_id})
        self.home.sql(f"UPDATE {self.table} SET revert = ? WHERE id = ?", revert, self.id)

    def ask_for_format(self, **output_format):
        sql = "UPDATE message SET data = json_set(data, '$.format', json(?)) WHERE id = ?"
        if not self.is_v2:
            self.home.sql(sql, json.dumps(output_format), self.last_prompt)

    def provider_data(self, data):
        if not data:
            return {}
        return {"native": data} if self.is_v2 else {"metadata": {self.provider: data}}

    def reasoning(self, text="Let me think.", **data):
        times = {"created": 1, "completed": 2} if self.is_v2 else {"start": 1, "end": 2}
        return {"type": "reasoning", "text": text, "time": times} | self.provider_data(data)

    def call(self, output="ok", files=(), call_id=None, name="read", arguments=None, **data):
        call_id = self._new_id("call")[:30] if call_id is None else call_id
        state = {"status": "completed", "input": arguments or {"path": "a"}, "metadata": {}}
        if self.is_v2:
            state["content"] = [{"type": "text", "text": output}]
            state["content"] += [{"type": "file", "mime": f[0], "uri": data_url(*f)} for f in files]
            part = {"id": call_id, "name": name, "time": {"created": 1, "completed": 2}}
        else:
            ids = {"id": "prt_1", "sessionID": self.id, "messageID": self.last_prompt}
            state |= {"output": output, "title": "", "time": {"start": 1, "end": 2}}
            state["attachments"] = [self._v1_file(file) | ids for file in files]
            part = {"callID": call_id, "tool": name}
        return {"type": "tool", "state": state} | part | self.provider_data(data)

    def calls(self, *items):
        """Add a reply with tool calls, which the model has not yet seen the results of."""
        return self.reply(*items, finish="tool-calls")


PNG = "image/png"
LOCKED_PDF = ("application/pdf", b"%PDF-1.7\n<< /Encrypt 5 0 R >>\n%%EOF")
GIF = base64.b64decode("R0lGODlhAQABAAAAACwAAAAAAQABAAACAkwBADs=")

#: By name: the provider, and what to add to a session after a healthy turn and one more prompt.
DEFECTS = {
    "foreign signature": ("anthropic", lambda s: s.reply(s.reasoning(signature="b2xk"), "Yes.")),
    "huge image": ("anthropic", lambda s: s.prompt("See.", (PNG, png(padding=4_000_000)))),
    "tall screenshot": ("anthropic", lambda s: s.calls(s.call(files=[(PNG, png(2, 9000))]))),
    "corrupt image": ("anthropic", lambda s: s.calls(s.call(files=[(PNG, b"<html>404")]))),
    "mislabelled image": ("anthropic", lambda s: s.prompt("See.", (PNG, GIF))),
    "locked pdf": ("anthropic", lambda s: s.prompt("Read.", LOCKED_PDF)),
    "repeated id": ("anthropic", lambda s: s.calls(s.call(call_id="a")).calls(s.call(call_id="a"))),
    "text after a call": ("anthropic", lambda s: s.calls(s.call(), "Wait.")),
    "empty id": ("anthropic", lambda s: s.calls(s.call(call_id=""))),
    "long tool name": ("anthropic", lambda s: s.calls(s.call(name="ls -l " * 50))),
    "blank text": ("anthropic", lambda s: s.calls("\n\n", s.call())),
    "half a character": ("anthropic", lambda s: s.calls(s.call(arguments={"path": "a\ud83d"}))),
    "pasted log": ("anthropic", lambda s: s.prompt("a pasted log line\n" * 70_000)),
    "foreign encryption": (
        "openai",
        lambda s: s.reply(s.reasoning(itemId="rs_1", reasoningEncryptedContent="b2xk"), "Yes."),
    ),
    "long id": ("openai", lambda s: s.calls(s.call(call_id="call_" + "x" * 90))),
    "dotted tool name": ("openai", lambda s: s.calls(s.call(name="browser.tabs.open"))),
    "long output": ("openai", lambda s: s.calls(s.call("a line\n" * 20_000))),
    "foreign thought": ("google", lambda s: s.calls(s.call(thoughtSignature="b2xk"))),
    "unexplained": ("google", lambda s: s.prompt("See.", (PNG, b"<html>404"))),
    "blank reply": ("amazon-bedrock", lambda s: s.prompt(" ").reply(" ")),
    "invented tool": ("amazon-bedrock", lambda s: s.calls(s.call(name="$lookup"))),
    "empty key": ("amazon-bedrock", lambda s: s.calls(s.call(arguments={"": "a"}))),
    "many images": ("gateway", lambda s: s.calls(s.call(files=[(PNG, png())] * 52))),
    "only reasoning": ("gateway", lambda s: s.reply(s.reasoning())),
    "no reasoning": ("gateway", lambda s: s.calls(s.call()).reply(s.reasoning(), "Yes.")),
    "lost undo": ("gateway", lambda s: s.reply("Yes.").undo_from("msg_gone")),
    "schema format": (
        "gateway",
        lambda s: s.reply("{}").ask_for_format(type="json_schema", schema={}, retryCount=2),
    ),
    "text format": ("gateway", lambda s: s.reply("Yes.").ask_for_format(type="text")),
    "removed agent": ("gateway", lambda s: s.reply("Yes.").subtask(agent="gone")),
    "heavy images": ("gateway", lambda s: s.prompt("See.", *[(PNG, png(padding=200_000))] * 3)),
    "heavy text": ("gateway", lambda s: s.prompt("a pasted log line\n" * 35_000)),
    "blocked word": ("gateway", lambda s: s.calls(s.call("Deadly nightshade."))),
}


def with_defect(home, name):
    provider, add_defect = DEFECTS[name]
    session = Session(home, name, provider).prompt("Hello.", (PNG, png())).reply("Hello.").prompt()
    add_defect(session)
    return session
