"""`usage` against what the scripted model served, what OpenCode billed, and a known total."""

import json
import subprocess
import sys
from collections import Counter

import pytest
from pytest import approx

from opencode_introspect.usage.results import KEYS
from support.home import TOOLS


def served(home):
    """(kind, model, tokens, list price) of each request that the scripted model answered."""
    for file in home.path.glob("manifest-*.json"):
        manifest = json.loads(file.read_text(encoding="utf-8"))
        for request in (r for r in manifest["served"] if r["usage"]):
            usage, price = request["usage"], manifest["prices"][request["model"]]
            cached = usage["prompt_tokens_details"]["cached_tokens"]
            reasoning = usage["completion_tokens_details"]["reasoning_tokens"]
            given, made = usage["prompt_tokens"] - cached, usage["completion_tokens"]
            cost = given * price["input"] + made * price["output"] + cached * price["cache_read"]
            tokens = (given, made - reasoning, reasoning, cached, 0)
            yield request["kind"], f"demo/{request['model']}", tokens, cost / 1e6


def stored_costs(home):
    """The cost in the raw records of each distinct call, by how many tokens it was given and made.

    The scripted model never serves the same counts twice, so a copy has the key of its original.
    """
    # What an undo deleted is no longer held, though 1.1 leaves its parts behind.
    messages = [file.stem for file in home.data.glob("storage/message/*/*.json")]
    parts = (file for id_ in messages for file in home.data.glob(f"storage/part/{id_}/*.json"))
    texts = [file.read_text(encoding="utf-8") for file in parts]
    if home.database.exists():
        tables = {name for (name,) in home.sql("SELECT name FROM sqlite_schema")}
        for table in sorted(tables & {"part", "session_message"}, reverse=True):
            texts += [data for (data,) in home.sql(f"SELECT data FROM {table}")]
    costs = {}
    for record in map(json.loads, texts):
        if (tokens := record.get("tokens")) and tokens["input"]:
            made = tokens["output"], tokens["output"] + tokens["reasoning"]
            costs[tokens["input"], tokens["cache"]["read"], *made] = record["cost"]
    return costs


def summed(counts):
    return [sum(column) for column in zip(*counts, strict=True)]


def test_every_call_that_a_store_holds_counts_once(recorded):
    costs = stored_costs(recorded)
    # Old versions count reasoning as output too, so either reading may be the served one.
    held = Counter((given, cached, n) for given, cached, *made in costs for n in set(made))
    calls = [
        (model, tokens)
        for kind, model, tokens, _ in served(recorded)
        if kind != "title" and (tokens[0], tokens[3], tokens[1] + tokens[2]) in held
    ]

    report = recorded.json("usage", "--by", "model")

    assert report["total"]["calls"] == len(calls) == len(costs)
    assert report["total"]["cost"] == approx(sum(costs.values()), abs=1e-9)
    assert {row["key"]: list(row["tokens"].values()) for row in report["rows"]} == {
        model: summed(tokens for its, tokens in calls if its == model) for model, _ in calls
    }
    assert report["skipped"] == 0


def test_the_rows_of_every_key_add_up_to_the_same_total(recorded, history):
    total = history.usage("model").total
    for key in set(KEYS) - {"tool"}:
        report = history.usage(key)
        assert report.total.cost == approx(total.cost) == sum(row.cost for row in report.rows)
        assert list(total.tokens) == summed(row.tokens for row in report.rows)
        assert report.total.tokens == total.tokens


def test_a_compaction_is_an_agent_of_its_own_in_every_version(recorded, history):
    agents = {row.key for row in history.usage("agent").rows}
    assert "compaction" in agents
    assert "(unknown)" not in agents


def test_with_what_2x_did_not_itemize_the_total_is_all_that_was_served(home, history):
    everything = list(served(home.unpack("2.2.5")))
    report = history.usage()

    assert report.total.cost + report.unitemized.cost == approx(sum(r[3] for r in everything))
    assert summed([report.total.tokens, report.unitemized.tokens]) == summed(
        r[2] for r in everything
    )
    assert "took $0.03 more, which makes $0.30 in all" in home.run("usage").stderr
    assert history.usage(model="scribe").unitemized is None
    assert history.usage(until="2020-01-01").unitemized is None
    assert history.usage(since="2020-01-01").unitemized == report.unitemized


def test_a_deleted_turn_that_the_archive_holds_is_not_billed_again(home, history):
    session = home.unpack("2.2.5").scenario("revert")
    before = history.usage(session=session)
    [(first,)] = home.sql(
        """SELECT seq FROM session_message
        WHERE id = (SELECT revert ->> 'messageID' FROM session_v2 WHERE id = ?)""",
        session,
    )
    home.sql("DELETE FROM session_message WHERE session_id = ? AND seq >= ?", session, first)
    home.sql("UPDATE session_v2 SET revert = NULL WHERE id = ?", session)

    assert history.usage(session=session) == before
    unarchived = home.json("usage", "--by", "day", "--session", session, "--source", home.data)
    assert unarchived["total"]["cost"] < before.total.cost
    assert unarchived["total"]["cost"] + unarchived["unitemized"]["cost"] == approx(
        before.total.cost + before.unitemized.cost
    )


def test_an_import_by_2x_adds_nothing_to_the_bill(home, history):
    home.unpack("v1-then-v2")
    for scenario in ("fork", "compaction", "subagent"):
        assert history.usage(session=home.scenario(scenario)).unitemized is None
    [(made_by_2x,)] = home.sql("SELECT id FROM session_v2 WHERE version LIKE '2.%'")
    extra = history.usage().unitemized
    assert extra == history.usage(session=made_by_2x).unitemized
    assert ("title", extra.tokens) in [(kind, tokens) for kind, _, tokens, _ in served(home)]


@pytest.mark.parametrize(("store", "table"), [("1.19.6", "session"), ("2.2.5", "session_v2")])
def test_a_fork_stands_in_for_an_original_that_no_store_has(home, store, table):
    home.unpack(store)
    original, fork = home.scenario("fix_test"), home.scenario("fork")

    def costs():
        report = home.json("usage", "--by", "session", "--source", home.data)
        return {row["key"]: row["cost"] for row in report["rows"]}

    before = costs()
    home.sql(f"DELETE FROM {table} WHERE id = ?", original)
    assert costs()[fork] == approx(before[original] + before.get(fork, 0))


def test_sessions_that_are_gone_still_count(home, history):
    home.unpack("1.19.6")
    before = history.usage("session")
    home.wipe_database()
    assert history.usage("session") == before


def test_a_synthetic_store_gives_its_known_total(home):
    script = [sys.executable, TOOLS / "make_store.py", "--home", home.path, "--sessions", "30"]
    subprocess.run(script, check=True, capture_output=True)
    truth = json.loads((home.path / "truth.json").read_text(encoding="utf-8"))

    report = home.json("usage", "--by", "model")

    assert report["total"]["tokens"] == truth["tokens"]
    assert report["total"]["cost"] == approx(truth["cost"], abs=1e-8)
    assert {row["key"]: row["cost"] for row in report["rows"]} == approx(truth["cost_by_model"])
