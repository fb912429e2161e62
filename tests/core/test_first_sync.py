"""The first sync of many sessions, in which worker processes archive and index together."""

import shutil
from contextlib import closing

import apsw
import pytest

from opencode_introspect import History
from opencode_introspect.archive import sync
from opencode_introspect.errors import StorageError
from opencode_introspect.index import update
from opencode_introspect.support import folders, parallel


def use_workers(monkeypatch):
    monkeypatch.setattr(sync, "_SESSIONS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(parallel, "cores", lambda: 2)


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

    with closing(apsw.Connection(f"{folders.archive_folder()}/archive.db")) as archive:
        archived = archive.execute("SELECT id FROM sessions ORDER BY id").fetchall()
    assert archived == home.sql("SELECT id FROM session ORDER BY id")
