"""For random stores, edits and queries: search is a plain scan, and the archive loses nothing."""

import json
import os
import random
import re
import time

import pytest

from opencode_introspect import History
from opencode_introspect.apps.opencode.sources import changes
from opencode_introspect.archive import packs
from opencode_introspect.render import as_json
from opencode_introspect.render.terminal import Style
from opencode_introspect.render.transcript import transcript_lines
from opencode_introspect.search import blocks, layers, signing
from support.home import rounds
from support.writer import bash, dumps, text, tool

WORDS = """rate Limit flushBufferPool STRASSE Straße İstanbul ΟΔΟΣ οδός ﬁle file 鳳凰協議 协议 Кэш
🚀 a\\b "quoted" 100% x_y E1234 E-99 \ud83d \u212aelvin \x00 \x1b[31m""".split()
RED = "\x1b[31m"
PATTERNS = (r"E-?\d+", r"^rate", r"limit$", r"(?:buffer|鳳凰)\S+", r"str[a-z]sse|кэш", r"\Afile")


class Editor:
    """Does to a database what OpenCode and its users do, and remembers all that it ever held."""

    def __init__(self, writer, rng):
        self.writer, self.db, self.rng = writer, writer.db, rng
        self.titles, self.parts = {}, {}

    def prose(self):
        words = self.rng.choices(WORDS, k=self.rng.randrange(1, 5))
        words += [self.rng.randbytes(3).hex() for _ in range(self.rng.randrange(30))]
        self.rng.shuffle(words)
        return "".join(word + self.rng.choice(" \n ") for word in words)

    def any_id(self, table):
        ids = [id_ for (id_,) in self.db.execute(f"SELECT id FROM {table} ORDER BY id")]
        return self.rng.choice(ids) if ids else None

    def start(self):
        self.writer.session(self.prose().encode(errors="replace").decode().strip())

    def talk(self):
        if session := self.any_id("session"):
            self.writer.prompt(session, self.prose())
            call = self.rng.choice(
                [
                    bash(self.prose(), self.prose()),
                    tool("x", {"a": [self.prose()]}, error=self.prose()),
                ]
            )
            self.writer.reply(session, text(self.prose(), "reasoning"), call, self.prose())

    def rewrite(self):
        sql = "UPDATE part SET data = ?, time_updated = ? WHERE id = ?"
        self.db.execute(sql, (dumps(text(self.prose())), self.writer.tick(), self.any_id("part")))

    def rename(self):
        title = f"Renamed {self.writer.tick()}"
        self.db.execute(
            "UPDATE session SET title = ? WHERE id = ?", (title, self.any_id("session"))
        )

    def delete(self):
        self.db.execute(f"PRAGMA secure_delete = {self.rng.randrange(2)}").fetchall()
        table = self.rng.choice(["part", "message", "message", "session"])
        if self.rng.random() < 0.1:
            self.db.execute("PRAGMA foreign_keys = OFF; DELETE FROM part; PRAGMA foreign_keys = ON")
        self.db.execute(f"DELETE FROM {table} WHERE id = ?", (self.any_id(table),))

    def checkpoint(self):
        self.db.execute(
            f"PRAGMA wal_checkpoint({self.rng.choice(['PASSIVE', 'TRUNCATE'])})"
        ).fetchall()

    def edit(self):
        actions = [self.start, self.talk, self.rewrite, self.rename, self.delete, self.checkpoint]
        for action in self.rng.choices(actions, [2, 8, 3, 1, 3, 1], k=self.rng.randrange(1, 7)):
            action()
        self.titles |= dict(self.db.execute("SELECT id, title FROM session"))
        rows = self.db.execute("SELECT id, session_id, data FROM part")
        self.parts |= {id_: (session, json.loads(data)) for id_, session, data in rows}

    def scan(self, matches):
        found = {
            (id_, None) for id_, title in self.titles.items() if matches(title.replace(RED, ""))
        }
        for id_, (session, data) in self.parts.items():
            state = data.get("state", {})
            given = [v if isinstance(v, str) else v[0] for v in state.get("input", {}).values()]
            texts = [data.get("text"), state.get("output"), state.get("error"), *given]
            if any(matches(content.replace(RED, "")) for content in texts if content):
                found.add((session, id_))
        return found


def age(path):
    """Files that changed a moment ago are never trusted, which would hide the quick paths."""
    stat = path.stat()
    if stat.st_mtime > time.time() - 5 and not path.name.endswith("-shm"):
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns - 10**10))


@pytest.fixture
def small_pieces(monkeypatch):
    """Small sizes bring many packs, blocks and segments into a small store."""
    monkeypatch.setattr(packs, "FULL_PACK_BYTES", 1500)
    monkeypatch.setattr(layers, "FULL_BLOCK_BYTES", {layers.TALK: 200, layers.WORK: 600})
    monkeypatch.setattr(signing, "_UNSIGNED_BYTES", 90_000)
    monkeypatch.setattr(layers, "SIGNATURE_BYTES", dict.fromkeys(layers.LAYERS, 150))
    monkeypatch.setattr(signing, "_SEGMENT_SIGNATURES", 11)


@pytest.mark.parametrize("seed", rounds(6))
def test_search_equals_a_plain_scan_and_the_archive_equals_a_fresh_one(
    home, writer, small_pieces, seed
):
    rng = random.Random(seed)
    editor = Editor(writer, rng)
    editor.start()

    with History.open() as history:
        for _ in range(30):
            editor.edit()
            for file in home.data.iterdir():
                age(file)
            source = rng.choice([editor.prose(), rng.choice(WORDS)]).replace(RED, "") or "["
            start = rng.randrange(len(source))
            query = rng.choice([str.upper, str.lower, str])(
                source[start : start + rng.randrange(1, 12)]
            )
            hits = history.search(query, limit=0)
            expected = editor.scan(lambda content, q=query: q.casefold() in content.casefold())
            assert sorted((h.session_id, h.part_id or "") for h in hits) == sorted(
                (session, part or "") for session, part in expected
            )
            assert [hit.time for hit in hits] == sorted((hit.time for hit in hits), reverse=True)
            assert history.search(query, limit=3) == hits[:3]
            if "\ud83d" not in query:
                assert all(query.casefold() in h.snippet[slice(*h.span)].casefold() for h in hits)

            there = {id_ for (id_,) in writer.db.execute("SELECT id FROM part")}
            live = {s.id for s in history.list(limit=0) if s.state != "gone"}
            messages = (m for id_ in live for m in history.show(id_).messages if not m.gone)
            assert {part.id for m in messages for part in m.parts if not part.gone} == there

            pattern = rng.choice(PATTERNS)
            found = {
                (h.session_id, h.part_id) for h in history.search(pattern, regex=True, limit=0)
            }
            # Python's \S differs from RE2's on some controls.
            oracle = re.compile(pattern.replace(r"\S", "[^ \n]"), re.IGNORECASE | re.MULTILINE)
            assert found == editor.scan(oracle.search)

        with History.open(home.database) as fresh:
            there = {session.id for session in fresh.list(limit=0)}
            assert {s.id for s in history.list(limit=0) if s.state != "gone"} == there
            assert {s.id: s.title for s in history.list(limit=0)} == editor.titles
            for session_id in there:
                kept = [
                    message._replace(parts=tuple(p for p in message.parts if not p.gone))
                    for message in history.show(session_id).messages
                    if not message.gone
                ]
                assert [(m.id, m.parts) for m in kept] == [
                    (m.id, m.parts) for m in fresh.show(session_id).messages
                ]
        shown = (history.show(session_id) for session_id in editor.titles)
        assert {p.id for t in shown for m in t.messages for p in m.parts} == editor.parts.keys()

        listed = history.list(limit=0)
        home.index.unlink()
        assert history.list(limit=0) == listed


def mangled(value, rng):
    """A JSON value with one thing in it replaced by something of another type."""
    junk = [None, 7, -1e308, 10**30, True, "", "\ud83d\x00", [], [None], {}, {"a": {}}]
    if isinstance(value, dict) and value and rng.random() < 0.85:
        key = rng.choice(list(value))
        return value | {key: mangled(value[key], rng)}
    if isinstance(value, list) and value and rng.random() < 0.85:
        place = rng.randrange(len(value))
        return [*value[:place], mangled(value[place], rng), *value[place + 1 :]]
    return rng.choice(junk)


@pytest.mark.parametrize("seed", rounds(4))
@pytest.mark.parametrize("store", ["1.19.6", "2.2.5", "v1-then-v2"])
def test_no_shape_of_record_stops_an_answer(home, store, seed):
    rng = random.Random(seed)
    with home.unpack(store).connect() as db, db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_schema")}
        for table in tables & {"message", "part", "session_message"}:
            for id_, data in db.execute(f"SELECT id, data FROM {table}").fetchall():
                changed = dumps(mangled(mangled(json.loads(data), rng), rng))
                db.execute(f"UPDATE {table} SET data = ? WHERE id = ?", (changed, id_))
        ids = set()
        for table in sorted(tables & {"session", "session_v2"}):
            for (id_,) in db.execute(f"SELECT id FROM {table}").fetchall():
                ids.add(id_)
                column = rng.choice(
                    "title directory revert model time_updated time_created".split()
                )
                junk = rng.choice([b"\xff\x00", "{", 1e300, -5, '{"messageID": []}'])
                db.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", (junk, id_))

    with History.open() as history:
        assert {session.id for session in history.list(limit=0)} == ids
        assert history.search("walnut")
        for session_id in ids:
            transcript = history.show(session_id)
            assert json.loads(as_json.dumps(transcript))["session"]["id"] == session_id
            lines = transcript_lines(Style(), transcript, transcript.turns(), full=seed % 2 == 0)
            assert "\x00" not in "".join(lines)


def test_a_match_across_the_windows_of_a_huge_text_that_folds_oddly(writer, monkeypatch):
    monkeypatch.setattr(blocks, "WINDOW_BYTES", 7)
    monkeypatch.setattr(signing, "_UNSIGNED_BYTES", 0)
    session_id = writer.session()
    for shift in range(8):
        writer.prompt(session_id, "é" * shift + "." + "\u212a\u212a STRAẞE 鳳凰" + "ß" * shift)
    with History.open() as history:
        matched = [hit.snippet[slice(*hit.span)] for hit in history.search("kk strasse 鳳")]
    assert matched == ["\u212a\u212a STRAẞE 鳳"] * 8


def test_the_wal_alone_tells_of_every_kind_of_change(home, writer, monkeypatch):
    ids = [writer.session() for _ in range(3)]
    for session_id in ids:
        for n in range(40):
            writer.reply(session_id, bash("cat", f"{n} " * 400))
    writer.db.execute("PRAGMA secure_delete = ON; PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    age(home.database)
    scans = []
    whole = changes.fingerprints
    monkeypatch.setattr(
        changes, "fingerprints", lambda rows, id_=None: scans.append(id_) or whole(rows, id_)
    )

    with History.open() as history:

        def changed(sql, *values):
            scans.clear()
            writer.db.execute(sql, values)
            return history.sync().changed, None in scans

        assert changed("SELECT 1") == (3, True)
        one_part = "rowid = (SELECT min(rowid) + 20 FROM part WHERE session_id = ?)"
        assert changed(f"UPDATE part SET time_updated = 5 WHERE {one_part}", ids[0]) == (1, False)
        assert changed("DELETE FROM part WHERE session_id = ?", ids[1]) == (1, False)
        assert changed("DELETE FROM session WHERE id = ?", ids[0]) == (1, False)
        assert changed("PRAGMA foreign_keys = OFF; DELETE FROM part") == (1, True)
        writer.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        age(home.database)
        history.sync()
        writer.session(id="odd")
        assert changed("SELECT 1") == (1, True)
