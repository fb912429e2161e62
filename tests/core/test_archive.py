"""The archive keeps what OpenCode loses, and nothing that it should not."""

import json
import os
import time
from contextlib import closing

import apsw
import pytest

from opencode_introspect import History
from opencode_introspect.search import layers, signatures
from opencode_introspect.support.database import Database
from support.home import plain_contents
from support.systems import has_mode
from support.writer import bash, dumps, text


def test_a_turn_that_opencode_deletes_after_an_undo_stays_as_reverted(home, writer):
    session_id = writer.session()
    writer.prompt(session_id, "Name the release")
    writer.reply(session_id, "Any theme?")
    undone = [writer.prompt(session_id, "A dinosaur"), writer.reply(session_id, "Stegosaurus")]
    home.run("sync")
    for message_id in undone:
        writer.db.execute("DELETE FROM message WHERE id = ?", (message_id,))
    writer.prompt(session_id, "A river")

    messages = home.json("show")["messages"]
    assert [m["reverted"] for m in messages] == [False, False, True, True, False]
    assert len(home.hits("Stegosaurus")) == 1
    assert "reverted" in home.run("show").stdout


def test_messages_lost_to_an_older_backup_are_gone_and_not_reverted(home, writer):
    session_id = writer.session()
    writer.prompt(session_id, "First")
    [(updated,)] = writer.db.execute("SELECT time_updated FROM session")
    lost = writer.prompt(session_id, "Second")
    home.run("sync")
    writer.db.execute(
        "DELETE FROM message WHERE id = ?; UPDATE session SET time_updated = ?", (lost, updated)
    )

    last = home.json("show")["messages"][-1]
    assert (last["id"], last["gone"], last["reverted"]) == (lost, True, False)


@pytest.mark.parametrize(
    "damage",
    [
        "",
        "{}",
        '{"type":"text","te',
        dumps(text("")),
        b"\xff\x00",
        dumps(text("The only copy")) + "x",
    ],
)
def test_a_damaged_or_emptied_record_never_replaces_a_sound_one(home, writer, damage):
    writer.prompt(writer.session(), "The only copy")
    home.run("sync")
    writer.db.execute("UPDATE part SET data = ?, time_updated = time_updated + 1", (damage,))
    home.run("sync")
    assert home.json("show")["messages"][0]["parts"][0]["text"] == "The only copy"
    assert len(home.hits("only copy")) == 1


def test_a_rewritten_record_is_read_as_it_is_now_and_its_earlier_text_is_kept(home, writer):
    writer.prompt(writer.session(), "An earlier wording")
    home.run("sync")
    writer.db.execute("UPDATE part SET data = ?", (dumps(text("Later")),))
    assert (len(home.hits("later")), home.hits("earlier")) == (1, [])
    assert b"An earlier wording" in plain_contents(home.archive)


def test_only_a_deep_sync_finds_an_edit_that_leaves_no_other_trace(home, writer):
    writer.prompt(writer.session(), "aaaa")
    home.run("sync")
    writer.db.execute("UPDATE part SET data = replace(data, 'aaaa', 'bbbb')")
    assert home.json("sync", "--deep")["changed"] == 1
    assert len(home.hits("bbbb")) == 1


def test_a_new_message_rewrites_only_the_end_of_a_long_session(home, writer):
    session_id = writer.session()
    for n in range(110):
        writer.reply(session_id, bash("cat log", f"{n} " * 30_000))
    home.run("sync")

    def state(path, sql):
        with home.connect(path) as db:
            return set(db.execute(sql))

    questions = (
        (home.archive, "SELECT number, token FROM packs"),
        (home.index, "SELECT id, pack FROM blocks"),
    )
    before = [state(*question) for question in questions]
    writer.prompt(session_id, "One more thing")
    assert len(home.hits("one more thing")) == 1
    for old, question in zip(before, questions, strict=True):
        assert len(old) > 10
        assert len(old - state(*question)) <= 2
    assert home.json("sync")["changed"] == 0


def test_after_forget_no_signature_confirms_a_guess_at_the_text(home, writer):
    secret = writer.session("Log in")
    writer.prompt(secret, "The password is hunter2-qx7zk")
    for _ in range(3):
        writer.prompt(other := writer.session(), "word " * 5000)
        writer.reply(other, bash("cat log", "hay " * 100_000))
    home.run("sync")
    writer.prompt(secret, "Go on")  # Its first block is replaced, and that one's signature stays.
    home.run("sync")

    def passes():
        with closing(Database(str(home.index))) as index:
            guess = signatures.SignatureFilter(index, (b"hunter2-qx7zk",))
            return guess.passing(layers.LAYERS).count

    assert passes()
    home.run("forget", secret, "--yes")
    assert not passes()


def test_forget_takes_a_session_and_its_subagents_out_of_both_files_for_good(home):
    home.unpack("1.19.6").run("sync")
    session_id = home.scenario("subagent")
    texts = (b"Audit walnut price callers", b"The only caller is check.py", b"List every caller")
    assert all(text in plain_contents(home.archive) for text in texts)

    assert "--yes" in home.run("forget", session_id, status=2).stderr
    for loose in (session_id[-3:], f"{session_id}:abc"):
        assert "whole short id" in home.run("forget", loose, "--yes", status=2).stderr
    home.run("forget", session_id, input="n\n")
    assert session_id in home.sessions()
    home.run("forget", session_id, input="y\n")
    home.sql("UPDATE session SET time_updated = time_updated + 1")
    home.run("sync", home.path / "answers/export")

    for file in (home.archive, home.index):
        assert not [text for text in texts if text in plain_contents(file)]
    assert session_id not in home.sessions()
    assert home.hits("every caller") == []
    assert "forgotten" in home.run("show", session_id, status=2).stderr

    home.run("forget", "--revoke", session_id)
    assert len({hit["session_id"] for hit in home.hits("every caller")}) == 2


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5", "upgraded"])
def test_no_credential_reaches_the_archive_or_the_index(home, store):
    home.unpack(store)
    secret, session_id = "never-read-this", home.scenario("fix_test")
    for name in ("auth.json", "mcp-auth.json", f"storage/session_share/{session_id}.json"):
        (home.data / name).parent.mkdir(parents=True, exist_ok=True)
        (home.data / name).write_text(json.dumps({"key": secret}))
    with home.connect() as db:
        db.execute("PRAGMA foreign_keys = OFF")
        for table in ("account", "control_account", "credential", "session_share", "kv"):
            if columns := [row[1] for row in db.execute(f"PRAGMA table_info({table})")]:
                values = [session_id if name == "session_id" else secret for name in columns]
                db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)

    home.run("sync")
    for file in (home.archive, home.index):
        assert secret.encode() not in plain_contents(file)
        assert has_mode(file, 0o600)
        assert has_mode(file.parent, 0o700)
    assert "credentials" in home.run("list", "--source", home.data / "auth.json", status=2).stderr


def test_a_home_can_move(home, tmp_path, monkeypatch):
    home.unpack("1.19.6").run("sync")
    moved = home.path.rename(tmp_path / "móved home")
    monkeypatch.setenv("HOME", str(moved))
    monkeypatch.setenv("USERPROFILE", str(moved))
    with History.open() as history:
        assert history.sync()[:3] == (0, 19, 0)


def test_ocin_home_moves_both_files_and_source_touches_neither(home, tmp_path):
    home.unpack("1.19.6")
    home.run("search", "walnut", "--source", home.database)
    home.run("search", "walnut", env={"OCIN_HOME": str(tmp_path / "own")})
    own_files = sorted(file.name for file in (tmp_path / "own").iterdir())
    assert own_files == ["archive.db", "index.db", "prices.json"]
    assert not home.archive.parent.exists() and not home.index.parent.exists()


def test_another_archive_is_a_source_with_all_its_marks_and_versions(home, writer, tmp_path):
    kept, deleted = writer.session("Kept"), writer.session("Deleted")
    writer.prompt(kept, "An earlier wording")
    undone = writer.prompt(kept, "Undone")
    writer.prompt(deleted, "Only in the archive")
    home.run("sync")
    writer.db.execute(
        "DELETE FROM message WHERE id = ?; DELETE FROM session WHERE id = ?", (undone, deleted)
    )
    writer.db.execute("UPDATE part SET data = ?", (dumps(text("Later")),))
    home.run("sync")
    messages = home.json("show", kept)["messages"]
    old = home.archive.parent.rename(tmp_path / "old")
    before = (old / "archive.db").read_bytes()

    assert {s["title"]: s["state"] for s in home.json("list", "--source", old)} == {
        "Kept": "live",
        "Deleted": "gone",
    }
    home.wipe_database()
    home.run("sync", old / "archive.db")
    assert home.json("show", kept)["messages"] == messages
    assert len(home.hits("only in the archive")) == 1
    assert b"An earlier wording" in plain_contents(home.archive)
    assert home.json("sync", old, home.archive)["changed"] == 0
    assert (old / "archive.db").read_bytes() == before


@pytest.mark.parametrize("kept_prompts", [1, 2])
def test_turns_lost_to_a_rollback_stay_lost_and_not_undone_after_the_next_prompt(
    home, writer, kept_prompts
):
    session_id = writer.session()
    ids, times = [], []
    for _ in range(2):
        ids.append(writer.prompt(session_id, "Asked"))
        times += writer.db.execute("SELECT time_updated FROM session").fetchall()
        ids.append(writer.reply(session_id, "Answered"))
        writer.db.execute("UPDATE session SET time_updated = ?", (writer.tick(),))
    home.run("sync")
    lost = ids[kept_prompts + 1 :]
    writer.db.executemany("DELETE FROM message WHERE id = ?", [(id_,) for id_ in lost])
    writer.db.execute("UPDATE session SET time_updated = ?", times[kept_prompts - 1])

    for _ in range(2):
        messages = home.json("show")["messages"]
        assert [m["id"] for m in messages if m.get("gone")] == lost
        assert not any(message["reverted"] for message in messages)
        writer.now = round(time.time() * 1000)
        writer.prompt(session_id, "Carrying on")


def test_a_wal_that_was_deleted_is_noticed(home, writer):
    kept, other = writer.session(), writer.session()
    writer.prompt(kept, "Checkpointed")
    writer.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    os.utime(home.database, (0, 0))
    lost = writer.reply(kept, "Only in the WAL")
    home.run("sync")
    writer.db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    writer.db.close()
    for file in home.data.glob("opencode.db-*"):
        file.unlink()

    with home.connect() as db:
        db.execute("INSERT INTO todo VALUES (?, 'x', 'pending', 'low', 0, 1, 1)", (other,))
        home.run("sync")
        assert [m["id"] for m in home.json("show", kept)["messages"] if m.get("gone")] == [lost]


def test_a_forget_that_was_killed_hides_the_session_and_can_be_finished(home):
    home.unpack("1.19.6").run("sync")
    session_id, index = home.scenario("renamed"), home.index.read_bytes()
    home.run("forget", session_id, "--yes")
    home.index.write_bytes(index)

    assert session_id not in home.sessions()
    home.run("forget", session_id, "--yes")
    assert b"Celsius" not in plain_contents(home.index)


def test_a_streaming_2_x_message_wins_over_its_earlier_state(home):
    home.unpack("2.2.5")
    [(id_, data)] = home.sql("SELECT id, data FROM session_message WHERE data LIKE '%cat menú%'")
    message = json.loads(data)
    del message["time"]["completed"]
    call = message["content"][-1]
    running = call | {"state": {"status": "running", "input": call["state"]["input"]}}
    for content in ([running], [call, text("")]):
        home.sql(
            "UPDATE session_message SET data = ? WHERE id = ?",
            dumps(message | {"content": content}),
            id_,
        )
        home.run("sync")
    assert [hit["message_id"] for hit in home.hits("拉面")] == [id_]
