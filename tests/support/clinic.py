"""What the tests of doctor and repair share: `ocin` beside a real OpenCode, and ways to compare."""

import json
import os
import random
import shlex
import sys
from pathlib import Path

from support.home import OCIN, TOOLS
from support.real import sealed

SHOP, WEATHER, NOTES = (f"/home/dev/code/{name}" for name in ("shop", "weather", "notes"))
HISTORY = ("session", "message", "part", "todo", "session_v2", "session_message", "session_part")


class Clinic:
    """Runs `ocin` where a recorded home's folders exist, with `opencode` on PATH or with none."""

    def __init__(self, home, opencode=None):
        self.home, self.opencode = home, opencode

    def run(self, *arguments, status=0, env=""):
        path = f"PATH={self.opencode.binary.parent}:$PATH" if self.opencode else ""
        command = shlex.join([OCIN, *map(str, arguments)])
        return sealed(self.home, f"OCIN_DEBUG=1 {path} {env} {command}", status=status)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def findings(self, *arguments, **options):
        return by_code(self.json("doctor", *arguments, status=None, **options))

    def recover(self):
        """Apply the plan, and see that it leaves nothing to plan and no error."""
        done = self.json("recover", "--apply")
        assert done["applied"]
        assert self.json("recover")["actions"] == []
        self.run("doctor")
        return done

    def ask(self, *requests):
        """Request some paths from OpenCode's real server. Return each one's status and answer."""
        script = [sys.executable, TOOLS / "ask_server.py", self.opencode.binary, *requests]
        return json.loads(sealed(self.home, shlex.join(map(str, script))).stdout)

    def transcripts(self, ids):
        """Each session and its messages as the real server gives them, which it validates."""
        if self.opencode.is_v2:
            paths = [
                f"/api/session/{id_}{tail}" for id_ in ids for tail in ("", "/message?limit=200")
            ]
        else:
            paths = [f"/session/{id_}{tail}" for id_ in ids for tail in ("", "/message")]
        answers = self.ask(*paths)
        return dict(zip(ids, zip(answers[::2], answers[1::2], strict=True), strict=True))

    def opens(self, *ids):
        """Return whether OpenCode can load all these sessions."""
        return all(status == 200 for pair in self.transcripts(ids).values() for status, _ in pair)

    def listed(self, folder=SHOP):
        return self.opencode.listed(self.home, folder)

    def prompt(self, session_id, folder=SHOP, status=0):
        turn = self.opencode.conversation(folder, "And now?", "The heron.", session=session_id)
        return sealed(self.home, f"timeout 60 {turn}", status=status)

    def continues(self, session_id, folder=SHOP):
        """Send one more prompt: the old messages must stand, followed by the new turn."""
        before = self.opencode.export(self.home, session_id, folder)["messages"]
        self.prompt(session_id, folder)
        after = self.opencode.export(self.home, session_id, folder)["messages"]
        assert before
        assert ids_of(after)[: len(before)] == ids_of(before)
        assert "The heron." in json.dumps(after[len(before) :])


def ids_of(messages):
    return [message.get("info", message)["id"] for message in messages]


def by_code(diagnosis):
    """Return the most severe finding of each code."""
    return {finding["code"]: finding for finding in reversed(diagnosis["findings"])}


def findings(home, *arguments, **options):
    return by_code(home.json("doctor", *arguments, status=None, **options))


def tables(home, names=None):
    """Return the rows of the named tables, or of all, with rows and columns sorted."""
    with home.connect() as db:
        found = {}
        for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            if names is None or name in names:
                columns = sorted(row[1] for row in db.execute(f"PRAGMA table_info({name})"))
                listed = ", ".join(f'"{column}"' for column in columns)
                found[name] = sorted(db.execute(f"SELECT {listed} FROM {name}"), key=repr)
        return found


def session_table(home):
    return (
        "session_v2"
        if home.sql("SELECT 1 FROM sqlite_schema WHERE name = 'session_v2'")
        else "session"
    )


def session_ids(home):
    return {id_ for (id_,) in home.sql(f"SELECT id FROM {session_table(home)}")}


def delete(home, session_id):
    """Delete a session as OpenCode does: with its subagents and its event counter."""
    table = session_table(home)
    for (child,) in home.sql(f"SELECT id FROM {table} WHERE parent_id = ?", session_id):
        delete(home, child)
    home.sql(f"DELETE FROM {table} WHERE id = ?", session_id)
    home.sql("DELETE FROM event_sequence WHERE aggregate_id = ?", session_id)


def empty(home):
    """Delete all projects, and with them all sessions."""
    home.sql("DELETE FROM project")
    home.sql("DELETE FROM event_sequence")


def garble(home, name):
    """Overwrite the first page of a table or index. Returns the file as it then is."""
    [(page,)] = home.sql("SELECT rootpage FROM sqlite_schema WHERE name = ?", name)
    with home.database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(random.Random(1).randbytes(4096))
    return home.database.read_bytes()


def without_opencode():
    """Return a PATH on which there is no OpenCode."""
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(f for f in folders if not (Path(f) / "opencode").exists())
