"""Stores in Snap and Flatpak sandboxes, and on the other side of WSL."""

import os
import shlex
import shutil

import pytest

from opencode_introspect.apps.opencode.sources import sandboxes
from support.clinic import delete, findings, session_ids

DATA = ".local/share/opencode"


def move_store(home, folder):
    """Move the recorded store, and leave an empty one. Return the ids of its sessions."""
    ids = session_ids(home.unpack("1.19.6"))
    folder.parent.mkdir(parents=True)
    (home.path / DATA).rename(folder)
    home.with_empty_database()
    return ids


@pytest.mark.parametrize(
    "place",
    [f"snap/code/224/{DATA}", f"snap/code/common/{DATA}", ".var/app/dev.zed.Zed/data/opencode"],
)
def test_recover_adds_the_sessions_of_a_sandboxed_editor(home, place):
    ids = move_store(home, home.path / place)
    finding = findings(home)["other-database"]
    assert place in finding["message"].replace("\\", "/")
    home.run(*shlex.split(finding["fix"])[1:], "--apply")
    assert session_ids(home) == ids
    assert "other-database" not in findings(home)


def test_after_an_undo_the_traces_of_the_added_sessions_need_no_salvage(home):
    move_store(home, home.path / "snap/code/224" / DATA)
    before = findings(home).keys()
    home.run("recover", "--apply")
    home.run("undo", "--apply")
    assert findings(home).keys() == before


def test_inside_a_sandbox_the_usual_store_is_the_other_one(home):
    ids = session_ids(home.unpack("1.19.6"))
    data = home.path / "snap/code/224/.local/share"
    (data / "opencode").mkdir(parents=True)
    assert home.sessions(env={"XDG_DATA_HOME": str(data)}).keys() & ids


def test_an_old_revision_of_a_snap_is_named_only_for_what_nothing_else_has(home):
    old = home.path / "snap/code/223" / DATA
    session_id = home.unpack("1.19.6").scenario("renamed")
    shutil.copytree(home.path / DATA, old)
    delete(home, session_id)
    shutil.copytree(home.path / DATA, home.path / "snap/code/224" / DATA)
    finding = findings(home)["other-database"]
    assert (finding["severity"], finding["sessions"]) == ("warning", [session_id])
    home.run(*shlex.split(finding["fix"])[1:])
    assert "other-database" not in findings(home)


@pytest.mark.skipif(os.name == "nt", reason="this is the Linux side of WSL")
def test_wsl_names_the_store_of_windows_until_it_is_archived(home, history, tmp_path, monkeypatch):
    def found():
        return [f for f in history.doctor().findings if f.code == "other-database"]

    monkeypatch.setattr(sandboxes, "WSL_MOUNTS", str(tmp_path / "mnt"))
    ids = move_store(home, tmp_path / "mnt/c/Users/Dev One" / DATA)
    [finding] = found()
    home.run(*shlex.split(finding.fix)[1:])
    assert found() == []
    assert home.sessions().keys() & ids
