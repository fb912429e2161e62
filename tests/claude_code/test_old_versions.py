"""What versions 1.0 and 2.0 do to a transcript when they resume, fork or compact it."""

import copy
import json

import pytest

from support.transcripts import TranscriptFile

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
EDITOR = {"type": "text", "text": "<ide_opened_file>The user opened a.py</ide_opened_file>"}


def said(transcript, **wanted):
    messages = [m for m in transcript.messages if m.text]
    return [m.text for m in messages if all(getattr(m, name) == v for name, v in wanted.items())]


def write_again(original, target):
    """Write the history as the real programs do when they resume or fork it.

    From the first user line with several blocks on, each entry has a new `uuid`.
    """
    entries = [json.loads(line) for line in original.path.read_bytes().splitlines()]
    is_renamed, target.leaf = False, None
    for entry in (entry for entry in entries if "uuid" in entry):
        blocks = entry["message"]["content"]
        is_typed = isinstance(blocks, str)
        blocks = [{"type": "text", "text": blocks}] if is_typed else blocks
        is_renamed = is_renamed or len(blocks) > 1
        for block in blocks:
            line = copy.deepcopy(entry) | {"parentUuid": target.leaf}
            line["message"]["content"] = [block]
            if is_renamed:
                line["uuid"] = target.new_uuid()
            if target.version.startswith("1."):
                line |= {"timestamp": target.timestamp(), "sessionId": target.id}
                line.pop("requestId", None)
            elif not is_typed:  # So only a prompt that is copied for the first time has a mark.
                line["sessionId"] = target.id
            if is_renamed or target is not original:
                target.raw(line)
            target.leaf = line["uuid"]


def start(home, version, first_block=IMAGE):
    file = TranscriptFile(home, version=version)
    file.turn("First.", "One.")
    file.prompt([first_block, {"type": "text", "text": "A walnut."}])
    file.tool("Bash", {"command": "make"}, "Built.")
    file.reply("Two.")
    file.turn("Third.", "Three.")
    return file


HISTORY = ["First.", "One.", "A walnut.", "Two.", "Third.", "Three."]


@pytest.mark.parametrize("first_block", [IMAGE, EDITOR])
@pytest.mark.parametrize("version", ["1.0.128", "2.0.77"])
def test_a_resume_that_writes_the_history_again_is_no_rewind(
    home, history, small_limits, version, first_block
):
    file = start(home, version, first_block)
    before = history.show().messages
    write_again(file, file)
    file.turn("Fourth.", "Four.")
    transcript = history.show()
    assert transcript.messages[:-2] == before
    assert said(transcript, reverted=False, copied=False) == [*HISTORY, "Fourth.", "Four."]
    assert [session.turns for session in history.list()] == [4]
    assert len(history.search("walnut")) == 1
    assert history.usage().total.calls == 5


def test_a_rewind_after_such_a_resume_undoes_the_original(home, history):
    file = start(home, "2.0.77")
    write_again(file, file)
    file.leaf = json.loads(file.path.read_bytes().splitlines()[-2])["parentUuid"]
    file.turn("Third.", "Three.")
    assert said(history.show(), reverted=True) == ["Third.", "Three."]
    assert said(history.show(), reverted=False) == HISTORY


@pytest.mark.parametrize("version", ["1.0.128", "2.0.77"])
def test_a_fork_of_a_fork_marks_all_that_it_copied(home, history, version):
    source, copied = start(home, version), HISTORY
    for seed in (1, 2):
        fork = TranscriptFile(home, seed=seed, version=version)
        write_again(source, fork)
        own = [f"Fork {seed}.", "Done."]
        fork.turn(*own)
        source.path.unlink()
        transcript = history.show(fork.id)
        assert (said(transcript, copied=True), said(transcript, copied=False)) == (copied, own)
        assert transcript.session.turns == 3 + seed
        source, copied = fork, copied + own


def test_a_fork_with_no_mark_is_known_by_replies_that_are_older_than_its_file(home, history):
    original = TranscriptFile(home, version="2.0.77")
    original.turn([IMAGE, {"type": "text", "text": "First."}], "One.")
    fork = TranscriptFile(home, seed=1, version="2.0.77")
    fork.raw({"type": "queue-operation", "operation": "dequeue", "timestamp": fork.timestamp()})
    write_again(original, fork)
    fork.turn("Second.", "Two.")
    assert said(history.show(fork.id), copied=True) == ["First.", "One."]


def test_a_recap_starts_from_the_summary_and_not_from_its_scratch_work(file, history):
    file.turn("First.", "One.")
    file.entry("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=file.leaf)
    file.prompt(
        "This session is being continued from a previous conversation that ran out of context.\n\n"
        "Analysis:\nLet me go through it.\n\nSummary:\n1. Prices are cents.\n"
        "Please continue the conversation from where we left it off.",
        isCompactSummary=True,
    )
    file.turn("Second.", "Two.")
    [compaction] = [message for message in history.show().messages if message.kind == "compaction"]
    assert [(part.type, part.text) for part in compaction.parts] == [
        ("reasoning", "Let me go through it."),
        ("compaction", "1. Prices are cents."),
    ]
    assert history.recap().goal == "1. Prices are cents."


def test_a_summary_with_no_boundary_and_no_parent_undoes_nothing(home, history):
    file = TranscriptFile(home, version="1.0.56")
    file.turn("First.", "One.")
    file.prompt("Prices are cents.", isCompactSummary=True, parentUuid=None)
    file.turn("Second.", "Two.")
    assert said(history.show(), reverted=False) == ["First.", "One.", "Second.", "Two."]
    assert history.recap().goal == "Prices are cents."


def test_a_command_that_failed_with_no_exit_code_has_run(home, history):
    file = TranscriptFile(home, version="2.0.29")
    file.prompt("Build it.")
    file.tool("Bash", {"command": "npm run build"}, "No page at /cart", error=True)
    file.tool("Bash", {"command": "npm test"}, "Bash operation blocked by hook:", error=True)
    file.reply({"type": "text", "text": "Here."})
    review = history.review()
    assert [(check.command, check.outcome) for check in review.checks] == [
        ("npm run build", "fail")
    ]
    assert review.turns[0].tool_errors == 1
    assert {cause.kind for cause in history.errors().causes} == {"command", "refused"}


def test_an_inline_subagent_is_found_after_its_parent_was_shown_alone(home, history):
    home.unpack("claude-1.0.128")
    history.show(home.scenario("subagent"))
    assert len(history.search("The only caller is", kinds="reply")) == 1
    assert history.sync().changed == 0
