"""Paths and dates mean the same on every system."""

import os
from contextlib import closing
from datetime import datetime

import apsw
import pytest

from opencode_introspect.model import paths
from opencode_introspect.support.sqlite_uri import sqlite_uri
from support.writer import tool


def edit(path):
    return tool("edit", {"filePath": path, "oldString": "a", "newString": "b"})


@pytest.mark.parametrize(
    ("directory", "second", "count"),
    [
        ("C:\\shop", "SRC\\a.py", 1),
        ("C:\\shop", "c:/SHOP/src/A.py", 1),
        ("C:\\shop", "\\\\?\\C:\\shop\\src\\a.py", 1),
        ("//server/share", "SRC\\a.py", 1),
        ("/Users/dev/shop", "SRC/a.py", 1),
        ("/home/dev/shop", "SRC/a.py", 2),
    ],
)
def test_spellings_of_a_path_are_one_file_where_case_is_ignored(
    writer, history, directory, second, count
):
    session_id = writer.session(directory=directory)
    for path in ("src/a.py", second):
        writer.prompt(session_id, "Change it.")
        writer.reply(session_id, edit(path))
        writer.reply(session_id, "Done.")

    changed = {change.path for turn in history.review(session_id).turns for change in turn.changed}
    assert "src/a.py" in changed and len(changed) == count
    assert len(history.recap(session_id).files) == count
    assert len({paths.identity(event.path) for event in history.files()}) == count


@pytest.mark.parametrize("early", ["1970-01-01", "1969-07-20 20:17", datetime(1, 1, 2), "100y"])
def test_any_date_is_a_filter(writer, history, early):
    writer.prompt(writer.session(), "Hello")
    assert len(history.list(since=early, until="4000-01-01")) == 1
    assert not history.list(until=early)


def test_any_path_has_a_uri(home):
    path = home.path / "50% #1 é.db"
    with closing(apsw.Connection(str(path))) as db:
        db.execute("PRAGMA user_version = 7")
    # Like a network path, this form of a local one starts with two backslashes and a name.
    names = [str(path), rf"\\?\{path}"] if os.name == "nt" else [str(path), f"/{path}"]
    for name in names:
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        with closing(apsw.Connection(sqlite_uri(name, "immutable=1"), flags)) as db:
            assert db.pragma("user_version") == 7
