"""The text answer of a search goes by session, so one noisy session cannot hide the others."""

import random
from collections import Counter

import pytest

from opencode_introspect.search import layers
from support.agent import connect
from support.writer import bash


@pytest.fixture
def sessions(writer):
    """An old session that talks about herons, and a new one whose tools print the word often."""
    talked, noisy = writer.session("Talked"), writer.session("Noisy")
    writer.prompt(talked, "Keep the heron.")
    writer.reply(talked, "The heron stays.", *[bash("ls", "heron.txt")] * 3)
    writer.reply(noisy, *[bash("ls", "heron.txt")] * 60)
    return talked, noisy


def test_each_session_gets_a_few_hits_with_prompts_and_replies_first(home, sessions):
    done = home.run("search", "heron")
    lines = [line.split() for line in done.stdout.splitlines()]
    assert [line[1] for line in lines] == [
        *("Talked", "prompt", "reply", "output", "more"),
        *("Noisy", "output", "output", "output", "more"),
    ]
    assert (lines[4][0], lines[9][0]) == ("+2", "+57")
    assert "65 matches in 2 sessions" in done.stderr
    assert f"--session {lines[0][0]}" in done.stderr
    assert home.run("search", "heron", "--session", lines[0][0]).stdout.count("heron") == 5
    assert home.run("search", "heron", "--limit", "0").stdout.count("heron") == 65


def test_the_json_is_still_the_newest_hits(home, sessions):
    assert [hit["session_id"] for hit in home.json("search", "heron")] == [sessions[1]] * 50


def test_only_the_sessions_are_listed_on_request(home, sessions):
    first, second = home.run("search", "-l", "heron").stdout.splitlines()
    assert "Talked" in first and first.endswith("5 matches") and second.endswith("60 matches")
    listed = home.json("search", "-l", "heron")
    assert [(s["session_id"], s["matches"]) for s in listed] == [
        *zip(sessions, (5, 60), strict=True)
    ]
    assert len(home.run("search", "-l", "--ranked", "herons").stdout.splitlines()) == 2
    assert home.run("search", "-l", "otter", status=1).stdout == ""


def test_an_agent_gets_the_same_answer_and_can_ask_for_more(home, sessions):
    with connect(home) as agent:
        answer = agent.call("search", query="heron")
        assert answer.index("Talked") < answer.index("Noisy") < answer.index("+57 more")
        assert "heron" not in agent.call("search", query="heron", sessions_only=True)
        assert "Noisy" in agent.call("search", query="heron", limit=1, cursor="1")
        assert agent.call("search", query="heron", session=sessions[0]).count("heron") == 5


def test_a_masked_count_leaves_out_matches_in_secrets(writer, history):
    session = writer.session()
    for text in ("A lantern.", "DB_PASSWORD=Walrus!lantern16"):
        writer.prompt(session, text)
    assert history.search_sessions("lantern")[0].matches == 2
    assert history.search_sessions("lantern", masker=history.masker())[0].matches == 1
    assert history.search_sessions("Walrus", masker=history.masker()) == []


@pytest.mark.parametrize("seed", range(2))
def test_the_sessions_agree_with_the_list_of_all_hits(writer, history, monkeypatch, seed):
    monkeypatch.setattr(layers, "FULL_BLOCK_BYTES", {layers.TALK: 20, layers.WORK: 30})
    rng, words = random.Random(seed), ["heron", "otter", "lock", "feed"]
    with writer.db:
        ids = [writer.session(rng.choice(words)) for _ in range(25)]
        for session in rng.choices(ids, k=80):
            prompt, output = rng.choices(words, [9, 4, 1, 1]), rng.choices(words, k=2)
            writer.prompt(session, *prompt)
            writer.reply(session, bash(*output))
    for word in words:
        hits = history.search(word, limit=0)
        said = [hit for hit in hits if hit.kind in ("title", "prompt", "reply")]
        order = list(dict.fromkeys(hit.session_id for hit in said + hits))
        counts = Counter(hit.session_id for hit in hits)
        for limit in (0, 1, 7, 20):
            found = history.search_sessions(word, limit=limit)
            assert [(s.session_id, s.matches) for s in found] == [
                (session, counts[session]) for session in order[: limit or None]
            ]
            assert all(hit in hits for session in found for hit in session.hits)
