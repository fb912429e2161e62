"""Damage to the archive is noticed, heals from what else there is, and is reported until then."""

import random
import shlex
import shutil
import subprocess
from contextlib import closing

import pytest

from opencode_introspect.archive import schema, verify
from opencode_introspect.archive.file import open_archive
from support.archives import PAGE, contents, flip, flip_in_pack, zero_table
from support.clinic import findings
from support.home import OCIN
from support.real import sealed
from support.writer import bash


@pytest.fixture
def only_archived(home, writer):
    """A session that only the archive has, beside one that OpenCode has."""
    writer.prompt(writer.session("Still there"), "Hello")
    session_id = writer.session("Deleted")
    writer.prompt(session_id, "The only copy")
    writer.reply(session_id, "Of this answer")
    home.run("sync")
    writer.db.execute("DELETE FROM session WHERE id = ?", (session_id,))
    home.run("sync")
    return session_id


@pytest.mark.parametrize(
    "command", [["sync"], ["sync", "--deep"], ["doctor", "--deep"], ["backup"]]
)
def test_a_flipped_bit_is_found_and_stays_reported(home, only_archived, command):
    flip_in_pack(home, only_archived)

    assert "is damaged" in home.run(*command, status=None).stderr

    finding = findings(home)["archive-damaged"]
    assert (finding["severity"], finding["sessions"]) == ("error", [only_archived])
    shown = home.run("show", only_archived)
    assert "gap: lost to damage in the archive: 2 messages" in shown.stdout
    assert "damage" in home.run("search", "only copy", status=1).stderr


def test_a_gap_stands_where_the_messages_were(home, writer):
    session_id = writer.session()
    ids = [writer.reply(session_id, bash("cat", f"{n} " * 150_000)) for n in range(6)]
    home.run("sync")
    writer.db.execute("DELETE FROM session")
    home.run("sync")
    flip_in_pack(home, session_id, number=2)

    messages = home.json("show", session_id)["messages"]

    assert [message["id"] for message in messages] == [ids[0], *ids[4:]]
    assert messages[0]["gap"].endswith("3 messages after this one")


def test_a_restore_of_a_damaged_session_says_that_it_is_incomplete(home, only_archived):
    flip_in_pack(home, only_archived)
    done = home.run("restore", only_archived, "--apply", status=None)
    assert "Done." not in done.stdout + done.stderr
    assert "ocin sync BACKUP" in " ".join(done.stdout.split())


def test_what_opencode_still_has_heals_by_itself(home, writer):
    writer.prompt(session_id := writer.session(), "Hello")
    home.run("sync")
    before = contents(home.archive)
    flip_in_pack(home, session_id)

    assert home.json("show")["messages"][0]["parts"][0]["text"] == "Hello"

    assert contents(home.archive) == before
    found = findings(home)
    assert "archive-damaged" not in found and found["archive-rebuilt"]["severity"] == "info"


def test_new_work_does_not_hide_the_loss_of_an_undone_turn(home, writer):
    writer.prompt(session_id := writer.session(), "Kept")
    undone = writer.prompt(session_id, "Undone")
    home.run("sync")
    writer.db.execute("DELETE FROM message WHERE id = ?", (undone,))
    home.run("sync")
    flip_in_pack(home, session_id)
    writer.prompt(session_id, "Much longer than what was undone. " * 20)

    home.run("sync")

    assert findings(home)["archive-damaged"]["sessions"] == [session_id]
    assert "1 message after this one" in home.json("show")["messages"][0]["gap"]


@pytest.mark.parametrize("harm", ["flip", "emptied", "deleted", "emptied, with no index"])
def test_the_last_good_backup_is_kept_and_heals_the_archive(home, only_archived, harm):
    [good] = [home.json("backup", "safe")["path"]]
    before = contents(home.archive)
    if harm == "flip":
        flip_in_pack(home, only_archived)
    elif harm == "deleted":
        home.archive.unlink()
    else:
        home.archive.write_bytes(b"")
    if "no index" in harm:
        home.index.unlink()

    for _ in range(2):
        assert f"{good.removeprefix(str(home.path))} was not deleted" in (
            home.run("backup", "safe", "--keep", "1").stderr
        )

    fix = findings(home)["archive-damaged"]["fix"]
    assert shlex.split(fix) == ["ocin", "sync", str(home.path / "safe")]
    home.run("sync", "safe")
    assert "archive-damaged" not in findings(home)
    assert contents(home.archive) == before
    assert good in home.json("backup", "safe", "--keep", "1")["removed"]


def test_a_backup_from_before_the_last_turn_heals_only_what_it_has(home, writer):
    writer.prompt(session_id := writer.session(), "First")
    home.run("backup", "safe")
    writer.prompt(session_id, "Second")
    home.run("sync")
    writer.db.execute("DELETE FROM session")
    home.run("sync")
    flip_in_pack(home, session_id)

    assert home.json("sync", "safe")["damaged"] == 1

    [message] = home.json("show", session_id)["messages"]
    assert message["gap"].endswith("1 message after this one")
    assert home.sessions()[session_id]["state"] == "gone"


def test_a_damaged_backup_gives_what_is_intact_and_an_older_one_the_rest(home, only_archived):
    home.run("backup", "safe")
    newest = home.path / home.json("backup", "safe")["path"] / "archive.db"
    flip_in_pack(home, only_archived, path=newest)
    damaged_backup = newest.read_bytes()
    home.archive.write_bytes(b"")

    assert "intact in it was read" in home.run("sync", "safe").stderr

    assert len(home.hits("only copy")) == 1
    assert newest.read_bytes() == damaged_backup
    assert "it is damaged" in home.run("backup", "safe", "--keep", "1").stderr


def test_a_dismissed_loss_is_no_longer_reported_and_can_still_heal(home, only_archived):
    home.run("backup", "safe")
    flip_in_pack(home, only_archived)
    home.run("doctor", "--deep", status=1)

    home.run("doctor", "--dismiss", "archive-damaged")

    assert "archive-damaged" not in findings(home)
    assert home.run("search", "hello").stderr.count("damage") == 0
    assert "gap" in home.run("show", only_archived).stdout
    home.run("sync", "safe")
    assert "gap" not in home.run("show", only_archived).stdout


def test_a_second_damage_keeps_the_record_of_the_first(home, only_archived):
    flip_in_pack(home, only_archived)
    home.run("sync")
    zero_table(home, "damage")
    home.run("sync")
    assert findings(home)["archive-damaged"]["sessions"] == [only_archived]


def test_an_older_copy_put_in_the_archives_place_is_a_loss(home, writer):
    writer.session()
    home.run("sync")
    older = home.archive.read_bytes()
    writer.prompt(session_id := writer.session(), "Later")
    home.run("sync")
    writer.db.execute("DELETE FROM session WHERE id = ?", (session_id,))
    home.archive.write_bytes(older)

    home.run("sync")

    assert findings(home)["archive-damaged"]["sessions"] == [session_id]
    assert "damage" in home.run("show", session_id, status=2).stderr


@pytest.mark.parametrize("table", [*schema.SMALL_TABLES, "inventories"])
def test_the_loss_of_any_small_table_costs_nothing(home, only_archived, writer, table):
    home.run("forget", writer.session(), "--yes")
    (home.archive.parent / "machine.json").unlink()
    home.index.unlink()
    before = contents(home.archive)
    zero_table(home, table)

    home.run("sync", "--deep")

    assert contents(home.archive) == before
    assert "archive-damaged" not in findings(home)


def test_a_forgotten_session_stays_out_of_an_archive_that_was_emptied(home, writer):
    home.run("forget", session_id := writer.session(), "--yes")
    home.archive.write_bytes(b"")
    assert session_id not in home.sessions()


def test_an_archive_that_another_program_vacuumed_loses_nothing(home, only_archived):
    before = contents(home.archive)
    with home.connect(home.archive) as db:
        db.execute("VACUUM")
    home.run("sync")
    assert contents(home.archive) == before
    assert "archive-damaged" not in findings(home)


def test_a_flipped_format_number_is_damage_and_not_a_newer_release(home, only_archived):
    flip(home.archive, 62)
    assert len(home.hits("only copy")) == 1


def test_slices_cover_a_large_archive_in_turn(home, writer):
    rng = random.Random(0)
    writer.reply(writer.session(), bash("cat", rng.randbytes(10_000_000).hex()))
    home.run("sync")
    with closing(open_archive(str(home.archive))) as archive:
        assert verify.verify_slice(archive, 1) > 1
    home.run("sync")
    flip(home.archive, home.archive.stat().st_size - PAGE // 2)

    assert ["is damaged" in home.run("sync").stderr for _ in range(2)] == [False, True]


def test_a_damaged_archive_on_a_read_only_disk_still_answers(home):
    home.unpack("1.19.6").run("sync")
    expected = home.hits("walnut")
    home.archive.write_bytes(bytes(100) + home.archive.read_bytes()[100:])
    script = f"mount -o remount,bind,ro /home/dev; {OCIN} search walnut -n 0"

    done = sealed(home, script)

    assert "is damaged" in done.stderr and f"{len(expected)} matches" in done.stderr


def test_commands_that_meet_the_damage_at_once_rebuild_it_once(home, only_archived):
    shutil.rmtree(home.index.parent)
    flip(home.archive, 200)
    running = [
        subprocess.Popen([OCIN, "search", "only copy"], env=home.env, stdout=subprocess.DEVNULL)
        for _ in range(5)
    ]
    assert [child.wait() for child in running] == [0] * 5
    assert len(list(home.archive.parent.glob("archive.db.*"))) == 1


def test_a_backup_completes_a_session_that_was_restored_with_a_gap(home, only_archived):
    home.run("backup", "safe")
    flip_in_pack(home, only_archived)
    home.run("restore", only_archived, "--apply", status=2)

    home.run("sync", "safe")
    home.run("recover", "--apply")

    assert home.sql("SELECT count(*) FROM message WHERE session_id = ?", only_archived) == [(2,)]


@pytest.mark.parametrize("format", ["opencode-1", "opencode-2", "jsonl", "markdown", "html"])
def test_an_export_of_a_damaged_session_says_so(home, only_archived, format):
    flip_in_pack(home, only_archived)
    home.run("sync")
    assert "damage" in home.run("export", only_archived, "--format", format).stderr


def test_a_backup_replaces_the_stand_in_for_a_lost_head(home, only_archived):
    home.run("backup", "safe")
    flip_in_pack(home, only_archived, number=0)
    home.run("restore", only_archived, "--apply", status=2)
    home.run("sync", "safe")

    assert "An earlier repair" in findings(home)["sessions-gone"]["message"]
    home.run("recover", "--apply")

    assert home.sql("SELECT title FROM session WHERE id = ?", only_archived) == [("Deleted",)]
    assert "sessions-gone" not in findings(home)
