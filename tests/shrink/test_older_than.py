"""`shrink --older-than` takes out only what comes back exactly, and `doctor` knows of it."""

import time

import pytest

from support.clinic import HISTORY, delete, empty, findings, session_ids, session_table, tables
from support.writer import Writer

OLD = ("shrink", "--older-than", "1h")
DATABASES = ("1.2.27", "1.15.13", "1.19.6", "upgraded", "2.2.5", "v1-then-v2")


def history(home):
    return tables(home, (*HISTORY, "blob", "blob_ref", "session_input"))


def touch(home, session_id):
    sql = f"UPDATE {session_table(home)} SET time_updated = ? WHERE id = ?"
    home.sql(sql, int(time.time() * 1000), session_id)


def removed_by(report):
    return {
        each for step in report["actions"] if step["kind"] == "remove" for each in step["sessions"]
    }


def errors(home):
    return {code for code, finding in findings(home).items() if finding["severity"] == "error"}


@pytest.mark.parametrize("store", DATABASES)
def test_old_sessions_leave_stay_searchable_and_come_back_exactly(home, store):
    home.unpack(store)
    rows, ids, faults = history(home), session_ids(home), errors(home)
    queued = (
        {each for (each,) in home.sql("SELECT session_id FROM session_inbox")}
        if store == "2.2.5"
        else set()
    )

    removed = removed_by(home.json(*OLD, "--apply"))

    assert (removed, session_ids(home)) == (ids - queued, queued)
    assert home.sql("PRAGMA foreign_key_check") == []
    assert {hit["session_id"] for hit in home.hits("discount")} & removed
    assert set(findings(home)["sessions-shrunk"]["sessions"]) == removed
    assert errors(home) == faults
    assert not removed & {
        each for step in home.json("recover")["actions"] for each in step["sessions"]
    }

    home.run("undo", "--apply")

    assert history(home) == rows
    assert "sessions-shrunk" not in findings(home)
    assert errors(home) == faults
    assert home.json("undo")["actions"] == []


def test_a_session_that_was_restored_can_be_lost_like_any_other(home):
    session_id, recent = map(home.unpack("1.19.6").scenario, ("fix_test", "renamed"))
    touch(home, recent)
    home.run(*OLD, "--apply")
    assert findings(home, session_id)["sessions-shrunk"]["fix"] == f"ocin restore {session_id[-8:]}"

    home.run("restore", session_id, "--apply")
    assert session_ids(home) == {session_id, recent}
    empty(home)
    home.run("recover", "--apply")

    assert session_ids(home) == {session_id, recent}


def test_earlier_deletions_and_other_machines_do_not_look_lost_in_an_emptied_database(home):
    deleted = home.unpack("1.19.6").scenario("renamed")
    home.run("sync")
    delete(home, deleted)
    other = type(home)(home.path.parent / "other").unpack("1.2.27")
    home.run("sync", other.database)

    home.run(*OLD, "--apply")

    assert session_ids(home) == set()
    assert home.json("recover")["actions"] == []
    assert not errors(home)


def test_a_family_stays_while_one_of_it_is_in_use(home):
    parent, late = map(home.unpack("1.19.6").scenario, ("subagent", "renamed"))
    [(child,)] = home.sql("SELECT id FROM session WHERE parent_id = ?", parent)
    touch(home, child)
    sql = "UPDATE message SET time_created = ? WHERE session_id = ?"
    home.sql(sql, int(time.time() * 1000), late)

    home.run(*OLD, "--apply")

    assert session_ids(home) == {parent, child, late}


def test_a_session_stays_unless_its_copy_is_proven(home):
    names = ("fix_test", "renamed", "fork", "subagent", "attachments")
    edited, forgotten, shared, parent, with_plugin_row = map(home.unpack("1.19.6").scenario, names)
    [(child,)] = home.sql("SELECT id FROM session WHERE parent_id = ?", parent)
    home.run("sync")
    home.run("forget", forgotten, "--yes")
    # A sync does not notice this edit, because the length and the time are the same.
    home.sql(
        "UPDATE part SET data = replace(data, 'walnut', 'peanut') WHERE session_id = ?", edited
    )
    # A restore would leave this part out, because OpenCode refuses it.
    home.sql("""UPDATE part SET data = '{"type":"odd"}' WHERE session_id = ?""", child)
    home.sql("INSERT INTO session_share VALUES (?, 'id', 'secret', 'url', 1, 1)", shared)
    home.sql("CREATE TABLE marks (session_id); INSERT INTO marks VALUES (?)", with_plugin_row)
    staying = {edited, forgotten, shared, parent, child, with_plugin_row}
    ids = session_ids(home)

    done = home.json(*OLD, "--apply")

    assert (session_ids(home), removed_by(done)) == (staying, ids - staying)
    for session_id in staying:
        assert any(session_id[-8:] in note for note in done["notes"])


def test_a_blob_stays_while_another_session_uses_it(home):
    recent = home.unpack("2.2.5").scenario("fix_test")
    touch(home, recent)
    home.sql("INSERT INTO blob_ref SELECT ?, 'msg_other', hash, 1 FROM blob", recent)

    home.run(*OLD, "--apply")

    assert home.sql("SELECT session_id FROM blob_ref JOIN blob USING (hash)") == [(recent,)]


def test_the_plan_says_which_time_it_understood(home):
    plan = home.unpack("1.19.6").json("shrink", "--older-than", "2999-06-01")
    assert "last used before 2999-06-01 00:00" in plan["actions"][-2]["message"]


def test_a_restore_that_is_undone_leaves_the_session_as_shrink_did(home):
    rows = history(home.unpack("v1-then-v2"))
    removed = removed_by(home.json(*OLD, "--apply"))

    home.run("restore", *removed, "--apply")
    home.run("undo", "--apply")
    assert set(findings(home)["sessions-shrunk"]["sessions"]) == removed

    home.run("undo", "--apply")
    assert history(home) == rows


@pytest.mark.parametrize("edited", [False, True])
def test_a_large_message_is_compared_to_its_last_byte(home, edited):
    with home.with_empty_database().connect() as db:
        writer = Writer(db)
        session_id = writer.session()
        writer.prompt(session_id, "A long log. " * 700_000 + "heron")
    home.run("sync")
    if edited:  # The row keeps its length and its time, so a sync does not notice.
        home.sql("UPDATE part SET data = replace(data, 'heron', 'egret')")

    report = home.json(*OLD, "--apply")

    assert removed_by(report) == (set() if edited else {session_id})
