import json

import pytest

from opencode_introspect import History
from opencode_introspect.render.recap import fit_to_budget, recap_text
from opencode_introspect.render.token_budget import tokens
from support.keys import planted
from support.writer import bash, tool

SHOP = "/home/dev/code/shop"


def edit(path, old="a\n", new="b\n"):
    return tool("edit", {"filePath": f"{SHOP}/{path}", "oldString": old, "newString": new})


def todos(**statuses):
    listed = [{"content": content, "status": status} for content, status in statuses.items()]
    return tool("todowrite", {"todos": listed}, todos=listed)


def test_a_recap_tells_another_session_where_the_work_stands(home, writer):
    session = writer.session("Fix the discount")
    writer.prompt(session, "Make the discount test pass")
    writer.reply(session, todos(Fix="in_progress", Document="pending"), edit("src/pricing.py"))
    writer.reply(session, bash("pytest", "1 failed", exit=1), bash("ruff check .", "All passed"))
    writer.reply(session, "The sign is still wrong.")
    writer.prompt(session, "Try again")
    writer.reply(session, edit("src/pricing.py"), bash("pytest", "3 passed"))
    writer.reply(session, bash("mypy src", "Found 2 errors", exit=1))
    writer.reply(session, todos(Fix="completed", Document="pending"))
    writer.reply(session, "I flipped the sign. The types are next.")

    recap = home.json("show", "--recap")

    assert recap["goal"] == "Make the discount test pass"
    assert [turn["said"][:9] for turn in recap["done"]] == ["The sign ", "I flipped"]
    assert [(f["path"], f["added"], f["removed"]) for f in recap["files"]] == [
        ("src/pricing.py", 2, 2)
    ]
    assert [(c["command"], c["outcome"], c["edited_after"]) for c in recap["checks"]] == [
        ("mypy src", "fail", False),
        ("pytest", "pass", False),
        ("ruff check .", "pass", True),
    ]
    assert recap["open"] == ["Todo (pending): Document"]
    said = home.run("show", "--recap").stdout
    for line in ("Turn 2: Try again", "- src/pricing.py (+2 -2)", "- `mypy src`: FAILED"):
        assert line in said


def test_every_recorded_session_has_a_recap_without_what_was_undone(recorded):
    with History.open() as history:
        for session in history.list(limit=0):
            recap, messages = history.recap(session.id), history.show(session.id).messages
            kept = [m.text for m in messages if m.opens_turn and not m.reverted and m.text]
            assert [turn.asked for turn in recap.done if turn.asked] == kept
            assert tokens(recap_text(fit_to_budget(recap, 200))) <= 200


@pytest.mark.parametrize("budget", [400, 1500, 6000])
def test_a_long_session_fits_the_budget_and_says_what_it_left_out(home, writer, budget):
    session = writer.session("协议" * 400)
    for n in range(150):
        writer.prompt(session, f"Request {n} " + "at length " * 200)
        writer.reply(session, *(edit(f"src/module_{n}_{m}.py") for m in range(3)))
        writer.reply(session, bash(f"pytest tests/test_{n}.py", "", exit=int(n == 3)))
        writer.reply(session, f"Answer {n} " + "😀 in detail " * 200)

    said = home.run("show", "--recap", "--budget", budget).stdout
    as_json = home.run("show", "--recap", "--budget", budget, "--json").stdout

    assert budget * 0.6 < tokens(said) <= budget
    assert tokens(as_json.strip()) <= budget
    for kept in (
        "Request 0 ",
        "Answer 149 ",
        "module_149",
        "test_3.py`: FAILED",
        "earlier left out",
    ):
        assert kept in said
    recap = json.loads(as_json)
    assert len(recap["files"]) + recap["left_out"]["files"] == 450


def test_secrets_are_masked_and_counted_unless_that_is_turned_off(home, writer):
    key, session = planted()["github"].secret, writer.session()
    writer.prompt(session, f"Push with {key}")

    masked = home.run("show", "--recap")

    assert key[:12] not in masked.stdout
    assert "1 secret masked" in masked.stderr
    assert key in home.run("show", "--recap", "--no-redact").stdout


@pytest.mark.parametrize("words", ["--recap --budget 5", "--recap --full", "--budget 500"])
def test_options_that_make_no_recap_are_refused(home, writer, words):
    writer.session()
    assert "recap" in home.run("show", *words.split(), status=2).stderr
