"""The output of a command that 2.x runs in the background is only in a file, which it removes."""

import json
import shutil

import pytest

from support.home import OCIN, plain_contents
from support.real import OpenCode, sealed


@pytest.fixture
def output(home):
    """The output file of the recorded background command."""
    home.unpack("2.2.5")
    [file] = (f for f in home.data.glob("shell/*/*.out") if b"tile 7" in f.read_bytes())
    return file


def append(file, text):
    with file.open("ab") as log:
        log.write(text.encode())


def test_what_a_command_writes_later_is_found_kept_and_restored(home, output):
    session_id = home.scenario("background_shell")
    home.run("sync")
    append(output, "a pelican ate tile 8\n")
    [hit] = home.hits("a pelican ate")
    assert (hit["session_id"], hit["kind"]) == (session_id, "output")

    append(output, "a heron ate tile 9\n")
    assert "a heron ate" in home.run("show", session_id, "--full").stdout
    whole = output.read_bytes()
    shutil.rmtree(home.data / "shell")
    home.sql("DELETE FROM session_v2 WHERE id = ?", session_id)
    assert len(home.hits("a heron ate")) == 1

    home.run("restore", session_id, "--apply")
    assert output.read_bytes() == whole


def test_a_growing_file_is_archived_once(home, output):
    for number in range(4):
        append(output, f"pelican number {number}\n")
        assert home.json("sync")["changed"]
    assert plain_contents(home.archive).count(b"pelican number 0\npelican number 1") == 1
    assert not home.json("sync")["changed"]


def test_with_the_real_program_while_the_command_still_runs(home):
    (home.path / "code").mkdir()
    # The words are put together by the command, so that only its output has them.
    command = (
        "echo first-$((6*7)); until test -e go; do sleep 0.1; done; echo second-$((6*7)); sleep 99"
    )
    start = {"tool": "shell", "input": {"command": command, "background": True}}
    wait = "until grep -qs {}-42 ~/.local/share/opencode/shell/*/*; do sleep 0.1; done"
    meanwhile = f"{wait.format('first')}; {OCIN} sync; touch go; {wait.format('second')}"
    meanwhile += f"; {OCIN} sync"
    script = (start, {"tool": "shell", "input": {"command": meanwhile}}, "It runs.")
    sealed(home, OpenCode("2.2.5").conversation("code", "Start the server", *script), timeout=60)

    shutil.rmtree(home.data / "shell")
    assert "first-42\\nsecond-42" in json.dumps(home.json("show"))
    assert [hit["kind"] for hit in home.hits("second-42", "--in", "output")] == ["output"]
