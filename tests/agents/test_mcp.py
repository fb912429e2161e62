import json
import random
import re
import signal
import subprocess

import pytest

from opencode_introspect.masked_history import MaskedHistory
from opencode_introspect.mcp.request import ToolRequest
from opencode_introspect.mcp.tools import TOOLS as SERVED
from opencode_introspect.render.token_budget import cut_to_budget, tokens
from support.agent import connect, onward
from support.home import OCIN, rounds
from support.keys import planted
from support.systems import posix_only
from support.writer import bash, text, tool

TOOLS = ["list", "search", "read", "prompts", "review", "usage", "files", "doctor"]


def body(page):
    """A later or first page of `read` without its heading and its notes."""
    page = re.sub(r"\A\w+, in turn \d+ of \d+:\n", "", page)
    return re.sub(r"(\n\[.*\])+\Z", "", page)


@pytest.mark.parametrize(("store", "mode"), [("1.19.6", "legacy"), ("2.2.5", "auto")])
def test_a_real_client_calls_every_tool_and_nothing_of_opencodes_changes(home, store, mode):
    home.unpack(store)
    before, sessions, hit = home.checksums(), home.sessions(), home.hits("discount")[0]
    edit = next(event for event in home.json("files") if event["action"] == "edit")
    total = home.json("usage")["total"]["cost"]
    worked_in = sessions[edit["session_id"]]

    with connect(home, mode=mode) as agent:
        tools = agent.tools()
        assert [tool.name for tool in tools] == TOOLS
        assert all(tool.annotations.read_only_hint for tool in tools)
        schema = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
        assert len(json.dumps(schema, separators=(",", ":"))) < 3 * 1500

        listed = "".join(agent.pages("list"))
        assert all(session["short_id"] in listed for session in sessions.values())
        assert hit["handle"] in agent.call("search", query="discount")
        assert hit["handle"] in agent.call("search", query="disc[aeiou]{2}nt", mode="regex")
        assert "discount" in agent.call("search", query="zzzz discount", mode="ranked").lower()
        assert "discount" in agent.call("read", session=hit["handle"]).lower()
        assert "## Goal" in agent.call("read", session=worked_in["slug"], view="recap")
        assert "Changed" in agent.call("review", session=worked_in["id"])
        assert "sessions need a look" in agent.call("review")
        assert f"${total:,.2f}" in agent.call("usage", by="model")
        assert worked_in["title"] in agent.call("usage", session=worked_in["id"])
        assert edit["handle"] in agent.call("files", path=edit["path"], diff=True)
        assert f"{len(sessions)} sessions" in agent.call("doctor")

    assert home.checksums() == before


def test_answers_follow_opencode_and_outlast_a_wipe(home, writer):
    with connect(home) as agent:
        assert agent.call("list") == "No sessions.\n"
        session = writer.session("Plan the cache")
        writer.prompt(session, "Use a heron")
        assert "Use a heron" in agent.call("search", query="HERON")
        writer.reply(session, "A pelican is better.")
        assert "A pelican is better." in agent.call("read")

        writer.db.close()  # Windows deletes no open file.
        home.wipe_database()

        assert "(gone) Plan the cache" in agent.call("list")
        assert "Fix: ocin re" in agent.call("doctor")


def test_the_calling_session_is_not_searched_and_is_not_the_latest(home, writer):
    earlier, own = writer.session("Earlier"), writer.session("Own")
    writer.prompt(earlier, "We chose a heron")
    writer.prompt(own, "Which heron did we choose?")
    meta = {"ai.opencode/sessionID": own}

    with connect(home) as agent:
        assert "Which heron" in agent.call("search", query="heron")
        found = agent.call("search", query="heron", meta=meta)
        assert "We chose" in found
        assert "Which heron" not in found
        assert "Which heron" in agent.call("search", query="heron", session=own, meta=meta)
        assert "We chose" in agent.call("read", session="latest", meta=meta)


def test_a_wrong_argument_is_told_what_is_valid_and_the_server_lives_on(home, writer):
    writer.prompt(writer.session("Still here"), "Hello")
    mistakes = [
        ("erase", {}, "list, search, read"),
        ("search", {}, "`query` is required"),
        ("search", {"q": "x"}, "query, mode, kinds"),
        ("search", {"query": ["x"]}, "must be a string"),
        ("search", {"query": "x" * 100_000}, "at most 10,000"),
        ("search", {"query": "(", "mode": "regex"}, "regular expression"),
        ("search", {"query": "x", "kinds": "poem"}, "prompt, reply"),
        ("list", {"limit": -1}, "from 0"),
        ("list", {"limit": True}, "whole number"),
        ("list", {"since": "lately"}, "yesterday"),
        ("list", {"budget": 5}, "from 400 to 10000"),
        ("list", {"cursor": "next"}, "not a cursor"),
        ("read", {"cursor": "99:0"}, "not a cursor"),
        ("read", {"cursor": "0:99999"}, "not a cursor"),
        ("read", {"view": "all"}, "folded, recap"),
        ("read", {"session": "nope"}, "No session is named"),
        ("read", {"turn": 7}, "has 1 turn"),
        ("read", {"find": "heron"}, "is not in this view"),
        ("usage", {"by": "year"}, "day, week"),
        ("files", {"diff": "yes"}, "true or false"),
    ]
    with connect(home) as agent:
        for name, arguments, valid in mistakes:
            said = agent.call(name, fails=True, **arguments)
            assert valid in said
            assert len(said) < 400
        assert "Still here" in agent.call("list", limit="5", project=None, since="", cursor="")


def test_with_no_data_the_server_starts_and_says_so(home):
    with connect(home) as agent:
        assert "Found no OpenCode data" in agent.call("list", fails=True)
    with connect(home, "--demo") as agent:
        assert "TITLE" in agent.call("list")


def test_pages_of_a_session_fit_and_add_up_to_all_of_it(home, writer):
    rng, session, marks = random.Random(1), writer.session("Long"), []

    def marked(count):
        new = [f"mark{len(marks) + n}z" for n in range(count)]
        marks.extend(new)
        gaps = rng.choice([" ", "\n", "协议😀", "\n\n\n", "", "\x1b[31m\ud800"])
        return gaps.join(new)

    for _ in range(24):  # A whole number of the stretches in which messages are read.
        writer.prompt(session, marked(rng.choice([1, 5, 300])))
        parts = [text(marked(3), "reasoning"), bash("make", marked(rng.choice([2, 40, 1500])))]
        writer.reply(session, *parts, marked(2))

    with connect(home) as agent:
        for budget in [4000, 10_000, *(rng.randrange(400, 3000) for _ in rounds(1))]:
            pages = agent.pages("read", view="full", budget=budget)
            assert max(map(tokens, pages)) <= budget
            assert max(page.count("\n") for page in pages) < 2000
            assert all("Left out: " in page for page in pages[:-1])
            assert re.findall(r"mark\d+z", "".join(map(body, pages))) == marks
            assert "\x1b" not in "".join(pages)
        assert "── Turn 24" in agent.call("read", turn=-1)
        assert "── Turn 23" not in agent.call("read", turn=24)
        said = "".join(agent.pages("read", view="conversation"))
        assert marks[-1] in said
        assert "make" not in said


def test_one_huge_output_is_folded_then_opened_paged_and_searched(home, writer):
    session = writer.session()
    writer.prompt(session, "Build it")
    lines = [f"step {n} of the build" for n in range(20_000)]
    writer.reply(session, bash("make", "\n".join(lines)))

    with connect(home) as agent:
        folded = agent.call("read")
        assert onward(folded) is None
        [handle] = re.findall(r"@(\w+:\w+)", folded)
        pages = agent.pages("read", session=handle, budget=10_000)
        assert re.findall(r"step \d+ of the build", "".join(map(body, pages))) == lines

        hit = re.search(r"\w+:\w+", agent.call("search", query="step 17017 "))[0]
        near = agent.call("read", session=hit, find="STEP 17017 ")
        assert "step 17016 " in near
        assert "step 17020 " in near


def test_pages_of_lists_have_each_item_once(home, writer):
    for n in range(70):
        session = writer.session(f"Title{n}z " + "long " * (n % 7) * 9)
        writer.prompt(session, f"heron{n}z")
        edit = {"filePath": f"/src/file{n}z.py", "oldString": "a", "newString": "b"}
        writer.reply(session, tool("edit", edit), bash("pytest", "1 failed", exit=1))
        writer.reply(session, "All tests pass.")
    everything = [str(n) for n in range(70)]

    with connect(home) as agent:
        for name, arguments, mark in [
            ("list", {}, "Title"),
            ("search", {"query": "heron"}, "heron"),
            ("search", {"query": "heron", "mode": "ranked"}, "heron"),
            ("files", {}, "file"),
            ("usage", {"by": "session"}, "Title"),
            ("review", {"limit": 0}, "Title"),
        ]:
            for budget in (400, 1500):
                pages = agent.pages(name, budget=budget, **arguments)
                assert len(pages) > 1
                assert max(map(tokens, pages)) <= budget
                assert sorted(re.findall(mark + r"(\d+)z", "".join(pages)), key=int) == everything


def test_no_answer_has_a_secret_or_half_of_one(home, writer):
    keys = [key for key in planted().values() if "\n" not in key.text]
    session = writer.session(f"Rotate {keys[0].text}")
    for n, key in enumerate(keys):
        # The padding moves each key across the places where some view cuts its text.
        said = f"{'word ' * (28 + n % 12)}{key.text} heron"
        writer.prompt(session, said)
        write = tool("write", {"filePath": "/src/.env", "content": key.text})
        writer.reply(session, write, bash(f"pytest {said}", said, exit=1))
        writer.reply(session, f"All tests pass. {said}")
    calls = [
        ("list", {}),
        ("list", {"detail": True}),
        ("prompts", {}),
        ("search", {"query": "heron"}),
        *(("read", {"view": view}) for view in ("folded", "full", "conversation", "recap")),
        ("review", {"session": session}),
        ("usage", {"session": session, "limit": 100}),
        ("files", {"diff": True}),
    ]

    with connect(home) as agent:
        for name, arguments in calls:
            answer = "".join(agent.pages(name, **arguments))
            assert re.search(r"\[\d+ secrets? masked", answer), (name, arguments)
            for key in keys:
                pieces = (key.secret[n : n + 12] for n in range(max(len(key.secret) - 11, 1)))
                assert not any(piece in answer for piece in pieces), (name, arguments, key.text)
    with connect(home, "--no-redact") as agent:
        assert keys[0].secret in agent.call("read")


def test_a_damaged_record_is_named_in_the_answer(home, writer):
    session = writer.session()
    writer.prompt(session, "Sound")
    damaged = writer.reply(session, "Lost")
    writer.db.execute("UPDATE part SET data = '{\"ty' WHERE message_id = ?", (damaged,))

    with connect(home) as agent:
        answer = agent.call("read")

    assert "Sound" in answer
    assert "1 warning; doctor tells more" in answer


def test_a_first_index_reports_progress_and_asks_for_patience(home):
    home.unpack("bulk")
    reports = []

    async def heard(progress, total, message):
        reports.append((progress, message))

    with connect(home, "--wait", 0) as agent:
        first = agent.result("search", {"query": "e"}, progress_callback=heard)
        assert "Make the same call again" in first.content[0].text
        while "No answer yet" in (answer := agent.call("search", query="e")):
            pass
    assert reports
    assert home.json("search", "e")[0]["handle"] in answer


def test_the_server_ends_with_its_input_and_prints_nothing_else(home):
    done = subprocess.run([OCIN, "mcp"], env=home.env, input=b"", capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"", b"")


@posix_only
def test_ctrl_c_ends_a_server_that_waits_for_input(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([OCIN, "mcp"], env=home.env, bufsize=0, **pipes) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == -signal.SIGINT


def test_any_text_is_cut_into_heads_that_fit_and_lose_nothing():
    pieces = ["word ", "\n", "协", "😀", "  ", "aB3", "x" * 50, "_"]
    for seed in rounds(200):
        rng = random.Random(seed)
        whole = "".join(rng.choices(rng.sample(pieces, 3), k=300))
        budget, start = rng.randrange(1, 80), 0
        while start < len(whole):
            taken = cut_to_budget(whole, budget, start)
            assert taken
            assert whole.startswith(taken, start)
            assert tokens(taken) <= budget
            start += len(taken)


def test_every_recorded_session_fits_the_least_budget_in_every_view(recorded):
    """In this process, as the server does it, for speed."""
    with MaskedHistory.open() as history:

        def pages(tool, **arguments):
            while arguments is not None:
                cursor = arguments.pop("cursor", "")
                call = ToolRequest(history, budget=400, cursor=cursor, caller=None)
                yield (page := SERVED[tool].answer(call, **arguments))
                assert onward(page) != {"cursor": cursor}
                arguments = onward(page) and arguments | onward(page)

        for session in history.list(limit=0):
            for view in ("folded", "conversation", "recap"):
                assert max(map(tokens, pages("read", session=session.id, view=view))) <= 400
            for name in ("review", "usage", "files"):
                assert max(map(tokens, pages(name, session=session.id))) <= 400
