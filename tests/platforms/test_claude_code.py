"""Claude Code's sessions, in this system's folders and with Windows' line ends."""

import json
import os
import re
import subprocess
import sys
import uuid

import pytest

from support.claude_files import record

RESUME = """import sys
from opencode_introspect import History
from opencode_introspect.cli import starting
with History.open() as history:
    launch = history.resume(sys.argv[1]).launch
starting.start(starting.checked_program(launch), launch)"""


def project_folder(home, folder):
    """`C:\\code\\shop` has the folder `C--code-shop`."""
    return home.claude / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))


@pytest.fixture
def transcript(home, shop):
    session_id, records = str(uuid.uuid4()), []
    write = {"file_path": str(shop / "src/birds.py"), "content": "HERONS = 3\r\n"}
    contents = [
        "Count the herons.",
        [{"type": "tool_use", "id": "toolu_1", "name": "Write", "input": write}],
        [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "Written."}],
        [{"type": "text", "text": "Three."}],
    ]
    for number, content in enumerate(contents):
        message = {"role": "user", "content": content}
        if number % 2:
            message |= {"role": "assistant", "id": f"msg_{number}", "model": "claude-opus-5-6"}
        parent = records[-1] if records else None
        records.append(record(session_id, parent, message, cwd=str(shop), version="2.1.358"))
    path = project_folder(home, shop) / f"{session_id}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes("".join(f"{json.dumps(entry)}\r\n" for entry in records).encode())
    return path


def test_a_session_is_found_from_its_folder(home, shop, transcript):
    assert list(home.sessions("--project", ".", cwd=shop)) == [transcript.stem]
    assert {hit["session_id"] for hit in home.hits("herons")} == {transcript.stem}
    [event] = home.json("files", os.path.join("src", "birds.py"), cwd=shop)
    assert event["path"] == (shop / "src/birds.py").as_posix()


def test_a_deleted_session_is_restored_to_the_byte(home, transcript):
    spill = transcript.with_suffix("") / "tool-results/toolu_1.txt"
    spill.parent.mkdir(parents=True)
    spill.write_bytes(b"one\r\ntwo\n\x1a")
    before = {file: file.read_bytes() for file in (transcript, spill)}
    home.run("sync")
    for file in before:
        file.unlink()

    home.run("restore", transcript.stem, "--apply")

    assert {file: file.read_bytes() for file in before} == before


def test_a_session_with_a_very_long_path_is_read_and_restored(home, history, transcript):
    content = transcript.read_bytes()
    folder = transcript.parent.rename(transcript.parent.with_name("long-" * 40))
    path = folder / transcript.name
    assert len(str(path)) > 260
    assert {hit.session_id for hit in history.search("herons")} == {path.stem}
    path.unlink()

    home.run("restore", path.stem, "--apply")

    assert [file.read_bytes() for file in home.claude.rglob(path.name)] == [content]


def test_the_printed_fix_moves_a_session_and_undo_moves_it_back(home, shell, shop, transcript):
    before = transcript.read_bytes()
    new = shop.rename(shop.with_name("store"))

    found = home.json("doctor", status=None)["findings"]
    [fix] = [finding["fix"] for finding in found if finding["code"] == "directory-missing"]
    shell(f"{fix.replace('NEW_FOLDER', 'store')} --apply")

    assert (project_folder(home, new) / transcript.name).exists() and not transcript.exists()
    assert home.sessions()[transcript.stem]["directory"] == str(new)
    home.run("undo", "--apply")
    assert transcript.read_bytes() == before


def test_resume_starts_the_app_in_the_sessions_folder(home, shop, transcript):
    (folder := home.path / "bin").mkdir()
    script = folder / "claude.py"
    script.write_text("import json, os, sys; print(json.dumps([os.getcwd(), *sys.argv[1:]]))")
    if os.name == "nt":  # npm installs such a file.
        (folder / "claude.cmd").write_text(f'@"{sys.executable}" "{script}" %*\n')
    else:
        (folder / "claude").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n')
        (folder / "claude").chmod(0o755)

    # `ocin resume` starts the app only on a terminal, which a test on Windows cannot make.
    command = [sys.executable, "-c", RESUME, transcript.stem]
    env = home.env | {"PATH": os.pathsep.join([str(folder), home.env["PATH"]])}
    done = subprocess.run(command, env=env, input=b"", capture_output=True, check=True)

    assert json.loads(done.stdout) == [str(shop), "--resume", transcript.stem]


def test_a_session_is_carried_into_opencode(home, shop, transcript):
    home.with_empty_database().run(
        "resume", transcript.stem, "--in", "opencode", "--apply", "--print"
    )
    assert home.sql("SELECT directory FROM session") == [(shop.as_posix(),)]


def test_the_hook_names_ocin_in_a_form_that_bash_takes(home, transcript):
    (git := home.path / "git/git.exe").parent.mkdir()  # On Windows, hooks run in Git's bash.
    git.touch()
    home.run("install", "hooks", "--apply", env={"PATH": str(git.parent)})

    [group] = json.loads((home.claude / "settings.json").read_bytes())["hooks"]["Stop"]
    [hook] = group["hooks"]
    assert re.search(r"/ocin(\.exe)?'? sync", hook["command"], re.IGNORECASE)
    assert "\\" not in hook["command"]
    home.run("uninstall", "--apply")
    assert not (home.claude / "settings.json").exists()
