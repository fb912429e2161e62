"""The first sync of many sessions, in which worker processes archive and index together."""

import json
import shutil
from contextlib import closing

import apsw
import pytest

from opencode_introspect import History
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.archive import new_sessions, sync
from opencode_introspect.errors import StorageError
from opencode_introspect.index import update
from opencode_introspect.index.follow_up import IndexingFollowUp
from opencode_introspect.support import folders, parallel


def use_workers(monkeypatch):
    monkeypatch.setattr(sync, "_SESSIONS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(parallel, "cores", lambda: 2)


def archived_ids():
    with closing(apsw.Connection(f"{folders.archive_folder()}/archive.db")) as archive:
        return archive.execute("SELECT id FROM sessions ORDER BY id").fetchall()


def answers(history):
    sessions = history.list(limit=0)
    return sessions, history.search("the", limit=0), history.usage(by="model"), history.prompts()


@pytest.mark.parametrize("store", ["1.1.65", "v1-then-v2", "claude-2.1.358"])
def test_workers_give_the_same_answers_and_leave_nothing_to_index(home, store, monkeypatch):
    home.unpack(store)
    with History.open() as history:
        history.sync()
        expected = answers(history)
    shutil.rmtree(folders.archive_folder())
    shutil.rmtree(folders.index_folder())

    use_workers(monkeypatch)
    left_to_index = []
    index_them = update._update

    def note_and_index(index, archive, ids, reporter):
        left_to_index.extend(ids)
        index_them(index, archive, ids, reporter)

    monkeypatch.setattr(update, "_update", note_and_index)
    with History.open() as history:
        history.sync()
        assert answers(history) == expected
    assert left_to_index == []


def test_all_is_archived_although_the_index_cannot_be_written(home, monkeypatch):
    home.unpack("1.19.6")
    use_workers(monkeypatch)
    monkeypatch.setattr(sync, "_TRANSACTION_BYTES", 1)
    (home.path / ".cache").write_text("A file is in the way of the index's folder.")

    with History.open() as history, pytest.raises(StorageError, match="Cannot write"):
        history.sync()

    assert archived_ids() == home.sql("SELECT id FROM session ORDER BY id")


@pytest.mark.parametrize("with_workers", [False, True])
@pytest.mark.parametrize("is_only_in_wal", [False, True])
def test_new_subagents_of_a_forgotten_session_stay_out_at_any_depth(
    writer, history, monkeypatch, with_workers, is_only_in_wal
):
    forgotten, kept = writer.session(), writer.session()
    history.forget(forgotten)
    if with_workers:
        use_workers(monkeypatch)
    family = {kept}
    for _ in range(5):
        forgotten, kept = writer.session(parent_id=forgotten), writer.session(parent_id=kept)
        writer.prompt(forgotten, "A walnut.")
        family.add(kept)
    # A file that was written just now is never trusted to be unchanged.
    monkeypatch.setattr(DatabaseSource, "changed_little", lambda *_: is_only_in_wal)
    history.sync()
    assert history.search("walnut") == []
    assert {session.id for session in history.list(limit=0)} == family


def test_a_later_subagent_of_a_forgotten_session_stays_out_in_a_json_store(home, history):
    home.unpack("1.1.65")
    parent = home.scenario("subagent")
    files = home.path.rglob("storage/session/*/ses_*.json")
    [subagent] = [file for file in files if json.loads(file.read_bytes()).get("parentID") == parent]
    [messages] = home.path.rglob(f"storage/message/{subagent.stem}")
    parts = [messages.parents[1] / "part" / message.stem for message in messages.iterdir()]
    for path in (subagent, messages, *parts):
        path.rename(home.path / path.name)
    history.sync()
    history.forget(parent)

    for path in (subagent, messages, *parts):
        (home.path / path.name).rename(path)
    history.sync()

    assert subagent.stem not in {session.id for session in history.list(limit=0)}


def test_a_worker_stops_indexing_once_its_job_is_large(home, monkeypatch):
    home.unpack("1.19.6")
    use_workers(monkeypatch)
    monkeypatch.setattr(parallel, "in_processes", map)
    monkeypatch.setattr(new_sessions, "_SESSIONS_PER_JOB", 1000)
    monkeypatch.setattr(new_sessions, "_TYPICAL_JOB_BYTES", 1)
    from_workers = []
    monkeypatch.setattr(IndexingFollowUp, "store", lambda _, results: from_workers.extend(results))

    with History.open() as history:
        archived = history.sync().sessions
        assert len(from_workers) == 1 < archived
        assert len(history.list(limit=0)) == archived


def test_all_is_archived_although_the_index_refuses_a_row(home, monkeypatch):
    home.unpack("1.19.6")
    use_workers(monkeypatch)
    monkeypatch.setattr(sync, "_TRANSACTION_BYTES", 1)
    monkeypatch.setattr(update, "_UPDATE_TOTALS", "SELECT ?1, ?2, ?3, ?4 FROM no_such_table")

    with History.open() as history, pytest.raises(apsw.SQLError):
        history.sync()

    assert archived_ids() == home.sql("SELECT id FROM session ORDER BY id")
