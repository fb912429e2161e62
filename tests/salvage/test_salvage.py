import os
import shutil
import subprocess
import sys

import pytest
from measure_salvage import damage

from opencode_introspect import History
from opencode_introspect.apps.opencode.salvage.quick_check import has_lost_messages
from opencode_introspect.archive import packs
from support.writer import Writer, bash

DATABASES = ("1.2.27", "1.15.13", "1.19.6", "upgraded", "2.2.5", "v1-then-v2")


def counts(report):
    return report["sessions"], report["messages"], report["parts"]


def conversations(source=()):
    """What was said and not undone in each session, with its title and place."""
    with History.open(source) as history:
        shown = [history.show(session.id) for session in history.list(limit=0)]
    return {
        t.session.id: (
            (t.session.title, t.session.directory, t.session.parent_id, t.session.updated),
            [
                (m.id, m.role, m.calls, [part for part in m.parts if not part.reverted])
                for m in t.messages
                if not m.reverted
            ],
        )
        for t in shown
    }


def database_alone(home, store):
    shutil.rmtree(home.unpack(store).data / "storage", ignore_errors=True)
    return home


def archived(home):
    with home.connect(home.archive) as db:
        return [r for (data,) in db.execute("SELECT data FROM packs") for r in packs.decode(data)]


def by_slot(home):
    return {(*record[:3], record.columns.get("session_id")): record for record in archived(home)}


def overwrite(home, old, new):
    """Change bytes wherever they lie in the database, as a failing disk would."""
    content = home.database.read_bytes()
    assert old in content
    home.database.write_bytes(content.replace(old, new))


@pytest.fixture
def chat(home):
    """A closed database with one session of three turns. Each reply has a long output."""
    with home.with_empty_database().connect() as db:
        db.execute("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF")
        writer = Writer(db)
        session = writer.session("Three turns")
        for word in ("one", "two", "three"):
            writer.prompt(session, f"prompt {word}")
            writer.reply(
                session, bash("make", f"{word} " * 3000 + f"end of {word}"), f"said {word}"
            )
    return session


@pytest.mark.parametrize("store", DATABASES)
def test_every_session_reads_as_before_once_the_header_is_lost(home, store):
    before = conversations(database_alone(home, store).data)
    damage(home.path, "header-zeroed")

    report = home.json("salvage")

    assert conversations() == before
    assert report["sessions"] == len(before)
    assert [session for session in report["found"] if session["partial"]] == []


@pytest.mark.parametrize("store", DATABASES)
def test_salvaged_rows_have_the_columns_of_those_that_sqlite_reads(home, store):
    database_alone(home, store).run("sync")
    read = by_slot(home)
    home.archive.unlink()
    damage(home.path, "header-zeroed")
    with home.database.open("r+b") as file:
        file.write(bytes(4096))  # The schema goes too.

    home.run("salvage")

    salvaged = by_slot(home)
    not_salvaged = {"event_sequence", "event_log", "session_input", "session_inbox"}
    assert {slot[1] for slot in read.keys() - salvaged.keys()} <= not_salvaged
    for slot in read.keys() & salvaged.keys():
        assert salvaged[slot].body == read[slot].body
        assert salvaged[slot].columns.items() >= read[slot].columns.items()


def test_a_deleted_session_can_be_found_again_and_a_second_run_adds_nothing(home):
    before = conversations(home.unpack("1.19.6").data)
    deleted = damage(home.path, "session-deleted-in-wal")
    files = home.checksums()

    done = home.run("salvage")

    assert all(session[-8:] in done.stdout for session in deleted)
    assert "ocin recover" in done.stderr
    assert conversations() == before
    assert {id_ for id_, s in home.sessions().items() if s["state"] == "gone"} == set(deleted)
    held = archived(home)
    assert counts(home.json("salvage")) == (0, 0, 0)
    assert archived(home) == held
    assert home.checksums() == files


@pytest.mark.parametrize("store", DATABASES)
def test_a_healthy_store_gains_only_turns_that_were_undone(home, store):
    before = conversations(database_alone(home, store).data)

    home.run("salvage")

    assert {id_: said for id_, said in conversations().items() if id_ in before} == before


def test_an_undone_turn_comes_back_reverted(home):
    sql = "SELECT aggregate_id, data ->> 'messageID' FROM event WHERE type = 'message.removed.1'"
    removed = home.unpack("1.19.6").sql(sql)
    damage(home.path, "tables-dropped")

    home.run("salvage")

    messages = home.json("show", removed[0][0])["messages"]
    assert [m["id"] for m in messages if m["reverted"]] == sorted(id_ for _, id_ in removed)


def test_a_poorer_salvage_loses_nothing_of_an_earlier_one(home, tmp_path):
    damage(home.unpack("1.19.6").path, "header-zeroed")
    poorer = tmp_path / "poorer.db"
    poorer.write_bytes(home.database.read_bytes()[:600_000])
    home.run("salvage")
    held = archived(home)

    assert counts(home.json("salvage", poorer)) == (0, 0, 0)
    assert [record for record in archived(home) if record.kind != "loss"] == held


def test_a_richer_salvage_completes_an_earlier_one(home, tmp_path):
    before = conversations(home.unpack("1.19.6").data)
    damage(home.path, "header-zeroed")
    poorer = tmp_path / "poorer.db"
    poorer.write_bytes(home.database.read_bytes()[:600_000])
    assert any(session["partial"] for session in home.json("salvage", poorer)["found"])

    report = home.json("salvage")

    assert not any(session["partial"] for session in report["found"])
    assert {id_: said for id_, (_, said) in conversations().items()} == {
        id_: said for id_, (_, said) in before.items()
    }


def test_turns_that_the_archive_missed_join_those_that_it_has(home, chat):
    home.run("sync")
    with home.connect() as db:
        db.execute("PRAGMA secure_delete = OFF")
        writer = Writer(db, seed=1, now=1_790_000_900_000)
        writer.prompt(chat, "prompt four")
        writer.reply(chat, "said four")
        db.execute("DELETE FROM session")

    assert counts(home.json("salvage")) == (1, 2, 2)

    messages = home.json("show", chat)["messages"]
    assert [(m["reverted"], "gone" in m) for m in messages] == [(False, False)] * 8


def test_an_older_version_never_replaces_a_sound_record(home, chat, tmp_path):
    shutil.copy(home.database, tmp_path / "older.db")
    home.sql("UPDATE part SET data = replace(data, 'said two', 'said something else')")

    assert counts(home.json("salvage", tmp_path / "older.db")) == (0, 0, 0)
    assert "said two" not in home.run("show", chat).stdout


def test_a_forgotten_session_is_not_salvaged(home, chat):
    home.run("forget", chat, "--yes")
    overwrite(home, b"SQLite format 3", bytes(15))

    assert counts(home.json("salvage")) == (0, 0, 0)
    assert archived(home) == []


def test_a_destroyed_part_is_left_out_and_its_gap_is_shown(home, chat):
    overwrite(home, b"SQLite format 3", bytes(15))
    overwrite(home, b"end of two", b"\x00\x9c\xff\x01\x02\x03\x04\x05\x06\x07")

    done = home.run("salvage")

    assert "partial" in done.stdout
    shown = home.run("show", chat, "--full").stdout
    assert shown.count("(gap: some of this message is lost)") == 1
    assert "end of one" in shown and "said two" in shown and "two two" not in shown


def test_a_long_prompt_comes_back_unless_its_pages_were_reused(home):
    with home.with_empty_database().connect() as db:
        db.execute("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF")
        writer = Writer(db)
        first, second, keeper = (writer.session() for _ in range(3))
        writer.prompt(first, "apple " * 1150)
        writer.prompt(keeper, "This row keeps the page from being tidied.")
        db.execute("DELETE FROM session WHERE id = ?", (first,))
        writer.prompt(second, "melon " * 1200)  # It takes the same overflow page.
        db.execute("DELETE FROM session WHERE id = ?", (second,))
        writer.prompt(third := writer.session(), "grape " * 3000)
        db.execute("CREATE TABLE spare (a); DROP TABLE spare")  # The first free page is spoilt.
        db.execute("DELETE FROM session WHERE id = ?", (third,))

    home.run("salvage")

    texts = {record.body for record in archived(home) if record.kind == "part"}
    assert not any(sum(w in text for w in (b"apple", b"melon", b"grape")) > 1 for text in texts)
    assert home.json("show", third)["messages"][0]["parts"][0]["text"] == "grape " * 3000


def test_parts_outlive_their_message_and_their_session(home, chat):
    with home.connect() as db:
        db.execute("PRAGMA foreign_keys = OFF; PRAGMA secure_delete = ON")
        db.execute("DELETE FROM session; DELETE FROM message; VACUUM")
    overwrite(home, b"SQLite format 3", bytes(15))

    assert counts(home.json("salvage")) == (1, 0, 9)

    shown = home.json("show", chat)
    assert shown["session"]["stand_in"] and shown["session"]["title"] == "prompt one"
    assert [(m["role"], m["stand_in"]) for m in shown["messages"]] == [
        *[("user", True), ("assistant", True)] * 3
    ]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_rows_that_sqlite_returns_garbled_do_not_reach_the_reader(home, seed):
    before = conversations(home.unpack("bulk").data)
    damage(home.path, "pages-garbled", seed)

    home.run("salvage")

    after = conversations()
    assert after.keys() == before.keys()
    said = {part.id: part for _, messages in before.values() for *_, ps in messages for part in ps}
    back = [part for _, messages in after.values() for *_, ps in messages for part in ps]
    changed = [part for part in back if part._replace(gone=False) != said.get(part.id)]
    assert {part.status or part.type for part in changed} <= {"running", "unreadable"}
    assert {part.id for part in changed} <= said.keys()
    assert len(back) - len(changed) >= 0.995 * len(said)


def test_credentials_in_the_same_pages_are_never_kept(home, chat, tmp_path):
    secret = "hunter2-" * 1500
    home.sql(
        "INSERT INTO session_share VALUES (?, 'shr_1', ?, 'u', ?3, ?3)", chat, secret, 18 * 10**11
    )
    home.sql("DELETE FROM session")
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    assert home.json("salvage", env={"TMPDIR": str(scratch)})["sessions"] == 1

    assert "hunter2" not in repr(archived(home))
    assert [*scratch.iterdir()] == []
    assert [file.name for file in home.archive.parent.iterdir()] == ["archive.db"]


def test_a_wal_with_no_database_beside_it_is_read(home):
    damage(home.unpack("1.19.6").path, "empty-db-with-wal")
    home.database.unlink()

    assert home.json("salvage", f"{home.database}-wal")["parts"] > 0
    assert not home.database.exists()


def test_a_checkpoint_during_the_run_loses_nothing(home):
    before = conversations(home.unpack("1.19.6").data)
    damage(home.path, "empty-db-with-wal")
    with History.open() as history:
        expected = history.salvage()[:3]
    home.archive.unlink()
    done = []

    def start_opencode(*_):
        if not done:
            done.append(home.sql("CREATE TABLE started (now)"))

    with History.open(on_progress=start_opencode) as history:
        assert history.salvage()[:3] == expected
    assert done and not os.path.exists(f"{home.database}-wal")
    assert conversations().keys() <= before.keys()


@pytest.mark.skipif(os.name != "posix", reason="POSIX locks")
def test_this_process_keeps_its_locks_on_the_database(home, chat):
    probe = (
        "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    )
    with home.connect() as db:
        db.execute("PRAGMA journal_mode = WAL; SELECT count(*) FROM session").fetchall()
        with History.open() as history:
            history.salvage()
        has_lost_messages(str(home.database))

        other = subprocess.run(
            [sys.executable, "-c", probe, home.database], capture_output=True, check=False
        )
    assert b"BlockingIOError" in other.stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.db", b"", "is empty or is not a SQLite database"),
        ("notes.txt", b"Some notes\n" * 5000, "is empty or is not a SQLite database"),
        ("auth.json", b"{}", "holds credentials"),
        ("missing.db", None, "does not exist"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_is_no_database_is_named(home, name, content, cause):
    if content is not None:
        (home.path / name).write_bytes(content)

    assert cause in home.run("salvage", name, status=2).stderr


@pytest.mark.parametrize("store", [*DATABASES, "bulk"])
def test_ordinary_use_leaves_no_traces(home, store):
    assert not has_lost_messages(str(home.unpack(store).database))


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5"])
@pytest.mark.parametrize(
    "kind", ["all-rows-deleted", "tables-dropped", "stale-wal", "empty-db-with-wal"]
)
def test_an_emptied_store_has_traces(home, store, kind):
    damage(home.unpack(store).path, kind)
    files = home.checksums()

    assert has_lost_messages(str(home.database))
    assert home.checksums() == files


def test_a_vacuum_leaves_no_traces(home, chat):
    home.sql("DELETE FROM session")
    assert has_lost_messages(str(home.database))

    home.sql("VACUUM")
    assert not has_lost_messages(str(home.database))


def test_a_new_column_with_fractional_times_does_not_stall_salvage(home):
    with home.with_empty_database().connect() as db:
        db.execute("ALTER TABLE session ADD COLUMN time_pinned REAL")
        writer = Writer(db)
        writer.prompt(writer.session("Pinned", time_pinned=writer.now + 0.5), "Keep this.")
        db.execute("DELETE FROM session")

    report = home.json("salvage", timeout=60)

    assert [session["title"] for session in report["found"]] == ["Pinned"]
