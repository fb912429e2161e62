"""An archive of format 1 migrates whole, and its backups still read.

`home-format-1` is the product's folder as release 0.2.0 left it in the home `1.19.6`, after a
sync,
a sync of one export, the deletion of `fix_test`, `forget` of `renamed`, and a backup.
"""

import random
import shutil
import subprocess
import time

import pytest

from opencode_introspect import History, NotFoundError
from opencode_introspect.archive import packs
from support.archives import PAGE, contents, flip, flip_in_pack
from support.clinic import findings
from support.home import OCIN, Home, plain_contents, rounds
from support.real import sealed
from support.writer import Writer


@pytest.fixture
def old(home):
    home.unpack("1.19.6").unpack("home-format-1")
    home.sql("DELETE FROM session WHERE id = ?", home.scenario("fix_test"))
    [home.backup] = (home.archive.parent / "backups").iterdir()
    return home


def records_in(home):
    with home.connect(home.archive) as db:
        rows = db.execute("SELECT session, number, data FROM packs").fetchall()
    return {(session_id, number): packs.decode(data) for session_id, number, data in rows}


def test_every_record_and_mark_survives_and_the_packs_name_their_origin(old):
    before = records_in(old)
    with old.connect(old.archive) as db:
        copies = db.execute("SELECT session, source, vanished FROM copies").fetchall()

    said = old.run("doctor").stderr

    assert "damaged" not in said
    assert records_in(old) == before
    with old.connect(old.archive) as db:
        assert db.execute("PRAGMA user_version").get == 2
        assert set(db.execute("SELECT session, source, vanished FROM copies")) == set(copies)
        machine = db.execute("SELECT machine FROM state").get
        listings = [
            packs.decode_with_listing(d)[0] for (d,) in db.execute("SELECT data FROM packs")
        ]
    origins = {(run["app"], run["machine"]) for listing in listings for run in listing["runs"]}
    assert origins == {("opencode", machine), ("opencode", "")}
    assert sorted(file.name for file in old.archive.parent.iterdir()) == [
        "archive.db",
        "backups",
        "machine.json",
    ]

    states = [session["state"] for session in old.sessions().values()]
    assert (states.count("gone"), states.count("elsewhere")) == (1, 1)
    assert old.scenario("renamed") not in old.sessions()


@pytest.mark.parametrize("seed", rounds(1))
def test_a_migration_that_is_killed_loses_nothing(old, seed):
    rng, original, before = random.Random(seed), old.archive.read_bytes(), records_in(old)
    started = time.monotonic()
    old.run("doctor", status=None)
    seconds, formats = time.monotonic() - started, set()
    for attempt in range(12):
        old.archive.write_bytes(original)
        child = subprocess.Popen([OCIN, "doctor"], env=old.env, stdout=subprocess.DEVNULL)
        # The first tries wait for the draft, so that some kills surely fall in the middle.
        while attempt < 4 and child.poll() is None and not list(old.archive.parent.glob("*.new-*")):
            time.sleep(0.001)
        time.sleep(rng.uniform(0, seconds if attempt >= 4 else 0.01))
        child.kill()
        child.wait()
        formats.add(old.archive.read_bytes() == original)
        assert "damaged" not in old.run("doctor").stderr
        assert records_in(old) == before
        assert not list(old.archive.parent.glob("archive.db.*"))
    assert True in formats


def test_damage_that_the_old_release_never_noticed_is_reported(old):
    flip_in_pack(old, gone := old.scenario("fix_test"))

    assert "is damaged" in old.run("list").stderr

    assert findings(old)["archive-damaged"]["sessions"] == [gone]
    old.run("sync", old.backup)
    assert "archive-damaged" not in findings(old)
    assert old.sessions()[gone]["state"] == "gone"


@pytest.mark.parametrize("seed", rounds(1))
def test_no_damage_to_an_old_archive_changes_a_transcript_in_silence(old, seed):
    rng, original = random.Random(seed), old.archive.read_bytes()
    with History.open() as history:
        expected = {s.id: history.show(s.id).messages for s in history.list(limit=0)}
    for case in range(25):
        old.archive.write_bytes(original)
        old.index.unlink(missing_ok=True)
        offset = rng.randrange(rng.choice([100, 10 * PAGE, len(original)]))
        if case % 3:
            flip(old.archive, offset, rng.randrange(8))
        else:
            start = offset // PAGE * PAGE
            old.archive.write_bytes(original[:start] + bytes(PAGE) + original[start + PAGE :])
        with History.open() as history:
            found = history.doctor().findings
            reported = [i for f in found if f.code == "archive-damaged" for i in f.sessions]
            for session_id in expected.keys() - set(reported):
                assert history.show(session_id).messages == expected[session_id], (case, offset)
            with pytest.raises(NotFoundError):
                history.show(old.scenario("renamed"))


def test_on_a_read_only_disk_it_is_read_as_it_is(old):
    before = old.archive.read_bytes()
    script = f"mount -o remount,bind,ro /home/dev; {OCIN} show {old.scenario('fix_test')}"
    assert "Gone from OpenCode" in sealed(old, script).stdout
    assert old.archive.read_bytes() == before


def test_its_own_old_backup_adds_nothing_and_makes_way_for_a_new_one(old):
    moved = shutil.move(old.backup.parent, old.path / "safe")
    old.run("sync")
    before = contents(old.archive)

    old.run("sync", moved)

    assert contents(old.archive) == before
    assert len(old.json("backup", moved, "--keep", "1")["removed"]) == 1


def test_another_machines_old_backup_is_read_once_and_never_deleted(old, laptop):
    shared = shutil.move(old.backup.parent, laptop.path / "shared")
    files = {file: file.read_bytes() for file in shared.rglob("*.db")}
    expected = old.sessions().keys()

    assert laptop.sessions("--source", shared).keys() == expected
    laptop.run("sync", shared)
    assert {i for i, s in laptop.sessions().items() if s["state"] == "elsewhere"} == expected
    assert laptop.json("sync", shared)["changed"] == 0
    assert laptop.json("backup", shared, "--keep", "1")["removed"] == []
    assert {file: file.read_bytes() for file in files} == files


def test_forget_cleans_an_old_backup_in_its_own_folder(old, tmp_path):
    secrets = (b"Audit walnut price callers", b"never-read-this")
    assert all(secret in (old.backup / "opencode.db").read_bytes() for secret in secrets)

    old.run("forget", old.scenario("subagent"), "--yes")

    for file in old.backup.glob("*.db"):
        assert not [secret for secret in secrets if secret in plain_contents(file)]
    new = Home(tmp_path / "new")
    new.run("sync", old.backup)
    assert new.sessions().keys() == old.sessions().keys()


def test_what_the_old_release_forgot_stays_out_of_an_archive_that_was_emptied(old):
    old.run("doctor")
    old.archive.write_bytes(b"")
    assert old.scenario("renamed") not in old.sessions()


def test_the_old_backup_of_a_clone_that_went_its_own_way_is_another_machines(old):
    shared = shutil.move(old.backup.parent, old.path / "shared")
    with old.connect(shared / old.backup.name / "opencode.db") as db:
        only_there = Writer(db).session("Only on the clone")

    old.run("sync", shared)

    assert old.sessions()[only_there]["state"] == "elsewhere"
    assert old.json("backup", shared, "--keep", "1")["removed"] == []
