"""Repairs of OpenCode's store, with this system's folders and file locks."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from opencode_introspect.apps.opencode import processes
from opencode_introspect.apps.opencode.doctor.deleted_while_open import rescue_command
from support.bloat import add_diffs
from support.clinic import findings, session_ids
from support.home import Home
from support.real import require
from support.writer import Writer

HOLD = """import apsw, sys
db = apsw.Connection(sys.argv[1])
db.execute("PRAGMA journal_mode = WAL; SELECT count(*) FROM session").fetchall()
print(flush=True)
sys.stdin.read()"""


@contextmanager
def held_open(database):
    """Keep a database open in another process, whose name is not OpenCode's."""
    command = [sys.executable, "-c", HOLD, database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield holder


def add_session(home, folder):
    with home.with_empty_database().connect() as db:
        writer = Writer(db)
        session_id = writer.session(directory=folder.as_posix())
        writer.prompt(session_id, "Count the herons.")
        writer.reply(session_id, "Three.")
    return session_id


def test_the_printed_fix_moves_sessions_to_a_folder_outside_git(home, shell, shop):
    add_session(home, shop)
    new = shop.rename(shop.with_name("store"))

    fix = findings(home)["directory-missing"]["fix"]
    shell(f"{fix.replace('NEW_FOLDER', 'store')} --apply")

    # OpenCode 1.x lists by `path`, which it writes without the drive.
    path = new.relative_to(new.anchor).as_posix()
    assert home.sql("SELECT directory, path FROM session") == [(new.as_posix(), path)]


def test_a_deleted_session_is_restored(home, shop):
    session_id = add_session(home, shop)
    home.run("sync")
    home.sql("DELETE FROM session")

    home.run("restore", session_id, "--apply")

    assert session_ids(home) == {session_id}


def test_shrink_waits_for_any_process_that_has_the_database_open(home):
    add_diffs(home.unpack("1.19.6"))
    size, sessions = home.database.stat().st_size, session_ids(home)

    with held_open(home.database):
        assert "not running" not in home.run("doctor", status=None).stdout
        assert "has the database open" in home.run("shrink", "--apply", status=2).stderr
    assert home.json("doctor", status=None)["running"] == []
    assert home.json("shrink", "--apply")["applied"]

    assert home.database.stat().st_size < size / 2
    assert session_ids(home) == sessions


@pytest.mark.skipif(os.name == "nt", reason="Windows deletes no open file")
def test_lsof_shows_who_holds_a_deleted_database(shop):
    require(shutil.which("lsof"), "needs lsof")
    home = Home(shop).with_empty_database()

    with held_open(home.database) as holder:
        assert processes.deleted_by_lsof(str(home.database)) == set()
        home.wipe_database()
        assert processes.deleted_by_lsof(str(home.database)) == {holder.pid}
        assert processes.deleted_by_lsof(str(home.data / "other.db")) == set()
        assert "deleted-while-open" in findings(home)
    assert rescue_command({holder.pid: {}}) is None
