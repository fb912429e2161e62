"""Causes for which real OpenCode shows the symptom before the fix, and none after it."""

import pytest

from support.clinic import NOTES, SHOP, WEATHER, Clinic, delete, session_table, tables
from support.real import OpenCode, sealed
from support.systems import posix_only


def test_a_store_that_opencode_wrote_is_healthy(recorded):
    found = Clinic(recorded).findings()
    found.pop("v1-not-imported", None)  # One store was recorded to have this.

    assert {finding["severity"] for finding in found.values()} == {"info"}


@posix_only
def test_sessions_filed_under_another_project_or_spelling_are_listed_again(clinic, home):
    table, fix, sub = session_table(home), home.scenario("fix_test"), home.scenario("subfolder")
    (home.path / "link").symlink_to(f"{SHOP}/src")
    home.sql(f"UPDATE {table} SET directory = '/home/dev/link/' WHERE id = ?", sub)
    home.sql(
        f"UPDATE {table} SET project_id = (SELECT id FROM project WHERE worktree = ?) WHERE id = ?",
        *(WEATHER, fix),
    )
    assert fix not in clinic.listed()
    before = tables(home)

    found = clinic.findings()
    assert found["project-mismatch"]["sessions"] == [fix]
    assert found["directory-spelling"]["sessions"] == [sub]
    clinic.recover()
    assert home.sql(f"SELECT directory, path FROM {table} WHERE id = ?", sub) == [
        (f"{SHOP}/src", "src")
    ]
    clinic.run("undo", "--apply")
    assert tables(home) == before

    clinic.recover()
    assert {fix, sub} <= clinic.listed()


@pytest.mark.parametrize(
    "change",
    ["git remote add origin git@Example.com:acme/shop.git", "rm -rf .git"],
    ids=["remote added", "repository removed"],
)
def test_doctor_reports_a_new_project_id_only_if_opencode_does_not_adopt(clinic, home, change):
    fix = home.scenario("fix_test")
    sealed(home, f"cd {SHOP}; {change}")
    marks = {path: path.read_bytes() for path in home.path.glob("code/*/.git/opencode")}

    reported = "project-mismatch" in clinic.findings()

    assert {path: path.read_bytes() for path in home.path.glob("code/*/.git/opencode")} == marks
    assert reported == (fix not in clinic.listed())
    if reported:
        clinic.recover()
        assert fix in clinic.listed()


def test_opencode_itself_adopts_a_folder_that_became_a_repository(clinic, home):
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first"
    sealed(home, f"cd {NOTES}; git init -q; {commit}")

    assert "project-mismatch" not in clinic.findings()
    assert home.scenario("non_ascii") in clinic.listed(NOTES)


def test_the_sessions_of_a_renamed_folder_continue_after_move(clinic, home):
    fix, new = home.scenario("fix_test"), "/home/dev/code/the store"
    (home.path / "code/shop").rename(home.path / "code/the store")

    found = clinic.findings()["directory-missing"]
    assert (found["severity"], found["fix"]) == ("warning", f"ocin move {SHOP} '{new}'")
    assert {fix, home.scenario("subfolder")} <= set(found["sessions"])
    clinic.run("move", SHOP, new, "--apply")

    assert "directory-missing" not in clinic.findings()
    assert clinic.json("move", SHOP, new)["actions"] == []
    assert fix in clinic.listed(new)
    clinic.continues(fix, new)


def edit(table, where, value):
    first = f"SELECT rowid FROM {table} WHERE session_id = ?1 AND {where} LIMIT 1"
    return f"UPDATE {table} SET data = {value} WHERE rowid = ({first})"


TEXT_PART, REPLY = "data ->> 'type' = 'text'", "data ->> 'role' = 'assistant'"
FAULTS = {
    "1.19.6": {
        "fix_test": edit("part", "data ->> 'type' = 'tool'", "json_remove(data, '$.state.time')"),
        "fork": edit("message", REPLY, "json_remove(data, '$.parentID', '$.agent')"),
        "subagent": edit("part", TEXT_PART, "json_set(data, '$.type', 'hologram')"),
        "long_output": edit("part", TEXT_PART, "substr(data, 1, 12)"),
        "attachments": edit("message", "1", "'not JSON'"),
        "compaction": edit("message", REPLY, "json_set(data, '$.cost', 'free')"),
        "aborted": edit("part", TEXT_PART, "json_set(data, '$.synthetic', 'yes')"),
        "renamed": """UPDATE session SET permission = '{"bash":"deny"}' WHERE id = ?1""",
        "user_shell": "UPDATE session SET directory = 'code/weather' WHERE id = ?1",
        "provider_error": "UPDATE session SET model = '{broken' WHERE id = ?1",
    },
    "2.2.5": {
        "fix_test": edit("session_message", "type = 'assistant'", "json_remove(data, '$.model')"),
        "fork": edit("session_message", "type = 'user'", "json_remove(data, '$.text')"),
        "long_output": edit("session_message", "type = 'assistant'", "'not JSON'"),
        "compaction": edit(
            "session_message", "type = 'compaction'", "json_remove(data, '$.summary')"
        ),
        "subagent": edit(
            "session_message", "type = 'assistant'", "json_set(data, '$.content[0].type', 'x')"
        ),
        "attachments": "UPDATE session_message SET type = 'x' WHERE session_id = ?1 AND seq > 4",
        "user_shell": "UPDATE session_v2 SET directory = 'code/weather' WHERE id = ?1",
        "provider_error": "UPDATE session_v2 SET model = '{broken' WHERE id = ?1",
    },
}


def test_records_that_opencode_refuses_are_mended_without_any_archive(clinic, home, opencode):
    faults = {home.scenario(name): sql for name, sql in FAULTS[opencode.version].items()}
    if not opencode.is_v2:
        home.sql("DELETE FROM event")  # It would have sound copies.
    for session_id, sql in faults.items():
        home.sql(sql, session_id)
    answers = clinic.transcripts(list(faults))
    assert [id_ for id_, pair in answers.items() if {status for status, _ in pair} == {200}] == []
    before = tables(home)

    assert set(clinic.findings()["unreadable-record"]["sessions"]) == set(faults)
    clinic.recover()
    clinic.run("undo", "--apply")
    assert tables(home) == before

    clinic.recover()
    assert clinic.opens(*faults)
    assert home.scenario("user_shell") in clinic.listed(WEATHER)


def test_a_counter_that_fell_behind_is_raised(clinic, home):
    fix = home.scenario("fix_test")
    home.sql("UPDATE event_sequence SET seq = 1 WHERE aggregate_id = ?", fix)
    assert clinic.findings()["unreadable-record"]["sessions"] == [fix]

    clinic.recover()

    clinic.continues(fix)


def test_undo_keeps_a_restored_session_that_was_continued(clinic, home, opencode):
    fix, other = home.scenario("fix_test"), home.scenario("revert")
    clinic.run("sync")
    for session_id in (fix, other):
        delete(home, session_id)
    clinic.run("restore", fix, other, "--apply")
    clinic.prompt(fix)
    continued = [row for rows in tables(home).values() for row in rows if fix in row]

    assert fix[-8:] in clinic.json("undo", "--apply")["notes"][0]

    after = [row for rows in tables(home).values() for row in rows]
    assert [row for row in after if fix in row] == continued
    assert [row for row in after if other in row] == []


def test_an_opencode_that_is_older_than_the_database_is_named(home):
    found = Clinic(home.unpack("2.2.5"), OpenCode("1.19.6")).findings()["schema-newer"]

    assert found["severity"] == "error"
    assert "Use 2.2.5" in found["message"]


def test_a_subagent_that_stayed_in_the_old_project_is_filed_with_its_parent(clinic):
    home, table = clinic.home, session_table(clinic.home)
    parent = home.scenario("subagent")
    home.sql(
        f"""UPDATE {table} SET (project_id, directory) =
            (SELECT id, worktree FROM project WHERE worktree = ?) WHERE id = ?""",
        *(WEATHER, parent),
    )
    children = f"SELECT id, directory FROM {table} WHERE parent_id = ?"
    [(child, _)] = home.sql(children, parent)
    finding = clinic.findings()["subagent-left-behind"]
    assert (finding["severity"], finding["sessions"]) == ("warning", [child])
    clinic.recover()
    assert home.sql(children, parent) == [(child, WEATHER)]
    assert clinic.opens(child)


@pytest.mark.parametrize("edit", ["json_remove(data, ?)", "json_set(data, ?, NULL)"])
def test_diffs_that_the_user_removed_are_not_brought_back(home, edit):
    home.unpack("1.19.6").run("sync")
    has_diffs = "SELECT id FROM message WHERE json_array_length(data, '$.summary.diffs')"
    [(prompt,), *_] = home.sql(has_diffs)
    home.sql(f"UPDATE message SET data = {edit} WHERE id = ?", "$.summary.diffs", prompt)
    home.run("recover", "--apply")
    assert home.sql("SELECT data -> '$.summary.diffs' FROM message WHERE id = ?", prompt) == [
        ("[]",)
    ]
