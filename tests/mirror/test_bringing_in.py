"""Another machine's session comes into the app here, in the folder that it has here."""

import os
import subprocess
from pathlib import Path

import pytest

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
