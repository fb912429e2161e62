"""`review --errors`: failed calls and refused permissions, grouped by cause."""

import pytest

from opencode_introspect.render.review_tables import error_lines
from opencode_introspect.render.terminal import Style
from support.agent import connect
from support.writer import bash, tool

REFUSED = "The user rejected permission to use this specific tool call."


def causes(history, **filters):
    return [(c.kind, c.calls, c.sessions, c.reason) for c in history.errors(**filters).causes]


def test_failures_with_one_cause_are_one_row_whose_handle_opens_the_latest(home, writer):
    for name in ("a.py", "src/b.py", "C:\\code\\c.py"):
        session = writer.session()
        writer.reply(session, tool("read", {"filePath": name}, error=f"File not found: {name}"))
    writer.reply(session, bash("ls"), bash("just ci", "sh: 1: just: not found", exit=127))

    done = home.run("review", "--errors")

    first, where, second, _ = done.stdout.splitlines()
    assert first == "   3×  read, such as: File not found: C:\\code\\c.py"
    assert "3 sessions" in where
    assert second == "   1×  bash: sh: 1: just: not found"
    assert "4 failed or refused calls, with 2 causes." in done.stderr
    assert "c.py" in home.run("show", where.split()[0]).stdout


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("loader.js:8\n  throw err;\n\nError: Cannot find module 'x'\n  at f", "Error: Cannot"),
        ("Traceback (most recent call last):\nKeyError: 1\n\nValueError: no", "ValueError: no"),
        ("log: error: expected\n\x1b[31m=== 2 failed, 1 passed in 0.1s", "=== 2 failed"),
        ("working\nout of ink", "Exit code 1: out of ink"),
        ("", "Exit code 1"),
    ],
)
def test_the_reason_is_the_line_that_tells_most(writer, history, output, reason):
    writer.reply(writer.session(), bash("./run", output, exit=1))
    assert history.errors().causes[0].reason.startswith(reason)


def test_a_failure_that_a_pipe_hides_counts_with_the_same_failure_in_the_open(writer, history):
    red, green = "=== 2 failed, 1 passed in 0.1s ===", "=== 3 passed in 0.1s ==="
    writer.reply(
        writer.session(),
        bash("pytest -q", red, exit=1),
        bash("pytest -q 2>&1 | tail -3", red),
        bash("pytest -q 2>&1 | tail -3", green),
        bash("cat last-run.log | tail -3", red),
    )
    [cause] = history.errors().causes
    assert (cause.kind, cause.calls, cause.varies) == ("command", 2, False)
    assert "2 failed" in cause.reason


def test_a_terminal_gets_each_cause_on_two_lines(writer, history):
    writer.reply(writer.session(), bash("./run " + "fast " * 30, "error: " + "no " * 50, exit=1))
    lines = error_lines(Style(width=80, terminal=True), history.errors())
    assert [len(line) <= 80 for line in lines] == [True, True]


def test_different_causes_stay_apart(writer, history):
    def fetch(status):
        return tool("webfetch", {"url": "https://a.example"}, error=f"Status code {status}")

    missing = [bash(name, f"zsh:1: command not found: {name}", exit=127) for name in ("jq", "uv")]
    writer.reply(writer.session(), *missing, fetch(404), fetch(429))
    assert len(causes(history)) == 4


def test_refusals_are_grouped_by_what_was_asked_for(writer, history):
    commands = ("git push origin a", "cd app && git push", "rm -r build")
    writer.reply(writer.session(), *(tool("bash", {"command": c}, error=REFUSED) for c in commands))
    assert causes(history) == [("refused", 2, 1, REFUSED), ("refused", 1, 1, REFUSED)]


def test_a_providers_error_counts_and_an_interruption_does_not(writer, history):
    session = writer.session()
    writer.reply(session, error={"name": "APIError", "data": {"message": "Overloaded"}})
    stopped = tool("bash", {"command": "sleep 9"}, error="Tool execution aborted")
    writer.reply(session, stopped, error={"name": "MessageAbortedError", "data": {}})
    [(kind, calls, _, reason)] = causes(history)
    assert (kind, calls) == ("model", 1)
    assert "Overloaded" in reason


def test_filters_choose_single_calls_and_a_session_includes_its_subagents(writer, history):
    parent, failing = writer.session(), bash("make", "fatal: no", exit=2)
    writer.reply(parent, failing, modelID="old")
    writer.now += 3 * 86_400_000
    child = writer.session(parent_id=parent)
    writer.reply(child, failing)
    writer.reply(writer.session(), failing)

    assert causes(history) == [("command", 3, 2, "fatal: no")]
    assert history.errors(session=parent).calls == 2
    assert history.errors(session=child).calls == 1
    assert history.errors(session=parent, model="scribe-large").calls == 1
    assert history.errors(session=parent, since=history.session(child).created).calls == 1
    writer.reply(child, failing)
    assert history.errors(session=parent).calls == 3


def test_an_agent_gets_the_causes_in_one_call_without_secrets(home, writer):
    address = "postgres://app:kY7vq2Lm9xTz41@db.example/app"
    writer.reply(writer.session(), bash("./migrate", f"error: cannot reach {address}", exit=1))
    with connect(home) as agent:
        answer = agent.call("review", view="errors")
    assert "1×  bash: error: cannot reach postgres://app:" in answer
    assert "kY7vq2Lm9xTz41" not in answer
