"""A user's day on Windows, with OpenCode's Windows builds. `.ci/platforms opencode` runs it.

pytest collects this file only if it is named. It needs no network.
"""

import json
import os
import shutil
import subprocess
import threading
import urllib.request
from contextlib import contextmanager

import pytest
import recording
from record_store_v2 import ModelV2

from support.agent import connect
from support.bloat import add_free_pages
from support.clinic import delete, findings, garble, session_table
from support.home import OCIN, ROOT, Home

VERSIONS = ("1.19.5", "2.2.5")
PROMPT = "Count the herons of 拉面."
FILE = "src/Birds.py"


@contextmanager
def serving(model):
    with model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


def run_app(home, folder, *command):
    # OpenCode can exit before a pipe has drained, so its output goes through a file.
    with (home.path / "output").open("w+b") as output:
        done = subprocess.run(
            command,
            cwd=folder,
            env=home.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            timeout=600,
            check=False,
        )
        output.seek(0)
        text = output.read().decode()
    assert done.returncode == 0, (text, done.stderr)
    return text


class OpenCode:
    def __init__(self, home, version):
        self.home, self.is_v2 = home, version.startswith("2.")
        self.binary = ROOT / f".tools/opencode-binaries/{version}-windows/package/bin/opencode.exe"
        home.env["PATH"] = os.pathsep.join([str(self.binary.parent), home.env["PATH"]])
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            home.env[f"OPENCODE_DISABLE_{feature}"] = "1"

    def run(self, folder, *arguments):
        options = ["--standalone"] if self.is_v2 else []
        return run_app(self.home, folder, self.binary, *arguments, *options)

    def talk(self, folder, prompt, *replies, session=None):
        with serving((ModelV2 if self.is_v2 else recording.Model)(0)) as model:
            # The scripted model's settings go elsewhere, so that those of `install` stay.
            settings = self.home.path / "model"
            recording.Studio(self.binary, settings, 0, model).configure()
            self.home.env["OPENCODE_CONFIG"] = str(settings / ".config/opencode/opencode.json")
            model.queue.extend(replies)
            self.run(folder, "run", prompt, *(["--session", session] if session else []))
            assert not model.queue

    def write_call(self, path):
        arguments = {"path" if self.is_v2 else "filePath": str(path), "content": "HERONS = 3\n"}
        return recording.Reply(calls=(("write", arguments),))

    def listed(self, folder):
        found = json.loads(self.run(folder, "session", "list", "--format", "json") or "[]")
        return {session["id"] for session in found}


def check_reading(home, folder):
    """Ask about the folder's one session in each interface, and return its id."""
    [session_id] = home.sessions("--project", ".", "--since", "1970-01-01", cwd=folder)
    assert PROMPT in home.run("show", session_id).stdout
    assert {hit["session_id"] for hit in home.hits("拉面")} == {session_id}
    [event] = home.json("files", "SRC\\birds.py", cwd=folder)
    assert event["path"] == (folder / FILE).as_posix()
    home.run("doctor")
    with connect(home) as agent:
        assert "拉面" in agent.call("search", query="herons")
    with viewer(home) as address, urllib.request.urlopen(f"{address}search?q=herons") as page:
        assert "拉面" in page.read().decode()
    return session_id


@contextmanager
def viewer(home):
    command = [OCIN, "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.kill()


def move_with_the_printed_fix(home, shell, folder):
    new = folder.rename(folder.with_name("store"))
    fix = findings(home)["directory-missing"]["fix"]
    shell(f"{fix.replace('NEW_FOLDER', 'store')} --apply")
    return new


def check_keeping(home, session_id):
    """Back up and mirror the history, and find the session again on another machine."""
    (drive := home.path.with_name("My Drive")).mkdir()
    backup = home.json("backup", drive / "backups")["path"]
    home.run("mirror", drive)
    other = Home(home.path.with_name("other"))
    assert session_id in other.sessions("--source", backup)
    other.run("mirror", drive)
    assert session_id in other.sessions()


@pytest.mark.parametrize("version", VERSIONS)
def test_opencode(home, shell, shop, version):
    opencode = OpenCode(home, version)
    opencode.talk(shop, PROMPT, opencode.write_call(shop / FILE), recording.Reply("Three."))
    session_id = check_reading(home, shop)

    store = move_with_the_printed_fix(home, shell, shop)
    assert opencode.listed(store) == {session_id}

    delete(home, session_id)
    home.run("restore", session_id, "--apply")
    garble(home, session_table(home))
    home.run("recover", "--apply")
    home.wipe_database()
    home.run("recover", "--apply")
    add_free_pages(home)
    assert home.json("shrink", "--apply")["applied"]
    assert opencode.listed(store) == {session_id}
    home.run("doctor")

    opencode.talk(store, "And the otters?", recording.Reply("Five."), session=session_id)
    shown = home.run("show", session_id).stdout
    assert "Three." in shown and "Five." in shown
    check_keeping(home, session_id)


@pytest.mark.parametrize("version", VERSIONS)
def test_installed_in_opencode(home, shop, version):
    opencode = OpenCode(home, version)
    # With no network, 1.x would spend minutes on retries for its own plugin package.
    (home.path / ".npmrc").write_text("fetch-retries=0\n")
    home.run("install", "mcp", "plugin", "--apply")

    opencode.talk(shop, PROMPT, recording.Reply("Three."))
    recording.wait_for(home.archive.exists, "the plugin's sync")

    if not opencode.is_v2:  # 2.x starts a turn before the MCP server has connected.
        # Under Wine, a run leaves a lock for which the next one would wait five minutes.
        shutil.rmtree(home.path / ".local/state/opencode/locks")
        search = recording.Reply(calls=(("ocin_search", {"query": "herons"}),))
        opencode.talk(shop, "Where was that?", search, recording.Reply("There."))
        parts = (part for m in home.json("show", "latest")["messages"] for part in m["parts"])
        [answer] = (part["output"] for part in parts if part["type"] == "tool")
        assert PROMPT in answer
    home.run("uninstall", "--apply")
