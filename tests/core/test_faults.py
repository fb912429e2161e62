"""Whatever fails, what is readable is answered, the cause is named, and nothing is lost."""

import json
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from opencode_introspect import History
from opencode_introspect.apps import record_files
from support.home import OCIN, TOOLS
from support.real import sealed
from support.systems import posix_only
from support.writer import bash


def damage(home, kind, *options):
    subprocess.run([sys.executable, TOOLS / "damage.py", kind, home.database, *options], check=True)


@pytest.mark.parametrize("command", [["list"], ["show", "latest"], ["search", "a"], ["sync"]])
def test_with_no_data_it_says_where_it_looked_and_creates_nothing(home, command):
    error = home.run(*command, status=2).stderr
    assert os.path.normpath("~/.local/share/opencode") in error and "--source" in error
    assert list(home.path.iterdir()) == []


@pytest.mark.parametrize("keep_shm", [True, False])
def test_a_wal_that_a_crash_left_is_read_and_stays_as_it_is(home, keep_shm):
    home.unpack("bulk")
    if not keep_shm:
        (home.data / "opencode.db-shm").unlink()
    before = home.checksums()
    assert home.json("sync")["sessions"] == 40
    assert home.checksums() == before


def test_the_wal_beside_an_empty_database_is_not_touched(home):
    home.unpack("bulk").database.write_bytes(b"")
    before = home.checksums()
    for command in (["list"], ["search", "a"], ["list", "--source", home.database]):
        assert "ocin salvage" in home.run(*command, status=None).stderr
    assert home.checksums() == before


def test_the_archive_answers_for_a_locked_database_and_says_so(home):
    home.unpack("1.19.6").run("sync")
    with home.connect() as db:
        db.execute("PRAGMA locking_mode = EXCLUSIVE; UPDATE session SET cost = cost + 1").fetchall()
        done = home.run("list", "--json")
    assert "locked" in done.stderr and "archive answers" in done.stderr
    assert {session["state"] for session in json.loads(done.stdout)} == {"live", "archived"}


@pytest.mark.parametrize("kind", ["header-zeroed", "truncated", "pages-zeroed", "pages-garbled"])
def test_a_corrupt_database_costs_the_archive_nothing(home, kind):
    home.unpack("bulk")
    with History.open() as history:
        before = {s.id: history.show(s.id).messages for s in history.list(limit=0)}
        hits = history.search("walnut7", limit=0)
        damage(home, kind)

        assert history.search("walnut7", limit=0) == hits
        assert any("corrupt" in warning for warning in history.warnings)
        assert {s.id: history.show(s.id).messages for s in history.list(limit=0)} == before


def test_with_no_archive_a_corrupt_database_still_gives_what_is_readable(home):
    home.unpack("bulk")
    whole = {hit["part_id"] for hit in home.hits("walnut", "--source", home.data)}
    damage(home, "pages-zeroed")
    done = home.run("search", "walnut", "--json", "-n", "0")
    assert "corrupt" in done.stderr
    assert len(whole & {hit["part_id"] for hit in json.loads(done.stdout)}) > 0.9 * len(whole)

    shutil.rmtree(home.archive.parent)
    damage_noise = random.Random(1).randbytes(100_000)
    home.wipe_database()
    home.database.write_bytes(damage_noise)
    assert "corrupt" in home.run("list", status=2).stderr


def test_text_that_is_not_utf8_is_read_as_far_as_it_goes(home, writer):
    writer.prompt(writer.session(), "before X after")
    writer.db.execute(
        """UPDATE part SET data = replace(data, 'X', CAST(x'ff' AS TEXT));
        UPDATE session SET title = 'Half ' || CAST(x'eda0bd' AS TEXT)"""
    )
    assert home.json("list")[0]["title"].startswith("Half ")
    assert [hit["snippet"] for hit in home.hits("after")] == ["before \ufffd after"]


def test_a_row_over_the_limit_is_named_every_time_and_stops_nothing(writer, monkeypatch):
    monkeypatch.setattr(record_files, "MAX_RECORD_BYTES", 5_000_000)
    session_id = writer.session()
    writer.reply(session_id, bash("cat huge", "needle " * 800_000), "Large " * 700_000 + "needle")
    with History.open() as history:
        for _ in range(2):
            assert [hit.kind for hit in history.search("needle")] == ["reply"]
            [warning] = history.warnings
            assert "over the limit" in warning and session_id in warning


@pytest.mark.parametrize("harm", ["delete", "noise", "pages", "other version"])
def test_a_deleted_or_corrupt_index_is_rebuilt(home, harm):
    hits = home.unpack("bulk").hits("heron4")
    data = bytearray(home.index.read_bytes())
    if harm == "delete":
        home.index.unlink()
    elif harm == "other version":
        with home.connect(home.index) as db:
            db.execute("PRAGMA user_version = 9999; DELETE FROM blocks")
    else:
        for start in range(0 if harm == "noise" else 200_000, len(data) - 4096, 40_960):
            data[start : start + 4096] = random.Random(start).randbytes(4096)
        home.index.write_bytes(data)
    assert home.hits("heron4") == hits


def test_a_damaged_block_that_waits_for_its_signature_has_the_index_rebuilt(home, writer):
    writer.reply(writer.session(), bash("cat log", "needle " + "hay " * 700_000))
    home.run("usage")  # It builds the blocks, and leaves signing them to a search.
    with home.connect(home.index) as db:
        db.execute("UPDATE block_data SET text = substr(text, 1, length(text) - 2)")
    found = home.run("search", "needle")
    assert "needle" in found.stdout and "built anew" in found.stderr


def test_an_archive_from_a_newer_release_is_refused_and_left_alone(home):
    home.unpack("1.19.6").run("sync")
    with home.connect(home.archive) as db:
        db.execute("PRAGMA user_version = 9999")
    before = home.archive.read_bytes()
    assert "newer release" in home.run("search", "walnut", status=2).stderr
    assert home.archive.read_bytes() == before


def test_a_clock_set_back_hides_no_change(home, writer):
    session_id = writer.session()
    writer.prompt(session_id, "In the present")
    future = time.time() + 86_400
    for file in (home.database, home.data / "opencode.db-wal"):
        os.utime(file, (future, future))
    home.run("sync")
    writer.now -= 10**10
    writer.prompt(session_id, "In the past")
    assert len(home.hits("in the p")) == 2


@pytest.mark.parametrize("synced", [False, True])
@pytest.mark.parametrize("store", ["1.19.6", "1.15.13"])
def test_a_read_only_home_gets_whole_answers(home, store, synced):
    home.unpack(store)
    if synced:
        home.run("sync")
        home.sql("UPDATE session SET title = 'A new walnut title'")
    shutil.copytree(home.path, twin := home.path.with_name("twin"))
    expected = type(home)(twin).hits("walnut")

    read_only = "mount -o remount,bind,ro /home/dev"
    done = sealed(
        home, f"{read_only}; {OCIN} list >&2; {OCIN} show >&2; {OCIN} search walnut --json -n 0"
    )
    assert json.loads(done.stdout) == expected
    assert "read-only" in done.stderr
    assert (
        "read-only" in sealed(home, f"{read_only}; touch /tmp; {OCIN} sync --deep", status=2).stderr
    )


@pytest.mark.parametrize("room", ["4k", "100k", "900k"])
def test_a_full_disk_gets_whole_answers_and_carries_on_once_there_is_room(home, room):
    expected = home.unpack("bulk").hits("heron4", "--source", home.data)
    search = f"{OCIN} search heron4 --json -n 0"
    done = sealed(
        home,
        f"""mkdir small; mount -t tmpfs -o size={room} tmpfs small; export OCIN_HOME=~/small
        {search}; if {OCIN} sync; then exit 9; fi
        mount -o remount,size=50m small; {OCIN} sync >&2; rm -r .local; {search}""",
    )
    assert "full" in done.stderr
    assert [json.loads(line) for line in done.stdout.splitlines()] == [expected, expected]


def test_eight_first_commands_at_once_neither_fail_nor_differ(home):
    expected = home.unpack("bulk").hits("heron4", "--source", home.data)
    commands = [["search", "heron4", "-n", "0"], ["list"], ["show", "latest"], ["sync"]] * 2
    running = [
        subprocess.Popen(
            [OCIN, *command, "--json"], env=home.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        for command in commands
    ]
    answers = [child.communicate() for child in running]
    assert [
        (child.returncode, error) for child, (_, error) in zip(running, answers, strict=True)
    ] == [(0, b"")] * 8
    assert json.loads(answers[0][0]) == json.loads(answers[4][0]) == expected
    assert answers[1][0] == answers[5][0] and answers[2][0] == answers[6][0]


@pytest.mark.parametrize("harm", ["header", "a pack", "the end"])
def test_a_corrupt_archive_is_reported_set_aside_and_salvaged(home, harm):
    home.unpack("bulk").run("sync")
    gone = home.json("list", "-n", "0")[-1]["id"]
    home.sql("DELETE FROM session WHERE id = ?", gone)
    hits = home.hits("walnut")
    data = bytearray(home.archive.read_bytes())
    if harm == "header":
        data[:100] = bytes(100)
    elif harm == "a pack":
        middle = len(data) * 3 // 4
        data[middle : middle + 20_000] = bytes(20_000)
    else:
        del data[len(data) * 3 // 4 :]
    home.archive.write_bytes(data)
    home.index.unlink()

    done = home.run("search", "walnut", "--json", "-n", "0")
    assert "damaged" in done.stderr
    [aside] = home.archive.parent.glob("archive.db.damaged-*")
    assert aside.name in done.stderr and aside.stat().st_size >= len(data)
    assert json.loads(done.stdout) == hits
    assert home.run("search", "walnut", "--json").stderr == ""


def test_an_archive_that_was_emptied_is_not_replaced_in_silence(home):
    home.unpack("1.19.6").run("sync")
    home.sql("DELETE FROM session WHERE id = ?", home.scenario("renamed"))
    home.archive.write_bytes(b"")
    assert "no longer has 1 of the sessions" in home.run("search", "walnut").stderr


@posix_only
def test_a_data_folder_that_cannot_be_entered_is_not_taken_for_a_wipe(home):
    home.unpack("1.19.6").run("sync")
    home.data.chmod(0)
    # Root is let in anywhere, unless it gives up that right.
    powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    done = subprocess.run(
        [*powerless, OCIN, "list", "--json"],
        env=home.env,
        capture_output=True,
        text=True,
        check=True,
    )
    home.data.chmod(0o700)
    assert "Permission denied" in done.stderr
    assert {session["state"] for session in json.loads(done.stdout)} == {"live", "archived"}


@posix_only
@pytest.mark.parametrize(("file", "step"), [("index", "Indexing"), ("archive", "Archiving")])
def test_a_file_that_is_deleted_during_a_sync_is_made_again(home, writer, file, step):
    writer.prompt(writer.session(), "A pelican")
    home.run("sync")
    writer.prompt(writer.session(), "Another pelican")
    to_delete = [getattr(home, file)]

    def delete_once(task, *_):
        if task == step and to_delete:
            to_delete.pop().unlink()

    with History.open(on_progress=delete_once) as history:
        assert history.sync().sessions == 2
        assert not to_delete and "read-only" not in " ".join(history.warnings)
    assert len(home.hits("pelican")) == 2
