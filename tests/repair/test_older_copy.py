"""An older copy of the database is put in place, and is told from an undo and from a deletion."""

import shutil

import pytest

from support.clinic import (
    HISTORY,
    SHOP,
    Clinic,
    delete,
    findings,
    ids_of,
    session_ids,
    session_table,
    tables,
)
from support.real import OpenCode, sealed
from support.writer import Writer


def keep_a_copy(home):
    home.sql("VACUUM INTO ?", str(home.path / "older.db"))


def put_the_copy_in_place(home):
    home.wipe_database()
    shutil.copy(home.path / "older.db", home.database)


def exported(clinic, session_id):
    return ids_of(clinic.opencode.export(clinic.home, session_id)["messages"])


def lose_a_turn_and_carry_on(clinic, session_id):
    """Returns the ids of the messages up to the lost turn's end, and those of the new turn."""
    keep_a_copy(clinic.home)
    clinic.prompt(session_id)
    clinic.run("sync")
    before = exported(clinic, session_id)
    put_the_copy_in_place(clinic.home)
    clinic.prompt(session_id)
    return before, [id_ for id_ in exported(clinic, session_id) if id_ not in before]


def test_a_lost_turn_goes_back_before_the_turn_that_followed_it(clinic, home):
    fix = home.scenario("fix_test")
    before, new = lose_a_turn_and_carry_on(clinic, fix)
    assert clinic.findings()["sessions-gone"]["sessions"] == [fix]  # No sync has seen it yet.
    clinic.run("sync")

    messages = clinic.json("show", fix)["messages"]
    assert any(message.get("gone") for message in messages)
    assert not any(message["reverted"] for message in messages)
    assert clinic.findings()["sessions-gone"]["severity"] == "error"

    state = (*HISTORY, "event_sequence", "instruction_state")
    rows = tables(home, state)
    clinic.run("restore", fix, "--apply")
    assert exported(clinic, fix) == before + new
    clinic.run("undo", "--apply")
    assert tables(home, state) == rows

    clinic.recover()
    clinic.continues(fix)
    assert exported(clinic, fix)[: len(before + new)] == before + new
    continued = exported(clinic, fix)
    clinic.run("undo", "--apply")
    assert exported(clinic, fix) == continued


def test_an_undone_turn_stays_out_when_the_turn_after_it_is_lost_and_restored(clinic, home):
    session_id = home.scenario("revert")
    clinic.run("sync")
    with_undone = exported(clinic, session_id)
    clinic.prompt(session_id)  # This deletes the undone turn.
    clinic.run("sync")
    undone = set(with_undone) - set(exported(clinic, session_id))
    assert undone
    assert "sessions-gone" not in clinic.findings()
    assert clinic.json("restore", session_id)["actions"] == []

    before, new = lose_a_turn_and_carry_on(clinic, session_id)
    clinic.recover()

    assert exported(clinic, session_id) == before + new


def test_the_last_turn_is_lost_although_the_older_copy_was_changed_since(home):
    clinic, fix = Clinic(home.unpack("2.2.5"), OpenCode("2.2.5")), home.scenario("fix_test")
    keep_a_copy(home)
    clinic.prompt(fix)
    clinic.run("sync")
    before = exported(clinic, fix)
    put_the_copy_in_place(home)
    home.sql("UPDATE session_v2 SET title = 'Renamed', time_updated = 3e12 WHERE id = ?", fix)
    clinic.run("sync")

    clinic.recover()

    assert exported(clinic, fix) == before


def add_sessions(home, count, now):
    with home.connect() as db:
        writer = Writer(db, seed=now, now=now)
        ids = [writer.session(directory=home.path.resolve().as_posix()) for _ in range(count)]
        for session_id in ids:
            writer.prompt(session_id, "Hello")
            writer.reply(session_id, "Hi")
    return ids


@pytest.fixture
def old(home):
    """Ten sessions in a database, of which there is a copy."""
    home.with_empty_database().sql("UPDATE migration SET time_completed = 1")
    ids = add_sessions(home, 10, now=1_790_000_000_000)
    keep_a_copy(home)
    return ids


@pytest.mark.parametrize("noticed", [False, True])
@pytest.mark.parametrize(("lost", "since"), [(7, 0), (7, 2), (1, 0)])
def test_the_newest_sessions_that_an_older_copy_lacks_are_a_loss(home, old, noticed, lost, since):
    newest = add_sessions(home, lost, now=1_790_001_000_000)
    home.run("sync")
    put_the_copy_in_place(home)
    later = add_sessions(home, since, now=1_790_002_000_000)
    if noticed:
        home.run("sync")

    found = findings(home)["sessions-gone"]

    assert (found["severity"], set(found["sessions"])) == ("error", set(newest))
    assert "ocin recover" in found["message"]
    assert "ocin forget" in found["message"]
    home.run("recover", "--apply")
    assert session_ids(home) == {*old, *newest, *later}


def test_one_new_session_is_surely_lost_if_another_went_back_with_it(home, old):
    newest = add_sessions(home, 1, now=1_790_001_000_000)
    with home.connect() as db:
        Writer(db, seed=1, now=1_790_001_500_000).prompt(old[0], "And now?")
    home.run("sync")
    put_the_copy_in_place(home)
    add_sessions(home, 1, now=1_790_002_000_000)
    home.run("sync")

    found = findings(home)["sessions-gone"]

    assert (found["severity"], set(found["sessions"])) == ("error", {old[0], *newest})
    assert "Two causes" not in found["message"]


def test_where_two_causes_fit_one_session_doctor_names_both(home, old):
    [newest] = add_sessions(home, 1, now=1_790_001_000_000)
    home.run("sync")
    put_the_copy_in_place(home)
    add_sessions(home, 1, now=1_790_002_000_000)

    found = findings(home)["sessions-gone"]

    assert (found["severity"], found["fix"]) == ("info", f"ocin restore {newest[-8:]}")
    assert "deletion" in found["message"]
    assert "older copy" in found["message"]


@pytest.mark.parametrize("noticed", [False, True])
@pytest.mark.parametrize("which", ["the newest", "some in the middle, then VACUUM"])
def test_deleting_several_sessions_is_no_loss(home, old, noticed, which):
    deleted = add_sessions(home, 4, now=1_790_001_000_000)
    if which != "the newest":
        add_sessions(home, 1, now=1_790_002_000_000)
    home.run("sync")
    for session_id in deleted:
        delete(home, session_id)
    if which != "the newest":
        home.sql("VACUUM")
    if noticed:
        home.run("sync")

    found = findings(home)["sessions-gone"]

    assert (found["severity"], set(found["sessions"])) == ("info", set(deleted))
    assert "That looks intended" in found["message"]


def test_opencodes_own_deletion_of_its_newest_sessions_is_no_loss_and_an_older_copy_is(
    clinic, home, opencode
):
    keep_a_copy(home)
    before = session_ids(home)
    for _ in range(3):
        clinic.prompt(None)
    newest = session_ids(home) - before
    clinic.run("sync")
    for session_id in newest:
        sealed(home, f"cd {SHOP}; {opencode.command('session', 'delete', session_id)}")
    assert session_ids(home) == before
    assert clinic.findings()["sessions-gone"]["severity"] == "info"

    put_the_copy_in_place(home)
    clinic.listed()

    assert clinic.findings()["sessions-gone"]["severity"] == "error"
    clinic.recover()
    assert newest <= clinic.listed()


@pytest.mark.parametrize("store", ["1.2.27", "1.15.13", "1.19.6", "upgraded", "2.2.5"])
def test_any_version_of_the_database_that_ends_seven_sessions_early_has_lost_them(home, store):
    home.unpack(store).run("sync")
    ids, table = session_ids(home), session_table(home)
    newest = f"SELECT id FROM {table} ORDER BY time_created DESC LIMIT 7"
    home.sql(f"DELETE FROM {table} WHERE id IN ({newest})")
    if store != "1.2.27":
        home.sql(f"DELETE FROM event_sequence WHERE aggregate_id NOT IN (SELECT id FROM {table})")
    keep_a_copy(home)  # It has none of the free space that would show the deletion.
    put_the_copy_in_place(home)
    home.run("sync")

    found = findings(home)["sessions-gone"]

    assert (found["severity"], set(found["sessions"])) == ("error", ids - session_ids(home))
