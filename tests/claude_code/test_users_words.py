"""Text that the user typed outside a prompt is shown as the user's."""

from support.transcripts import TranscriptFile

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
SAID = "To tell you how to proceed, the user said:\n"


def test_feedback_to_a_refused_call_is_a_correction(home):
    file = TranscriptFile(home)
    file.prompt("Add a cart")
    for ending in (
        f"{SAID}use pnpm\n\nNote: The user's next message may contain a correction.",
        "The user provided the following reason for the rejection:  a shorter plan",
        f"{SAID}The user wants to clarify these questions.\n    Ask them.",
        "STOP what you are doing and wait for the user to tell you how to proceed.",
    ):
        file.tool("Bash", {"command": "npm install"}, REFUSED + ending, error=True)
    corrections = home.json("prompts", "--corrections")
    assert [prompt["text"] for prompt in corrections] == ["a shorter plan", "use pnpm"]


def test_a_local_command_is_the_users_and_its_output_is_the_apps(home):
    file = TranscriptFile(home)
    file.turn("Add a cart")
    file.prompt("<command-name>/exit</command-name>")
    file.prompt("<local-command-stdout>Bye!</local-command-stdout>")
    shown = " ".join(home.run("show", file.id).stdout.split())
    assert "you typed: /exit added by Claude Code: Bye!" in shown
    assert [prompt["text"] for prompt in home.json("prompts")] == ["Add a cart"]
