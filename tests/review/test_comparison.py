"""`review A B C` and `review --all`: sessions side by side."""

import pytest
from pytest import approx

from support.agent import connect
from support.writer import bash, tool

EDIT = tool("edit", {"filePath": "a.py", "oldString": "1", "newString": "2"})


@pytest.fixture
def attempts(writer):
    """One task, tried with two efforts of one model. The second try has a subagent."""
    low, high = writer.session("Low"), writer.session("High")
    writer.prompt(low, "Fix the test.")
    writer.reply(low, EDIT, bash("pytest", "1 failed in 0.1s", exit=1), variant="low")
    writer.reply(low, "All tests pass.", variant="low")
    writer.prompt(high, "Fix the test.")
    writer.reply(high, EDIT, bash("pytest", "1 passed in 0.1s"), variant="high", cost=0.5)
    writer.reply(writer.session(parent_id=high), "Looked.", cost=0.25)
    writer.reply(high, "Done.", variant="high")
    return low, high


def test_each_named_session_gets_a_row_in_the_order_given(home, attempts):
    low, high = home.json("review", *attempts)

    assert low["models"] == [{"model": "demo/scribe-large", "variant": "low", "replies": 2}]
    assert [check["outcome"] for check in low["checks"] + high["checks"]] == ["fail", "pass"]
    assert (low["severity"], high["findings"]) == ("error", {})
    assert (high["ended"], high["files_changed"], high["cost"]) == ("finished", 1, approx(0.76))
    _, first, second = home.run("review", *attempts).stdout.splitlines()
    assert f"scribe-large (low)   finished  1 fail  {len(low['findings'])} (error)" in first
    assert "scribe-large (high)  finished  1 pass  0" in second


def test_all_compares_what_passes_the_filters_with_subagents_in_their_parents(home, attempts):
    assert [row["session"]["title"] for row in home.json("review", "--all")] == ["High", "Low"]
    assert len(home.json("review", "--all", "--limit", "1")) == 1
    assert "No session passes" in home.run("review", "--all", "--model", "other").stderr
    assert "No session is named" in home.run("review", attempts[0], "nope", status=2).stderr


def test_usage_keeps_the_efforts_of_one_model_apart(home, attempts):
    rows = {row["key"]: row["cost"] for row in home.json("usage", "--by", "variant")["rows"]}
    model = "demo/scribe-large"
    assert rows == approx({f"{model} (high)": 0.51, model: 0.25, f"{model} (low)": 0.02})


def test_rates_are_shown_only_when_asked_for(home, attempts):
    assert "RETRIES" not in home.run("review").stdout
    assert "RETRIES" in home.run("review", "--rates").stdout


def test_an_agent_compares_in_one_call(home, attempts):
    with connect(home) as agent:
        named = agent.call("review", view="compare", session=", ".join(reversed(attempts)))
        assert named == agent.call("review", view="compare")
        costs = agent.call("usage", by="variant") + agent.call("usage", session=attempts[1])
    assert "(high)" in costs
    assert not set(costs) & set("█░")
    assert named.index("(high)") < named.index("(low)")


def test_a_session_with_two_efforts_names_both(home, writer, attempts):
    writer.reply(attempts[0], "Fixed now.", variant="max")
    row = home.run("review", *attempts).stdout.splitlines()[1]
    assert row.index("(low), ") < row.index("(max)")
