"""The JSON files of OpenCode 1.1: damaged ones, and sessions in the wrong project."""

import json

import pytest

from support.clinic import SHOP, Clinic, findings
from support.real import OpenCode, sealed

DAMAGES = {
    "zeroed": lambda body: bytes(len(body)),
    "cut": lambda body: body[:9],
    "empty": lambda _: b"",
}


def storage(home):
    return home.path / ".local/share/opencode/storage"


def contents(home):
    return {path: path.read_bytes() for path in storage(home).rglob("*.json")}


def files_of_each_kind(home, session_id):
    root = storage(home)
    [info] = root.glob(f"session/*/{session_id}.json")
    messages = sorted(root.glob(f"message/{session_id}/*"))
    return [
        info,
        root / f"project/{info.parent.name}.json",
        root / f"session_diff/{session_id}.json",
        next(root.glob("todo/*")),
        *messages[:2],
        min(root.glob(f"part/{messages[2].stem}/*")),
    ]


@pytest.fixture
def old(home):
    return Clinic(home.unpack("1.1.65"), OpenCode("1.1.65"))


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_damaged_files_come_back_from_the_archive(home, damage):
    session_id = home.unpack("1.1.65").scenario("fix_test")
    home.run("sync")
    assert "damaged-file" not in findings(home)
    sound, files = contents(home), files_of_each_kind(home, session_id)
    for path in files:
        path.write_bytes(damage(sound[path]))
    damaged = contents(home)

    found = findings(home)
    assert found["damaged-file"]["severity"] == "error"
    assert f"{len(files)} damaged files" in found["damaged-file"]["message"]
    assert session_id in found["damaged-file"]["sessions"]
    assert "id-wrap" not in found
    home.run("recover", "--apply")
    assert contents(home) == sound | {files[2]: b"[]"}  # The archive has no diffs.
    home.run("doctor")
    home.run("undo", "--apply")
    assert contents(home) == damaged


def test_with_no_archive_damaged_files_are_rebuilt_so_that_opencode_opens_the_session(old):
    session_id = old.home.scenario("fix_test")
    messages = len(list(storage(old.home).glob(f"message/{session_id}/*")))
    for path in files_of_each_kind(old.home, session_id):
        path.write_bytes(bytes(path.stat().st_size))
    assert session_id not in old.listed()
    old.recover()
    assert session_id in old.listed()
    assert len(old.opencode.export(old.home, session_id, SHOP)["messages"]) == messages


def test_sessions_follow_their_project_when_its_first_commit_is_amended(old):
    session_id, listed = old.home.scenario("fix_test"), old.listed()
    git = "git -c user.name=Dev -c user.email=dev@example.com"
    sealed(old.home, f"cd {SHOP}; {git} commit -q --amend -m Again; rm .git/opencode")
    before = contents(old.home)
    found = old.findings(session_id)
    assert found["project-mismatch"]["severity"] == "error"
    assert "visible" not in found

    old.recover()
    old.run("undo", "--apply")
    assert contents(old.home) == before
    old.recover()
    assert old.listed() == listed
    [path] = storage(old.home).glob(f"session/*/{session_id}.json")
    assert json.loads(path.read_bytes())["projectID"] == path.parent.name
