"""A record that is nested absurdly deep is named, and stops nothing."""

import json

import pytest

from opencode_introspect.export.results import FORMATS
from support.writer import dumps, tool


def nested(depth):
    return '{"a":[' * (depth // 2) + '"]} \\" deep"' + "]}" * (depth // 2)


@pytest.fixture(params=[300, 900, 5000])
def depth(request):
    return request.param


@pytest.fixture
def deep(home, writer, depth):
    """The ids of a session and of its deep call, between two ordinary sessions."""
    ids = []
    for title in ("Before", "Deep", "After"):
        ids.append(session_id := writer.session(title, home.path.as_posix()))
        writer.prompt(session_id, f"A pelican, {title}")
        reply = writer.reply(session_id, "Looking.")
        call = writer.part(session_id, reply, tool("maze", {"way": "IN"}, "The way out"))
        if title == "Deep":
            deep_call = call
    sql = """UPDATE part SET data = replace(data, '"IN"', ?) WHERE id = ?"""
    writer.db.execute(sql, (nested(depth), deep_call))
    return ids[1], deep_call


def test_every_command_answers_and_names_the_record(home, deep):
    session_id, call = deep
    for options in ([], ["--json"], ["--full"]):
        done = home.run("show", session_id, *options)
        assert "The way out" in done.stdout
        assert f"{call} of {session_id} is nested more than 100 levels" in done.stderr
    assert len(home.hits("The way out")) == 3
    for command in ("sync", "list", "usage", "review", "doctor", "salvage", "backup"):
        home.run(command, "--json")
    home.run("show", "--recap", session_id)
    assert "maze" in home.run("sql", "SELECT * FROM tool_calls").stdout


@pytest.mark.parametrize("form", sorted(FORMATS.keys() - {"claude-code", "parquet"}))
def test_every_session_is_exported(home, deep, form):
    done = home.run("export", "--all", "--format", form, "--output", "out/")
    assert deep[1] in done.stderr
    files = list((home.path / "out").iterdir())
    assert len(files) == 3 and all(
        "The way out" in file.read_text(encoding="utf-8") for file in files
    )


def test_it_is_exported_as_parquet(home, deep):
    done = home.run("export", "--all", "--format", "parquet", "--output", "out/")
    assert deep[1] in done.stderr
    assert list((home.path / "out/parts").rglob("*.parquet"))


def test_the_record_is_restored_as_it_was(home, deep):
    before = home.sql("SELECT id, data FROM part ORDER BY id")
    home.run("sync")
    home.sql("DELETE FROM session WHERE id = ?", deep[0])
    home.run("restore", deep[0], "--apply")
    assert home.sql("SELECT id, data FROM part ORDER BY id") == before


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5"])
def test_an_export_with_such_a_record_is_read(home, store, depth):
    export = home.unpack(store).exports()[home.scenario("fix_test")]
    file = home.path / "deep.json"
    file.write_text(dumps(export).replace('"input":{', f'"input":{{"way":{nested(depth)},', 1))
    done = home.run("show", "--json", "--source", file)
    assert len(json.loads(done.stdout)["messages"]) == len(export["messages"])
    assert "nested more than" in done.stderr
