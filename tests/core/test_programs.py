"""A program in the working folder, which may be a stranger's repository, is never run."""

import ntpath
import os
import re
import subprocess
from types import SimpleNamespace

import pytest

from opencode_introspect.support import programs
from support.home import OCIN, ROOT

PLANTED = "opencode git less systemctl crontab launchctl schtasks".split()


def script(path, body):
    if os.name != "posix":
        pytest.skip("plants shell scripts")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(params=[".", "", "bin"])
def ran(request, home, tmp_path):
    """Plants programs where a relative entry of PATH leads. They write their names to this file."""
    log = tmp_path / "ran"
    for name in PLANTED:
        script(home.path / request.param / name, f"echo {name} >> {log}")
    home.env["PATH"] = f"{request.param}:{tmp_path / 'installed'}"
    return log


def test_doctor_and_install_run_nothing_from_the_working_folder(home, ran):
    home.unpack("1.1.65")  # With no database, doctor asks OpenCode for its version.
    home.run("doctor", status=None)
    assert "(no scheduler)" in home.run("install", "timer", "--apply", status=None).stdout
    assert not ran.exists()


def test_git_is_the_installed_one(home, ran, tmp_path):
    asked = tmp_path / "asked"
    script(tmp_path / "installed/git", f"echo git >> {asked}; exit 1")
    (home.unpack("1.19.6").path / "moved/.git").mkdir(parents=True)
    home.run("move", "/home/dev/code/shop", "moved", "--apply")
    assert asked.exists() and not ran.exists()


def test_the_pager_is_the_installed_one(home, ran, tmp_path):
    script(tmp_path / "installed/less", f'/bin/cat > {tmp_path}/paged; git; echo "$PATH" > path')
    ours, theirs = os.openpty()
    command = [OCIN, "--demo", "show", "--full"]
    subprocess.run(
        command, env=home.env, cwd=home.path, stdin=theirs, stdout=theirs, timeout=60, check=True
    )
    os.close(ours)
    os.close(theirs)
    assert (tmp_path / "paged").stat().st_size
    assert (home.path / "path").read_text() == f"{tmp_path}/installed\n"
    assert not ran.exists()


def test_a_path_that_the_user_gives_is_run(home, ran):
    script(home.path / "build/opencode", f"echo chosen >> {ran}; echo 1.1.65")
    home.unpack("1.1.65").run("doctor", "--opencode", "build/opencode", status=None)
    assert ran.read_text() == "chosen\n"


def test_windows_adds_an_ending_and_passes_over_the_working_folder(monkeypatch):
    files = {"opencode.cmd", r".\opencode.cmd", r"C:\npm\opencode", r"C:\npm\opencode.cmd"}
    paths = SimpleNamespace(**vars(ntpath) | {"isfile": files.__contains__})
    windows = {"name": "nt", "path": paths, "access": lambda *_: True}
    windows["get_exec_path"] = lambda: ["", ".", r"C:\Windows", r'"C:\npm"']
    monkeypatch.setattr(programs, "os", SimpleNamespace(**vars(os) | windows))
    assert programs.find("opencode") == programs.find("opencode.cmd") == r"C:\npm\opencode.cmd"
    assert programs.find("git") is None


def test_no_module_looks_a_program_up_in_another_way():
    other_ways = r"shutil\.which\(|get_exec_path|shell=True"
    for file in (ROOT / "src").rglob("*.py"):
        if file.name != "programs.py":
            assert not re.search(other_ways, file.read_text(encoding="utf-8")), file
