"""When an agent runs a command, what it prints goes to a model, so secrets are masked."""

import json

import pytest

from support.agent import connect
from support.home import OCIN
from support.keys import planted
from support.real import sealed
from support.writer import bash, tool

PASSWORD = "Walrus!lantern16"
AGENT = {"OPENCODE": "1"}


@pytest.fixture
def session(writer):
    writer.prompt(writer.session("Source"), f"DB_PASSWORD={PASSWORD}")
    session = writer.session(f"Try {PASSWORD}")
    writer.prompt(session, f"Use {PASSWORD} for the heron")
    write = tool("write", {"filePath": "/src/notes.py", "content": f'login = "{PASSWORD}"'})
    writer.reply(session, write, bash(f"pytest {PASSWORD}", f"1 failed {PASSWORD}", exit=1))
    writer.reply(session, f"All tests pass with {PASSWORD}.")
    return session


@pytest.mark.parametrize(
    "command",
    [
        ["list"],
        ["show"],
        ["show", "--full"],
        ["search", "heron"],
        ["files", "--diff"],
        ["review"],
        ["review", "latest"],
        ["usage", "--by", "session"],
        ["usage", "--session", "latest"],
        ["sql", "SELECT title, output FROM tool_calls JOIN sessions s ON s.id = session_id"],
        ["export", "--format", "jsonl"],
        ["export", "--format", "opencode"],
    ],
    ids=" ".join,
)
def test_every_command_masks_for_an_agent_and_not_for_a_person(home, session, command):
    assert PASSWORD in home.run(*command).stdout
    for form in ([], ["--json"]):
        done = home.run(*command, *form, env=AGENT)
        assert "[redacted password]" in done.stdout
        assert "Walrus" not in done.stdout + done.stderr
    json.loads(done.stdout)


@pytest.mark.parametrize(
    ("variables", "option", "is_masked"),
    [
        ({"CLAUDECODE": "1"}, [], True),
        ({"AI_AGENT": "another"}, [], True),
        ({"OPENCODE": "0", "OPENCODE_DISABLE_SHARE": "1"}, [], False),
        (AGENT, ["--no-redact"], False),
        ({}, ["--redact"], True),
    ],
)
def test_one_option_turns_it_off_and_on(home, session, variables, option, is_masked):
    done = home.run("show", *option, env=variables)
    assert (PASSWORD not in done.stdout) == is_masked
    assert ("because an agent runs" in done.stderr) == (is_masked and not option)


@pytest.mark.parametrize("extension", ["json", "jsonl"])
def test_a_file_for_moving_data_is_masked_for_an_agent_too(home, session, extension):
    def exported(name, *options, **environment):
        home.run("export", "--output", f"{name}.{extension}", *options, **environment)
        return (home.path / f"{name}.{extension}").read_text()

    assert PASSWORD in exported("by-hand")
    assert PASSWORD not in exported("by-agent", env=AGENT)
    assert PASSWORD in exported("whole", "--no-redact", env=AGENT)


def test_a_masked_export_can_be_read_again(home, session):
    home.run("export", "--output", "masked.json", "--redact")
    assert PASSWORD not in (home.path / "masked.json").read_text()
    assert home.json("show", "--source", "masked.json")["session"]["id"] == session


def test_a_query_cannot_cut_a_secret_in_half(home, session):
    query = """SELECT substr(output, 1, 18) AS output, input ->> 'command' AS command,
        substr(title, 1, 13) AS title FROM tool_calls JOIN sessions s ON s.id = session_id
        WHERE tool = 'bash'"""
    [row] = home.json("sql", query, env=AGENT)
    assert row == {
        "output": "1 failed [redacted",
        "command": "pytest [redacted password]",
        "title": "Try [redacted",
    }


def test_errors_and_questions_mask_titles(home, session):
    ambiguous = home.run("show", "e", status=2, env=AGENT)
    forgetting = home.run("forget", session, input="y\n", env=AGENT)
    for done in (ambiguous, forgetting):
        assert "Try [redacted password]" in done.stderr
        assert PASSWORD not in done.stdout + done.stderr


def test_doctor_still_answers_where_nothing_can_be_read(home):
    home.data.mkdir(parents=True)
    home.database.write_bytes(b"no database" * 1000)
    assert home.json("doctor", status=1, env=AGENT)["findings"]


def test_a_model_in_real_opencode_gets_no_old_key(home, opencode):
    key = planted()["github"].secret
    (home.path / "code").mkdir()
    shell = "shell" if opencode.is_v2 else "bash"
    search = {"tool": shell, "input": {"command": f"{OCIN} search pelican", "description": "Find"}}
    first = opencode.conversation("code", f"The pelican key is {key}", "Noted.")
    second = opencode.conversation("code", "Which key?", search, "Found it.")
    sealed(home, f"echo fetch-retries=0 > .npmrc; {first}; {second}")
    shown = home.json("show", "latest")
    [call] = (part for m in shown["messages"] for part in m["parts"] if part["type"] == "tool")
    assert "The pelican key is [redacted github-token]" in call["output"]


def test_mcp_takes_kinds_as_a_list_or_as_text(home, session):
    with connect(home) as agent:
        [schema] = (t.input_schema for t in agent.tools() if t.name == "search")
        assert schema["properties"]["kinds"]["type"] == "array"
        assert "attached" in schema["properties"]["kinds"]["items"]["enum"]
        for kinds in (["prompt", "reply"], "prompt,reply", '["prompt", "reply"]'):
            answer = agent.call("search", query="t", kinds=kinds)
            assert " prompt " in answer and " reply " in answer and " input " not in answer
        assert " input " in agent.call("search", query="t", kinds=[])
        assert "a list of some of prompt" in agent.call("search", query="a", kinds=[1], fails=True)
        assert "no kind 'talk'" in agent.call("search", query="a", kinds=["talk"], fails=True)


def test_mcp_filters_by_machine(home, session):
    shown = home.json("show", session)["session"]
    with connect(home) as agent:
        assert shown["short_id"] in agent.call("list", machine=shown["machine"])
        assert shown["short_id"] not in agent.call("list", machine="unknown")


def test_mcp_errors_name_tools_and_no_flags(home, session):
    with connect(home) as agent:
        assert 'give mode="literal"' in agent.call("search", query="(", mode="regex", fails=True)
        assert "the list tool or the search tool" in agent.call("read", session="zzz", fails=True)


def test_mcp_names_no_flag_where_there_is_no_data(home):
    with connect(home) as agent:
        answer = agent.call("list", fails=True)
    assert "Found no OpenCode data" in answer
    assert " --" not in answer
