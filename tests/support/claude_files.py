"""Claude Code's files in a scratch home, and ways to damage and compare them."""

import json
import os
import time
import uuid
from datetime import datetime, timedelta

from support.clinic import Clinic

SHOP = "/home/dev/code/shop"


class ClaudeClinic(Clinic):
    """A home that Claude Code recorded, with `ocin` run where its folders exist."""

    def __init__(self, home, version="2.1.358"):
        super().__init__(home.unpack(f"claude-{version}"))
        self.root = home.path / ".claude"
        for path in self.root.rglob("*"):  # As if it had been recorded today.
            os.utime(path)

    def transcript(self, scenario):
        [path] = self.root.glob(f"projects/*/{self.home.scenario(scenario)}.jsonl")
        return path

    def files(self):
        """The content of each file that belongs to a session."""
        folders = ("projects", "file-history", "todos")
        paths = (path for name in folders for path in (self.root / name).rglob("*"))
        return {path: path.read_bytes() for path in paths if path.is_file()}

    def severities(self, *arguments):
        """The worst severity of each code, without the findings that every recorded home has."""
        found = {code: finding["severity"] for code, finding in self.findings(*arguments).items()}
        return {c: s for c, s in found.items() if c not in ("archiving-off", "hidden-from-picker")}

    def write_session(self, *contents):
        """Write a session in which the user and the model take turns. Return its file."""
        session_id, records = str(uuid.uuid4()), []
        for number, content in enumerate(contents):
            message = {"role": "user", "content": content}
            if number % 2:
                message = {"role": "assistant", "id": f"msg_{number}", "content": content}
                message |= {"model": "claude-opus-5-6", "usage": {"output_tokens": 1}}
            records.append(record(session_id, records[-1] if records else None, message))
        path = self.root / "projects/-home-dev-code-shop" / f"{session_id}.jsonl"
        write_records(path, records)
        return path


def record(session_id, parent, message, **fields):
    when = datetime.fromisoformat(parent["timestamp"] if parent else "2027-01-02T08:59:59Z")
    return {
        "parentUuid": parent and parent["uuid"],
        "isSidechain": False,
        "type": message["role"],
        "message": message,
        "uuid": str(uuid.uuid4()),
        "timestamp": f"{when + timedelta(seconds=1):%Y-%m-%dT%H:%M:%S}.000Z",
        "cwd": SHOP,
        "sessionId": session_id,
        **fields,
    }


def read_records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_records(path, records):
    path.write_text("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records))


def age(path, days):
    then = time.time() - days * 86_400
    os.utime(path, (then, then))
