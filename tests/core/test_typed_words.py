"""`prompts` lists what the user typed, also where an app stored it in another form."""

from opencode_introspect.apps.opencode.reading.tools import tool_part
from support.agent import connect
from support.keys import planted
from support.writer import bash, tool

KEY = next(key.secret for key in planted().values() if key.text == key.secret)
REFUSED = "The user rejected permission to use this specific tool call"
INIT = (
    "Create or update `AGENTS.md` for this repository.\n\nThe goal is a short file.\n\n"
    "User-provided focus or constraints (honor these):\n{}\n\n## How to investigate\n\nRead."
)
REVIEW = (
    "You are a code reviewer. Your job is to review.\n\n---\n\nInput: {}\n\n---\n\n"
    "## Determining What to Review\n\nDecide."
)


def refusal(feedback):
    error = f"{REFUSED} with the following feedback: {feedback}"
    return tool("bash", {"command": "npm install"}, error=error)


def subtask(command, prompt):
    return {"type": "subtask", "command": command, "prompt": prompt, "agent": "build"}


def test_a_slash_command_is_listed_as_it_was_typed(home, writer):
    session = writer.session()
    for prompt in (
        INIT.format(""),
        INIT.format("only the tests"),
        subtask("review", REVIEW.format("main")),
        subtask("deploy", "Deploy the shop."),
        "You are a code reviewer. Be strict.",
    ):
        writer.prompt(session, prompt)
    assert [prompt["text"] for prompt in reversed(home.json("prompts"))] == [
        "/init",
        "/init only the tests",
        "/review main",
        "/deploy",
        "You are a code reviewer. Be strict.",
    ]
    assert "How to investigate" in home.run("show", session).stdout


def test_feedback_to_a_refused_call_is_a_correction_but_no_turn(home, writer):
    session = writer.session()
    writer.prompt(session, "Add a cart")
    writer.reply(session, refusal("use pnpm"), refusal("use pnpm"))
    writer.reply(writer.session(parent_id=session), refusal("not in this folder"))
    writer.reply(session, bash("pnpm install"))
    writer.reply(session, "Done.")
    writer.prompt(session, "Thanks")

    corrections = home.json("prompts", "--corrections")
    assert [(prompt["text"], prompt["after"]) for prompt in corrections] == [
        ("not in this folder", "refusal"),
        ("use pnpm", "refusal"),
    ]
    assert "use pnpm" in home.run("show", corrections[1]["handle"]).stdout
    [listed] = home.json("list", "--detail")
    assert (listed["work"]["turns"], listed["work"]["asked"]) == (2, ["Add a cart", "Thanks"])


def test_opencode_2_stores_feedback_as_the_whole_error():
    def read(message):
        state = {"status": "error", "error": {"type": "permission.rejected", "message": message}}
        empty = dict.fromkeys(("output", "started", "ended", "spilled", "extra"))
        part = tool_part("p", "shell", state, metadata={}, error=message, directory="/", **empty)
        return part.refused, part.feedback

    assert read("use pnpm") == (True, "use pnpm")
    assert read("Permission denied: shell") == (True, None)


def test_a_habit_is_shown_once_with_its_count(home, writer):
    for task in ("Add a cart", "Add tax", "Add a receipt"):
        session = writer.session()
        writer.prompt(session, task)
        writer.prompt(session, "Run the tests first")
    shown = home.run("prompts").stdout
    assert shown.count("Run the tests first") == 1 and "3 times" in shown and "Add tax" in shown
    assert home.run("prompts", "--full").stdout.count("Run the tests first") == 3
    assert len(home.json("prompts")) == 6


def test_an_agent_gets_feedback_and_arguments_without_secrets_or_escapes(home, writer):
    session = writer.session()
    writer.prompt(session, INIT.format(f"use {KEY}"))
    writer.reply(session, refusal(f"\x1b]0;title\x07 the key is {KEY}"))
    with connect(home) as agent:
        answer = agent.call("prompts")
    assert answer.count("[redacted ") == 2 and KEY not in answer and "\x1b" not in answer
