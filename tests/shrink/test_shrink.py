"""`shrink` says where the space goes, and frees only what OpenCode does not need."""

import json
import os
import random

import pytest

from support.bloat import DIFFS, add_diffs, add_free_pages, add_snapshot_file, contents
from support.clinic import delete, findings, garble
from support.home import rounds
from support.systems import has_mode, posix_only


def uses(report):
    return {use["kind"]: use for use in report["space"]}


def test_the_plan_says_where_the_space_goes_and_changes_nothing(bloated):
    add_free_pages(bloated)
    add_snapshot_file(bloated, "global/objects/pack/tmp_pack_a")
    before = bloated.checksums()

    plan = bloated.json("shrink")
    text = " ".join(bloated.run("shrink").stdout.split())

    assert bloated.checksums() == before
    assert not bloated.archive.exists()
    assert not plan["applied"]
    assert [step["kind"] for step in plan["actions"]] == ["delete", "salvage", "trim", "compact"]
    on_disk = sum(file.stat().st_size for file in before)
    assert sum(use["size"] for use in plan["space"]) == on_disk
    freed = {kind for kind, use in uses(plan).items() if use["reclaimable"]}
    assert freed == {"event-diffs", "free-pages", "snapshot-leftovers"}
    assert uses(plan).keys() >= {"history", "diffs", "events", "spill-files"}
    assert plan["largest"][0]["id"] == bloated.scenario("fix_test")
    assert "`ocin undo` cannot bring back" in text
    assert "This needs about" in text
    assert bloated.json("shrink", "--apply")["freed"] == pytest.approx(plan["freed"], rel=0.03)


def test_repeated_diffs_go_and_every_other_row_stays(home):
    session_id = add_diffs(home.unpack("1.19.6"), lines=24_000)
    home.sql("INSERT INTO credential VALUES ('c', NULL, 'key', 'hunter2', NULL, NULL, 1, 1, 1)")
    home.database.chmod(0o640)
    size, rows = home.database.stat().st_size, contents(home)
    bloat = findings(home)["event-bloat"]
    messages = home.json("show", session_id, "--source", home.data)["messages"]

    done = home.json("shrink", "--apply")

    assert bloat["fix"] == "ocin shrink"
    assert f"free about {done['freed'] / 1e6:.0f} MB" in bloat["message"]
    assert home.database.stat().st_size < size / 7
    assert contents(home) == rows
    assert home.sql(f"SELECT max(length(data -> '{DIFFS}')) FROM event")[0][0] < 2000
    assert home.sql("PRAGMA journal_mode") == [("wal",)]
    assert has_mode(home.database, 0o640)
    assert not list(home.data.glob(".ocin*"))
    assert home.archive.stat().st_size < 2_000_000  # It has the diff once, compressed.
    assert "gone" not in {session["state"] for session in home.sessions().values()}
    assert home.json("show", session_id)["messages"] == messages
    assert not findings(home).keys() & {"event-bloat", "sessions-gone"}
    assert home.json("recover")["actions"] == []
    assert home.json("shrink", "--apply")["actions"] == []


@pytest.mark.parametrize("seed", rounds(2))
def test_only_the_diffs_are_emptied_whatever_an_event_looks_like(home, seed):
    chance, expected = random.Random(seed), {}
    session_id = home.unpack("1.19.6").scenario("fix_test")
    decoys = ['"diffs":[{', '"deletions":0}]', "\\", '"', "}]}}}", "é🦆\n", "x" * 3000]

    def text():
        return "".join(chance.choices(decoys, k=chance.choice([0, 3, 20])))

    def shuffled(**fields):
        return dict(chance.sample(list(fields.items()), len(fields)))

    with home.connect() as db, db:
        for number in range(150):
            diffs = [
                shuffled(file=text(), patch="y" * 2000 + text(), additions=1, deletions=2)
                for _ in range(chance.randint(1, 3))
            ]
            summary = shuffled(title=text(), diffs=diffs)
            info = shuffled(summary=summary, system=text(), format={"list": [{"a": text()}]})
            separators = chance.choice([(",", ":"), (", ", ": ")])
            data = json.dumps({"info": info}, separators=separators, ensure_ascii=False)
            kind = chance.choice(["message.updated.1", "session.updated.1", "unknown.1"])
            row = (f"evt_{number}", session_id, 1000 + number, kind, data)
            db.execute("INSERT INTO event VALUES (?, ?, ?, ?, ?)", row)
            if kind != "unknown.1":
                summary["diffs"] = []
            expected[row[0]] = {"info": info}
        broken = '{"info":{"summary":{"diffs":[{"patch":"' + "z" * 9000
        row = ("broken", session_id, 2000, "message.updated.1", broken)
        db.execute("INSERT INTO event VALUES (?, ?, ?, ?, ?)", row)

    home.run("shrink", "--apply")

    events = dict(home.sql("SELECT id, data FROM event WHERE seq >= 1000"))
    assert events.pop("broken") == broken
    assert {key: json.loads(data) for key, data in events.items()} == expected


def test_a_deleted_session_is_salvaged_before_its_pages_go(home):
    session_id = home.unpack("bulk").sql("SELECT id FROM session WHERE parent_id IS NULL")[0][0]
    parts = len(home.sql("SELECT id FROM part WHERE session_id = ?", session_id))
    delete(home, session_id)
    add_free_pages(home, 0)

    home.run("shrink", "--apply")

    assert session_id.encode() not in home.database.read_bytes()
    assert home.json("recover")["actions"] == []
    home.run("restore", session_id, "--apply")
    assert len(home.sql("SELECT id FROM part WHERE session_id = ?", session_id)) > parts * 0.8


def test_rows_that_a_crash_left_only_in_the_wal_are_kept(bloated):
    with bloated.connect() as db:
        db.execute("UPDATE session SET title = 'Only in the WAL'")
        files = {file: file.read_bytes() for file in bloated.data.glob("opencode.db*")}
    for file, data in files.items():
        file.write_bytes(data)

    bloated.run("shrink", "--apply")

    assert bloated.sql("SELECT DISTINCT title FROM session") == [("Only in the WAL",)]


def test_what_a_plugin_added_to_the_database_still_works(bloated):
    bloated.sql(
        """CREATE TABLE "odd name" (n INTEGER PRIMARY KEY AUTOINCREMENT, twice AS (n * 2));
        CREATE TABLE pairs (a PRIMARY KEY, b) WITHOUT ROWID;
        CREATE VIRTUAL TABLE words USING fts5(body);
        CREATE VIEW titles AS SELECT title FROM session;
        CREATE TRIGGER counted AFTER INSERT ON pairs
            BEGIN INSERT INTO "odd name" (n) VALUES (NULL); END;
        INSERT INTO pairs VALUES (1, 2), (3, 4); DELETE FROM "odd name" WHERE n = 2;
        INSERT INTO words VALUES ('grey heron'); PRAGMA user_version = 7"""
    )
    schema = "SELECT type, name, sql FROM sqlite_schema ORDER BY name"
    before = bloated.sql(schema)

    assert bloated.json("shrink", "--apply", "--older-than", "1h")["applied"]

    assert bloated.sql(schema) == before
    assert bloated.sql("PRAGMA integrity_check; PRAGMA user_version") == [("ok",), (7,)]
    assert bloated.sql("SELECT body FROM words('heron')") == [("grey heron",)]
    bloated.sql("INSERT INTO pairs VALUES (5, 6)")
    assert bloated.sql('SELECT * FROM "odd name"') == [(1, 2), (3, 6)]


@posix_only
def test_a_database_behind_the_users_own_link_stays_where_it_is(bloated):
    elsewhere = bloated.database.rename(bloated.path / "elsewhere.db")
    bloated.database.symlink_to(elsewhere)

    bloated.run("shrink", "--apply")

    assert bloated.database.readlink() == elsewhere
    assert elsewhere.stat().st_size < 2_000_000


@posix_only
@pytest.mark.parametrize("store", ["1.1.65", "2.2.5"])
def test_only_gits_old_temporary_files_leave_the_snapshots(home, store):
    home.unpack(store)
    garbage = ["global/objects/pack/tmp_pack_a", "project/worktree/objects/pack/tmp_idx_b"]
    garbage = [add_snapshot_file(home, name) for name in garbage]
    kept = [
        add_snapshot_file(home, "global/objects/pack/pack-1.pack"),
        add_snapshot_file(home, "global/objects/pack/tmp_pack_in_use", days_old=0),
        add_snapshot_file(home, "../../outside/objects/pack/tmp_pack_c").resolve(),
    ]
    (home.data / "snapshot/linked").symlink_to(kept[-1].parents[2])
    finding = findings(home)["snapshot-garbage"]
    assert (finding["fix"], "2.0 MB" in finding["message"]) == ("ocin shrink", True)

    assert home.json("shrink", "--apply")["freed"] == 2_000_000

    assert [file for file in garbage + kept if file.exists()] == kept
    assert "snapshot-garbage" not in findings(home)


def test_undo_after_a_shrink_does_not_reverse_the_repair_before_it(bloated):
    session_id = bloated.scenario("renamed")
    bloated.run("sync")
    delete(bloated, session_id)
    bloated.run("restore", session_id, "--apply")
    bloated.run("shrink", "--apply")
    rows = contents(bloated)

    assert "cannot bring back" in bloated.run("undo", "--apply").stdout

    assert contents(bloated) == rows
    assert "`restore`" in bloated.json("undo")["actions"][0]["message"]


def test_a_damaged_or_unknown_database_is_left_alone(bloated):
    bloated.sql("INSERT INTO migration VALUES ('29990101_future', 1)")
    assert "Upgrade ocin" in bloated.run("shrink", "--apply", status=2).stderr
    bloated.sql("DELETE FROM migration WHERE id = '29990101_future'")

    for name in ("part_message_id_id_idx", "part"):
        damaged = garble(bloated, name)
        error = bloated.run("shrink", "--apply", status=2).stderr
        assert "ocin recover" in error or "ocin doctor --deep" in error
        assert bloated.database.read_bytes() == damaged
        assert not list(bloated.data.glob(".ocin*"))


def test_bad_options_are_refused(bloated):
    before = bloated.checksums()
    for options in (["--older-than", "soon"], ["--older-than", ""], ["--work-dir", "nowhere"]):
        bloated.run("shrink", "--apply", *options, status=2)
    assert bloated.checksums() == before


def test_with_only_claude_code_there_is_nothing_to_do(home):
    home.unpack("claude-2.1.358").run("sync", status=None)
    for options in ([], ["--apply", "--older-than", "1d"]):
        text = home.run("shrink", *options).stdout
        assert "works only on OpenCode's data" in text
        assert text.endswith("Nothing to do.\n")
    assert not os.path.exists(home.data)
