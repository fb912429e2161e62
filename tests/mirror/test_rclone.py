"""Two machines exchange their files through a real rclone server on loopback."""

import os
import re
import shutil
import subprocess

import pytest

from support.machines import Machine

pytestmark = pytest.mark.skipif(
    not (shutil.which("rclone") or os.environ.get("OCIN_REQUIRE_TOOLS")), reason="It needs rclone."
)


@pytest.fixture
def remote(home, tmp_path):
    """The address of a WebDAV server, as rclone names it."""
    (tmp_path / "server").mkdir()
    command = ["rclone", "serve", "webdav", tmp_path / "server", "--addr", "127.0.0.1:0"]
    with subprocess.Popen(command, env=home.env, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            yield f":webdav,url='{next(filter(None, found))[0]}':"
        finally:
            server.kill()


def exchange(machine, remote):
    """Fetch the other machines' files, make a round, and send this machine's own."""

    def rclone(*arguments):
        subprocess.run(["rclone", "sync", *arguments], env=machine.env, check=True)

    own = f"ocin-mirror/{machine.own_folder.name}"
    rclone(remote, machine.shared, "--exclude", f"/{own}/**")
    assert machine.mirror().waiting == ()
    rclone(machine.own_folder, remote + own)


def test_two_machines_agree_through_rclone(tmp_path, remote):
    laptop, desktop = (Machine(tmp_path / n, tmp_path / f"{n}-copy") for n in ("laptop", "desktop"))
    session_id = laptop.talk("heron")
    desktop.talk_to_claude("otter")
    laptop.mirror(), desktop.mirror()
    exchange(laptop, remote), exchange(desktop, remote)
    laptop.talk("wren", session_id)

    exchange(laptop, remote), exchange(desktop, remote)

    assert laptop.texts() == desktop.texts()
    assert laptop.calls() == desktop.calls() == 3
