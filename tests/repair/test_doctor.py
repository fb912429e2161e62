"""What doctor says, with no OpenCode installed."""

import json
import os
import unicodedata
from pathlib import Path

import pytest

from opencode_introspect import History
from opencode_introspect.apps.opencode.inspection import record_scan
from opencode_introspect.apps.opencode.processes import UNKNOWN_PID
from opencode_introspect.apps.opencode.projects import remote_id
from opencode_introspect.install import host_paths
from support.clinic import Clinic, delete, empty, findings, garble, session_ids, tables
from support.real import OpenCode
from support.systems import posix_only
from support.writer import Writer, bash


@pytest.fixture
def folder(home):
    (home.path / "work").mkdir()
    return (home.path / "work").resolve().as_posix()


def talk(writer, folder, count=1, **columns):
    ids = [writer.session(f"Talk {n}", folder, **columns) for n in range(count)]
    for session_id in ids:
        writer.prompt(session_id, "Hello")
        writer.reply(session_id, "Hi")
    return ids


def test_it_counts_what_is_there_and_changes_nothing(home, writer, folder):
    talk(writer, folder, 3)
    before = home.checksums()

    found = home.json("doctor")

    assert found["counts"] == {"sessions": 3, "messages": 6, "parts": 6}
    assert [(f["code"], f["severity"]) for f in found["findings"]] == [("archiving-off", "info")]
    pid = UNKNOWN_PID if os.name == "nt" else os.getpid()
    assert (found["running"], found["archive"]) == ([pid], None)
    assert home.checksums() == before
    assert not home.archive.exists()
    home.run("sync")
    assert "3 sessions, synced just now" in " ".join(home.run("doctor").stdout.split())


def test_with_no_data_at_all_it_says_where_it_looked(home):
    assert "Found no OpenCode data" in home.run("doctor", status=2).stderr


@posix_only
def test_it_reads_a_given_source_and_leaves_no_trace(home):
    home.unpack("v1-then-v2").data.rename(home.path / "elsewhere")

    found = findings(home, "--source", home.path / "elsewhere")["v1-not-imported"]

    assert found["fix"].startswith("OPENCODE_DB=")
    assert not (home.archive.parent.exists() or home.index.parent.exists())
    assert "--source" in home.run("recover", "--source", "elsewhere", status=2).stderr


@pytest.mark.parametrize("noticed_by", [(), ("list", "-n", "1")], ids=["unnoticed", "noticed"])
@pytest.mark.parametrize("wipe", ["tables", "session rows only", "messages only"])
def test_a_wipe_is_told_from_the_deletion_before_it(home, noticed_by, wipe):
    home.unpack("1.19.6").run("sync")
    delete(home, deleted := home.scenario("revert"))
    home.run("sync")
    assert findings(home)["sessions-gone"]["severity"] == "info"
    assert deleted[-8:] in home.json("recover", "--apply")["notes"][0]
    before = tables(home, ("session", "message", "part"))

    if wipe == "tables":
        empty(home)
    elif wipe == "messages only":
        home.sql("DELETE FROM message")
    else:
        home.sql("PRAGMA foreign_keys = OFF; DELETE FROM session")
    if noticed_by:
        home.run(*noticed_by)

    assert findings(home)["sessions-gone"]["severity"] == "error"
    home.run("recover", "--apply")
    assert tables(home, before) == before
    assert home.json("recover")["actions"] == []


def test_a_new_database_that_is_already_in_use_gets_the_old_sessions_too(home, writer, folder):
    old = talk(writer, folder, 4)
    home.run("sync")
    home.sql("DELETE FROM session")
    new = talk(writer, folder, 6)
    home.run("sync")

    home.run("restore", old[0], "--apply")
    home.run("recover", "--apply")

    assert session_ids(home) == {*old, *new}
    delete(home, old[1])
    assert home.json("recover")["actions"] == []


@pytest.mark.parametrize(("held", "deleted"), [(1, 1), (10, 6)])
def test_deleting_sessions_is_no_wipe(home, writer, folder, held, deleted):
    ids = talk(writer, folder, held)
    home.sql("UPDATE migration SET time_completed = 1")
    home.run("sync")
    for session_id in ids[:deleted]:
        delete(home, session_id)

    for _ in ("unnoticed", "noticed"):
        found = findings(home)["sessions-gone"]
        assert (found["severity"], set(found["sessions"])) == ("info", set(ids[:deleted]))
        home.run("sync")


def test_json_sessions_of_a_skipped_project_come_back_and_a_deleted_one_does_not(home):
    home.unpack("upgraded")
    old = dict(home.sql("SELECT id, directory FROM session WHERE version = '1.1.65'"))
    skipped = {id_ for id_, directory in old.items() if directory.endswith("notes")}
    deleted = next(id_ for id_, directory in old.items() if directory.endswith("src"))
    for session_id in (*skipped, deleted):
        delete(home, session_id)

    found = [f for f in home.json("doctor", status=1)["findings"] if f["code"].startswith("json")]
    assert [(f["severity"], set(f["sessions"])) for f in found] == [
        ("error", skipped),
        ("info", {deleted}),
    ]
    home.run("recover", "--apply")

    assert set(old) - session_ids(home) == {deleted}


def test_a_new_file_into_which_opencode_imported_the_json_files_again_is_a_wipe(home):
    home.unpack("upgraded")
    with home.connect() as db:
        [(old,)] = db.execute("SELECT min(id) FROM session WHERE version = '1.1.65'")
        later = Writer(db, now=1_798_799_000_000).prompt(old, "Still with me?")
    home.run("sync")
    before = tables(home, ("message", "part"))
    home.sql("DELETE FROM session WHERE version != '1.1.65'")
    home.sql("DELETE FROM message WHERE id = ?", later)
    home.sql("UPDATE session SET time_updated = time_created + 9000 WHERE id = ?", old)
    assert findings(home)["sessions-gone"]["sessions"] == [old]  # The rest pass for deleted.
    home.sql("DELETE FROM __drizzle_migrations; UPDATE migration SET time_completed = 1799e9")

    home.run("recover", "--apply")

    assert tables(home, before) == before
    assert home.json("recover")["actions"] == []


def test_messages_that_outlived_their_session_file_get_a_stand_in(home):
    fix = home.unpack("1.1.65").scenario("fix_test")
    next(home.data.glob(f"storage/session/*/{fix}.json")).unlink()
    home.with_empty_database().run("recover", "--apply")

    [(title, directory)] = home.sql("SELECT title, directory FROM session WHERE id = ?", fix)
    assert title.startswith("Recovered: ")
    assert directory == "/home/dev/code/shop"
    [(messages,)] = home.sql("SELECT count(*) FROM message WHERE session_id = ?", fix)
    assert messages == len(home.exports()[fix]["messages"])
    assert "unreadable-record" not in findings(home)


def test_the_oldest_json_files_are_completed(home, folder):
    store = home.data / "project/work/storage/session"
    reply = {"path": {"cwd": folder, "root": folder}, "modelID": "m", "providerID": "p", "cost": 1}
    call = {"state": "result", "toolCallId": "c", "toolName": "bash", "args": {}, "result": "ok"}
    files = {
        "info/ses_old": {"id": "ses_old", "title": "Old", "time": {"created": 5, "updated": 9}},
        "message/ses_old/msg_1": {"id": "msg_1", "role": "user", "time": {"created": 5}},
        "part/ses_old/msg_1/prt_1": {"id": "prt_1", "type": "text", "text": "Hello"},
        "message/ses_old/msg_2": {
            "id": "msg_2",
            "role": "assistant",
            "metadata": {"time": {"created": 7}, "assistant": reply},
            "parts": [{"type": "tool-invocation", "toolInvocation": call}],
        },
    }
    for name, content in files.items():
        (store / name).parent.mkdir(parents=True, exist_ok=True)
        (store / f"{name}.json").write_text(json.dumps(content))

    home.with_empty_database().run("recover", "--apply")

    assert home.sql("SELECT directory FROM session") == [(folder,)]
    said = "SELECT data ->> 'parentID', data ->> '$.model.modelID', data ->> 'cost' FROM message"
    assert home.sql(f"{said} ORDER BY id") == [(None, "m", None), ("msg_1", None, 1)]
    assert home.sql("SELECT data ->> '$.state.output' FROM part ORDER BY message_id")[1] == ("ok",)
    assert "unreadable-record" not in findings(home)


@pytest.mark.parametrize("sound_copy", ["archive", "event log"])
def test_a_sound_copy_comes_before_mending(home, sound_copy):
    home.unpack("1.19.6")
    [(part_id, original)] = home.sql(
        "SELECT id, data FROM part WHERE data ->> 'type' = 'text' LIMIT 1"
    )
    if sound_copy == "archive":
        home.sql("DELETE FROM event")
        home.run("sync")
    home.sql("""UPDATE part SET data = replace(data, '"text":', '"tixt":') WHERE id = ?""", part_id)

    home.run("recover", "--apply")

    [(mended,)] = home.sql("SELECT data FROM part WHERE id = ?", part_id)
    assert json.loads(mended) == json.loads(original)
    with History.open() as history:
        [(session_id,)] = home.sql("SELECT session_id FROM part WHERE id = ?", part_id)
        stored = history._run(lambda workspace: workspace.stored(session_id))
    assert any(b'"tixt":' in record.body for record in stored.records)


def test_a_part_type_of_a_later_release_is_no_fault(home, writer, folder):
    [session_id] = talk(writer, folder, version="1.20.0")
    writer.reply(session_id, {"type": "hologram"})

    assert "unreadable-record" not in findings(home)


@pytest.mark.parametrize("spelling", ["{}/", "{}/../café", "decomposed", "backslashes"])
def test_each_spelling_of_a_folder_becomes_opencodes(home, writer, spelling):
    (home.path / "café").mkdir()
    right = (home.path / "café").resolve().as_posix()
    forms = {
        "decomposed": unicodedata.normalize("NFD", right),
        "backslashes": right.replace("/", "\\"),
    }
    talk(writer, forms.get(spelling, spelling.format(right)))

    assert findings(home)["directory-spelling"]["severity"] == "error"
    home.run("recover", "--apply")

    assert home.sql("SELECT directory FROM session") == [(right,)]


def test_every_spelling_of_a_remote_gives_one_project():
    urls = [
        "https://Host.example/a/b.git",
        "git@host.example:a/b",
        "ssh://git@host.example:22/a/b/",
    ]
    assert (
        len({remote_id(url) for url in urls} - {None}) == len({remote_id(url) for url in urls}) == 1
    )
    assert {remote_id(url) for url in ("", "/srv/b.git", "file:///srv/b.git")} == {None}


def test_it_says_why_one_session_is_not_seen(home, writer, folder):
    oldest, archived, *_, newest = talk(writer, folder, 101)
    [child] = talk(writer, folder, parent_id=newest)
    [orphan] = talk(writer, folder, parent_id="ses_nowhere")
    home.sql("UPDATE session SET time_archived = 5 WHERE id = ?", archived)

    assert findings(home)["hidden-by-list-limit"]["sessions"] == [oldest]
    assert findings(home, oldest)["hidden-by-list-limit"]["fix"].endswith(f"--session {oldest}")
    assert list(findings(home, newest[-8:])) == ["visible"]
    assert list(findings(home, child)) == ["subagent"]
    assert findings(home, orphan)["orphan-parent"]["fix"] == f"ocin show {orphan}"
    home.run(*findings(home, archived)["hidden-archived"]["fix"].split()[1:], "--apply")
    assert "hidden-archived" not in findings(home)
    assert "No session is named" in home.run("doctor", "nonesuch", status=2).stderr


def test_a_subagents_lost_parent_can_be_restored(home, writer, folder):
    parent, _ = talk(writer, folder, 2)
    talk(writer, folder, parent_id=parent)
    home.run("sync")
    home.sql("DELETE FROM session WHERE id = ?", parent)

    home.run(*findings(home)["orphan-parent"]["fix"].split()[1:], "--apply")

    assert "orphan-parent" not in findings(home)


def test_an_open_tool_call_matters_only_once_opencode_is_gone(home, writer, folder):
    [session_id] = talk(writer, folder)
    state = {"status": "running", "input": {}, "time": {"start": 1}}
    writer.reply(session_id, bash("sleep 9") | {"state": state})
    assert "unfinished-tool-call" not in findings(home)

    writer.db.close()

    assert findings(home)["unfinished-tool-call"]["sessions"] == [session_id]


def test_the_id_wrap_matters_only_to_an_old_opencode(home, writer, folder):
    writer.now = 1_786_706_000_000
    before = talk(writer, folder, version="1.18.14")
    writer.now = 1_786_706_400_000
    talk(writer, folder, version="1.18.14")
    assert findings(home)["id-wrap"]["sessions"] == before

    talk(writer, folder, version="1.18.15")

    assert "id-wrap" not in findings(home)


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO migration VALUES ('20280101000000_next', 1)",
        "DELETE FROM part; ALTER TABLE part ADD COLUMN owner TEXT NOT NULL",
    ],
)
def test_an_unknown_schema_is_read_and_never_written(home, change):
    home.unpack("1.19.6").run("sync")
    delete(home, fix := home.scenario("fix_test"))
    home.sql(change)
    before = tables(home)

    assert findings(home)["schema-newer"]["severity"] == "warning"
    for command in (["recover"], ["restore", fix], ["move", "/home/dev/code/shop", "."]):
        assert "Upgrade ocin" in home.run(*command, "--apply", status=2).stderr
    assert tables(home) == before


def test_a_large_event_log_and_a_large_wal_are_explained(home, writer, folder):
    [session_id] = talk(writer, folder)
    writer.db.execute("""INSERT INTO event_sequence VALUES (?1, 300, NULL)""", (session_id,))
    rows = [(f"evt_{n}", session_id, n, "x" * 10_000) for n in range(300)]
    writer.db.executemany("INSERT INTO event VALUES (?, ?, ?, 'message.updated.1', ?)", rows)
    writer.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    assert "about 3.0" in findings(home)["event-bloat"]["message"]

    os.truncate(f"{home.database}-wal", 257_000_000)

    assert findings(home)["wal-large"]["severity"] == "warning"


def test_damage_that_no_read_meets_is_found_by_deep_and_fixed_with_no_opencode(home):
    home.unpack("1.19.6").run("sync")
    before = tables(home, ("session", "message", "part", "migration"))
    damaged = garble(home, "event_aggregate_type_seq_idx")

    assert "database-corrupt" not in findings(home)
    assert "ocin salvage" in findings(home, "--deep")["database-corrupt"]["message"]
    home.run("recover", "--apply")

    assert tables(home, before) == before
    assert [p.read_bytes() for p in home.data.glob("opencode.db.corrupt-????????-??????")] == [
        damaged
    ]
    home.run("undo", "--apply")
    assert home.database.read_bytes() == damaged


def test_a_file_whose_tables_were_all_dropped_is_worth_salvaging(home):
    for name in tables(home.unpack("1.19.6")):
        home.sql(f"PRAGMA foreign_keys = OFF; DROP TABLE {name}")

    assert "ocin salvage" in findings(home)["database-corrupt"]["message"]


def test_the_plan_for_a_wal_without_a_database_renames_only_the_wal(home, writer, folder):
    talk(writer, folder, 2)
    wal = Path(f"{home.database}-wal").read_bytes()
    writer.db.close()
    home.database.unlink()
    Path(f"{home.database}-wal").write_bytes(wal)

    plan = " ".join(home.run("recover").stdout.split())

    assert "Rename the WAL that the missing database left. It is not deleted." in plan
    assert "Rename the missing database" not in plan


def test_a_wal_beside_an_empty_database_is_salvaged_before_anything_opens_it(home, writer, folder):
    ids = talk(writer, folder, 2)
    wal = Path(f"{home.database}-wal").read_bytes()
    writer.db.close()
    home.database.write_bytes(b"")
    Path(f"{home.database}-wal").write_bytes(wal)

    assert "ocin salvage" in findings(home)["database-missing"]["message"]
    assert "--opencode" in home.run("recover", "--apply", status=2).stderr
    assert Path(f"{home.database}-wal").read_bytes() == wal
    Clinic(home, OpenCode("1.19.6")).run("recover", "--apply")

    assert session_ids(home) == set(ids)
    assert [path.read_bytes() for path in home.data.glob("*.replaced-*-wal")] == [wal]


def test_the_demo_is_healthy_and_offers_no_fix(home):
    found = findings(home, "--demo").values()

    assert {(finding["severity"], finding["fix"]) for finding in found} <= {("info", None)}


def test_automatic_archiving_that_has_stopped_is_a_warning(home, writer, folder):
    plugin = home.path / ".config/opencode/plugins"
    talk(writer, folder)
    home.run("install", "plugin", "--apply")
    assert list(plugin.iterdir())
    assert not {"archiving-off", "archiving-stopped"} & findings(home).keys()

    receipt = Path(host_paths.receipt())
    kept = json.loads(receipt.read_text())
    receipt.write_text(json.dumps(kept | {"programs": dict.fromkeys(kept["programs"], "/no/ocin")}))

    assert findings(home)["archiving-stopped"]["severity"] == "warning"


def test_after_a_new_turn_only_the_written_sessions_are_checked_again(home, writer, monkeypatch):
    def unreadable():
        with History.open() as history:
            findings = history.doctor().findings
        return {s for f in findings if f.code == "unreadable-record" for s in f.sessions}

    def break_prompt(session):
        home.sql("UPDATE part SET data = '{' WHERE session_id = ?", session)

    untouched, mended, broken = sessions = [writer.session() for _ in range(3)]
    for session in sessions:
        writer.prompt(session, "Fix the test.")
        for _ in range(3):  # Enough to keep the sessions' parts in different pages.
            writer.prompt(writer.session(), "Fix the other test. " * 150)
    break_prompt(untouched)
    break_prompt(mended)
    home.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    os.utime(home.database, (0, 0))  # A file that changed a moment ago is never trusted.
    assert unreadable() == {untouched, mended}

    home.sql("DELETE FROM part WHERE session_id = ?", mended)
    break_prompt(broken)
    with monkeypatch.context() as patch:
        patch.delattr(record_scan, "scan")
        assert unreadable() == {untouched, broken}

    home.sql("DELETE FROM part WHERE session_id = ?", untouched)
    home.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    assert unreadable() == {broken}


def test_damage_that_comes_with_a_new_turn_and_a_checkpoint_is_found(home, writer, folder):
    garbled, *_, last = talk(writer, folder, 3)
    # The new turn's rows will be far from the damaged ones.
    home.sql("UPDATE part SET rowid = rowid + 100000 WHERE session_id = ?", last)
    home.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    home.run("doctor")

    writer.prompt(last, "One more")
    # This keeps each row's length and time, as damage does.
    home.sql("UPDATE part SET data = replace(data, '{', '?') WHERE session_id = ?", garbled)
    home.sql("PRAGMA wal_checkpoint(TRUNCATE)")

    with History.open() as history:
        found = [f for f in history.doctor().findings if f.code == "unreadable-record"]
    assert [finding.sessions for finding in found] == [(garbled,)]
