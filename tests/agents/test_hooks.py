"""The hooks with which Claude Code archives each finished turn."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.home import OCIN
from support.systems import posix_only

MINE = {"hooks": [{"type": "command", "command": "echo mine >> ~/mine.log"}]}
SETTINGS = {
    "missing": None,
    "blank": "\n",
    "bare": "{}",
    "no hooks": '{\n  "hooks": {}\n}\n',
    "an empty event": '{"hooks": {"Stop": [ ]}, "model": "opus"}',
    "the user's own": json.dumps({"hooks": {"Stop": [MINE], "PreToolUse": [MINE]}}, indent="\t"),
    "from Notepad": '\ufeff{\r\n  "env": {"A": "协议"}\r\n}\r\n',
}


@pytest.fixture(autouse=True)
def git_bash(home):
    """On Windows, hooks are installed only beside Git, whose bash runs them."""
    if os.name == "nt":
        (home.path / "bin").mkdir()
        (home.path / "bin/git.exe").touch()
        home.env["PATH"] = str(home.path / "bin")


@pytest.fixture
def settings(home):
    path = home.path / ".claude/settings.json"
    path.parent.mkdir()
    return path


def commands(settings, event):
    groups = json.loads(settings.read_bytes())["hooks"].get(event, [])
    return [hook["command"] for group in groups for hook in group["hooks"]]


@pytest.mark.parametrize("text", SETTINGS.values(), ids=SETTINGS)
def test_the_settings_gain_the_hooks_and_are_then_restored_to_the_byte(home, settings, text):
    if text is not None:
        settings.write_bytes(text.encode())

    for action in ("create" if text is None else "edit", "keep"):
        assert home.json("install", "hooks", "--apply")["actions"][0]["action"] == action

    *others, ours = commands(settings, "Stop")
    assert f"{Path(OCIN).as_posix()} sync".lower() in ours.lower()
    assert commands(settings, "SessionEnd") == [ours]
    assert len(others) == ("mine" in (text or ""))

    home.run("uninstall", "--apply")
    files = {path: path.read_bytes().decode() for path in home.path.rglob("*") if path.is_file()}
    assert files == ({} if text is None else {settings: text})


def test_hooks_that_the_user_added_later_outlive_the_uninstall(home, settings):
    home.run("install", "hooks", "--apply")
    edited = json.loads(settings.read_text())
    edited["hooks"]["Stop"][0]["hooks"] += MINE["hooks"]
    settings.write_text(json.dumps(edited | {"model": "opus"}, indent=2))

    home.run("uninstall", "--apply")

    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [MINE]}, "model": "opus"}


@pytest.mark.parametrize("text", ['{"a": 1', '{"hooks": []}', '{"hooks": {"SessionEnd": {}}}'])
def test_settings_of_another_shape_are_named_and_left(home, settings, text):
    settings.write_text(text)
    assert "settings.json" in home.run("install", "hooks", "--apply", status=2).stderr
    assert settings.read_text() == text


def test_the_hooks_go_where_claude_config_dir_says_and_are_found_there_later(home):
    custom = home.path / "work-claude"
    home.run("install", "hooks", "--apply", env={"CLAUDE_CONFIG_DIR": str(custom)})
    assert commands(custom / "settings.json", "Stop")
    assert not (home.path / ".claude").exists()

    home.run("uninstall", "--apply")
    assert not custom.exists()


@posix_only
def test_a_hook_is_silent_and_succeeds_even_when_ocin_is_gone(home, settings):
    home.run("install", "hooks", "--apply", env={"OCIN_HOME": str(home.path / "it's $mine")})
    [command] = commands(settings, "Stop")

    done = subprocess.run(
        ["sh", "-c", command.replace(OCIN, "/gone")], env=home.env, capture_output=True, check=True
    )

    assert done.stdout + done.stderr == b""


def test_an_app_that_the_user_does_not_have_gets_nothing(home):
    home.env["PATH"] = str(home.path / "bin")
    home.unpack("claude-2.1.358")
    home.run("install", "--apply")
    assert not (home.path / ".config/opencode").exists()
    assert commands(home.path / ".claude/settings.json", "StopFailure")

    home.run("uninstall", "--apply")
    (home.path / ".claude").rename(home.path / "aside")
    home.unpack("1.19.6").run("install", "--apply")
    assert not (home.path / ".claude/settings.json").exists()
