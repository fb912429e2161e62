"""A record that does not fit in memory is named and skipped, and all else works."""

import base64
import random
import sys

import pytest

from support.transcripts import TranscriptFile
from support.writer import bash

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")


def limited(megabytes):
    size = megabytes * 2**20
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))}


def huge_output():
    """Return an output of 60 MB, which as text takes four times that."""
    return "😀 heron " + base64.encodebytes(random.Random(1).randbytes(45_000_000)).decode()


@pytest.fixture
def huge(home, writer):
    """The ids of an OpenCode session, and of its call with a huge output."""
    for title in ("Before", "Huge", "After"):
        session_id = writer.session(title, str(home.path))
        writer.prompt(session_id, "A pelican")
        reply = writer.reply(session_id, "Looking.")
        if title == "Huge":
            ids = session_id, writer.part(session_id, reply, bash("cat", huge_output()))
    return ids


# With the first there is no room to read it, and with the second none to index it.
@pytest.mark.parametrize("megabytes", [180, 450])
def test_every_command_answers_and_names_the_record(home, huge, megabytes):
    session_id, call = huge
    limit = limited(megabytes)
    for command in (["sync"], ["show", session_id], ["usage"]):
        said = home.run(*command, **limit).stderr
        assert call in said and "memory" in said
    assert len(home.hits("pelican", **limit)) == 3
    assert home.json("doctor", **limit)["counts"]["sessions"] == 3
    home.run("export", "--all", "--format", "jsonl", "--output", "out/", **limit)
    assert len(list((home.path / "out").iterdir())) == 3


def test_it_is_archived_once_there_is_room(home, huge):
    home.run("sync", **limited(180))
    assert len(home.hits("heron ", "--in", "output")) == 1


def test_it_is_searched_once_there_is_room(home, huge):
    home.run("sync")
    home.index.unlink()
    assert home.hits("heron ", "--in", "output", **limited(280)) == []
    assert len(home.hits("heron ", "--in", "output")) == 1


def test_what_was_archived_with_more_memory_stops_nothing_and_is_kept(home, huge):
    session_id, call = huge
    home.run("sync")
    home.index.unlink()
    limit = limited(280)
    assert len(home.hits("pelican", **limit)) == 3
    assert call in home.run("show", session_id, **limit).stderr

    home.sql("DELETE FROM session WHERE id = ?", session_id)
    refused = home.run("restore", session_id, "--apply", status=None, **limit)
    assert refused.returncode and "memory" in refused.stdout + refused.stderr
    home.run("restore", session_id, "--apply")
    assert home.sql("SELECT length(data) > 6e7 FROM part WHERE id = ?", call) == [(1,)]


@pytest.fixture
def huge_transcript(home):
    """A Claude Code session with a huge line between its prompts, beside a small session."""
    TranscriptFile(home, seed=1).turn("An egret")
    file = TranscriptFile(home)
    file.prompt("A pelican before")
    file.tool("Bash", {"command": "cat"}, huge_output())
    file.reply("Seen it.")
    file.turn("A pelican after")
    return file


def test_a_transcript_that_cannot_be_archived_yet_stops_no_other(home, huge_transcript):
    limit = limited(180)
    said = home.run("sync", **limit).stderr
    assert huge_transcript.id in said and "memory" in said
    assert len(home.hits("egret", "--in", "prompt", **limit)) == 1
    assert len(home.hits("heron ", "--in", "output")) == 1


@pytest.mark.parametrize("megabytes", [180, 280, 450])
def test_a_huge_line_is_named_and_hides_no_other_line(home, huge_transcript, megabytes):
    home.run("sync")
    home.index.unlink()
    for command in (["search", "pelican"], ["show", huge_transcript.id]):
        done = home.run(*command, **limited(megabytes))
        assert "pelican before" in done.stdout and "pelican after" in done.stdout
        assert "Skipped a part" in done.stderr and "JSON" not in done.stderr
    found = home.run("search", "heron ", "--in", "output")
    assert "heron" in found.stdout and "memory" not in found.stderr
