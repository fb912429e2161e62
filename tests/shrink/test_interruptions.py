"""Killed at any instant, out of space, or beside OpenCode, `shrink` leaves a sound database."""

import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from opencode_introspect import History, OcinError
from opencode_introspect.errors import WriteError
from support.bloat import add_snapshot_file, contents
from support.clinic import findings
from support.home import OCIN, Home, rounds
from support.real import sealed
from support.systems import posix_only

#: Runs `ocin`, and sends it SIGKILL before its Nth rename, link or deletion of a database file.
KILLED_AT_STEP = """
import os, signal, sys
from opencode_introspect.__main__ import run
steps_left = int(sys.argv.pop(1))
def count_step(event, arguments):
    global steps_left
    if event in ("os.rename", "os.symlink", "os.remove") and os.path.lexists(arguments[0]):
        path = str(arguments[0])
        if "/opencode/" in path or "ocin-shrunk" in path or "shrink.json" in str(arguments[1]):
            steps_left -= 1
            if steps_left < 0:
                os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count_step)
run()
"""
#: Moves OpenCode's data to a small disk of its own, and leaves it the given room.
SMALL_DISK = """data=~/.local/share/opencode; mv $data ~/data; mkdir $data ~/usb
    mount -t tmpfs -o size=$(($(du -sk ~/data | cut -f1) + {room}))k tmpfs $data
    cp -a ~/data/. $data; rm -r ~/data
    trap 'cp -a $data ~/data; umount $data; rmdir $data; mv ~/data $data' EXIT
"""


def copy_of(home, name):
    shutil.copytree(home.path, home.path.parent / name, symlinks=True)
    return Home(home.path.parent / name)


def test_it_refuses_while_the_database_is_open(bloated):
    leftover = add_snapshot_file(bloated, "global/objects/pack/tmp_pack_a")
    inode = bloated.database.stat().st_ino
    with bloated.connect() as db:
        db.execute("SELECT count(*) FROM session").fetchall()
        assert "Close OpenCode" in " ".join(bloated.json("shrink")["notes"])
        assert "Nothing was changed" in bloated.run("shrink", "--apply", status=2).stderr
    assert (bloated.database.stat().st_ino, leftover.exists()) == (inode, True)


def test_a_write_while_it_archives_stops_it(bloated):
    def write(task, done, _):
        if (task, done) == ("Proving copies", 0):
            script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
            sql = "UPDATE session SET title = 'Just written'"
            subprocess.run([sys.executable, "-c", script, bloated.database, sql], check=True)

    with History.open(on_progress=write) as history, pytest.raises(OcinError, match="wrote to"):
        history.shrink(older_than="1h", apply=True)

    assert bloated.sql("SELECT DISTINCT title FROM session") == [("Just written",)]


def test_a_program_that_starts_during_the_copy_cannot_write_to_the_old_file(bloated):
    script = """import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=60); print(flush=True)
db.executescript("UPDATE session SET title = 'Late'")"""
    rows, writers = contents(bloated), []

    def start(task, *_):
        if task == "Verifying" and not writers:
            command = [sys.executable, "-c", script, bloated.database]
            writers.append(subprocess.Popen(command, stdout=-1, stderr=-1, text=True))
            writers[0].stdout.readline()
            time.sleep(0.2)

    with History.open(on_progress=start) as history:
        if os.name == "nt":  # The program has the old file open, so that file stays in use.
            with pytest.raises(WriteError, match="may have it open"):
                history.shrink(apply=True)
            assert writers[0].communicate()[1] == ""
            assert bloated.sql("SELECT DISTINCT title FROM session") == [("Late",)]
            return
        history.shrink(apply=True)

    assert "not a database" in writers[0].communicate()[1]
    assert contents(bloated) == rows


def check_after_kill(home, before, after, *options):
    """See that the database is the old or the new one, and that the next run finishes the work."""
    assert contents(home) in (before, after)
    assert home.json("recover")["actions"] == []
    home.run("shrink", "--apply", *options)
    assert contents(home) == after
    assert not list(home.data.glob(".ocin*"))
    assert len(findings(home)["sessions-shrunk"]["sessions"]) == len(before["session"])


@pytest.mark.parametrize("seed", rounds(1))
def test_killed_at_a_random_instant(bloated, seed):
    chance, options = random.Random(seed), ("--older-than", "1h")
    finished, started = copy_of(bloated, "finished"), time.monotonic()
    finished.run("shrink", "--apply", *options)
    seconds = time.monotonic() - started
    for attempt in range(4):
        home = copy_of(bloated, f"attempt-{attempt}")
        command = [OCIN, "shrink", "--apply", *options]
        with subprocess.Popen(command, env=home.env, stdout=subprocess.DEVNULL) as child:
            time.sleep(chance.uniform(0.4, 1) * seconds)
            child.kill()
        check_after_kill(home, contents(bloated), contents(finished), *options)


@posix_only
def test_killed_before_each_step_of_the_swap(bloated):
    options, finished = ("--older-than", "1h"), copy_of(bloated, "finished")
    finished.run("shrink", "--apply", *options)
    for step in range(100):
        home = copy_of(bloated, f"step-{step}")
        command = [sys.executable, "-c", KILLED_AT_STEP, str(step), "shrink", "--apply", *options]
        if subprocess.run(command, env=home.env, capture_output=True, check=False).returncode == 0:
            break
        check_after_kill(home, contents(bloated), contents(finished), *options)
    assert 3 < step < 99


def test_it_needs_no_more_room_than_the_result_and_says_so_first(bloated):
    rows = contents(bloated)
    [room] = bloated.json("shrink")["room"]

    done = sealed(
        bloated,
        SMALL_DISK.format(room=500)
        + f"""if {OCIN} shrink --apply; then exit 9; fi
        mount -o remount,size=$(($(du -sk $data | cut -f1) + 2000))k $data
        {OCIN} shrink --apply""",
    )

    for words in ("too little disk space", "Nothing was changed", "--work-dir"):
        assert words in done.stderr
    assert contents(bloated) == rows
    assert 0 < room["needed"] - bloated.database.stat().st_size < 600_000


def test_gits_leftovers_make_the_room(bloated):
    add_snapshot_file(bloated, "global/objects/pack/tmp_pack_a", size=5_000_000)
    sealed(bloated, SMALL_DISK.format(room=0) + f"OCIN_HOME=$data/ocin {OCIN} shrink --apply")
    assert bloated.database.stat().st_size < 2_000_000


def test_a_disk_that_fills_up_meanwhile_leaves_the_old_database(bloated):
    script = """import os, sys
from opencode_introspect import History
def fill(task, *_):
    if task == "Compacting":
        os.system("cat /dev/zero >> ~/.local/share/opencode/filler")
with History.open(on_progress=fill) as history:
    history.shrink(apply=True)"""
    (bloated.path / "fill.py").write_text(script)
    before = bloated.database.read_bytes()

    done = sealed(bloated, SMALL_DISK.format(room=5000) + f"{sys.executable} fill.py", status=1)

    assert "the disk is full. No session is lost" in done.stderr
    assert bloated.database.read_bytes() == before
    assert not list(bloated.data.glob(".ocin*"))


@pytest.mark.parametrize("room", [0, 5000])
def test_the_work_file_can_be_on_another_disk(bloated, room):
    rows = contents(bloated)

    sealed(bloated, SMALL_DISK.format(room=room) + f"{OCIN} shrink --apply --work-dir ~/usb")

    assert not bloated.database.is_symlink()
    assert contents(bloated) == rows
    assert bloated.sql("PRAGMA journal_mode") == [("wal",)]
    assert bloated.database.stat().st_size < 2_000_000
    assert not list((bloated.path / "usb").iterdir())


@posix_only
def test_killed_before_each_step_of_the_swap_through_another_disk(bloated):
    (bloated.path / "killed.py").write_text(KILLED_AT_STEP)
    bloated.database.chmod(0o664)
    rows, states = contents(bloated), set()
    check = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute(sys.argv[2]))"
    query = "SELECT *, (SELECT count(*) FROM part) FROM pragma_integrity_check"
    for step in range(100):
        home = copy_of(bloated, f"step-{step}")
        done = sealed(
            home,
            SMALL_DISK.format(room=40)
            + f"""{sys.executable} killed.py {step} shrink --apply --work-dir usb >&2 && exit
            {sys.executable} -c '{check}' $data/opencode.db '{query}'
            find usb -name '*.sqlite' -perm /077
            if test -n "$(ls usb)"; then {OCIN} doctor | grep -q shrink-unfinished; fi
            if test -L $data/opencode.db; then echo linked; chmod 777 usb/*.sqlite; fi  # As on FAT.
            {OCIN} shrink --apply --work-dir usb >&2""",
        )
        if not done.stdout:
            break
        states.add(done.stdout)
        assert not home.database.is_symlink()
        assert home.database.stat().st_mode & 0o777 == 0o664
        assert contents(home) == rows
        assert home.database.stat().st_size < 2_000_000
        assert not [*home.data.glob(".ocin*"), *(home.path / "usb").iterdir()]
    sound = f"('ok', {len(rows['part'])})\n"
    assert states == {sound, f"{sound}linked\n"}


@posix_only
def test_if_the_other_disk_is_unplugged_it_says_to_connect_it(bloated):
    bloated.database.unlink()
    bloated.database.symlink_to(bloated.path / "usb/ocin-shrunk-0a0a0a0a.sqlite")

    assert "Connect that disk" in findings(bloated)["shrink-unfinished"]["message"]
    assert "Connect that disk" in bloated.run("shrink", "--apply", status=2).stderr


@posix_only
def test_finishing_a_run_says_where_the_database_was(bloated):
    bloated.database.symlink_to(bloated.database.rename(bloated.path / "ocin-shrunk-0a.sqlite"))

    done = bloated.json("shrink", "--apply")

    assert "ocin-shrunk-0a.sqlite back to" in done["actions"][0]["message"]
    assert not bloated.database.is_symlink()
