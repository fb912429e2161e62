"""A backup holds the history, and neither credentials nor forgotten sessions."""

import shutil
from pathlib import Path

import pytest

from support.archives import flip_in_pack
from support.clinic import HISTORY, Clinic, session_ids, tables
from support.home import Home, plain_contents
from support.writer import Writer

SECRET = "never-read-this"


def everything_in(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return b"".join(plain_contents(f) if ".db" in f.name else f.read_bytes() for f in files)


@pytest.mark.parametrize("store", ["1.2.27", "1.19.6", "2.2.5", "v1-then-v2"])
def test_a_backup_has_all_history_and_no_credential_not_even_in_a_free_page(home, store):
    home.unpack(store)
    with home.connect() as db:
        db.execute("PRAGMA foreign_keys = OFF; PRAGMA secure_delete = OFF").fetchall()
        db.execute(
            "CREATE TABLE later_logins (token); INSERT INTO later_logins VALUES (?)", [SECRET]
        )
        for table in ("account", "control_account", "credential", "session_share", "kv"):
            if columns := db.execute(f"PRAGMA table_info({table})").fetchall():
                for value in (SECRET, SECRET * 2000):
                    places = ",".join("?" * len(columns))
                    db.execute(f"INSERT INTO {table} VALUES ({places})", [value] * len(columns))
                db.execute(f"DELETE FROM {table} WHERE length({columns[0][1]}) > 1000")

    path = Path(home.json("backup")["path"])

    assert SECRET.encode() not in everything_in(path)
    original = tables(home, (*HISTORY, "project", "event", "blob", "migration"))
    home.database = path / "opencode.db"
    assert tables(home, original) == original


def test_opencode_runs_on_the_database_of_a_backup(home, opencode):
    clinic = Clinic(home.unpack(opencode.version), opencode)
    path, listed = Path(home.json("backup")["path"]), clinic.listed()
    home.wipe_database()
    shutil.copyfile(path / "opencode.db", home.database)

    assert clinic.listed() == listed
    clinic.continues(home.scenario("fix_test"))


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5", "v1-then-v2"])
def test_a_forgotten_session_is_in_no_backup_of_its_own_folder(home, tmp_path, store):
    session_id = home.unpack(store).scenario("long_output")
    title = home.sessions()[session_id]["title"].encode()
    earlier = home.json("backup")["path"]
    spills = set(Path(earlier).rglob("*/*.*")) | set(Path(earlier).rglob("tool_*"))
    assert title in everything_in(earlier) and spills

    home.run("forget", session_id, "--yes")

    for number, path in enumerate((earlier, home.json("backup")["path"])):
        assert title not in everything_in(path)
        new = Home(tmp_path / f"new {number}")
        new.run("sync", path)
        assert new.sessions().keys() == home.sessions().keys()
    assert not all(spill.exists() for spill in spills)


def test_a_new_machine_does_not_take_a_forgotten_session_from_an_older_backup(
    home, writer, tmp_path
):
    writer.prompt(secret := writer.session(), "A secret")
    writer.session()
    older = home.json("backup", "safe")["path"]
    home.run("forget", secret, "--yes")
    home.run("backup", "safe")
    new = Home(tmp_path / "new")

    new.run("sync", home.path / "safe")
    new.run("sync", older)

    assert len(new.sessions()) == 1
    assert older in home.json("backup", "safe", "--keep", "1")["removed"]


def test_another_machines_forget_removes_nothing_here(home, writer, laptop):
    writer.prompt(session_id := writer.session(), "Mine")
    laptop.run("sync", home.json("backup")["path"])
    laptop.run("forget", session_id, "--yes")
    home.run("sync", laptop.json("backup")["path"])
    assert session_id in home.sessions()


def test_forget_cleans_a_damaged_archive_that_was_set_aside(home, writer):
    writer.prompt(secret := writer.session(), "A secret")
    writer.prompt(other := writer.session(), "Something else")
    writer.prompt(writer.session(), "A third")
    home.run("sync")
    flip_in_pack(home, other)
    home.run("sync")
    [aside] = home.archive.parent.glob("archive.db.damaged-*")

    home.run("forget", secret, "--yes")

    assert b"A secret" not in plain_contents(aside) and b"A third" in plain_contents(aside)


def test_forget_names_every_other_copy(home, tmp_path):
    home.unpack("1.19.6")
    fork = home.scenario("fork")
    outside = home.json("backup", "safe")["path"]
    home.run("backup", unplugged := tmp_path / "disk/backups")
    shutil.rmtree(unplugged.parent)
    shutil.copyfile(home.database, home.data / "opencode.db.corrupt-20260101-000000")
    home.run("sync", export := home.path / f"answers/export/{fork}.json")
    first_time = home.json("show", fork)["messages"][0]["created"]
    [original] = [
        id_
        for id_ in session_ids(home) - {fork}
        if [m["created"] for m in home.json("show", id_)["messages"][:1]] == [first_time]
    ]

    said = home.run("forget", fork, "--yes").stderr

    for named in (
        Path(outside).name,
        str(unplugged),
        "opencode.db.corrupt-",
        export.name,
        original,
    ):
        assert named in said
    assert "not touched" in home.run("forget", home.scenario("renamed"), "--yes").stderr


def test_what_opencode_wrote_while_the_backup_was_made_is_read_and_kept(home, writer, tmp_path):
    writer.prompt(session_id := writer.session(), "Archived")
    path = Path(home.json("backup", "safe")["path"])
    with home.connect(path / "opencode.db") as db:
        Writer(db, seed=5, now=writer.now + 10_000).prompt(session_id, "Only in the database")

    assert "was not deleted" in home.run("backup", "safe", "--keep", "1").stderr

    new = Home(tmp_path / "new")
    new.run("sync", path)
    assert len(new.hits("only in the database")) == 1


def test_another_machines_forget_does_not_give_up_what_damage_took_here(home, writer, laptop):
    writer.prompt(session_id := writer.session(), "The only copy")
    home.run("sync")
    writer.db.execute("DELETE FROM session")
    good = home.json("backup", "safe")["path"]
    laptop.run("sync", good)
    laptop.run("forget", session_id, "--yes")
    home.archive.write_bytes(b"")

    home.run("sync", laptop.json("backup")["path"])

    assert home.json("backup", "safe", "--keep", "1")["removed"] == []
    home.run("sync", good)
    assert len(home.hits("only copy")) == 1


def test_what_one_backup_in_a_folder_has_forgotten_is_read_from_none(
    home, writer, laptop, tmp_path
):
    writer.prompt(secret := writer.session(), "A secret")
    writer.session()
    laptop.run("sync", home.json("backup")["path"])
    laptop.run("backup", shared := tmp_path / "shared")
    home.run("forget", secret, "--yes")
    home.run("backup", shared)
    new = Home(tmp_path / "new")

    assert "forgotten" in new.run("sync", shared).stderr

    assert len(new.sessions()) == 1


def test_a_forget_outlasts_the_loss_of_the_whole_folder_through_a_backup(home, writer):
    home.run("forget", secret := writer.session(), "--yes")
    home.run("backup", "safe")
    for file in (home.archive, home.index):
        shutil.rmtree(file.parent)
    home.run("sync", "safe")
    assert secret not in home.sessions()


def test_each_machines_older_backup_stands_in_for_its_damaged_newest(
    home, writer, laptop, tmp_path
):
    writer.prompt(writer.session(), "The only copy")
    laptop.run("backup", shared := tmp_path / "shared")
    home.run("sync")
    writer.db.execute("DELETE FROM session")
    home.run("backup", shared)
    Path(home.json("backup", shared)["path"], "archive.db").write_bytes(b"")
    new = Home(tmp_path / "new")

    new.run("sync", shared)

    assert len(new.hits("only copy")) == 1


def test_a_backup_counts_what_it_holds(home):
    session_id = home.unpack("1.19.6").scenario("fix_test")
    before = home.json("backup")["counts"]
    parts = home.sql("SELECT count(*) FROM part WHERE session_id = ?", session_id)[0][0]
    home.run("forget", session_id, "--yes")
    assert home.json("backup")["counts"]["parts"] == before["parts"] - parts
