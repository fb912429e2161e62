"""What a rebuilt database holds, and what happens when the swap of the files fails."""

import os
from pathlib import Path

import pytest

from opencode_introspect import History
from opencode_introspect.errors import OcinError
from support.clinic import HISTORY, Clinic, delete, findings, garble, session_ids, tables
from support.clinic import session_table as table_of
from support.home import plain_contents
from support.real import OpenCode


def zero(home, size=100):
    home.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    with home.database.open("r+b") as file:
        file.write(bytes(size))


@pytest.mark.parametrize(
    ("archived", "which", "zeroed"),
    [(True, "oldest", 100), (True, "newest", 4096), (False, "newest", 100)],
)
def test_sessions_deleted_before_the_damage_stay_out(clinic, home, archived, which, zeroed):
    if archived:
        clinic.run("sync")
    order = "DESC" if which == "newest" else "ASC"
    ids = session_ids(home)
    for (session_id,) in home.sql(
        f"SELECT id FROM {table_of(home)} WHERE parent_id IS NULL ORDER BY time_created {order}"
    )[:3]:
        delete(home, session_id)
    kept = session_ids(home)
    zero(home, zeroed)

    plan = clinic.json("recover")
    assert all(id_[-8:] in plan["notes"][0] for id_ in ids - kept)
    clinic.recover()

    assert session_ids(home) == kept
    clinic.run("restore", session_id, "--apply")
    assert session_id in session_ids(home)


@pytest.mark.parametrize("damage", ["table of sessions", "wipe"])
def test_a_damaged_or_emptied_table_proves_no_deletion(home, damage):
    home.unpack("1.19.6").run("sync")
    ids = session_ids(home)
    if damage == "wipe":
        home.sql("DELETE FROM session")
    else:
        garble(home, "session")
    with home.database.open("r+b") as file:
        file.write(bytes(100))

    assert set(findings(home)["database-corrupt"]["sessions"]) == ids


def test_a_forgotten_session_stays_in_opencode_and_out_of_the_archive(clinic, home, opencode):
    parent, deleted = home.scenario("subagent"), home.scenario("attachments")
    clinic.run("forget", parent, "--yes")
    clinic.run("forget", deleted, "--yes")
    delete(home, deleted)
    before = tables(home, HISTORY)
    [(title,)] = home.sql(f"SELECT title FROM {table_of(home)} WHERE id = ?", parent)
    zero(home)

    assert any(parent in step["sessions"] for step in clinic.json("recover")["actions"])
    clinic.recover()

    assert tables(home, HISTORY) == before
    for ours in (home.archive, home.archive.with_name("undo.db")):
        assert title.encode() not in plain_contents(ours)
    assert "was forgotten" in clinic.run("show", parent, status=2).stderr
    clinic.continues(parent)


def test_a_move_and_its_undo_outlast_a_wipe(clinic, home):
    def folder_after_a_wipe():
        home.wipe_database()
        clinic.run("recover", "--apply")
        return home.sql(f"SELECT directory FROM {table_of(home)} WHERE id = ?", fix)[0][0]

    fix, old, new = home.scenario("fix_test"), "/home/dev/code/shop", "/home/dev/code/store"
    (home.path / "code/shop").rename(home.path / "code/store")
    clinic.run("move", old, new, "--apply")
    clinic.run("undo", "--apply")
    assert folder_after_a_wipe() == old

    clinic.run("move", old, new, "--apply")
    assert folder_after_a_wipe() == new
    assert fix in clinic.listed(new)


def test_a_new_database_has_no_trace_of_the_scratch_folder(clinic, home):
    projects = home.sql(f"SELECT DISTINCT project_id FROM {table_of(home)} ORDER BY 1")
    clinic.run("sync")
    home.wipe_database()

    clinic.recover()

    assert home.sql("SELECT id FROM project ORDER BY 1") == projects
    assert b"opencode-introspect" not in home.database.read_bytes()


def test_sessions_that_2x_converts_have_no_trace_of_the_scratch_folder(home):
    home.unpack("1.19.6").run("sync")
    home.wipe_database()

    Clinic(home, OpenCode("2.2.5")).recover()

    assert b"opencode-introspect" not in home.database.read_bytes()


@pytest.fixture
def damaged(home):
    """A corrupt database whose newest change is only in its WAL. Gives the files and the rows."""
    home.unpack("1.19.6").run("sync")
    garble(home, "event_aggregate_type_seq_idx")
    with home.connect() as db:
        db.execute("UPDATE session SET title = 'In the WAL', time_updated = time_updated + 1")
        rows = tables(home, HISTORY)
        files = {path: path.read_bytes() for path in (home.database, Path(f"{home.database}-wal"))}
    for path, content in files.items():
        path.write_bytes(content)
    return files, rows


def fail_renames(patch, which, error):
    """Make each rename in OpenCode's folder fail whose number and source `which` accepts."""
    count = 0

    def failing(rename):
        def checked(old, new):
            nonlocal count
            if Path(old).parent.name == "opencode" and os.path.exists(old):
                count += 1
                if which(count, str(old)):
                    raise error
            rename(old, new)

        return checked

    patch.setattr(os, "rename", failing(os.rename))
    patch.setattr(os, "replace", failing(os.replace))


@pytest.mark.parametrize("held", ["opencode.db", "opencode.db-wal", "-shm", ".ocin-draft"])
def test_a_rename_that_fails_leaves_the_old_database_in_place(home, damaged, monkeypatch, held):
    files, rows = damaged
    with History.open() as history:
        with monkeypatch.context() as patch, pytest.raises(OcinError, match="Cannot rename"):
            fail_renames(patch, lambda _, old: old.endswith(held), PermissionError(13, "In use"))
            history.recover(apply=True)

        assert {path: path.read_bytes() for path in files} == files
        assert not list(home.data.glob("*corrupt*"))
        assert history.undo().actions == []
        history.recover(apply=True)
    assert tables(home, HISTORY) == rows


@pytest.mark.parametrize("killed", ["recover", "undo"])
@pytest.mark.parametrize("rename", [1, 2, 3, 4])
def test_killed_at_any_rename_the_same_command_finishes(home, damaged, monkeypatch, killed, rename):
    files, rows = damaged
    with History.open() as history:
        for name in ("recover", "undo"):
            if name == killed:
                with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                    fail_renames(patch, lambda count, _: count == rename, KeyboardInterrupt())
                    getattr(history, name)(apply=True)
                history.doctor()
            getattr(history, name)(apply=True)
            if name == "recover":
                assert tables(home, HISTORY) == rows

    assert {path: path.read_bytes() for path in files} == files
