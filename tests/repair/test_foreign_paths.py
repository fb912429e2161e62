"""Sessions whose folder is written as on another platform, or is no absolute path at all."""

import pytest

from opencode_introspect.apps.opencode.stored_paths import accepted_form, is_accepted
from support.clinic import SHOP, Clinic, session_table, tables
from support.stories import WINDOWS, export, save

FOLDERS = (WINDOWS, "D:/work/shop", "\\\\server\\share\\shop", "/Users/dev/shop", "code/shop", "")


def lists_answer(clinic):
    paths = ("/session", "/experimental/session", "/project")
    if clinic.opencode.is_v2:
        paths = ("/api/session?limit=1000", "/api/project")
    return {status for status, _ in clinic.ask(*paths)} == {200}


def test_they_are_restored_in_a_form_that_opencode_accepts_and_can_be_moved(clinic, home):
    ids = [f"ses_foreign0000{n}{n}{n}{n}" for n in range(len(FOLDERS))]
    exports = (
        export(
            "Done.", id=id_, directory=folder, model="scribe-large", projectID=f"project{id_[-1]}"
        )
        for id_, folder in zip(ids, FOLDERS, strict=True)
    )
    save(home.path / "exports", *exports)
    clinic.run("sync", "exports")

    done = clinic.json("restore", *ids, "--apply")

    assert f"ocin move '{WINDOWS}' NEW_FOLDER" in " ".join(done["notes"])
    assert lists_answer(clinic)
    assert clinic.opens(*ids)
    assert "unreadable-record" not in clinic.findings()

    clinic.run("move", WINDOWS, SHOP, "--apply")

    assert home.sql("SELECT 1 FROM project WHERE id = 'project0'") == []
    assert ids[0] in clinic.listed()
    clinic.continues(ids[0])


def file_under_windows(home, session_id):
    home.sql(
        """INSERT INTO project (id, worktree, time_created, time_updated, sandboxes)
        VALUES ('windows', ?, 1, 1, '[]')""",
        WINDOWS,
    )
    home.sql(
        f"UPDATE {session_table(home)} SET directory = ?, project_id = 'windows' WHERE id = ?",
        WINDOWS,
        session_id,
    )


@pytest.mark.parametrize("command", [("recover",), ("move", WINDOWS, SHOP)], ids=lambda c: c[0])
def test_one_that_is_in_the_database_is_an_error_that_a_repair_ends(clinic, home, command):
    file_under_windows(home, fix := home.scenario("fix_test"))
    assert not lists_answer(clinic)
    before = tables(home)

    found = clinic.findings()["unreadable-record"]
    assert (found["severity"], found["sessions"]) == ("error", [fix])
    clinic.run(*command, "--apply")
    clinic.run("undo", "--apply")
    assert tables(home) == before

    clinic.run(*command, "--apply")
    assert lists_answer(clinic)
    clinic.run("doctor")


def test_a_project_with_no_session_is_checked_too(clinic, home):
    file_under_windows(home, "no session")
    assert not lists_answer(clinic)

    assert clinic.findings()["unreadable-record"]["severity"] == "error"
    clinic.recover()

    assert lists_answer(clinic)


def test_a_whole_database_from_windows_is_mended(home):
    clinic = Clinic(home.unpack("1.19.6"))
    for table, column in (("session", "directory"), ("project_directory", "directory")):
        home.sql(f"UPDATE {table} SET {column} = 'C:' || {column}")
    home.sql("""UPDATE project SET worktree = 'C:' || worktree, sandboxes = '["C:/box"]'""")

    clinic.recover()

    assert home.sql("SELECT DISTINCT sandboxes FROM project") == [('["/C:/box"]',)]
    assert home.sql("SELECT 1 FROM project_directory WHERE directory LIKE 'C:%'") == []


@pytest.mark.parametrize(
    ("path", "on_windows"),
    [("/home/dev", "/home/dev"), ("C:\\work", "C:\\work"), ("/C:/work", "C:/work"), ("C:", "C:/")],
)
def test_on_windows_each_absolute_path_has_an_accepted_form(path, on_windows):
    for generation in (1, 2):
        assert accepted_form(path, generation, windows=True) == on_windows
        assert is_accepted(on_windows, generation, windows=True)
        assert not is_accepted("work", generation, windows=True)
