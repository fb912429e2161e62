"""What peers.py asks about a synthetic store of each app, and which answers are right."""

from __future__ import annotations

import json
import re
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from opencode_introspect.apps.claude_code.sources.layout import subagent_id

Json = dict[str, Any]
#: A right answer holds at least one string of each tuple.
Expected = set[tuple[str, ...]]

DATABASE = Path(".local/share/opencode/opencode.db")
CLAUDE_ROOT = Path(".claude")
#: Where each app's store is in a home.
FOLDERS = {"opencode": DATABASE.parent, "claude-code": CLAUDE_ROOT}


def app_of(truth: Json) -> str:
    return str(truth.get("app", "opencode"))


def longest_word(text: str) -> str:
    return max(re.findall("[A-Za-z]+", text), key=len)


class OpenCodeQuestions:
    def __init__(self, truth: Json, db: sqlite3.Connection) -> None:
        self.truth, self.db = truth, db

    def names_of(self, place: Json) -> tuple[str, ...]:
        return (place["session"][:24],)  # opencode-db cuts a hit's id to 24.

    def any_session(self) -> Expected:
        return {("ses_",)}

    def latest(self) -> Expected:
        return set(self.db.execute("SELECT id FROM session ORDER BY time_updated DESC LIMIT 20"))

    def texts(self, session: str) -> list[str]:
        sql = """SELECT json_extract(data, '$.text') FROM part
            WHERE session_id = ? AND json_extract(data, '$.type') = 'text'"""
        return [text for (text,) in self.db.execute(sql, (session,))]

    def add_prompt(self, session: str, word: str) -> None:
        """Append a prompt that holds the word, as OpenCode would."""
        db = self.db
        now = max(
            int(time.time() * 1000),
            db.execute("SELECT max(time_updated) + 1 FROM session").fetchone()[0],
        )
        tail = f"{(now * 4096 + 1) % 2**48:012x}{word:x<14}"
        info = {
            "role": "user",
            "time": {"created": now},
            "agent": "build",
            "model": {"providerID": "openai", "modelID": "gpt-5"},
        }
        part = {"type": "text", "text": f"Please look at {word} next."}
        with db:
            db.execute(
                "INSERT INTO message VALUES (?,?,?,?,?)",
                (f"msg_{tail}", session, now, now, json.dumps(info)),
            )
            db.execute(
                "INSERT INTO part VALUES (?,?,?,?,?,?)",
                (f"prt_{tail}", f"msg_{tail}", session, now, now, json.dumps(part)),
            )
            db.execute("UPDATE session SET time_updated = ? WHERE id = ?", (now, session))

    def is_right_usage(self, output: str) -> bool:
        numbers = map(float, re.findall(r"\d+\.\d+", output))
        return any(abs(number - self.truth["cost"]) < 0.006 for number in numbers)


class ClaudeQuestions:
    def __init__(self, truth: Json) -> None:
        self.truth = truth
        self.top_level = {s["session"]: s for s in truth["sessions"] if not s["agent"]}

    def names_of(self, place: Json) -> tuple[str, ...]:
        """A hit in a subagent may be named by its parent, its own id, or ocin's id for it."""
        session, agent = place["session"], place.get("agent")
        return (session, agent, subagent_id(session, agent)) if agent else (session,)

    def any_session(self) -> Expected:
        return {tuple(name for s in self.truth["sessions"] for name in self.names_of(s))}

    def latest(self) -> Expected:
        """Tools differ in whether they list subagents, so only the others are required."""
        newest = sorted(self.truth["sessions"], key=lambda s: s["updated"])[-20:]
        return {(s["session"],) for s in newest if not s["agent"]}

    def path(self, session: str) -> Path:
        return CLAUDE_ROOT / self.top_level[session]["path"]

    def records(self, session: str) -> list[Json]:
        with self.path(session).open(encoding="utf-8") as file:
            return [record for record in map(json.loads, file) if "uuid" in record]

    def texts(self, session: str) -> list[str]:
        replies = (r for r in self.records(session) if r["type"] == "assistant")
        blocks = (block for reply in replies for block in reply["message"]["content"])
        return [block["text"] for block in blocks if block["type"] == "text"]

    def add_prompt(self, session: str, word: str) -> None:
        """Append a prompt that holds the word, as Claude Code would."""
        last = self.records(session)[-1]
        record = {key: last[key] for key in ("sessionId", "cwd", "version", "isSidechain")} | {
            "type": "user",
            "uuid": str(uuid.uuid4()),
            "parentUuid": last["uuid"],
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds")[:23] + "Z",
            "userType": "external",
            "message": {"role": "user", "content": f"Please look at {word} next."},
        }
        with self.path(session).open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")

    def is_right_usage(self, output: str) -> bool:
        """Prices differ between tools, so tokens decide. A tool may leave out the compactions."""
        numbers = set(map(int, re.findall(r"\b\d+\b", output)))

        def totals(left_out: Json) -> set[int]:
            tokens = {k: n - left_out.get(k, 0) for k, n in self.truth["tokens"].items()}
            written = tokens.pop("cache_write_5m", 0) + tokens.pop("cache_write_1h", 0)
            return {written, *tokens.values()}

        return totals({}) <= numbers or totals(self.truth["tokens_of_compactions"]) <= numbers


Questions = OpenCodeQuestions | ClaudeQuestions


@contextmanager
def open_questions(truth: Json, prepare: str) -> Iterator[Questions]:
    """Open the store in the working folder. A database stays open, as under a running OpenCode."""
    if app_of(truth) == "claude-code":
        yield ClaudeQuestions(truth)
        return
    with closing(sqlite3.connect(DATABASE, timeout=60)) as db:
        db.executescript(f"{prepare}; PRAGMA wal_checkpoint(TRUNCATE)")
        yield OpenCodeQuestions(truth, db)
