"""What `usage` counts, how it groups and filters, and what it prints."""

import csv
import io
import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pytest import approx

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.render.terminal import Style
from opencode_introspect.render.usage import usage_lines
from support.home import rounds
from support.systems import posix_only
from support.writer import bash, tool


def costs(report):
    return {row.key: row.cost for row in report.rows}


def at(writer, text):
    writer.now = int(datetime.fromisoformat(text).timestamp() * 1000)


@posix_only
def test_days_weeks_and_months_are_local_wherever_the_user_travels(home, writer):
    at(writer, "2026-10-30T00:00Z")
    session, times = writer.session(), []
    with writer.db:
        while len(times) < 600:  # Past the end of a month, a week, and summer time.
            writer.now += 9 * 60_000
            writer.reply(session)
            times.append(writer.now / 1000)
    for zone in ("Asia/Kathmandu", "America/St_Johns", "Pacific/Kiritimati"):
        days = [datetime.fromtimestamp(time, ZoneInfo(zone)).date() for time in times]
        for by, keys in {
            "day": map(str, days),
            "week": (str(day - timedelta(days=day.weekday())) for day in days),
            "month": (f"{day:%Y-%m}" for day in days),
        }.items():
            rows = home.json("usage", "--by", by, env={"TZ": zone})["rows"]
            assert [(row["key"], row["calls"]) for row in rows] == list(Counter(keys).items())
        one = home.json("usage", "--since", "2026-11-01", "--until", "2026-11-01", env={"TZ": zone})
        assert one["total"]["calls"] == list(map(str, days)).count("2026-11-01")


@pytest.mark.parametrize("seed", rounds(2))
def test_a_time_filter_that_covers_everything_changes_no_report(writer, history, spent, fork, seed):
    rng, start, sessions = random.Random(seed), writer.now, [writer.session()]
    for _ in range(25):
        writer.now = start + rng.randrange(200 * 86_400_000)
        if rng.random() < 0.3:
            sessions.append(fork(rng.choice(sessions)) if rng.random() < 0.5 else writer.session())
        elif rng.random() < 0.2 and len(sessions) > 1:
            history.forget(sessions.pop(rng.randrange(len(sessions))))
        else:
            model = rng.choice(["a/one", "anthropic/claude-sonnet-4-5"])
            fields = spent(rng.choice([0, 0.25]), rng.randrange(1, 9) * 1000, model=model)
            writer.reply(rng.choice(sessions), *[bash("ls")] * rng.randrange(3), **fields)
        by = rng.choice(["day", "month", "model", "tool"])
        assert history.usage(by) == history.usage(by, since="1990-01-01")


@pytest.mark.parametrize("seed", rounds(2))
def test_any_filters_give_the_sum_of_the_calls_that_pass(writer, history, spent, fork, seed):
    rng, calls, sessions = random.Random(seed), [], []
    with writer.db:
        for _ in range(150):
            if not sessions or rng.random() < 0.05:
                forked = sessions and rng.random() < 0.5
                sessions.append(fork(rng.choice(sessions)) if forked else writer.session())
            model, agent = rng.choice(["a/one", "b/two"]), rng.choice(["build", "plan"])
            cost, size = rng.choice([0, rng.random()]), rng.randrange(1, 300_000)
            tools = rng.choices([bash("ls"), tool("grep", {})], k=rng.randrange(4))
            writer.now += rng.randrange(200_000)
            fields = spent(cost, size, model=model)
            message = writer.reply(rng.choice(sessions), *tools, agent=agent, **fields)
            [(time,)] = writer.db.execute(
                "SELECT time_created FROM message WHERE id = ?", [message]
            )
            calls.append((time, model, agent, cost, size, len(tools)))
    for _ in range(25):
        since, until = sorted(rng.choice(calls)[0] + rng.randrange(-1, 2) for _ in range(2))
        model, agent = rng.choice([None, "a/one"]), rng.choice([None, "plan"])
        passing = [
            call
            for call in calls
            if since <= call[0] <= until and model in (None, call[1]) and agent in (None, call[2])
        ]
        since, until = (datetime.fromtimestamp(time / 1000, UTC) for time in (since, until))
        tools = history.usage("tool", since=since, until=until, model=model, agent=agent)
        assert tools.total.calls == sum(call[5] for call in passing)
        for by in ("day", "session", "model"):
            report = history.usage(by, since=since, until=until, model=model, agent=agent)
            assert sum(row.cost for row in report.rows) == approx(sum(c[3] for c in passing))
            assert report.total.tokens.input == sum(call[4] for call in passing)


def test_subagents_roll_up_to_their_parent(writer, history, spent):
    parent = writer.session("Parent")
    child = writer.session(parent_id=parent)
    grandchild = writer.session(parent_id=child, directory="/elsewhere")
    stray = writer.session(parent_id="ses_missing")
    for session, cost in ((parent, 1), (child, 2), (grandchild, 4), (stray, 8)):
        writer.reply(session, **spent(cost))

    report = history.usage("session")
    assert [(r.key, r.cost, r.subagents) for r in report.rows] == [(stray, 8, 0), (parent, 7, 2)]
    assert costs(history.usage("session", session=child)) == {child: 6}
    assert costs(history.usage("session", project="elsewhere")) == {parent: 4}
    assert costs(history.usage("project")) == {"/home/dev/code/shop": 11, "/elsewhere": 4}
    assert history.usage("model", session=parent).total.cost == 7


def test_parents_that_form_a_ring_count_once(writer, history):
    first = writer.session()
    second = writer.session(parent_id=first)
    writer.db.execute("UPDATE session SET parent_id = ? WHERE id = ?", (second, first))
    writer.reply(first), writer.reply(second)
    assert [row.cost for row in history.usage("session").rows] == [0.02]


def test_copied_history_counts_once_whichever_sessions_remain(writer, history, spent, fork):
    original = writer.session()
    writer.reply(original, bash("ls"), **spent(1))
    first = fork(original)
    writer.reply(first, **spent(2))
    second = fork(first)
    writer.reply(second, **spent(4))
    assert costs(history.usage("session")) == {original: 1, first: 2, second: 4}

    for lost, expected in ((original, {first: 3, second: 4}), (first, {second: 7})):
        history.forget(lost)
        assert costs(history.usage("session")) == expected
        assert [(row.key, row.calls) for row in history.usage("tool").rows] == [("bash", 1)]
        assert history.usage("model").total.cost == 7


def test_a_fork_gives_its_copies_back_when_the_original_turns_up(writer, history, fork):
    original = writer.session()
    writer.reply(original)
    copy = fork(original)
    history.forget(original)
    assert costs(history.usage("session")) == {copy: 0.01}
    history.revoke_forget(original)
    assert costs(history.usage("session")) == {original: 0.01}


def test_new_calls_count_at_once(writer, history):
    session = writer.session()
    for calls in range(1, 4):
        writer.reply(session)
        history.list()
        assert history.usage("model").total.calls == calls


def test_by_tool_everything_counts_tool_calls(writer, history, spent, home):
    session = writer.session()
    writer.reply(session, bash("a", "x" * 400, 1), bash("b"), tool("grep", {}), **spent(3, 301))
    steps = [{"type": "step-finish"} | spent(cost) for cost in (10, 20)]
    writer.reply(session, tool("grep", {}), steps[0], "Done.", steps[1], **spent(30))

    rows = {
        r.key: (r.cost, r.calls, r.failures, r.result_tokens) for r in history.usage("tool").rows
    }
    assert rows == {"bash": (0, 2, 1, 100), "grep": (0, 2, 0, 0)}
    assert usage_lines(Style(), history.usage("tool")) == [
        "TOOL   CALLS  FAILED  OUTPUT",
        "bash       2       1     100  ████████████",
        "grep       2       0       0  ████████████",
        "Total      4       1     100",
    ]
    assert home.run("usage", "--by", "tool", "--csv").stdout.splitlines()[:2] == [
        "key,calls,failures,result_tokens",
        "bash,2,1,100",
    ]


def test_one_windows_folder_is_one_project(writer, history):
    for directory in ("c:\\code\\shop", "C:/code/shop"):
        writer.reply(writer.session(directory=directory))
    assert costs(history.usage("project")) == {"C:/code/shop": 0.02}


@pytest.mark.parametrize("bad", [None, "1", -1, 1e300, True, [], {"a": 1}])
def test_a_malformed_figure_is_skipped_and_counted(home, writer, spent, bad):
    session = writer.session()
    writer.reply(session, **spent(cost=bad))
    writer.reply(session, **spent(input=bad))

    done = home.run("usage", "--json")

    total = json.loads(done.stdout)["total"]
    assert (total["cost"], total["tokens"]["input"], total["tokens"]["output"]) == (0.01, 100, 20)
    assert "Skipped 2 missing or malformed figures" in done.stderr


def test_a_finished_reply_without_figures_is_noted_and_a_running_one_is_not(writer, history):
    session = writer.session()
    writer.message(session, {"role": "assistant"}, [])
    assert history.usage()[2:] == ((), None, 0, 0, 0)
    writer.message(session, {"role": "assistant", "finish": "stop"}, ["Done."])
    report = history.usage("model")
    assert (costs(report), report.skipped) == ({"(unknown)": 0}, 6)


def test_a_limit_keeps_the_latest_or_the_dearest_and_the_whole_total(writer, history, spent):
    at(writer, "2026-03-15T00:00Z")
    session = writer.session()
    for month, cost in ((3, 5), (4, 1), (5, 2)):
        at(writer, f"2026-0{month}-15T12:00Z")
        writer.reply(session, **spent(cost, model=f"m/{month}"))
    assert costs(history.usage("month", limit=2)) == {"2026-04": 1, "2026-05": 2}
    assert list(costs(history.usage("model", limit=2))) == ["m/3", "m/5"]
    assert history.usage("model", limit=1).total.cost == 8


def test_the_table_has_totals_cache_hits_and_bars(writer, history, spent):
    session = writer.session("A long title " * 20)
    writer.reply(session, **spent(4, 1000, 200, 100, read=3000, model="a/one"))
    writer.reply(session, **spent(1, 500, 50, write=500, model="b/two"))
    assert usage_lines(Style(), history.usage("model")) == [
        "MODEL  CALLS  INPUT  CACHED  OUTPUT   COST",
        "a/one      1     4k     75%     300  $4.00  ████████████",
        "b/two      1     1k      0%      50  $1.00  ███",
        "Total      2     5k     60%     350  $5.00",
    ]
    writer.reply(session, **spent(0, model="anthropic/claude-sonnet-4-5-20250929"))
    for by in ("day", "model", "session", "tool", "project"):
        assert max(map(len, usage_lines(Style(False, 80, True), history.usage(by)))) <= 80


def test_hostile_names_stay_text_in_the_table_and_in_csv(home, writer, spent):
    writer.reply(writer.session("=cmd|'/c calc'!A1"), **spent(0.25, model="@x/\x1b]0;y\x07\ud800"))
    [row] = csv.DictReader(io.StringIO(home.run("usage", "--by", "session", "--csv").stdout))
    assert (row["title"], row["cost"], row["input"]) == ("'=cmd|'/c calc'!A1", "0.25", "100")
    assert home.run("usage", "--by", "model", "--csv").stdout.splitlines()[1].startswith("'@x/")
    assert "\x1b" not in home.run("usage", "--by", "model").stdout


def test_an_empty_history_has_a_total_of_nothing(home, writer):
    for by in ("day", "model", "session", "tool"):
        report = home.json("usage", "--by", by)
        assert (report["rows"], report["total"]["cost"]) == ([], 0)
        assert set(report["total"]["tokens"].values()) == {0}
    assert "No model calls" in home.run("usage").stderr


def test_wrong_usage_names_the_choices(home, history):
    assert "month" in home.run("usage", "--by", "year", status=2).stderr
    assert "not allowed with" in home.run("usage", "--csv", "--json", status=2).stderr
    with pytest.raises(InvalidInputError, match="Choose from: day, week"):
        history.usage("1; DROP TABLE spending")
