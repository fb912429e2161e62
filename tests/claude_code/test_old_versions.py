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


def test_a_hooks_feedback_starts_no_turn_and_its_progress_is_not_shown(home, history):
    file = TranscriptFile(home, version="1.0.45")
    file.prompt("Build it.")
    file.entry("system", content="Running \x1b[1mPreToolUse:Bash\x1b[22m...")
    file.entry("system", content="\x1b[1mStop\x1b[22m [./stop.py] completed successfully")
    file.entry("system", content="\x1b[1mStop\x1b[22m [./stop.py] completed successfully: Saved")
    file.prompt([{"type": "text", "text": "Bash operation feedback:\n- [./lint.py]: Too long"}])
    file.reply("Built.")
    assert len(history.review().turns) == 1
    texts = [part.text for message in history.show().messages for part in message.parts]
    assert [text for text in texts if "Stop" in text or "Running" in text] == [
        "Stop [./stop.py] completed successfully: Saved"
    ]
    assert len(history.search("Too long")) == 1


def test_a_usage_limit_is_neither_a_title_nor_a_summary(home, history):
    limit = "Claude AI usage limit reached|1753131600"
    file = TranscriptFile(home, version="1.0.56")
    leaf = file.turn("Count the walnuts in the cart.")
    file.raw({"type": "summary", "summary": limit, "leafUuid": leaf})
    file.prompt(limit, isCompactSummary=True, parentUuid=None)
    file.turn("Go on.")
    assert history.list()[0].title == "Count the walnuts in the cart."
    assert history.recap().goal == "Count the walnuts in the cart."
    assert [message.error for message in history.show().messages if message.error] == [limit]


def test_a_title_may_be_about_an_error(home, history):
    file = TranscriptFile(home, version="1.0.56")
    leaf = file.turn("Why does the summary fail?")
    file.raw({"type": "summary", "summary": "Prompt is too long in the summary", "leafUuid": leaf})
    assert history.list()[0].title == "Prompt is too long in the summary"


def test_a_copied_error_is_an_error_without_its_flag(home, history):
    file = TranscriptFile(home, version="1.0.56")
    file.prompt("Build it.")
    content = [{"type": "text", "text": "API Error: 529 Overloaded"}]
    file.entry("assistant", message={"model": "<synthetic>", "id": "1", "content": content})
    assert history.show().messages[-1].error == "API Error: 529 Overloaded"


def test_an_empty_reply_has_no_text(home, history):
    TranscriptFile(home, version="1.0.56").turn("Build it.", "(no content)")
    assert said(history.show()) == ["Build it."]


def test_local_commands_that_share_a_caveat_undo_nothing(home, history):
    file = TranscriptFile(home, version="1.0.56")
    caveat = file.prompt("Caveat: The messages below were generated by the user.", isMeta=True)
    file.prompt("<command-name>/cost</command-name>")
    file.turn("First.", "One.")
    file.prompt("<command-name>/status</command-name>", parentUuid=caveat)
    file.turn("Second.", "Two.")
    assert said(history.show(), reverted=True) == []


def test_a_fork_starts_from_a_summary_that_lost_its_flag(home, history):
    file = TranscriptFile(home, version="1.0.56")
    file.prompt(
        "This session is being continued from a previous conversation that ran out of context.\n\n"
        "Summary:\n1. Prices are cents."
    )
    file.turn("Second.", "Two.")
    assert history.recap().goal == "1. Prices are cents."


def test_a_fork_that_copied_only_an_interrupted_turn_marks_it(home, history):
    file = TranscriptFile(home, version="1.0.56")
    file.prompt("First.")
    file.prompt("[Request interrupted by user]", timestamp=file.timestamp())
    file.turn("Second.", "Two.")
    assert said(history.show(), copied=False) == ["Second.", "Two."]


@pytest.mark.parametrize("added", ["", "\n\nProvide a thorough and complete analysis."])
def test_a_subagent_with_no_type_is_linked_to_its_call(home, history, added):
    file = TranscriptFile(home, version="1.0.44")
    file.prompt("Find the cart.")
    call = file.use("Task", {"description": "Search the shop", "prompt": "Where is the cart?"})
    before = file.leaf
    file.prompt(f"Where is the cart?{added}", parentUuid=None, isSidechain=True)
    file.reply("In cart.py.", isSidechain=True)
    file.result(call, "In cart.py.", parentUuid=before)
    [child] = [session for session in history.list() if session.parent_id]
    assert child.title == "Search the shop"
    parts = [part for message in history.show(file.id).messages for part in message.parts]
    assert [part.child_id for part in parts if part.tool] == [child.id]


def test_an_inline_warm_up_is_paid_for_but_is_no_conversation(home, history):
    file = TranscriptFile(home, version="2.0.15")
    file.prompt("Warmup", isSidechain=True)
    file.reply("I am ready to help.", isSidechain=True, output=7)
    file.leaf = None
    file.turn("First.", "One.")
    assert [session.id for session in history.list()] == [file.id]
    assert not history.search("ready to help")
    assert history.usage().total.tokens.output == 12
