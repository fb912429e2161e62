"""Sessions that OpenCode lists, but without their last turns."""

import shutil
import time

import pytest

from support.clinic import HISTORY, findings, tables
from support.writer import Writer

LATER = 1_790_001_000_000


def add_turn(home, session_id, database=None, now=LATER):
    with home.connect(database) as db:
        writer = Writer(db, seed=now, now=now)
        writer.prompt(session_id, "And now?")
        writer.reply(session_id, "The heron.")


@pytest.fixture
def session_id(home):
    """One of two sessions in a database, of which `older.db` is a copy."""
    with home.with_empty_database().connect() as db:
        writer = Writer(db)
        for title in ("Untouched", "Continued"):
            made = writer.session(title, home.path.resolve().as_posix())
            writer.prompt(made, "Hello")
            writer.reply(made, "Hi")
    shutil.copy(home.database, home.path / "older.db")
    return made


def roll_back(home):
    home.wipe_database()
    shutil.copy(home.path / "older.db", home.database)


def is_well(home):
    errors = [f for f in findings(home).values() if f["severity"] == "error"]
    return not errors and not home.json("recover")["actions"]


@pytest.mark.parametrize("noticed", [False, True])
def test_turns_come_back_after_an_older_copy_is_put_in_place(home, session_id, noticed):
    add_turn(home, session_id)
    home.run("sync")
    before = tables(home, ("message", "part"))
    assert is_well(home)
    roll_back(home)
    if noticed:
        home.run("sync")

    found = findings(home)["sessions-gone"]

    assert (found["severity"], found["sessions"]) == ("error", [session_id])
    home.run("recover", "--apply")
    assert tables(home, before) == before
    assert is_well(home)


@pytest.mark.parametrize("noticed", [False, True])
def test_turns_added_in_another_channel_are_copied_over(home, session_id, noticed):
    shutil.copy(home.database, other := home.data / "opencode-dev.db")
    assert is_well(home)
    add_turn(home, session_id, other)
    if noticed:
        home.run("sync")

    found = findings(home)["other-database"]

    assert (found["severity"], found["sessions"]) == ("error", [session_id])
    assert "opencode-dev.db" in found["message"]
    home.run("recover", "--apply")
    assert home.sql("SELECT count(*) FROM message WHERE session_id = ?", session_id) == [(4,)]
    assert is_well(home)


def test_lost_turns_come_back_although_the_session_went_on_without_them(home, session_id):
    add_turn(home, session_id)
    home.run("sync")
    roll_back(home)
    home.run("sync")
    add_turn(home, session_id, now=time.time_ns() // 1_000_000 + 5000)

    assert findings(home)["sessions-gone"]["sessions"] == [session_id]
    home.run("recover", "--apply")
    assert home.sql("SELECT count(*) FROM message WHERE session_id = ?", session_id) == [(6,)]
    assert is_well(home)


def test_an_older_copy_that_lacks_only_a_new_title_has_lost_no_turn(home, session_id):
    home.sql("UPDATE session SET title = 'Renamed', time_updated = ?", LATER)
    home.run("sync")
    roll_back(home)

    assert is_well(home)


def test_a_turn_that_was_undone_stays_undone(home, session_id):
    add_turn(home, session_id)
    shutil.copy(home.database, home.data / "opencode-dev.db")
    home.run("sync")
    home.sql("DELETE FROM message WHERE time_created > ?", LATER)
    add_turn(home, session_id, now=LATER + 60_000)

    assert is_well(home)


def test_a_reply_that_was_deleted_stays_deleted(home, session_id):
    add_turn(home, session_id)
    home.sql("UPDATE session SET cost = 0.02")
    home.run("sync")
    home.sql("DELETE FROM message WHERE time_created < ? AND data ->> 'cost'", LATER)
    home.sql("UPDATE session SET cost = 0.01")
    home.run("sync")

    assert is_well(home)


def test_a_forgotten_session_is_left_as_it_is(home, session_id):
    shutil.copy(home.database, other := home.data / "opencode-dev.db")
    add_turn(home, session_id, other)
    home.run("forget", session_id, "-y")

    assert is_well(home)


def test_opencode_continues_a_session_whose_last_turn_was_put_back(home, clinic):
    session_id = home.scenario("fix_test")
    home.sql("VACUUM INTO ?", str(home.path / "older.db"))
    clinic.prompt(session_id)
    clinic.run("sync")
    messages = [name for name in HISTORY if "message" in name or "part" in name]
    before = tables(home, messages)
    roll_back(home)

    assert clinic.findings()["sessions-gone"]["sessions"] == [session_id]
    clinic.recover()

    assert tables(home, messages) == before
    clinic.continues(session_id)
