"""Every copy keeps its origin, through any number of backups."""

import json
import shutil

import pytest

from support.archives import contents, record_count
from support.clinic import delete, findings, session_ids
from support.home import OCIN, Home
from support.real import sealed
from support.writer import Writer, text


def talk(writer, count=4):
    ids = [writer.session(f"Session {number}") for number in range(count)]
    for session_id in ids:
        writer.prompt(session_id, "A question")
        writer.reply(session_id, "An answer")
    return ids


def origins(home, *arguments):
    return {id_: (s["state"], s["machine"]) for id_, s in home.sessions(*arguments).items()}


@pytest.mark.parametrize("kind", ["backup", "database", "export"])
def test_what_comes_from_elsewhere_was_never_lost_here(home, writer, laptop, kind):
    home.env["OCIN_MACHINE"] = "desktop"
    own, theirs = talk(writer, 1), talk(laptop.writer)
    path = laptop.database if kind == "database" else laptop.path / "out"
    if kind == "backup":
        laptop.run("backup", path)
    elif kind == "export":
        laptop.run("export", "--all", "--format", "opencode", "--output", f"{path}/")
    name = "laptop" if kind == "backup" else None

    report = home.json("sync", path)

    assert (report["gone"], report["elsewhere"]) == (0, 4)
    assert origins(home) == {own[0]: ("live", "desktop")} | dict.fromkeys(
        theirs, ("elsewhere", name)
    )
    assert {session["app"] for session in home.sessions().values()} == {"opencode"}
    assert home.sessions("--machine", name or "unknown").keys() == set(theirs)
    assert len(home.hits("answer", "--machine", "Desktop")) == 1
    assert home.json("usage", "--machine", name or "unknown")["total"]["calls"] == 4
    found = findings(home)
    assert "sessions-gone" not in found
    assert found["sessions-elsewhere"]["severity"] == "info"
    assert (name or path.name) in found["sessions-elsewhere"]["message"]
    assert not [step for step in home.json("recover")["actions"] if step["kind"] == "restore"]

    home.run("restore", theirs[0], "--apply")
    assert origins(home)[theirs[0]] == ("live", name or "desktop")


def test_what_salvage_finds_in_another_machines_file_is_from_elsewhere(home, writer, laptop):
    talk(writer, 1)
    theirs = talk(laptop.writer, 12)

    home.run("salvage", laptop.database)

    assert home.sessions("--machine", "unknown").keys() == set(theirs)
    assert "sessions-gone" not in findings(home)


def test_a_computer_that_never_had_opencode_has_not_lost_a_database(home, laptop):
    talk(laptop.writer)
    laptop.run("backup", "out")
    home.run("sync", laptop.path / "out")

    found = findings(home)

    assert "database-missing" not in found
    assert found["sessions-elsewhere"]["fix"] == "ocin recover"


def test_a_new_computer_is_offered_everything_and_told_where_it_is_from(home, laptop):
    *kept, deleted = talk(laptop.writer)
    laptop.run("sync")
    delete(laptop, deleted)
    laptop.run("backup", "out")
    home.with_empty_database().run("sync", laptop.path / "out")

    assert "lost" not in findings(home)["sessions-elsewhere"]["message"]
    [step] = home.json("recover", "--apply")["actions"]

    assert "laptop" in step["message"]
    assert session_ids(home) == set(kept)


def test_a_wipe_here_does_not_bring_in_another_machines_sessions(home, writer, laptop):
    own, _ = talk(writer), talk(laptop.writer)
    home.run("sync", laptop.database)
    writer.db.execute("DELETE FROM session")
    later = talk(writer, 1)

    home.run("recover", "--apply")

    assert session_ids(home) == {*own, *later}


def test_machines_that_exchange_backups_do_not_grow(home, writer, laptop, tmp_path):
    talk(writer), talk(laptop.writer)
    counts = []
    for _ in range(4):
        for machine in (home, laptop):
            machine.run("backup", tmp_path / "shared", "--keep", "1")
        changed = [
            machine.json("sync", tmp_path / "shared")["changed"] for machine in (home, laptop)
        ]
        counts.append((record_count(home.archive), record_count(laptop.archive)))

    assert len(set(counts)) == 1 and changed == [0, 0]
    assert len(list((tmp_path / "shared").iterdir())) == 2
    third, source = Home(tmp_path / "third"), ("--source", tmp_path / "shared")
    assert [session["state"] for session in third.sessions(*source).values()] == ["live"] * 8
    assert third.json("doctor", *source)["findings"] == []


def test_backups_give_the_latest_state_in_whatever_order_they_are_read(home, laptop, tmp_path):
    session_id, deleted = talk(laptop.writer, 2)
    undone = laptop.writer.prompt(session_id, "Undone")
    paths = [laptop.json("backup")["path"]]
    laptop.writer.db.execute("DELETE FROM message WHERE id = ?", (undone,))
    laptop.writer.db.execute("UPDATE session SET title = 'Renamed'")
    laptop.writer.prompt(session_id, text("Another way"))
    laptop.run("sync")
    delete(laptop, deleted)
    paths.append(laptop.json("backup")["path"])
    reverse = Home(tmp_path / "reverse")

    for path, other_path in zip(paths, reversed(paths), strict=True):
        home.run("sync", path)
        reverse.run("sync", other_path)

    assert contents(home.archive) == contents(reverse.archive)
    assert home.json("show", session_id)["messages"] == laptop.json("show", session_id)["messages"]
    assert {session["title"] for session in home.sessions().values()} == {"Renamed"}


def test_another_machines_backup_gives_this_one_back_its_own_sessions(home, writer, laptop):
    [session_id] = talk(writer, 1)
    home.run("sync")
    delete(home, session_id)
    laptop.run("sync", home.json("backup")["path"])
    before = contents(home.archive)
    home.archive.write_bytes(b"")

    home.run("sync", laptop.json("backup")["path"])

    assert contents(home.archive) == before
    assert home.sessions()[session_id]["state"] == "gone"


def test_two_homes_on_one_host_have_names_of_their_own(home, writer, laptop):
    del laptop.env["OCIN_MACHINE"]
    talk(writer, 1), talk(laptop.writer, 1)
    home.run("sync", laptop.json("backup")["path"])
    names = {session["machine"] for session in home.sessions().values()}
    assert len(names) == 2
    assert [len(home.sessions("--machine", name)) for name in names] == [1, 1]


def test_a_cloned_home_becomes_a_machine_of_its_own(home, writer, tmp_path):
    shared = talk(writer, 2)
    first = home.json("backup", tmp_path / "shared")["path"]
    clone = Home(shutil.copytree(home.path, tmp_path / "clone"))
    [later] = talk(writer, 1)
    home.run("backup", tmp_path / "shared")

    assert clone.json("backup", tmp_path / "shared", "--keep", "1")["removed"] == []
    assert clone.json("sync", first)["changed"] == 0
    clone.run("sync", tmp_path / "shared")

    states = {id_: session["state"] for id_, session in clone.sessions().items()}
    assert states == dict.fromkeys(shared, "live") | {later: "elsewhere"}


def test_a_disk_that_is_started_under_another_host_name_is_another_machine(home):
    home.unpack("1.2.27")
    backup = f"{OCIN} backup safe --keep 1 --json"
    done = sealed(home, f"{backup}; unshare --uts sh -ec 'hostname second; {backup}'")
    assert [json.loads(line)["removed"] for line in done.stdout.splitlines()] == [[], []]


def test_a_session_that_went_on_elsewhere_was_not_cut_short_here(home, writer, laptop):
    [session_id] = talk(laptop.writer, 1)
    home.run("sync", laptop.json("backup")["path"])
    home.run("restore", session_id, "--apply")
    laptop.writer.prompt(session_id, "Later, on the laptop")
    home.run("sync", laptop.json("backup")["path"])

    found = findings(home)

    later = home.json("show", session_id)["messages"][-1]
    assert later["elsewhere"] and "gone" not in later
    assert "sessions-gone" not in found
    assert found["sessions-elsewhere"]["severity"] == "info"
    home.run(*found["sessions-elsewhere"]["fix"].split()[1:], "--apply")
    assert home.sql("SELECT count(*) FROM message") == [(3,)]


def test_a_copy_of_this_database_is_offered_after_a_wipe_that_the_archive_saw_part_of(home, writer):
    seen = talk(writer, 5)
    home.run("sync")
    unseen = talk(writer, 2)
    writer.db.execute("VACUUM INTO ?", (str(copy := home.path / "copy.db"),))
    writer.db.close()
    home.wipe_database()
    with home.with_empty_database().connect() as db:
        later = talk(Writer(db, seed=2, now=writer.now + 10_000), 1)
    home.run("sync", copy)

    home.run("recover", "--apply")

    assert session_ids(home) == {*seen, *unseen, *later}
