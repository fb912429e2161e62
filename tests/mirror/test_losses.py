"""What the mirror or an archive holds is not lost when two things go wrong together."""

import os
import shutil

import pytest

from opencode_introspect.mirror import tidy
from support.clinic import delete
from support.machines import Machine


def test_tidying_keeps_a_file_that_it_writes_again_unchanged(laptop, desktop, monkeypatch):
    monkeypatch.setattr(tidy, "_SOME_SMALL_FILES", 0)
    laptop.talk("heron")

    laptop.mirror()

    desktop.mirror()
    assert desktop.texts() == laptop.texts()


@pytest.mark.parametrize("fault", ["late", "half"])
def test_an_own_file_that_comes_back_after_the_archive_was_lost_is_read(laptop, desktop, fault):
    session_id = laptop.talk("heron")
    older = laptop.database.read_bytes()
    laptop.talk("wren", session_id)
    laptop.mirror()
    [path] = laptop.own_folder.glob("*.packs")
    content = path.read_bytes()
    laptop.database.write_bytes(older)
    laptop.archive.unlink()
    path.unlink() if fault == "late" else os.truncate(path, 20)
    laptop.mirror()

    path.write_bytes(content)
    laptop.mirror()

    desktop.mirror()
    assert laptop.hits("wren") and desktop.hits("wren")


def test_a_home_that_went_back_in_time_keeps_its_later_file_while_it_arrives(laptop):
    laptop.talk("heron")
    laptop.mirror()
    folder, earlier = laptop.own_folder, set(laptop.own_folder.iterdir())
    snapshot = {path: path.read_bytes() for path in laptop.path.rglob("*") if path.is_file()}
    laptop.talk("wren")
    laptop.mirror()
    for path, content in snapshot.items():
        path.write_bytes(content)
    later = {path: path.read_bytes() for path in set(folder.iterdir()) - earlier}
    for path in later:
        os.truncate(path, 20)

    laptop.mirror()

    assert all(path.exists() for path in later)
    for path, content in later.items():
        path.write_bytes(content)
    laptop.mirror()
    assert laptop.hits("wren")


@pytest.mark.parametrize("cause", ["lost", "forgotten and revoked"])
def test_a_machine_passes_on_what_its_owner_no_longer_has(laptop, desktop, tmp_path, cause):
    session_id = laptop.talk("heron")
    laptop.talk("wren")
    laptop.mirror(), desktop.mirror()
    delete(laptop, session_id)
    if cause == "lost":
        for path in (laptop.archive, *laptop.own_folder.glob("*.packs")):
            path.unlink()
    else:
        laptop.run("forget", session_id, "--yes")
        assert desktop.mirror().sent == 0
        laptop.run("forget", "--revoke", session_id)
    server = Machine(tmp_path / "server", laptop.shared)

    for machine in (laptop, desktop, laptop, server):
        machine.mirror()

    assert laptop.texts() == server.texts() == desktop.texts()
    desktop.mirror()
    assert [machine.mirror().bytes_written for machine in (laptop, desktop)] == [0, 0]


def test_forget_names_a_bad_file_that_may_hold_what_the_archive_lost(laptop):
    secret, lost = laptop.talk("heron"), laptop.talk("wren")
    laptop.mirror()
    delete(laptop, lost)
    laptop.run("sync")
    [path] = laptop.own_folder.glob("*.packs")
    laptop.archive.unlink()
    content = path.read_bytes()
    os.truncate(path, 20)

    assert f"{path}, which is damaged" in laptop.run("forget", secret, "--yes").stderr

    path.write_bytes(content)
    laptop.mirror()
    assert laptop.hits("wren") and not laptop.hits("heron")
    assert not path.exists()


@pytest.mark.parametrize("fault", ["header", "end"])
@pytest.mark.parametrize("also", ["nothing", "a longer turn", "the notes are lost"])
def test_a_bad_own_file_stays_if_an_older_archive_was_put_in_place(laptop, desktop, fault, also):
    session_id = laptop.talk("heron")
    laptop.mirror()
    older = {path: path.read_bytes() for path in (laptop.archive, laptop.database)}
    earlier_files = set(laptop.own_folder.iterdir())
    laptop.talk("wren", session_id)
    laptop.mirror()
    [path] = set(laptop.own_folder.glob("*.packs")) - earlier_files
    content = path.read_bytes()
    for restored, older_content in older.items():
        restored.write_bytes(older_content)
    os.truncate(path, 20 if fault == "header" else len(content) - 1)
    if also == "a longer turn":
        laptop.talk("a kestrel " * 50, session_id)
    elif also == "the notes are lost":
        shutil.rmtree(laptop.archive.parent / "mirrors")

    laptop.mirror(), laptop.mirror(deep=True)

    assert path.exists() and "It stays" in laptop.warnings
    path.write_bytes(content)
    laptop.mirror(), desktop.mirror()
    assert laptop.hits("wren") and desktop.hits("wren")


def test_a_bad_own_file_stays_if_the_archive_lacks_only_the_end_of_a_message(laptop):
    laptop.talk("heron")
    laptop.mirror()
    older = {path: path.read_bytes() for path in (laptop.archive, laptop.database)}
    earlier_files = set(laptop.own_folder.iterdir())
    laptop.sql("UPDATE part SET data = replace(data, 'Done.', 'Done. A wren.')")
    laptop.mirror()
    [path] = set(laptop.own_folder.glob("*.packs")) - earlier_files
    for restored, older_content in older.items():
        restored.write_bytes(older_content)
    os.truncate(path, 20)

    laptop.mirror(), laptop.mirror()

    assert path.exists()
