"""What did I do, what is unfinished, and what do I keep correcting?"""

import json
import random
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from opencode_introspect.render.digest import digest_lines
from opencode_introspect.render.sessions import session_table
from opencode_introspect.render.terminal import Style
from opencode_introspect.render.token_budget import tokens
from support.agent import connect
from support.home import OCIN, rounds
from support.keys import planted
from support.real import require, sealed
from support.writer import bash, text, tool

DAY = 86_400_000
ABORTED = {"name": "MessageAbortedError", "data": {"message": "Aborted"}}
OVERLOADED = {"name": "APIError", "data": {"message": "Overloaded"}}


def todos(*statuses):
    return tool("todowrite", {"todos": [{"content": "Do it", "status": s} for s in statuses]})


def edit(path):
    return tool("edit", {"filePath": path, "oldString": "old\n", "newString": "new\nnewer\n"})


def asked(writer, title, *arguments, **columns):
    session = writer.session(title, *arguments, **columns)
    writer.prompt(session, f"Please do {title}")
    return session


def at(millis):
    return datetime.fromtimestamp(millis / 1000, UTC).isoformat()


def test_unfinished_sessions_are_listed_and_marked(home, writer):
    done = asked(writer, "done")
    writer.reply(done, todos("pending"))
    writer.reply(done, todos("completed", "cancelled"))
    writer.reply(done, "Done.")
    writer.reply(asked(writer, "helper", parent_id=done), "Stopped", error=ABORTED)
    writer.reply(asked(writer, "stopped"), "I will", error=ABORTED)
    writer.reply(asked(writer, "overloaded"), error=OVERLOADED)
    writer.reply(asked(writer, "crashed"), bash("make"))
    writer.reply(asked(writer, "too long"), "And then", finish="length")
    asked(writer, "unanswered")
    refused = tool("bash", {"command": "rm x"}, error="The user rejected permission to use this")
    writer.reply(asked(writer, "refused"), refused)
    writer.session("empty")
    planned = asked(writer, "planned")
    writer.reply(planned, todos("completed", "in_progress", "pending"))
    writer.reply(planned, "One of three is done.")
    retried = asked(writer, "retried")
    writer.reply(retried, error=OVERLOADED)
    writer.prompt(retried, "Again")
    writer.reply(retried, "Done.")

    assert {s["title"]: s["ended"] for s in home.json("list", "--unfinished")} == {
        "stopped": "interrupted",
        "refused": "interrupted",
        "overloaded": "failed",
        "crashed": "cut-off",
        "too long": "cut-off",
        "unanswered": "cut-off",
        "planned": "finished",
    }
    listed = home.run("list").stdout
    for marked in ("(interrupted) stopped", "(failed) overloaded", "(cut off) crashed"):
        assert marked in listed
    assert "(2 todos) planned" in listed
    assert not re.search(r"\) (done|retried|empty)", listed)
    assert home.json("sql", "SELECT title FROM sessions WHERE open_todos") == [{"title": "planned"}]
    with connect(home) as agent:
        answer = agent.call("list", unfinished=True)
    assert "(cut off) crashed" in answer
    assert "retried" not in answer


def test_the_list_and_the_transcript_agree_on_real_endings(recorded, history):
    for session in history.list(limit=0, sort="turns"):
        shown = history.show(session.id).session
        assert (session.ended, session.open_todos) == (shown.ended, shown.open_todos)
    assert history.session(recorded.scenario("fix_test")).ended == "finished"


@contextmanager
def program_named_opencode(folder):
    """Run a process that has OpenCode's name, in a folder."""
    program = shutil.copy(shutil.which("sleep"), folder / "opencode")
    with subprocess.Popen([program, "60"], cwd=folder) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="It copies `sleep`.")
def test_a_session_that_is_running_is_not_cut_off(home, writer):
    shop = home.path / "shop"
    shop.mkdir()
    writer.now = int(time.time() * 1000) - 600_000
    writer.reply(asked(writer, "before the restart", str(shop)), bash("make"))
    with program_named_opencode(shop):
        writer.now = int(time.time() * 1000)
        busy = asked(writer, "busy", str(shop))
        writer.reply(busy, bash("make"))
        writer.reply(asked(writer, "in another folder", str(home.path / "other")), bash("make"))

        unfinished = {session["title"] for session in home.json("list", "--unfinished")}
        assert unfinished == {"before the restart", "in another folder"}
        assert "(running) busy" in home.run("list").stdout
        assert home.json("show", busy)["session"]["ended"] is None
    assert home.sessions()[busy]["ended"] == "cut-off"


def test_real_opencode_sees_its_own_session_running(home, opencode):
    look = {"command": f"{OCIN} list --json > ~/seen.json", "description": "Look"}
    call = {"tool": "shell" if opencode.is_v2 else "bash", "input": look}
    sealed(home, f"mkdir shop; {opencode.conversation('shop', 'Look', call, 'Done.')}")
    [seen] = json.loads((home.path / "seen.json").read_text())
    assert (seen["running"], seen["ended"]) == (True, None)
    assert [(s["running"], s["ended"]) for s in home.json("list")] == [(False, "finished")]


def test_the_detail_covers_only_the_span_and_includes_subagents(home, writer):
    session = asked(writer, "the cart")
    writer.reply(session, edit("old.py"), bash("git commit -m Old", "[main 1234567] Old"))
    writer.reply(session, "Last week's answer.")
    writer.now += 7 * DAY
    since = at(writer.now)
    writer.prompt(session, "Add the coupon", text("A pasted file") | {"synthetic": True})
    helper = asked(writer, "helper", parent_id=session)
    writer.reply(helper, edit("coupon.py"), "The helper's report.")
    writer.reply(
        session,
        tool("read", {"filePath": "only_read.py"}),
        bash("git commit -m Refused", "hook failed", exit=1),
        bash("git commit -am x && git push", "[main 89abcde] Add coupons\nrejected", exit=1),
        bash("git commit -qm \"$(cat <<'EOF'\nTest coupons\n\nWhy.\nEOF\n)\""),
        bash("ssh box 'git -C shop commit -a'", "[main 2468ace] Deploy"),
        bash("git commit -m Nothing | tail", "nothing to commit, working tree clean"),
        bash("git log --grep commit", "[main 7654321] Not a new commit"),
    )
    writer.reply(session, "Coupons work.")
    until = at(writer.now + 1000)
    writer.now += DAY
    writer.prompt(session, "Something later")
    writer.reply(session, edit("later.py"), "Later.")

    span = ("--since", since, "--until", until)
    [listed] = home.json("list", "--detail", *span)
    work = listed["work"]
    assert listed["id"] == session
    assert (work["asked"], work["said"]) == (["Add the coupon"], "Coupons work.")
    assert work["files"] == [{"path": "coupon.py", "added": 2, "removed": 1, "overwritten": False}]
    assert work["commits"] == ["Add coupons", "Test coupons", "Deploy"]
    assert work["cost"] == home.json("usage", *span)["total"]["cost"] == pytest.approx(0.03)
    printed = home.run("list", "--detail", *span).stdout
    assert "/code/shop · 1 session · $0.03" in printed
    assert "Commits: Add coupons | Test coupons" in printed


@pytest.mark.parametrize("word", ["refactor the checkout ", "重构结账流程", "aB3/x9Q-"])
def test_twenty_wordy_sessions_fit_one_answer(home, writer, word):
    for n in range(20):
        session = writer.session(f"Title{n}z {word * 9}", f"/home/dev/code/project-{n}")
        for turn in range(3):
            writer.prompt(session, word * 60)
            commit = bash("git commit", f"[main 1234567] {word * 20}")
            writer.reply(session, *(edit(f"src/{word[:6]}/{turn}{i}.py") for i in range(5)), commit)
            writer.reply(session, word * 60)
    with connect(home) as agent:
        answer = agent.call("list", detail=True)
    assert tokens(answer) < 4000
    assert "Next page" not in answer
    for label in ("Title", "Asked: ", "Said: ", "Files: ", "Commits: "):
        assert answer.count(label) == 20


@pytest.mark.parametrize("filler", ["word ", "字"])
def test_a_shortened_text_has_no_half_of_a_secret(home, writer, filler):
    keys = list(planted().values())
    for key in keys:
        padding = (filler * 300)[: 290 - min(len(key.text), 280) // 2]
        session = writer.session()
        writer.prompt(session, f"{padding} {key.text} and more")
        writer.reply(session, f"{padding} {key.text} and more")
    for command in (["list", "--detail", "--json"], ["prompts"]):
        printed = home.run(*command, "--redact", "-n", "0").stdout
        assert [key.text for key in keys if key.secret[4:16] in printed] == []


def test_prompts_are_what_the_user_typed_and_corrections_are_marked(home, writer):
    session = writer.session("Cart")
    writer.prompt(session, "Add a cart", text("The whole of cart.py") | {"synthetic": True})
    writer.reply(asked(writer, "the subagent's task", parent_id=session), "Found.")
    writer.reply(session, "I will use npm", error=ABORTED)
    writer.prompt(session, "No, use pnpm")
    writer.reply(session, "Done.")
    undone = [writer.prompt(session, "Add tests"), writer.reply(session, "With mocks.")]
    undone += [writer.prompt(session, "More tests"), writer.reply(session, "More mocks.")]
    home.run("sync")
    for message in undone:
        home.sql("DELETE FROM message WHERE id = ?", message)
    writer.prompt(session, "Add tests, and never mock")
    writer.reply(session, "Done.")
    refused = tool("bash", {"command": "rm x"}, error="The user rejected permission to use this")
    writer.reply(session, refused)
    writer.reply(session, "I left it, and carried on.")
    writer.prompt(session, "Thanks")

    prompts = home.json("prompts")
    assert [(p["text"], p["after"], p["reverted"]) for p in reversed(prompts)] == [
        ("Add a cart", None, False),
        ("No, use pnpm", "interruption", False),
        ("Add tests", None, True),
        ("More tests", None, True),
        ("Add tests, and never mock", "undo", False),
        ("Thanks", None, False),
    ]
    assert home.json("show", prompts[0]["handle"])["focus"] == prompts[0]["message_id"]
    assert home.json("prompts", "--since", prompts[1]["time"]) == prompts[:2]
    assert home.json("prompts", "--corrections", "-n", "1") == [prompts[1]]
    with connect(home) as agent:
        answer = agent.call("prompts", corrections=True)
    assert "(after an interruption)\n    No, use pnpm" in answer
    assert "Thanks" not in answer


def test_a_forks_copy_of_a_prompt_counts_once(home, history):
    home.unpack("1.19.6")
    typed = [
        message.id
        for session in history.list(limit=0)
        for message in history.show(session.id).messages
        if message.opens_turn and message.text and not (message.copied or session.parent_id)
    ]
    assert sorted(prompt.message_id for prompt in history.prompts(limit=0)) == sorted(typed)
    assert history.sql("SELECT 1 FROM messages WHERE copied AND kind = 'prompt'").rows


@pytest.mark.parametrize("seed", rounds(3))
def test_the_index_of_a_long_session_agrees_with_its_story(writer, history, seed):
    rng, session = random.Random(seed), writer.session()
    expected, stopped, open_todos = {}, False, 0
    for _ in range(40):
        expected[writer.prompt(session, "Go on")] = "interruption" if stopped else None
        for _ in range(rng.randrange(3)):  # Long outputs spread the session over many packs.
            writer.reply(session, bash("make", rng.randbytes(30_000).hex()))
        if rng.random() < 0.1:
            open_todos = rng.randrange(3)
            writer.reply(session, todos("completed", *["pending"] * open_todos))
        stopped = rng.random() < 0.4
        writer.reply(session, "So", **({"error": ABORTED} if stopped else {}))
        if rng.random() < 0.2:
            [listed] = history.list(sort="turns")
            assert listed.ended == ("interrupted" if stopped else "finished")
            assert listed.open_todos == open_todos
    assert {prompt.message_id: prompt.after for prompt in history.prompts()} == expected


def test_sessions_can_be_sorted(home, writer):
    for title, turns, cost in (("beta", 3, 0.1), ("Gamma", 1, 5.0), ("alpha", 2, 0.2)):
        session = writer.session(title)
        for _ in range(turns):
            writer.prompt(session, "Go")
            writer.reply(session, "Done.", cost=cost)

    def first_two(*options):
        return [session["title"] for session in home.json("list", "-n", "2", *options)]

    assert first_two("--sort", "cost") == ["Gamma", "alpha"]
    assert first_two("--sort", "cost", "--detail") == ["Gamma", "alpha"]
    assert first_two("--sort", "turns") == ["beta", "alpha"]
    assert first_two("--sort", "title") == ["alpha", "beta"]
    assert "cost" in home.run("list", "--sort", "size", status=2).stderr


def test_at_80_columns_the_title_gets_the_room(writer, history):
    title = "Fix the discount test in the checkout"
    writer.reply(asked(writer, title, "/code/" + "a-very-long-project-name-" * 2), "Done.")
    _, row = session_table(Style(width=80, terminal=True), history.list())
    assert len(row) <= 80
    assert title[:34] in row


def test_one_turn_can_be_shown(home, writer):
    session = writer.session()
    for word in ("first", "second", "third"):
        writer.prompt(session, word)
    assert re.findall("first|second|third", home.run("show", "--turn", "2").stdout) == ["second"]
    [message] = home.json("show", "--turn", "-1")["messages"]
    assert message["parts"][0]["text"] == "third"
    for number in ("0", "4", "-4"):
        assert "has 3 turns" in home.run("show", "--turn", number, status=2).stderr


def test_worktrees_belong_to_their_project(home, writer):
    require(shutil.which("git"), "needs git")
    shop, feature = home.path / "shop", home.path / "feature"
    git = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-C", shop]
    shop.mkdir()
    for command in ("init -q", "commit -q --allow-empty -m Start", "worktree add -q ../feature"):
        subprocess.run([*git, *command.split()], check=True, env=home.env)
    writer.insert("project", id="p1", worktree=str(shop), sandboxes=json.dumps([]))
    asked(writer, "main", str(shop), project_id="p1")
    asked(writer, "known to git", str(feature))
    asked(writer, "removed", str(home.data / "worktree/p1/brave-fox"), project_id="p1")
    asked(writer, "unrelated", "/code/weather")

    def titles(*options, **settings):
        return sorted(session["title"] for session in home.json("list", *options, **settings))

    for _ in ("before indexing", "after"):
        assert titles("--project", "shop") == ["known to git", "main", "removed"]
        assert titles("--project", ".", cwd=feature) == titles("--project", "shop")
        assert titles("--project", "feature") == ["known to git"]
        assert home.run("list").stdout.count("~/shop") == 3
        home.run("sync")
    assert "~/shop · 3 sessions" in home.run("list", "--detail").stdout


def test_exports_of_one_repository_are_one_project(home):
    folders = ["/wt/x", "/code/shop", "/code/shop", "/code/shop/api", "/notes"]
    for n, folder in enumerate(folders):
        info = {"id": f"ses_{n:026}", "title": "T", "directory": folder, "time": {"created": 1}}
        info["projectID"] = "global" if folder == "/notes" else "4b0ea68d"
        (home.path / f"{n}.json").write_text(json.dumps({"info": info, "messages": []}))
    home.run("sync", *home.path.glob("*.json"))
    assert {(s["directory"], s["worktree_of"]) for s in home.json("list")} == {
        ("/wt/x", "/code/shop"),
        ("/code/shop", None),
        ("/code/shop/api", None),
        ("/notes", None),
    }


def test_an_unknown_app_is_an_error_that_names_the_known_ones(home, writer):
    asked(writer, "one")
    assert len(home.json("list", "--app", "OpenCode")) == 1
    assert "opencode" in home.run("list", "--app", "cursor", status=2).stderr
    assert "APP" not in home.run("list").stdout


def test_a_reasoning_effort_is_a_variant_unless_it_is_the_default(home, writer):
    session = asked(writer, "one")
    writer.reply(session, "Hard.", variant="high")
    writer.reply(session, "Easy.", variant="default")
    assert [m.get("variant") for m in home.json("show")["messages"]] == [None, "high", None]
    assert home.json("sql", "SELECT text FROM messages WHERE variant = 'high'") == [
        {"text": "Hard."}
    ]


def test_under_claude_code_the_calling_session_is_not_searched(home, writer):
    earlier, calling = asked(writer, "walnut cake"), asked(writer, "walnut search")
    home.env["CLAUDE_CODE_SESSION_ID"] = calling
    with connect(home) as agent:
        found, latest = agent.call("search", query="walnut"), agent.call("read", view="recap")
    assert "walnut cake" in found
    assert "walnut search" not in found
    assert f"--session {earlier}" in latest


def test_the_detail_counts_only_the_lines_and_files_that_are_known_to_be_its_work(home, writer):
    session = asked(writer, "a rewrite")
    rewrite = tool("write", {"filePath": "old.py", "content": "line\n" * 400}, exists=True)
    create = tool("write", {"filePath": "new.py", "content": "one\ntwo\n"}, exists=False)
    writer.reply(session, rewrite, create)
    stashed = {"type": "patch", "hash": "0", "files": ["/home/dev/code/shop/users_own.py"]}
    writer.reply(session, bash("git stash && make check; git stash pop"), stashed)
    assert "users_own.py" in home.run("files").stdout
    assert "Files: old.py, new.py; +2 -0, 1 overwritten" in home.run("list", "--detail").stdout


def test_the_detail_fits_80_columns(writer, history):
    asked(writer, "a title that has many words in it " * 4)
    lines = digest_lines(Style(width=80, terminal=True), history.digest().sessions)
    assert max(map(len, lines)) <= 80 and "1 turn" in lines[2]


def test_an_agent_is_told_how_to_get_back_into_a_deleted_session(home, writer):
    session = asked(writer, "the cart")
    asked(writer, "the tax")
    home.run("sync")
    writer.db.execute("DELETE FROM session WHERE id = ?", (session,))
    with connect(home) as agent:
        assert "ocin resume ID" in agent.call("search", query="cart", sessions_only=True)
        assert f"ocin resume {session[-8:]}" in agent.call("read", session=session, view="recap")
