"""The daily questions, in a history that has Claude Code's sessions beside OpenCode's."""

import json
import uuid

from support.agent import connect
from support.home import OCIN
from support.real_claude import ClaudeCode


def claude_session(home, directory, *prompts):
    """Write a transcript. Each prompt is its text, and more fields for its line."""
    session, parent, lines = str(uuid.uuid4()), None, []
    for second, (text, fields) in enumerate(prompts):
        line = {"type": "user", "uuid": str(uuid.uuid4()), "parentUuid": parent, "cwd": directory}
        line |= {"sessionId": session, "timestamp": f"2026-12-01T09:00:0{second}.000Z"}
        lines.append(json.dumps(line | {"message": {"role": "user", "content": text}} | fields))
        parent = line["uuid"]
    folder = home.path / ".claude/projects/-code-shop"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{session}.jsonl").write_text("\n".join(lines) + "\n")
    return session


def test_the_app_is_named_only_where_there_are_two(home):
    home.unpack("claude-2.1.358")
    only_claude = set(home.sessions())
    shown = min(only_claude)
    assert "APP" not in home.run("list").stdout
    assert "Claude Code" not in home.run("show", shown).stdout.splitlines()[1]

    home.unpack("1.19.6")
    assert "APP" in home.run("list", "-n", "0").stdout
    assert "Claude Code" in home.run("show", shown).stdout.splitlines()[1]
    assert set(home.sessions("--app", "claude-code")) == only_claude
    assert set(home.sessions("--app", "opencode")) == set(home.sessions()) - only_claude
    for command in (["prompts"], ["files"], ["search", "discount"]):
        found = home.json(*command, "-n", "0", "--app", "claude-code")
        assert {item["session_id"] for item in found} <= only_claude
        assert 0 < len(found) < len(home.json(*command, "-n", "0"))
    with connect(home) as agent:
        assert "juniper" in agent.call("prompts", app="claude-code")
        assert "juniper" not in agent.call("prompts", app="opencode")


def test_a_rewind_and_an_interruption_are_marked(home):
    home.unpack("claude-2.1.358")
    [correction] = home.json("prompts", "--corrections")
    assert (correction["text"], correction["after"]) == ("Use a river.", "undo")
    [rewound] = home.json("list", "--detail", "--session", correction["session_id"])
    assert rewound["work"]["files"] == []
    assert "Use a dinosaur." not in rewound["work"]["asked"]

    unfinished = home.json("list", "--unfinished")
    assert [session["ended"] for session in unfinished] == ["interrupted"] * 2
    for session in unfinished:
        assert home.run("show", session["id"]).stdout.splitlines()[1].endswith("interrupted")


def test_an_accepted_plan_is_what_was_asked_but_was_not_typed(home):
    plan = ("Implement the following plan:\n\nAdd a cart", {"planContent": "Add a cart"})
    claude_session(home, "/code/shop", plan, ("commit", {}))
    assert [prompt["text"] for prompt in home.json("prompts")] == ["commit"]
    assert "Add a cart" in home.json("list", "--detail")[0]["work"]["asked"][0]


def test_claude_codes_worktrees_belong_to_their_project(home):
    places = ["/code/shop", "/code/shop/.claude/worktrees/fix", "/u/.claude-worktrees/shop/calm"]
    for place in [*places, "/code/weather"]:
        claude_session(home, place, ("Go", {}))
    assert sorted(s["directory"] for s in home.json("list", "--project", "shop")) == places
    assert "/code/shop · 2 sessions" in home.run("list", "--detail").stdout


def test_real_claude_code_sees_its_own_session_running(home):
    (home.path / "shop").mkdir()
    look = {"tool": "Bash", "input": {"command": f"sleep 1; {OCIN} list --json > seen.json"}}
    flags = ["--allowedTools", "Bash"]
    ClaudeCode().turn(home, "/home/dev/shop", "Look", look, "Done.", flags=flags)
    [seen] = json.loads((home.path / "shop/seen.json").read_text())
    assert (seen["running"], seen["ended"]) == (True, None)
    assert [(s["running"], s["ended"]) for s in home.json("list")] == [(False, "finished")]


def test_an_answer_warns_only_of_damage_that_it_could_cover(home):
    damaged = claude_session(home, "/code/shop", ("Add a cart", {}))
    sound = claude_session(home, "/code/weather", ("Add a map", {}))
    [path] = home.path.rglob(f"{damaged}.jsonl")
    path.write_bytes(b'{"type": "user", \n' + path.read_bytes())
    for command in (["prompts"], ["search", "add"], ["usage"], ["review", "--errors"]):
        assert "not valid JSON" in home.run(*command).stderr
        assert (
            "not valid JSON"
            in home.run(*command, "--project", "shop", "--since", "2020-01-01").stderr
        )
        assert "not valid JSON" not in home.run(*command, "--project", "weather").stderr
    assert "not valid JSON" not in home.run("review", "--all", "--project", "weather").stderr
    assert "not valid JSON" not in home.run("usage", "--session", sound).stderr
