"""A lost database comes back, and real OpenCode is the judge."""

import json
import random

import pytest

from support.clinic import (
    HISTORY,
    NOTES,
    SHOP,
    WEATHER,
    Clinic,
    delete,
    empty,
    ids_of,
    session_ids,
    tables,
)
from support.real import OpenCode
from support.systems import has_mode


def overwrite(home):
    size = home.database.stat().st_size
    home.wipe_database()
    home.database.write_bytes(random.Random(1).randbytes(size))


def truncate(home):
    home.wipe_database()
    home.database.touch()


LOSSES = {
    "deleted": (lambda home: home.wipe_database(), "database-missing"),
    "truncated": (truncate, "database-missing"),
    "emptied": (empty, "sessions-gone"),
    "overwritten": (overwrite, "database-corrupt"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_every_row_is_back_after_the_database_is_lost(clinic, home, loss):
    damage, code = LOSSES[loss]
    before, ids = tables(home, HISTORY), session_ids(home)
    clinic.run("sync")
    damage(home)

    found = clinic.findings()[code]
    assert (found["severity"], found["fix"]) == ("error", "ocin recover")
    assert set(found["sessions"]) == ids
    untouched = home.checksums()
    assert not clinic.json("recover")["applied"]
    assert home.checksums() == untouched

    clinic.recover()
    assert tables(home, HISTORY) == before
    assert home.sql("PRAGMA integrity_check") == [("ok",)]
    assert home.sql("PRAGMA foreign_key_check") == []


def test_opencode_lists_exports_and_continues_what_was_rebuilt(clinic, home, opencode):
    ids, fix = sorted(session_ids(home)), home.scenario("fix_test")
    before = clinic.transcripts(ids), [clinic.listed(folder) for folder in (SHOP, NOTES)]
    spills = {p: p.read_bytes() for p in home.data.rglob("*") if p.name.startswith("tool_")}
    whole_output = clinic.json("show", home.scenario("long_output"))["messages"]
    clinic.run("sync")
    for path in (*home.data.glob("tool-output/*"), *home.data.glob("shell/*/*")):
        path.unlink()
    home.wipe_database()

    clinic.recover()

    assert (clinic.transcripts(ids), [clinic.listed(f) for f in (SHOP, NOTES)]) == before
    assert clinic.opens(*ids)
    for session_id in (fix, home.scenario("attachments"), home.scenario("revert")):
        assert opencode.export(home, session_id) == home.exports()[session_id]
    assert {path: path.read_bytes() for path in spills} == spills
    alone = clinic.json("show", home.scenario("long_output"), "--source", "~/.local/share/opencode")
    assert alone["messages"] == whole_output
    clinic.continues(fix)


def test_json_files_alone_reach_either_generation(home, opencode):
    clinic, exports = Clinic(home.unpack("1.1.65"), opencode), home.exports()
    assert set(clinic.findings()["json-not-imported"]["sessions"]) == set(exports)

    clinic.recover()

    assert session_ids(home) == set(exports)
    top_level = {id_ for id_, export in exports.items() if "parentID" not in export["info"]}
    assert clinic.listed(SHOP) | clinic.listed(WEATHER) | clinic.listed(NOTES) == top_level
    for session_id, (info, messages) in clinic.transcripts(list(exports)).items():
        assert (info[0], messages[0]) == (200, 200)
        wanted = exports[session_id]["messages"]
        if not opencode.is_v2:
            assert ids_of(messages[1]) == ids_of(wanted)
            assert [m["parts"] for m in messages[1]] == [m["parts"] for m in wanted]
            continue
        held = json.dumps(messages[1])
        for part in (part for message in wanted for part in message["parts"]):
            content = part.get("text") or part.get("state", {}).get("output") or ""
            assert json.dumps(content)[1:-1] in held
    if not opencode.is_v2:
        todos = [json.loads(path.read_text()) for path in home.data.glob("storage/todo/*.json")]
        assert home.sql("SELECT count(*) FROM todo") == [(sum(map(len, todos)),)] != [(0,)]
    clinic.continues(home.scenario("fix_test"))


def test_an_archive_of_1x_fills_a_database_of_2x(home):
    clinic = Clinic(home.unpack("1.19.6"), OpenCode("2.2.5"))
    ids = session_ids(home)
    clinic.run("sync")
    home.wipe_database()

    clinic.recover()

    assert session_ids(home) == ids
    assert clinic.opens(*ids)
    second_api = clinic.opencode.export(home, home.scenario("second_api"))
    assert "I should read the module first." in json.dumps(second_api)


def test_sessions_of_2x_are_named_and_left_out_of_a_database_of_1x(home):
    clinic = Clinic(home.unpack("2.2.5"), OpenCode("1.19.6"))
    clinic.run("sync")
    home.wipe_database()

    done = clinic.run("recover", "--apply", status=2)

    assert "2.x wrote them" in " ".join(done.stdout.split())
    assert not home.database.exists()
    Clinic(home, OpenCode("2.2.5")).recover()


@pytest.fixture
def both(home):
    """A database with both generations, and the two sessions that only its 1.x tables have."""
    clinic = Clinic(home.unpack("v1-then-v2"), OpenCode("2.2.5"))
    only_v1 = "SELECT id FROM session WHERE id NOT IN (SELECT id FROM session_v2)"
    [(deleted,), (later,)] = home.sql(f"{only_v1} ORDER BY time_created")
    return clinic, deleted, later


def test_what_1x_made_after_the_import_reaches_2x_and_a_deletion_stands(both, home):
    clinic, deleted, later = both
    before, ids = tables(home, ("migration", "kv", "session", "message", "part")), session_ids(home)
    assert later not in clinic.listed()
    assert clinic.findings()["v1-not-imported"]["sessions"] == [later]

    assert deleted[-8:] in clinic.recover()["notes"][0]

    assert session_ids(home) == ids | {later}
    assert tables(home, before) == before
    assert later in clinic.listed()
    clinic.continues(later)
    delete(home, later)
    assert clinic.json("recover")["actions"] == []
    clinic.run("restore", deleted, "--apply")
    assert deleted in clinic.listed(WEATHER)


@pytest.mark.parametrize("loss", ["deleted", "emptied", "2.x's tables emptied"])
def test_a_deletion_in_2x_outlasts_a_wipe(both, home, loss):
    clinic, _, later = both
    ids, before = session_ids(home), tables(home, ["session_message"])["session_message"]
    clinic.run("sync")
    LOSSES[loss][0](home) if loss in LOSSES else home.sql("DELETE FROM session_v2")

    clinic.recover()

    assert session_ids(home) == ids | {later}
    after = tables(home, ["session_message"])["session_message"]
    assert [row for row in after if later not in row] == before


def test_a_turn_that_1x_added_after_the_import_reaches_2x(both, home):
    clinic, session_id = both[0], home.scenario("fix_test")
    before = ids_of(clinic.opencode.export(home, session_id)["messages"])
    Clinic(home, OpenCode("1.19.6")).prompt(session_id)
    assert session_id in clinic.findings()["v1-not-imported"]["sessions"]

    clinic.recover()

    after = clinic.opencode.export(home, session_id)["messages"]
    assert ids_of(after)[: len(before)] == before
    assert "The heron." in json.dumps(after[len(before) :])
    clinic.continues(session_id)


def test_without_2x_the_plan_says_what_is_needed(home):
    before = tables(home.unpack("v1-then-v2"))
    assert "--opencode" in " ".join(home.json("recover")["notes"])
    assert "--opencode" in home.run("recover", "--apply", status=2).stdout
    assert tables(home) == before


def test_another_channels_sessions_are_copied_and_its_file_left_alone(clinic, home):
    ids, other = session_ids(home), home.data / "opencode-dev.db"
    home.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    home.database.rename(other)
    original = other.read_bytes()
    assert clinic.listed() == set()
    assert set(clinic.findings()["other-database"]["sessions"]) == ids

    clinic.recover()

    assert session_ids(home) == ids
    assert other.read_bytes() == original
    assert home.scenario("fix_test") in clinic.listed()


def test_only_the_program_knows_that_the_one_database_is_not_its_own(clinic, home):
    ids = session_ids(home)
    home.database.rename(home.data / "opencode-dev.db")
    assert "other-database" not in Clinic(home).findings()

    clinic.recover()

    assert session_ids(home) == ids


def test_a_turn_that_was_undone_does_not_come_back(clinic, home, opencode):
    session_id = home.scenario("revert")
    clinic.run("sync")
    folder = clinic.json("show", session_id)["session"]["directory"]
    clinic.prompt(session_id, folder)  # This deletes the undone turn.
    before = opencode.export(home, session_id)
    clinic.run("sync")
    assert any(message["reverted"] for message in clinic.json("show", session_id)["messages"])
    home.wipe_database()

    clinic.recover()

    assert opencode.export(home, session_id) == before


def test_opencode_is_run_where_it_touches_nothing_of_the_users(clinic, home):
    clinic.run("sync")
    home.wipe_database()
    ours = ("opencode-introspect", "opencode.db", ".cache")

    def others():
        paths = (path for path in home.path.rglob("*") if path.is_file())
        return {p: p.read_bytes() for p in paths if not any(name in str(p) for name in ours)}

    before = others()
    clinic.recover()

    assert others() == before
    assert not (home.archive.parent / "scratch").exists()
    made = [home.database, *home.archive.parent.iterdir(), *home.index.parent.iterdir()]
    assert made and all(has_mode(path, 0o600) for path in made)
