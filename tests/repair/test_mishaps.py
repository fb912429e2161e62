"""Recoveries that go wrong half way, or start from too little."""

import os
import shutil
import subprocess
import sys

import pytest

from support.clinic import HISTORY, Clinic, findings, garble, session_ids, tables
from support.home import OCIN, TOOLS
from support.real import OpenCode


def said(done):
    return " ".join((done.stdout + done.stderr).split())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows deleted files")
def test_a_database_deleted_under_opencode_is_saved_before_any_repair(home):
    home.unpack("2.2.5").run("sync")
    with home.connect() as db:
        db.execute("UPDATE session_v2 SET title = 'Late', time_updated = time_updated + 1")
        home.wipe_database()

        assert "opencode service stop" in home.run("recover", "--apply", status=2).stderr
        assert not home.database.exists()
        assert "not running" not in home.run("doctor", status=1).stdout
        fix = findings(home)["deleted-while-open"]["fix"].replace("ocin sync", f"{OCIN} sync")
        subprocess.run(["sh", "-c", fix], env=home.env, check=True)

    assert "deleted-while-open" not in findings(home)
    Clinic(home, OpenCode("2.2.5")).recover()
    assert home.sql("SELECT DISTINCT title FROM session_v2") == [("Late",)]


def damage(home, kind):
    subprocess.run([sys.executable, TOOLS / "damage.py", kind, home.database], check=True)


def test_a_recovery_from_damage_alone_says_what_is_missing(home):
    damage(home.unpack("1.19.6"), "truncated")

    notes = " ".join(Clinic(home, OpenCode("1.19.6")).recover()["notes"])

    [(empty,)] = home.sql(
        """SELECT count(*) FROM session WHERE id NOT IN
        (SELECT session_id FROM message UNION SELECT session_id FROM session_message)"""
    )
    assert f"Empty: {empty} sessions" in notes
    assert "Partial: " in notes
    assert "ocin sync BACKUP" in notes


def test_no_fix_writes_into_a_backup(home):
    home.unpack("1.19.6").run("backup", folder := home.path / "bk")

    fixes = [f["fix"] or "" for f in home.json("--source", folder, "doctor")["findings"]]

    sync = f'ocin sync "{folder}"' if os.name == "nt" else f"ocin sync {folder} && ocin restore"
    assert any(fix.startswith(sync) for fix in fixes)
    assert not any("OPENCODE_DB" in fix for fix in fixes)


def test_a_mistyped_old_folder_is_an_error_and_a_second_move_is_not(home, writer):
    writer.prompt(writer.session(directory="/gone/shop"), "Hello")
    home.run("move", "/gone/shop", ".", "--apply")

    assert "No session" in home.run("move", "/gone/shpo", ".", "--apply", status=2).stderr
    assert home.json("move", "/gone/shop", ".", "--apply")["actions"] == []


def test_a_deleted_database_with_no_archive_is_explained(home):
    home.unpack("2.2.5").wipe_database()

    assert "nothing to put back" in said(home.run("doctor", status=1))
    assert findings(home)["database-missing"]["fix"] == "ocin sync BACKUP"


def test_the_plan_names_the_program_it_needs_and_a_failure_is_not_done(home):
    home.unpack("2.2.5").run("sync")
    damage(home, "header-zeroed")
    old = Clinic(home, OpenCode("1.19.6"))

    assert "Name a 2.x program" in said(home.run("recover"))
    assert "Name a 2.x program" in said(old.run("recover"))
    failed = said(old.run("recover", "--apply", status=2))
    assert "--opencode" in failed
    assert "Done" not in failed


def test_what_cannot_be_counted_is_not_shown_as_none(home):
    garble(home.unpack("1.19.6"), "session")

    shown = said(home.run("doctor", status=1))

    assert "messages and parts unknown" in shown
    assert " 0 messages" not in shown


def test_an_empty_plan_points_to_doctors_warnings(home, writer):
    writer.prompt(writer.session(directory="/gone/shop"), "Hello")
    assert "ocin doctor" in said(home.run("recover"))
    home.run("move", "/gone/shop", ".", "--apply")
    assert "ocin doctor" not in said(home.run("recover"))


def test_a_backup_completes_what_was_rebuilt_without_it(home):
    clinic = Clinic(home.unpack("1.19.6"), OpenCode("1.19.6"))
    ids, before = session_ids(home), tables(home, HISTORY)
    described = "SELECT id, title, slug, directory, project_id, version FROM session ORDER BY id"
    sessions = home.sql(described)
    clinic.run("backup", "/home/dev/bk")
    shutil.rmtree(home.archive.parent)
    damage(home, "truncated")
    clinic.recover()
    assert home.sql("SELECT 1 FROM session WHERE title LIKE 'Recovered%'")

    clinic.run("sync", "/home/dev/bk")
    clinic.recover()

    assert session_ids(home) == ids
    after = tables(home, HISTORY)
    assert (after["message"], after["part"]) == (before["message"], before["part"])
    assert after["session_message"] == before["session_message"]
    assert home.sql(described) == sessions
    assert clinic.opens(*ids)


def test_salvage_offers_to_restore_only_what_can_be(home):
    shown = said(home.unpack("1.19.6").run("salvage"))
    assert "undone turns, which `recover` leaves out" in shown
    assert shown.count(": poqfbghB") == 1
    assert "ocin restore" not in shown

    shutil.rmtree(home.archive.parent)
    deleted = home.scenario("attachments")
    with home.connect() as db:
        db.execute(
            "PRAGMA secure_delete = OFF; DELETE FROM session WHERE id = ?", (deleted,)
        ).fetchall()
    assert f"ocin restore {deleted[-8:]}" in said(home.run("salvage"))


def test_a_delivered_prompt_whose_message_is_lost_is_still_a_prompt(home):
    session_id = home.unpack("1.19.6").scenario("second_api")
    whole = home.run("--source", home.data, "show", session_id).stdout
    damage(home, "truncated")
    Clinic(home, OpenCode("1.19.6")).recover()

    shown = home.run("show", session_id).stdout

    assert "No longer queued" not in shown
    for prompt in ("Add wind speed to the walnut forecast", "Thanks. Which unit is that?"):
        assert f"You\n  {prompt}" in whole
        assert f"You\n  {prompt}" in shown


def test_a_restore_leaves_a_finished_row_alone_though_another_copy_is_later(home, writer):
    session_id = writer.session()
    writer.prompt(session_id, "As OpenCode has it")
    lost = writer.reply(session_id, "Lost")
    writer.prompt(session_id, "Later")
    writer.db.execute("VACUUM INTO ?", (str(other := home.path / "other.db"),))
    with home.connect(other) as db:
        db.execute("UPDATE part SET data = replace(data, 'As Open', 'X'), time_updated = 2e12")
    writer.db.execute("DELETE FROM part WHERE message_id = ?", (lost,))
    writer.db.execute('UPDATE part SET data = \'{"type":"text","text":"Kept"}\'')
    home.run("sync", other)

    home.run("restore", session_id, "--apply")

    texts = [text for (text,) in home.sql("SELECT data ->> 'text' FROM part ORDER BY id")]
    assert texts == ["Kept", "Lost", "Kept"]
