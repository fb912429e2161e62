"""`usage --session`: the context at each call, and what filled it."""

import csv
import io

import pytest
from pytest import approx

from opencode_introspect.render.context import context_lines
from opencode_introspect.render.terminal import Style
from support.writer import bash, tool


def test_a_compaction_is_found_once_in_every_version(recorded):
    session = recorded.scenario("compaction")
    report = recorded.json("usage", "--session", session)

    [compaction] = report["compactions"]
    [summary] = [call for call in report["calls"] if call["compaction"]]
    assert summary["number"] == compaction["after_call"] + 1
    assert compaction["before"] == report["calls"][summary["number"] - 2]["size"]
    assert compaction["after"] == report["calls"][summary["number"]]["size"]
    assert report["total"]["cost"] == approx(sum(call["cost"] for call in report["calls"]))
    assert report["rows"] == recorded.json("usage", "--by", "model", "--session", session)["rows"]
    assert "Compactions" in recorded.run("usage", "--session", session).stdout


def test_subagents_are_in_the_total_and_a_forks_copies_are_not(recorded, history):
    parent = history.context(recorded.scenario("subagent"))
    [child] = parent.subagents
    assert parent.total.cost == approx(child.cost + sum(call.cost for call in parent.calls))

    fork = history.context(recorded.scenario("fork"))
    assert any(call.copied for call in fork.calls)
    assert fork.total.cost == approx(sum(call.cost for call in fork.calls if not call.copied))


def test_undone_calls_are_marked_and_paid_for(home, history):
    report = history.context(home.unpack("1.19.6").scenario("revert"))
    assert {call.reverted for call in report.calls} == {True, False}
    assert report.total.cost == approx(sum(call.cost for call in report.calls))


def test_a_cache_miss_is_a_call_that_paid_again_for_what_came_before(writer, history, spent):
    session = writer.session()
    writer.reply(session, **spent(input=0, write=50_000))
    writer.reply(session, **spent(input=90_000, read=49_000))  # A large result, and a hit.
    writer.reply(session, **spent(input=130_000, read=10_000))  # Only the system prompt.
    writer.now += 600_000
    writer.reply(session, **spent(input=0, write=141_000))
    writer.reply(session, **spent(input=0, write=142_000, model="b/other"))
    for _ in range(2):
        writer.reply(session, **spent(input=143_000, model="c/without-cache"))

    assert [call.cache_miss for call in history.context(session).calls] == [
        *(None, None, (129_000, "unknown"), (140_000, "idle"), (141_000, "model"), None, None)
    ]


def test_outputs_rank_by_size_times_calls_and_open_with_show(home, writer, history):
    session = writer.session()
    writer.reply(
        session, bash("cat log", "x" * 8000), tool("read", {"filePath": "a.py"}, "a" * 400)
    )
    writer.reply(session, tool("read", {"filePath": "b.py"}, "b" * 600))
    writer.reply(session, tool("read", {"filePath": "/home/dev/code/shop/a.py"}, "a" * 400))

    report = history.context(session, limit=2)

    ranked = [(f.name, f.tokens, f.calls) for f in report.outputs]
    assert ranked == [("cat log", 2000, 2), ("a.py", 100, 2)]
    assert [(f.name, f.tokens, f.times) for f in report.files] == [
        ("a.py", 200, 2),
        ("b.py", 150, 1),
    ]
    assert "cat log" in home.run("show", report.outputs[0].handle).stdout


def test_an_output_is_carried_until_a_compaction_or_until_it_is_cleared(writer, history):
    session = writer.session()
    cleared = bash("cleared", "x" * 400)
    cleared["state"]["time"]["compacted"] = writer.now + 1_000_000
    writer.reply(session, cleared, bash("kept", "x" * 400))
    writer.reply(session, "One.")
    writer.now += 2_000_000
    writer.reply(session, "Two.")
    writer.prompt(session, {"type": "compaction", "auto": True})
    writer.reply(session, "The summary.", summary=True, mode="compaction", agent="compaction")
    writer.reply(session, bash("late and large", "x" * 40_000))

    outputs = [(f.name, f.calls) for f in history.context(session).outputs]
    assert outputs == [("kept", 3), ("cleared", 1), ("late and large", 0)]


SONNET = "anthropic/claude-sonnet-4-5"


@pytest.mark.parametrize(
    ("each_call", "pause", "cause"),
    [
        ({"input": 10, "read": 178_000}, 0, "200 calls that each reread about 178k tokens (100%"),
        ({"input": 178_000}, 0, "199 calls that each reread about 178k tokens (99%"),
        ({"input": 0, "write": 90_000}, 600_000, "199 cache misses after pauses paid again for"),
        ({"input": 10, "output": 9000}, 0, "1.8M tokens of output and reasoning (100%"),
    ],
)
def test_the_first_line_names_the_main_cause(home, writer, spent, each_call, pause, cause):
    session = writer.session()
    with writer.db:
        for _ in range(200):
            writer.now += pause
            writer.reply(session, **spent(0, **each_call, model=SONNET))
    text = home.run("usage", "--session", session).stdout
    assert text.startswith(f"Main cause: {cause}")


def test_the_causes_add_up_to_the_total_and_include_subagents(writer, history, spent):
    session = writer.session()
    writer.reply(session, **spent(0.1, input=5000, output=100))
    writer.reply(session, **spent(0.2, input=100, read=5000))
    writer.reply(writer.session(parent_id=session), **spent(0.7))

    expenses = history.context(session).expenses
    assert (expenses[0].cause, expenses[0].cost) == ("subagents", approx(0.7))
    assert {expense.cause for expense in expenses[1:]} == {"input", "rereading", "output"}
    assert sum(expense.cost for expense in expenses) == approx(1)


def test_the_chart_shows_each_calls_size_and_its_cached_share(writer, history, spent):
    session = writer.session()
    for given, cached in ((2000, 0), (3000, 2000), (10_000, 0)):
        writer.reply(session, **spent(input=given, read=cached))
    lines = list(context_lines(Style(), history.context(session)))
    top = lines.index("Context at 3 model calls: 10k tokens at most, 10k at last") + 1
    assert lines[top : top + 13] == [
        "  10k │      ██",
        *["      │      ██"] * 4,
        "   5k │   ██ ██",
        *["      │   ██ ██"] * 2,
        *["      │██ ░░ ██"] * 2,
        "    0 └─────────",
        "             !",
        "  call 1      3",
    ]


@pytest.mark.parametrize("calls", [0, 1, 37, 500])
def test_any_number_of_calls_fits_the_terminal_and_keeps_its_peak(writer, history, spent, calls):
    session = writer.session("Title " * 40)
    with writer.db:
        for n in range(calls):
            writer.reply(session, **spent(input=900_000 if n == calls // 3 else 1000))
    lines = list(context_lines(Style(False, 80, True), history.context(session)))
    assert max(map(len, lines)) <= 80
    assert any(line.startswith(" 900k") and "█" in line for line in lines) == bool(calls)


def test_csv_has_a_row_for_each_call(home, writer, spent):
    session = writer.session()
    writer.reply(session, **spent(input=5, read=7))
    [row] = csv.DictReader(io.StringIO(home.run("usage", "--session", "latest", "--csv").stdout))
    assert (row["number"], row["size"], row["cache_read"]) == ("1", "12", "7")
    assert "No session is named" in home.run("usage", "--session", "nope", status=2).stderr
