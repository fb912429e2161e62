"""A long deleted row never comes back with the end of another row."""

import json
import random
import shutil
from contextlib import closing

import apsw
import pytest

from opencode_introspect.apps.opencode.salvage.page_scan import PageScan
from opencode_introspect.apps.opencode.salvage.row_locations import RowLocations
from opencode_introspect.sqlite_pages.image import Image
from opencode_introspect.sqlite_pages.raw_files import RawFiles
from opencode_introspect.support.reporter import Reporter
from support.home import TOOLS, rounds
from support.writer import Writer, dumps

MARK = " [… the rest is lost]"
QUICK = "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; PRAGMA foreign_keys = ON"


def lose_the_start_of(home, word):
    """Overwrite the cell of the row that repeats a word, as a new row would, and not its end."""
    content = bytearray(home.database.read_bytes())
    at = content.index(f'"text":"{word}'.encode())
    content[at - 120 : at + 20] = bytes(140)
    home.database.write_bytes(content)


def test_a_prompt_whose_pages_another_took_keeps_its_start_and_a_mark(home):
    with home.with_empty_database().connect() as db:
        db.execute(QUICK)
        writer = Writer(db)
        first, second, keeper = (writer.session(directory=str(home.path)) for _ in range(3))
        for session_id, text in ((keeper, "one"), (first, "apple " * 800), (keeper, "two")):
            writer.prompt(session_id, text)
        db.execute("DELETE FROM session WHERE id = ?", (first,))
        writer.prompt(second, "melon " * 850)  # It takes the same overflow page.
        writer.prompt(keeper, "three " * 200)
        db.execute("DELETE FROM session WHERE id = ?", (second,))
    lose_the_start_of(home, "melon")

    assert "partial" in home.run("salvage").stdout

    [message] = home.json("show", first)["messages"]
    [part] = message["parts"]
    start = part["text"].removesuffix(MARK)
    assert 500 < len(start) < len(part["text"]) and ("apple " * 800).startswith(start)
    assert "only the start" in message["gap"]
    assert [hit["session_id"] for hit in home.hits("apple apple")] == [first]
    assert home.json("salvage")["sessions"] == 0

    home.run("restore", first, "--apply")
    [(data,)] = home.sql("SELECT data FROM part WHERE session_id = ?", first)
    assert json.loads(data)["text"] == part["text"]


def test_a_long_prompt_of_2x_keeps_its_start_until_a_whole_copy_is_found(home, tmp_path):
    session_id, text = home.unpack("2.2.5").scenario("fix_test"), "apple " * 1300
    with home.connect() as db:
        db.execute(QUICK)
        [(prompt_id, data)] = db.execute(
            "SELECT id, data FROM session_message WHERE session_id = ? AND type = 'user' LIMIT 1",
            (session_id,),
        )
        longer = dumps(json.loads(data) | {"text": text})
        sql = "UPDATE session_message SET data = ? WHERE id = ?"
        db.execute(sql, (longer, prompt_id))
        db.execute("VACUUM")  # No earlier version is left.
    shutil.copy(home.database, tmp_path / "backup.db")
    with home.connect() as db:
        db.execute(QUICK)
        db.execute("DELETE FROM session_v2 WHERE id = ?", (session_id,))

    def prompt():
        return next(m for m in home.json("show", session_id)["messages"] if m["id"] == prompt_id)

    home.run("salvage")
    assert prompt()["parts"][0]["text"].endswith(MARK) and prompt()["gap"]
    home.run("sync", tmp_path / "backup.db")
    assert (prompt()["parts"][0]["text"], prompt().get("gap")) == (text, None)


def paste_and_delete(path, rng, ending):
    """Write long prompts, undo some and delete sessions. Returns the text of each part by id."""
    shutil.copy(TOOLS / "empty/1.19.6.db", path)
    texts, sessions = {}, []
    with closing(apsw.Connection(str(path))) as db:
        db.execute(f"PRAGMA journal_mode = OFF; {QUICK}").fetchall()
        writer = Writer(db, seed=rng.random())
        for _ in range(rng.choice([20, 60, 150])):
            if not sessions or rng.random() < 0.2:
                sessions.append(writer.session())
            session_id, choice = rng.choice(sessions), rng.random()
            if choice < 0.15:
                sessions.remove(session_id)
                db.execute("DELETE FROM session WHERE id = ?", (session_id,))
            elif choice < 0.3:
                last = "SELECT id FROM message WHERE session_id = ? ORDER BY rowid DESC LIMIT 2"
                db.execute(f"DELETE FROM message WHERE id IN ({last})", (session_id,))
            else:
                text = f"{rng.getrandbits(32):08x} " * rng.choice([5, 300, 500, 700, 800, 1100])
                part = {"type": "text", "text": text}
                texts[writer.part(session_id, writer.prompt(session_id), part)] = text
                writer.reply(session_id, "Noted.")
        db.execute(ending)
    return texts


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "DELETE FROM session",
        "PRAGMA foreign_keys = OFF; DELETE FROM part; DELETE FROM message; DELETE FROM session",
        "PRAGMA foreign_keys = OFF; DROP TABLE part; DROP TABLE message; DROP TABLE session",
    ],
)
def test_every_prompt_is_whole_or_a_true_start(tmp_path, ending):
    whole = starts = 0
    for seed in rounds(60):
        texts = paste_and_delete(path := tmp_path / "opencode.db", random.Random(seed), ending)
        with RawFiles(str(path), copy_wal=True) as files, closing(RowLocations()) as locations:
            scan = PageScan(Image(files), locations, Reporter())
            found = [scan.versions(owner) for owner in locations.owners()]
        for versions in found:
            for (_, _, key), version in versions.newest().items():
                if key in texts:
                    assert version.row.data["text"] == texts[key]
                    whole += 1
            for (_, _, key), partial in versions.partial_rows.items():
                if key in texts and partial.start:
                    text = json.loads(partial.start).get("text", "")
                    assert texts[key].startswith(text.removesuffix(MARK))
                    starts += 1
    assert whole and starts
