"""Several scratch homes that share a mirror, each with both apps."""

import os
import random
import uuid
from contextlib import contextmanager
from unittest import mock

from opencode_introspect import History
from support.claude_files import read_records, record, write_records
from support.home import Home
from support.writer import Writer


class Machine(Home):
    """A home whose user works in OpenCode and Claude Code, and mirrors to `shared`."""

    def __init__(self, path, shared):
        super().__init__(path)
        self.name, self.shared = path.name, shared
        self.env["OCIN_MACHINE"] = self.name
        self.rng, self.now = random.Random(self.name), 1_790_000_000_000
        self.with_empty_database()
        shared.mkdir(exist_ok=True)

    @contextmanager
    def history(self):
        """Open the library in this home. That is much quicker than running `ocin`."""
        with mock.patch.dict(os.environ, self.env), History.open() as history:
            yield history

    def mirror(self, **options):
        with self.history() as history:
            report = history.mirror(self.shared, **options)
            self.warnings = "\n".join(history.warnings)
        return report

    @contextmanager
    def writer(self):
        with self.connect() as db:
            db.execute("PRAGMA synchronous = OFF")
            writer = Writer(db, seed=self.rng.random(), now=self.now)
            yield writer
            self.now = writer.now

    def talk(self, words, session_id=None, **columns):
        """Add a turn to a session of OpenCode, or to a new one. Return the session's id."""
        with self.writer() as writer:
            session_id = session_id or writer.session(words[:30], **columns)
            writer.prompt(session_id, words)
            writer.reply(session_id, "Done.")
        return session_id

    def transcript_path(self, session_id):
        return self.claude / "projects/-home-dev-code-shop" / f"{session_id}.jsonl"

    def talk_to_claude(self, words, session_id=None):
        """The same for Claude Code."""
        session_id = session_id or str(uuid.UUID(int=self.rng.getrandbits(128), version=4))
        path = self.transcript_path(session_id)
        path.parent.mkdir(parents=True, exist_ok=True)
        records = read_records(path) if path.exists() else []
        reply = {"role": "assistant", "id": f"msg_{self.rng.getrandbits(64)}", "content": "Done."}
        reply |= {"model": "claude-opus-5-6", "usage": {"output_tokens": 10}}
        for message in ({"role": "user", "content": words}, reply):
            parent = next((r for r in reversed(records) if "uuid" in r), None)
            time = f"2027-01-02T09:{len(records) // 60:02}:{len(records) % 60:02}.000Z"
            records.append(record(session_id, parent, message, timestamp=time))
        write_records(path, records)
        return session_id

    def texts(self):
        """All that was said, by session."""
        with self.history() as history:
            return {
                session.id: sorted(m.text for m in history.show(session.id).messages)
                for session in history.list(limit=0)
            }

    def calls(self):
        with self.history() as history:
            return history.usage().total.calls

    @property
    def own_folder(self):
        [(machine_id,)] = self.archive_rows("SELECT machine FROM state")
        return self.shared / "ocin-mirror" / machine_id

    def archive_rows(self, sql):
        with self.connect(self.archive) as db:
            return db.execute(sql).fetchall()


def files_in(folder):
    """The content of each file, by its path from the folder."""
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
