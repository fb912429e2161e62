"""`usage` on Claude Code's transcripts: each call once, and money as an estimate."""

import json
import random
import subprocess
import sys
import uuid
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from pytest import approx

from support.agent import connect
from support.home import TOOLS, rounds
from support.transcripts import TranscriptFile

VERSIONS = ("1.0.128", "2.0.77", "2.1.358")
SONNET = "claude-sonnet-4-6"
START = datetime(2026, 10, 1, 9, tzinfo=UTC)


def served(home, is_wanted):
    [manifest] = home.path.glob("manifest-*.json")
    calls = json.loads(manifest.read_text(encoding="utf-8"))["served"]
    return [call for call in calls if call["tokens"] and is_wanted(call["kind"])]


def tokens_of(calls):
    total = sum((Counter(call["tokens"]) for call in calls), Counter())
    written = total.pop("cache_write_5m", 0) + total.pop("cache_write_1h", 0)
    return {"reasoning": 0, "cache_write": written, **total}


def in_transcripts(version):
    kinds = ("agent", "warmup", "compaction") if version == "2.1.358" else ("agent", "warmup")
    return lambda kind: kind in kinds


@pytest.mark.parametrize("version", VERSIONS)
def test_the_tokens_are_those_that_were_served(home, version):
    calls = served(home.unpack(f"claude-{version}"), in_transcripts(version))
    report = home.json("usage", "--by", "session")

    assert (report["total"]["tokens"], report["total"]["calls"]) == (tokens_of(calls), len(calls))
    by_session = defaultdict(list)
    for call in calls:
        by_session[call["session"]].append(call)
    if version != "1.0.128":  # That one sends a fork's calls under the id of a passing session.
        credited = {row["key"]: row["tokens"] for row in report["rows"]}
        assert credited == {key: tokens_of(own) for key, own in by_session.items()}


def test_the_estimate_and_the_unitemized_calls_make_up_the_bill(home):
    prices = {
        "claude-opus-5-6": (4, 20, 0.2, 5, 8),
        "claude-haiku-5-5": (0.1, 0.5, 0.01, 0.125, 0.2),
    }

    def bill(calls):
        priced = (zip(c["tokens"].values(), prices[c["model"]], strict=True) for c in calls)
        return sum(count * price for pairs in priced for count, price in pairs) / 1e6

    is_recorded = in_transcripts("2.1.358")
    recorded = served(home.unpack("claude-2.1.358"), is_recorded)
    hidden = served(home, lambda kind: not is_recorded(kind))
    report = home.json("usage", "--by", "app")

    [row] = report["rows"]
    assert (row["key"], row["cost"], row["estimate"]) == ("claude-code", 0, approx(bill(recorded)))
    # For an interrupted reply, Claude Code's total has its own guess of the output: 14 more.
    guessed = {"model": "claude-opus-5-6", "tokens": dict.fromkeys(hidden[0]["tokens"], 0)}
    guessed["tokens"]["output"] = 14
    assert report["unitemized"]["tokens"] == tokens_of([*hidden, guessed])
    assert report["unitemized"]["estimate"] == approx(bill([*hidden, guessed]))
    assert sum(s["estimate"] or 0 for s in home.sessions().values()) == approx(bill(recorded))
    for view in ("usage", "sessions", "messages WHERE NOT copied"):
        [found] = home.json("sql", f"SELECT sum(estimate) AS dollars FROM {view}")
        assert found["dollars"] == approx(bill(recorded))


def test_a_synthetic_home_gives_its_known_totals(home):
    script = [sys.executable, TOOLS / "make_claude_store.py", "--home", home.path]
    subprocess.run([*script, "--sessions", "60"], check=True, capture_output=True)
    truth = json.loads((home.path / "truth.json").read_text(encoding="utf-8"))

    report = home.json("usage", "--by", "model")

    assert report["total"]["tokens"] == tokens_of([truth])
    estimates = {row["key"].removeprefix("anthropic/"): row["estimate"] for row in report["rows"]}
    assert estimates == approx(truth["cost_by_model"])
    assert report["unitemized"]["estimate"] == approx(truth["unitemized"])


class Transcript:
    """Writes a session's file. Its replies come a minute after the start, and then each minute."""

    def __init__(self, home, start=START):
        self.id, self.now, self.last = str(uuid.uuid4()), start, None
        self.path = home.path / f".claude/projects/-code/{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.add("user", message={"role": "user", "content": "Hello"})

    def add(self, kind, **fields):
        record = {"type": kind, "uuid": str(uuid.uuid4()), "parentUuid": self.last, "cwd": "/code"}
        record |= {"sessionId": self.id, "timestamp": self.now.isoformat(), **fields}
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)
        self.last, self.now = record["uuid"], self.now + timedelta(minutes=1)

    def reply(self, call, output=10, *, model=SONNET, stop="end_turn", copy_of=None, **usage):
        usage = {"input_tokens": 100_000, "output_tokens": output, **usage}
        message = {"id": call, "model": model, "role": "assistant", "stop_reason": stop}
        message |= {"content": [{"type": "text", "text": "Hi"}], "usage": usage}
        marks = {"requestSessionId": copy_of.id} if copy_of else {}
        self.add("assistant", message=message, **marks)
        return self


def outputs(history, **filters):
    return {row.key: row.tokens.output for row in history.usage("session", **filters).rows}


def test_the_original_gets_the_credit_and_the_greatest_output(home, history):
    original = Transcript(home).reply("a", 2, stop=None)
    fork = Transcript(home, START - timedelta(hours=1)).reply("a", 50, copy_of=original)
    fork.add("user", message={"role": "user", "content": "Go on"})
    fork.reply("b", 7)
    assert outputs(history) == {original.id: 50, fork.id: 7}
    assert history.usage().partial_calls == 0


def test_a_copy_counts_only_once_its_original_is_nowhere(home, history):
    original = Transcript(home).reply("a")
    forks = [
        Transcript(home, START + timedelta(hours=n)).reply("a", copy_of=original) for n in (1, 2)
    ]
    assert outputs(history) == {original.id: 10}

    original.path.unlink()
    assert outputs(history) == {original.id: 10}  # The archive still has it.
    home.run("forget", original.id, "--yes")
    assert outputs(history) == {forks[0].id: 10}


@pytest.mark.parametrize("seed", rounds(5))
def test_each_call_counts_once_in_whatever_order_its_copies_arrive(home, history, seed):
    rng, earliest, greatest = random.Random(seed), {}, Counter()
    for hour in rng.sample(range(6), 6):
        session = Transcript(home, START + timedelta(hours=hour))
        for call in rng.sample("abcdefgh", 4):
            session.reply(call, output := rng.randrange(1, 1000))
            earliest[call] = min(earliest.get(call, (99, "")), (hour, session.id))
            greatest[call] = max(greatest[call], output)
        expected = Counter()
        for call, (_, owner) in earliest.items():
            expected[owner] += greatest[call]
        assert outputs(history) == expected
    listed = sum(session.estimate or 0 for session in history.list())
    assert listed == approx(history.usage().total.estimate)


def test_a_span_inside_a_session_counts_only_its_calls(home, history):
    session = Transcript(home).reply("a", 1).reply("b", 20).reply("c", 300)
    assert outputs(history, since=START + timedelta(seconds=90)) == {session.id: 320}


def test_a_cache_write_for_an_hour_costs_more(home, history):
    split = {"ephemeral_5m_input_tokens": 60_000, "ephemeral_1h_input_tokens": 40_000}
    written = {"cache_creation_input_tokens": 100_000, "cache_creation": split}
    Transcript(home).reply("a", 0, input_tokens=0, **written)
    assert history.usage().total.estimate == approx(0.06 * 3.75 + 0.04 * 6)


def test_an_advisor_and_a_summary_inside_a_reply_are_calls_of_their_own(home, history):
    steps = [
        {"type": "compaction", "input_tokens": 9000, "output_tokens": 800},
        {"type": "message", "input_tokens": 400, "output_tokens": 10},
        {
            "type": "advisor_message",
            "model": "claude-opus-4-6",
            "input_tokens": 70,
            "output_tokens": 6,
        },
        {"type": "message", "input_tokens": 500, "output_tokens": 20},
    ]
    original = Transcript(home).reply("a", 30, input_tokens=900, iterations=steps)
    Transcript(home).reply("a", 30, input_tokens=900, iterations=steps, copy_of=original)

    rows = {row.key: (row.calls, *row.tokens[:2]) for row in history.usage("model").rows}
    assert rows == {f"anthropic/{SONNET}": (3, 9900, 830), "anthropic/claude-opus-4-6": (1, 70, 6)}
    context = history.context(original.id)
    assert [call.size for call in context.calls] == [400, 500]
    assert context.expenses[0].cause == "side-calls"


def test_an_unfinished_output_count_is_called_a_lower_bound(home):
    Transcript(home).reply("a").reply("b", 2, stop=None)
    assert "Output is a lower bound: for 1 of 2 calls" in home.run("usage").stderr


@pytest.mark.parametrize("model", [SONNET, "claude-unheard-of"])
def test_no_view_calls_a_session_free(home, model):
    session = Transcript(home).reply("a", 0, model=model).id
    commands = [["list"], ["list", "--detail"], ["show", session], ["export", session], ["usage"]]
    commands += [["usage", "--session", session], ["review", session], ["review", "--all"]]
    texts = [home.run(*command).stdout for command in commands]
    with connect(home) as agent:
        texts += [agent.call("list"), agent.call("usage"), agent.call("review", session=session)]

    for text in texts:
        assert "$0.00" not in text
        assert ("~$0.30" in text) == (model == SONNET), text


def test_a_listing_does_not_load_the_price_list_again(home):
    session = Transcript(home).reply("a")
    home.run("sync")
    session.reply("b")
    program = """if True:
        import sys
        from opencode_introspect import History
        print(round(History.open().list()[0].estimate, 2), "genai_prices" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", program], env=home.env, text=True)
    assert printed == "0.6 False\n"


# These four amounts are what Claude Code 2.1.358 reports for the same usage.
@pytest.mark.parametrize(
    ("model", "usage", "dollars"),
    [
        ("claude-opus-5-6", {"speed": "standard"}, 0.4),
        ("claude-opus-5-6", {"speed": "fast"}, 0.8),
        ("claude-opus-4-6", {"speed": "fast"}, 3.0),
        (
            "claude-opus-5-6",
            {"inference_geo": "us", "server_tool_use": {"web_search_requests": 2}},
            0.46,
        ),
    ],
)
def test_fast_mode_a_region_and_searches_cost_more(home, history, model, usage, dollars):
    Transcript(home).reply("a", 0, model=model, **usage)
    assert history.usage().total.estimate == approx(dollars)


def test_a_model_behind_a_proxy_has_its_makers_price(home, history):
    Transcript(home).reply("a", 0, model="gpt-5").reply("b", 0, model="unheard-of")
    assert (history.usage().total.estimate, history.usage().unpriced_calls) == (approx(0.125), 1)


def test_each_search_of_the_search_tool_costs_a_cent(home, history):
    file = TranscriptFile(home)
    file.prompt("Look it up")
    found = 'Web search results for query: "tax"\n\nLinks: [{"title":"Tax"}]\n\nNo links found.\n'
    file.tool("Bash", {"command": "cat old-results"}, found)
    without_search = history.usage().total.estimate
    file.tool("WebSearch", {"query": "tax"}, found)
    assert history.usage().total.estimate == approx(2 * without_search + 0.02)


def test_unitemized_calls_stay_while_a_resumed_session_runs(home, history):
    session = Transcript(home).reply("a", 0)
    total = {"modelUsage": {SONNET: {"inputTokens": 150_000}}, "totalCostUSD": 0.45, "startTime": 1}
    with session.path.open("a", encoding="utf-8") as file:
        print(json.dumps({"type": "cost-state", **total}), file=file)
    before = history.usage().unitemized
    assert (before.tokens.input, before.estimate) == (50_000, approx(0.15))

    for call in "bc":
        session.add("user", message={"role": "user", "content": "Go on"})
        session.reply(call, 0, input_tokens=40_000)
        assert history.usage().unitemized == before
