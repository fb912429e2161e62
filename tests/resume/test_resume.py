"""`ocin resume` starts the app on a session, which the user names or picks."""

import json
import os
import subprocess
import sys

import pytest

from support.screen import BACKSPACE, DOWN, ENTER, ESCAPE, Terminal
from support.systems import posix_only

RECORDER = f"""#!{sys.executable}
import json, os, sys
with open(os.path.expanduser("~/started.json"), "w") as file:
    json.dump([os.getcwd(), os.environ["PWD"], *sys.argv[1:]], file)
sys.exit(1 if "OPENBLAS_NUM_THREADS" in os.environ else 7)
"""


@pytest.fixture(autouse=True)
def programs(home):
    """Programs on PATH that note how they were started."""
    folder = home.path / "bin"
    folder.mkdir()
    for name in ("opencode", "claude"):
        (folder / name).write_text(RECORDER)
        (folder / name).chmod(0o755)
        (folder / f"{name}.cmd").touch()  # Windows only looks for it: its tests have no terminal.
    home.env["PATH"] = os.pathsep.join([str(folder), home.env["PATH"]])
    return folder


@pytest.fixture
def shop(home):
    folder = home.path / "my shop; $(touch ~/oops)'s"
    folder.mkdir(parents=True)
    return str(folder)


@pytest.fixture
def chat(writer, shop):
    def add(title, prompt="Go on.", reply="Done.", **columns):
        session_id = writer.session(title, **{"directory": shop} | columns)
        writer.prompt(session_id, prompt)
        writer.reply(session_id, reply)
        return session_id

    return add


def started(home):
    file = home.path / "started.json"
    return json.loads(file.read_text()) if file.exists() else None


def test_the_app_starts_in_the_sessions_folder_and_gives_the_exit_status(home, chat, shop):
    cache = chat("Plan the forecast cache")
    chat("Fix the discount")
    with Terminal(home, "resume", "forecast", "cache") as terminal:
        assert terminal.status() == 7
    assert started(home) == [shop, shop, "--session", cache]
    assert not (home.path / "oops").exists()


@posix_only
def test_print_gives_a_command_that_a_shell_runs(home, chat, shop):
    session_id = chat("Fix the discount")
    command = home.run("resume", "latest", "--print").stdout
    assert started(home) is None
    subprocess.run(["sh", "-c", command], env=home.env, check=False)
    assert started(home) == [shop, shop, "--session", session_id]
    assert home.json("resume", "discount")["command"] == command.strip()


def test_with_no_terminal_nothing_is_started_or_asked(home, chat):
    ids = [chat("Fix the discount"), chat("Fix the tax")]
    assert home.run("resume", "tax").stdout.endswith(f"opencode --session {ids[1]}\n")
    for words in ([], ["fix"]):
        error = home.run("resume", *words, status=2).stderr
        assert all(session_id[-8:] in error for session_id in ids)
    with Terminal(home, "resume", "tax", env={"CLAUDECODE": "1"}) as terminal:
        assert terminal.status() == 0
    assert started(home) is None


def test_a_missing_folder_or_program_is_named(home, chat, programs):
    chat("Old work", directory="/nowhere/shop")
    chat("New work")
    assert "/nowhere/shop does not exist" in home.run("resume", "old", status=2).stderr
    assert "ocin move" in home.run("resume", "old", "--print").stderr
    error = home.run("resume", "new", status=2, env={"PATH": "/nowhere"}).stderr
    assert "`opencode` is not on PATH" in error
    named = home.run("resume", "new", "--opencode", programs / "opencode", env={"PATH": "/nowhere"})
    assert str(programs / "opencode") in named.stdout and " --session " in named.stdout


def test_a_subagent_leads_to_the_session_that_it_worked_for(home, chat):
    parent = chat("Fix the discount")
    grandchild = chat("List callers", parent_id=chat("Audit", parent_id=parent))
    done = home.run("resume", grandchild, "--print")
    assert done.stdout.endswith(f"{parent}\n") and "is a subagent" in done.stderr


def test_the_picker_filters_as_you_type_and_previews(home, chat):
    discount = chat("Fix the discount", "Why is it 110?", "The sign was wrong.")
    chat("Hidden helper", parent_id=discount)
    chat("Fix the tax", "Round it.", "It rounds now.")
    chat("Plan the cache", "How long?", "Ten minutes.")
    with Terminal(home, "resume") as terminal:
        terminal.wait_for("3 of 3", "You: How long?", "Ten minutes.")
        terminal.press("FIX z")
        terminal.wait_for("No session has these words")
        terminal.press(ENTER + BACKSPACE)
        terminal.wait_for("2 of 3", "It rounds now.")
        assert "cache" not in terminal.text
        terminal.press(DOWN * 3)
        terminal.wait_for("The sign was wrong.")
        terminal.press(ENTER)
        assert terminal.status() == 7
    assert started(home)[-1] == discount


def test_the_picker_scrolls_and_leaves_only_the_command_in_a_pipe(home, chat):
    ids = [chat(f"Fix bug {number}") for number in range(30)]
    chat("Something else")
    with Terminal(home, "resume", "bug", "--print", stdout=subprocess.PIPE) as terminal:
        terminal.wait_for("30 of 30")
        terminal.press(DOWN * 29)
        terminal.wait_for("Fix bug 0")
        terminal.press(ENTER)
        assert terminal.status() == 0
        with terminal.child.stdout as pipe:
            assert pipe.read().decode() == home.run("resume", ids[0], "--print").stdout


def test_session_text_is_only_text_in_the_picker(home, chat):
    escapes = "\x1b]0;owned\x07\x1b]52;c;b3duZWQ=\x07\x1b[2J\x9b31m\u202e"
    chat(f"<b>[red]{{0}}%s{escapes}\n拉面", f"<i>{escapes}", f"{escapes}&amp; " + "拉" * 900)
    with Terminal(home, "resume") as terminal:
        terminal.wait_for("<b>[red]{0}%s", "You: <i>", "&amp;")
        terminal.press(ESCAPE)
        assert terminal.status() == 130
        assert not any(bad.encode() in terminal.received for bad in ("\x1b]", "\x9b", "\u202e"))
    assert started(home) is None


def test_a_session_that_only_the_archive_has_is_restored_on_request(home, chat):
    session_id = chat("Fix the discount")
    chat("Other")
    home.run("sync")
    home.sql("DELETE FROM session WHERE id = ?", session_id)

    done = home.run("resume", "discount", status=2)
    assert "Put back 1 session" in done.stderr and "--apply" in done.stderr and not done.stdout
    for answer, status, state in (("n", 130, "gone"), ("y", 7, "live")):
        with Terminal(home, "resume", "discount") as terminal:
            terminal.wait_for("Put back 1 session", "[y/N]")
            terminal.press(answer + ENTER)
            assert terminal.status() == status
        assert home.sessions()[session_id]["state"] == state
    assert started(home)[-1] == session_id

    home.run("undo", "--apply")
    assert session_id in home.run("resume", "discount", "--apply", "--print").stdout


def test_a_transcript_that_claude_code_deleted_is_restored_and_resumed(home):
    session_id = home.unpack("claude-2.1.358").scenario("fix_test")
    home.run("sync")
    [transcript] = home.path.glob(f".claude/projects/*/{session_id}.jsonl")
    transcript.unlink()
    command = home.run("resume", session_id[:8], "--apply").stdout
    shop = "/home/dev/code/shop"
    cd = f"cd -LiteralPath '{shop}';" if os.name == "nt" else f"cd {shop} &&"
    assert command == f"{cd} claude --resume {session_id}\n"
    assert transcript.exists()
