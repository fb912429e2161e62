"""Another machine's session comes into the app here, in the folder that it has here."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.clinic import findings, without_opencode
from support.home import OCIN
from support.machines import Machine
from support.terminal import open_terminal

TALKS = [Machine.talk, Machine.talk_to_claude]


@pytest.fixture
def here(desktop):
    folder = desktop.path / "work/shop"
    folder.mkdir(parents=True)
    return folder


def mirrored(talk, laptop, desktop):
    session_id = talk(laptop, "heron")
    laptop.mirror(), desktop.mirror()
    return session_id


def answering(home, answers, *arguments):
    """Run `ocin` on a terminal, type the answers, and return what it asked and printed."""
    ours, theirs = open_terminal()
    os.write(ours, "".join(f"{answer}\n" for answer in answers).encode())
    done = subprocess.run(
        [OCIN, *arguments],
        env=home.env,
        stdin=theirs,
        stdout=subprocess.PIPE,
        stderr=theirs,
        timeout=60,
        check=False,
    )
    os.close(theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    assert done.returncode == 0, shown
    return shown + done.stdout.decode()


@pytest.mark.parametrize("talk", TALKS)
def test_a_script_gives_the_folder_with_an_option(laptop, desktop, here, talk):
    session_id = mirrored(talk, laptop, desktop)
    plan = desktop.json("restore", session_id)
    assert plan["missing_folders"] == ["/home/dev/code/shop"]
    assert "--folder" in plan["notes"][-1]
    assert "not a folder" in desktop.run("restore", session_id, "--folder", "no", status=2).stderr

    desktop.run("restore", session_id, "--folder", here, "--apply")

    restored = desktop.sessions()[session_id]
    assert (restored["state"], restored["directory"]) == ("live", str(here))
    assert desktop.json("restore", session_id)["actions"] == []
    desktop.mirror(), laptop.mirror()
    assert laptop.sessions()[session_id]["directory"] == "/home/dev/code/shop"
    assert (laptop.calls(), desktop.calls()) == (1, 1)
    assert laptop.json("restore", session_id)["actions"] == []
    desktop.run("undo", "--apply")
    assert desktop.sessions()[session_id]["state"] != "live"


@pytest.mark.parametrize("talk", TALKS)
@pytest.mark.parametrize("command", [("restore", "--apply"), ("resume", "--print")])
def test_a_terminal_asks_for_the_folder(laptop, desktop, here, talk, command):
    session_id = mirrored(talk, laptop, desktop)

    shown = answering(desktop, ["~/typo", "~/work/shop", "y"], *command, session_id)

    assert "/home/dev/code/shop is not on this computer" in shown
    assert "~/typo is not a folder" in shown
    assert desktop.sessions()[session_id]["directory"] == str(here)


def test_a_copy_in_the_other_app_gets_the_folder_too(laptop, desktop, here):
    session_id = mirrored(Machine.talk, laptop, desktop)

    done = desktop.json("resume", session_id, "--in", "claude-code", "--folder", here, "--apply")

    assert (done["session"]["app"], done["session"]["directory"]) == ("claude-code", str(here))


def test_one_folder_is_not_given_to_the_sessions_of_several(laptop, desktop, here):
    ids = [laptop.talk("heron", directory=path) for path in ("/a/shop", "/a/shop/web", "/a/blog")]
    laptop.mirror(), desktop.mirror()

    assert "different folders" in desktop.run("restore", *ids, "--folder", here, status=2).stderr

    desktop.run("restore", *ids[:2], "--folder", here, "--apply")
    assert [Path(desktop.sessions()[id_]["directory"]) for id_ in ids[:2]] == [here, here / "web"]
    assert [Path(desktop.sessions()[id_]["directory"]) for id_ in ids[:2]] == [here, here / "web"]


def said_in_opencode(machine, session_id):
    sql = """SELECT part.data ->> 'text' FROM part JOIN message ON message.id = message_id
        WHERE part.session_id = ? AND message.data ->> 'role' = 'user'
        ORDER BY message.time_created"""
    return [text for (text,) in machine.sql(sql, session_id)]


def restored_on_the_desktop(talk, laptop, desktop, here):
    session_id = mirrored(talk, laptop, desktop)
    desktop.run("restore", session_id, "--folder", here, "--apply")
    return session_id


def test_both_continuations_come_back_on_every_machine(laptop, desktop, here, tmp_path):
    session_id = restored_on_the_desktop(Machine.talk, laptop, desktop, here)
    server = Machine(tmp_path / "server", laptop.shared)
    laptop.talk("wren", session_id)
    desktop.now = laptop.now + 60_000
    desktop.talk("kestrel", session_id)
    for machine in (laptop, desktop, laptop, server):
        machine.mirror()

    for machine in (laptop, desktop, server):
        assert session_id in findings(machine)["sessions-elsewhere"]["sessions"]
        done = machine.json("restore", session_id, "--folder", here, "--apply")
        assert "--undone" not in " ".join(done["notes"])
        assert said_in_opencode(machine, session_id) == ["heron", "wren", "kestrel"]
        assert "sessions-elsewhere" not in findings(machine)


@pytest.mark.parametrize("undone_on", ["laptop", "desktop"])
def test_a_turn_that_either_machine_undid_stays_out(laptop, desktop, here, undone_on):
    session_id = restored_on_the_desktop(Machine.talk, laptop, desktop, here)
    started = laptop.now
    laptop.talk("wren", session_id)
    laptop.mirror(), desktop.mirror()
    machine = laptop if undone_on == "laptop" else desktop
    machine.run("restore", session_id, "--apply")
    machine.sql("DELETE FROM message WHERE time_created > ?", started)
    machine.now = laptop.now + 60_000
    machine.talk("kestrel", session_id)
    laptop.mirror(), desktop.mirror()

    desktop.run("restore", session_id, "--apply")

    assert said_in_opencode(desktop, session_id) == ["heron", "kestrel"]


@pytest.mark.parametrize("talk", TALKS)
def test_a_restored_session_still_belongs_to_its_first_machine(laptop, desktop, here, talk):
    session_id = restored_on_the_desktop(talk, laptop, desktop, here)
    talk(laptop, "wren", session_id)
    talk(desktop, "kestrel")
    laptop.mirror(), desktop.mirror(), laptop.mirror()

    for machine in (laptop, desktop):
        assert machine.sessions("--machine", "laptop").keys() == {session_id}
        rows = machine.json("usage", "--by", "machine")["rows"]
        assert {row["key"]: row["calls"] for row in rows} == {"laptop": 2, "desktop": 1}


def test_a_backup_of_the_first_machine_heals_a_restored_session(laptop, desktop, here, tmp_path):
    session_id = laptop.talk("heron", directory=str(here))
    backup = laptop.json("backup", tmp_path)["path"]
    desktop.run("sync", backup)
    desktop.run("restore", session_id, "--apply")
    with desktop.connect(desktop.archive) as db:
        db.execute("UPDATE packs SET data = zeroblob(length(data)) WHERE number = 0")
    desktop.run("doctor", "--deep", status=None)

    desktop.run("sync", backup)

    assert "archive-damaged" not in findings(desktop)


def test_recover_needs_no_opencode_on_a_machine_that_uses_only_claude_code(laptop, desktop):
    in_opencode, in_claude_code = laptop.talk("heron"), laptop.talk_to_claude("wren")
    shutil.rmtree(desktop.database.parent)
    desktop.env["PATH"] = without_opencode()
    laptop.mirror(), desktop.mirror()

    done = desktop.json("recover", "--apply")

    assert desktop.transcript_path(in_claude_code).exists()
    assert "OpenCode is not installed" in " ".join(done["notes"])
    assert findings(desktop)["sessions-elsewhere"]["severity"] == "info"
    assert "--opencode" in desktop.run("restore", in_opencode, "--apply", status=2).stderr
    assert desktop.json("recover", "--apply")["actions"] == []
