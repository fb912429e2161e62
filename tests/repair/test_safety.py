"""Undo, backup, a running OpenCode, a full disk, and being killed."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from collections import namedtuple

import pytest

from opencode_introspect import History
from opencode_introspect.apps.opencode.writing import store_files
from opencode_introspect.errors import OcinError
from support.clinic import HISTORY, delete, empty, findings, garble, session_ids, tables
from support.home import OCIN, TOOLS, Home, plain_contents, rounds
from support.systems import has_mode, posix_only
from support.writer import Writer, bash


@pytest.fixture(params=["1.2.27", "1.15.13", "upgraded", "2.2.5"])
def synced(request, home):
    home.unpack(request.param).run("sync")
    return home


def test_recover_and_undo_are_each_others_reverse(synced):
    whole = tables(synced, ("session", "message", "part", "todo", "session_v2"))
    synced.sql("DELETE FROM project")
    emptied = tables(synced)

    synced.run("recover", "--apply")
    assert tables(synced, whole) == whole
    assert not synced.json("undo")["applied"]
    assert synced.json("undo", "--apply")["applied"]
    assert tables(synced) == emptied
    assert synced.json("undo", "--apply")["actions"] == []

    synced.run("recover", "--apply")
    assert tables(synced, whole) == whole


def test_undo_of_a_move_keeps_what_was_written_since(home, writer):
    session_id = writer.session(directory="/gone/shop/src")
    writer.prompt(session_id, "Hello")
    neighbour = writer.session(directory="/gone/shop-two")
    assert home.json("move", "/gone/shop/", ".", "--apply")["actions"][0]["sessions"] == [
        session_id
    ]
    later = writer.prompt(session_id, "Again")

    home.run("undo", "--apply")

    directories = dict(home.sql("SELECT id, directory FROM session"))
    assert directories == {session_id: "/gone/shop/src", neighbour: "/gone/shop-two"}
    assert home.sql("SELECT 1 FROM message WHERE id = ?", later)


def test_bad_requests_change_nothing(home):
    before = home.unpack("1.19.6").checksums()
    for command, said in [
        (["move", "/home/dev/code/shop", "nowhere"], "is not a folder"),
        (["move", "/never/used", "."], "No session"),
        (["restore"], "Name the sessions"),
        (["restore", "nonesuch"], "No session is named"),
        (["restore", "--project", "nonesuch"], "No session passes"),
        (["recover", "--opencode", "/no/such"], "is not a program"),
    ]:
        assert said in home.run(*command, "--apply", status=2).stderr
    assert home.checksums() == before


def test_restore_takes_filters_brings_subagents_and_fills_gaps(home):
    home.unpack("1.19.6").run("sync")
    before = tables(home, HISTORY)
    delete(home, home.scenario("subagent"))
    home.sql("DELETE FROM part WHERE session_id = ? AND rowid % 2", home.scenario("fix_test"))

    home.run("restore", home.scenario("subagent")[-8:], "--apply")
    assert tables(home, ["session"])["session"] == before["session"]
    home.run("restore", "--project", "shop", "--apply")

    assert tables(home, HISTORY) == before
    assert home.json("restore", "--project", "shop")["actions"] == []


def test_a_forgotten_session_is_never_restored_and_leaves_the_journal(home, writer):
    ids = [writer.session() for _ in range(4)]
    writer.prompt(ids[0], {"type": "hologram", "text": "the otter's secret"})
    home.run("recover", "--apply")
    journal = home.archive.with_name("undo.db")
    assert b"otter" in journal.read_bytes()

    home.run("forget", ids[0], "--yes")
    empty(home)
    home.run("recover", "--apply")

    assert b"otter" not in plain_contents(journal)
    assert session_ids(home) == set(ids[1:])


def test_without_opencode_no_database_is_made_and_an_empty_one_will_do(home):
    home.unpack("2.2.5").run("sync")
    before = tables(home, HISTORY)
    home.wipe_database()

    assert "--opencode PATH" in home.run("recover", "--apply", status=2).stderr
    assert [p.name for p in home.data.iterdir() if not p.is_dir()] == []

    home.with_empty_database("2.2.5").run("recover", "--apply")
    assert tables(home, HISTORY) == before


def test_a_restored_session_is_not_marked_to_resume_by_itself(home):
    home.unpack("2.2.5").sql("UPDATE session_v2 SET time_suspended = 5, resume_attempts = 2")
    home.run("sync")
    empty(home)

    home.run("recover", "--apply")

    assert home.sql("SELECT DISTINCT time_suspended, resume_attempts FROM session_v2") == [
        (None, 0)
    ]


@pytest.mark.parametrize("kind", ["all-rows-deleted", "pages-zeroed", "session-deleted-in-wal"])
def test_what_salvage_finds_goes_back_with_no_archive(home, kind):
    def parts():
        return {id_: json.loads(data) for id_, data in home.sql("SELECT id, data FROM part")}

    home.unpack("1.19.6")
    before = parts()
    damage = [sys.executable, TOOLS / "damage.py", kind, home.database]
    subprocess.run(damage, check=True, capture_output=True)
    if kind == "all-rows-deleted":
        assert findings(home)["sessions-gone"]["fix"] == "ocin salvage"

    if kind == "session-deleted-in-wal":
        home.run("salvage")
        assert home.json("recover")["actions"] == []
        home.run("restore", *findings(home)["sessions-gone"]["sessions"], "--apply")
    else:
        assert home.json("recover", "--apply")["actions"][0]["kind"] == "salvage"

    after = parts()
    assert after == {id_: before.get(id_) for id_ in after}
    assert len(after) > 0.95 * len(before)
    assert home.json("recover")["actions"] == []


@posix_only
def test_a_database_is_not_replaced_under_opencode(home, writer):
    writer.session()
    home.run("sync")
    home.database.unlink()

    assert "close OpenCode" in home.run("recover", "--apply", status=2).stderr
    assert not home.database.exists()


def test_too_little_space_is_found_before_the_first_write(home, monkeypatch):
    home.unpack("1.19.6").run("sync")
    empty(home)
    before = tables(home)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(100_000))

    with History.open() as history, pytest.raises(OcinError, match="too little disk space"):
        history.recover(apply=True)

    assert tables(home) == before


def fill(writer, sessions, rng):
    for _ in range(sessions):
        session_id = writer.session()
        writer.prompt(session_id, "Go")
        writer.reply(session_id, bash("cat", rng.randbytes(300).hex()))


def test_opencode_can_write_throughout_a_recovery(home, writer):
    fill(writer, 300, random.Random(0))
    home.run("sync")
    lost = session_ids(home)
    home.sql("DELETE FROM session")
    recovery, new = threading.Thread(target=home.run, args=("recover", "--apply")), writer.session()
    prompts = set()

    recovery.start()
    while recovery.is_alive():  # The writer waits for a lock as long as OpenCode does.
        prompts.add(writer.prompt(new, "Still here"))
        time.sleep(0.1)

    assert session_ids(home) == lost | {new}
    assert home.sql("SELECT count(*) FROM message WHERE session_id = ?", new) == [(len(prompts),)]


@pytest.fixture(scope="module")
def wiped(tmp_path_factory):
    """A home with enough lost sessions for several transactions, and its rows before the loss."""
    home = Home(tmp_path_factory.mktemp("wiped"))
    with home.with_empty_database().connect() as db, db:
        fill(Writer(db), 300, random.Random(0))
    home.run("sync")
    whole = tables(home, HISTORY)
    home.wipe_database()
    return home.with_empty_database(), whole


@pytest.mark.parametrize("seed", rounds(10))
def test_killed_at_any_instant_the_next_run_finishes_the_work(home, wiped, seed):
    rng, (original, whole) = random.Random(seed), wiped
    shutil.copytree(original.path, home.path, dirs_exist_ok=True)
    before, damaged = tables(home), None
    if seed % 2:  # Half of the runs also replace the file.
        damaged = garble(home, "event_aggregate_type_seq_idx")
    # The clock starts at the first write, so that the kills fall among the writes.
    with subprocess.Popen(
        [OCIN, "recover", "--apply"], env=home.env, stdout=subprocess.DEVNULL
    ) as child:
        while child.poll() is None and not home.archive.with_name("lost.json").exists():
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.3))
        child.kill()

    if home.database.exists() and home.database.read_bytes() != damaged:
        assert home.sql("PRAGMA integrity_check") == [("ok",)]
    with History.open() as history:
        history.recover(apply=True)
        assert tables(home, HISTORY) == whole
        assert history.recover().actions == []
        history.undo(apply=True)
    assert home.database.read_bytes() == damaged if damaged else tables(home) == before


def test_killed_with_the_old_database_gone_and_the_new_not_yet_there(home, wiped, monkeypatch):
    original, whole = wiped
    shutil.copytree(original.path, home.path, dirs_exist_ok=True)
    damaged, move = garble(home, "event_aggregate_type_seq_idx"), store_files.move_database

    def move_and_die(old, new):
        move(old, new)
        raise KeyboardInterrupt

    with History.open() as history:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(store_files, "move_database", move_and_die)
            history.recover(apply=True)
        assert not home.database.exists()
        history.recover(apply=True)
        assert tables(home, HISTORY) == whole
        history.undo(apply=True)
    assert home.database.read_bytes() == damaged


def test_a_backup_is_whole_and_private_and_is_the_way_back(home, writer):
    fill(writer, 3, random.Random(0))
    delete_me = writer.session()
    home.run("sync")
    delete(home, delete_me)
    (home.data / "tool-output").mkdir()
    (home.data / "tool-output/tool_1").write_text("spilled")
    (home.data / "auth.json").write_text("key")
    if os.name == "posix":
        (home.data / "tool-output/tool_2").symlink_to(home.data / "auth.json")
    whole = tables(home)
    assert home.data.joinpath("opencode.db-wal").stat().st_size

    made = home.json("backup", "safe")

    [folder] = (home.path / "safe").iterdir()
    files = dict.fromkeys(["opencode.db", "archive.db", "tool-output/tool_1"], 0o600)
    modes = files | {"tool-output": 0o700}
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("*")} == modes.keys()
    assert all(has_mode(folder / name, mode) for name, mode in modes.items())
    assert (made["path"], made["counts"]["parts"]) == (str(folder), 6)
    assert len(home.sessions("--source", folder)) == 4

    new = Home(home.path.with_name("new")).with_empty_database()
    new.run("sync", folder)
    new.run("recover", "--apply")
    assert tables(new, HISTORY) == {name: whole[name] for name in tables(new, HISTORY)}


def test_keep_deletes_only_older_backups_and_none_if_the_new_one_fails(home):
    safe = home.unpack("2.2.5").path / "safe"
    names = ["ocin-backup-20200101-000000", "ocin-backup-20210101-000000", "photos"]
    for name in names:
        (safe / name).mkdir(parents=True)
    assert "1 or more" in home.run("backup", safe, "--keep", "0", status=2).stderr

    assert home.json("backup", safe, "--keep", "2")["removed"] == [str(safe / names[0])]

    kept = set(safe.iterdir())
    home.database.write_bytes(b"noise" * 1000)
    assert "corrupt" in home.run("backup", safe, "--keep", "1", status=2).stderr
    assert set(safe.iterdir()) == kept
    assert len(kept) == 3


def test_what_was_deleted_before_the_first_sync_is_not_dug_up_again(home):
    delete(home.unpack("1.19.6"), deleted := home.scenario("long_output"))
    home.run("sync")
    ids = session_ids(home)
    empty(home)

    done = home.json("recover", "--apply")

    assert session_ids(home) == ids
    assert deleted[-8:] in done["notes"][-1]
