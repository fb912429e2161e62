"""Windows renames nothing over a file that is open. Other systems must pass these tests too."""

import os
import threading

from opencode_introspect.support.atomic_write import atomic_write
from support.archives import flip


def open_for_a_moment(path):
    """Hold a file open as a virus scanner does. Return the thread that closes it."""
    closer = threading.Timer(0.5, path.open("rb").close)
    closer.start()
    return closer


def test_a_file_is_replaced_once_a_reader_has_closed_it(tmp_path):
    (path := tmp_path / "notes.json").write_bytes(b"old")
    reader = open_for_a_moment(path)

    with atomic_write(str(path)) as file:
        file.write(b"new")

    reader.join()
    assert path.read_bytes() == b"new"


def test_a_damaged_archive_is_rebuilt_beside_a_reader(home, writer, history, monkeypatch):
    writer.prompt(writer.session(), "Count the herons.")
    history.sync()
    flip(home.archive, 200)
    replace, reader = os.replace, home.archive.open("rb")

    def replace_and_then_close_the_reader(old, new):
        try:
            replace(old, new)
        finally:
            reader.close()

    monkeypatch.setattr(os, "replace", replace_and_then_close_the_reader)
    history.sync()

    assert reader.closed and len(list(home.archive.parent.glob("archive.db.damaged-*"))) == 1
    assert len(history.search("herons")) == 1
