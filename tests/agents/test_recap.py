import json

import pytest

from opencode_introspect import History
from opencode_introspect.render.recap import fit_to_budget, recap_text
from opencode_introspect.render.token_budget import tokens
from support import stories
from support.keys import planted
from support.stories import user
from support.writer import bash, text, tool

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
            asked = [turn.asked for turn in recap.done if turn.asked]
            if any(m.kind == "compaction" for m in messages):
                assert recap.goal not in ("", *kept) and len(asked) < len(kept)
                kept = kept[len(kept) - len(asked) :]
            assert asked == kept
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


@pytest.fixture
def recap_of(tmp_path):
    def of(*steps):
        with History.open(stories.save(tmp_path / "exports", stories.export(*steps))) as history:
            return history.recap("latest")

    return of


RULES = "Follow each step with care.\n" * 30


@pytest.mark.parametrize(
    "opening",
    [
        [user("hi there!"), "Hello."],
        [user("Hello Computer."), "Hello."],
        [user(f"# Brainstorming\n\n{RULES}"), "What shall we build?"],
        [user(f"<skill-instruction>\n{RULES}</skill-instruction>"), "Ready."],
    ],
)
def test_the_goal_is_not_a_greeting_or_a_skill(recap_of, opening):
    recap = recap_of(*opening, user("Add a coupon field to the cart"), "Done.")
    assert recap.goal == "Add a coupon field to the cart"
    assert "Turn 2: the goal" in recap_text(recap)


def test_a_long_prompt_that_led_to_work_is_the_goal(recap_of):
    opening = user(f"# Coupons\n\n{RULES}"), stories.edit("a.py"), "Done."
    recap = recap_of(*opening, user("Explain it to me. Don't change anything."), "Well.")
    assert (recap.goal_turn, recap.instructions) == (1, ())


def test_the_goal_is_what_the_user_gave_a_skill(recap_of):
    recap = recap_of(user(f"# Plan\n\n{RULES}\nARGUMENTS: add coupons"), "Done.")
    assert recap.goal == "Plan: add coupons"


def test_the_goal_is_what_follows_a_skills_own_text(recap_of):
    skill = "Do the work.\n\nBase directory for this skill: /s/build\nRelative paths in it.\n"
    assert recap_of(user(f"{skill}\nadd coupons"), "Done.").goal == "build: add coupons"


def test_a_short_answer_does_not_replace_a_command_as_the_goal(recap_of):
    steps = user("/review 167"), "Two faults.", user("do both please"), stories.edit("a.py"), "Ok."
    assert recap_of(*steps).goal == "/review 167"


def test_instructions_come_from_mid_sentence_and_from_a_refusal(recap_of):
    error = "The user rejected permission to use this specific tool call with the following "
    refused = tool("bash", {"command": "make e2e"}, error=f"{error}feedback: Never run e2e here.")
    recap = recap_of(user("build it but don't commit. The totals don't add up."), refused, "Ok.")
    assert recap.instructions == ("build it but don't commit.", "Never run e2e here.")


@pytest.mark.parametrize(
    "pasted",
    [
        "Files you must change:",
        "Nah, don't think so.",
        "> You must never call this twice.\n> Always close the file.",
        "12 | // You must never call this twice.",
    ],
)
def test_a_heading_or_pasted_text_is_no_instruction(recap_of, pasted):
    recap = recap_of(user(f"Never touch the migrations.\n\n{pasted}"), "Ok.")
    assert recap.instructions == ("Never touch the migrations.",)


def test_a_question_that_ends_in_a_colon_is_the_goal(recap_of):
    question = "Why is the cart empty? It looks like this:"
    steps = user(question), "It is cached.", user("Please clear the cache then"), "Ok."
    assert recap_of(*steps).goal == question


def test_the_projects_files_come_before_others(recap_of):
    recap = recap_of(stories.edit("a.py"), stories.edit("/tmp/plan.md"), "Done.")
    assert [file.path for file in recap.files] == ["a.py", "/tmp/plan.md"]


def test_a_recap_starts_from_the_latest_summary_and_keeps_older_instructions(recap_of):
    def compaction(summary):
        asked = {"role": "user", "parts": [{"type": "compaction", "auto": True}]}
        return asked, stories.step(text(summary), summary=True, finish="stop")

    recap = recap_of(
        user("Add coupons. Never touch the migrations."),
        "Done.",
        *compaction("Coupons are in."),
        user("Add tax"),
        "Done.",
        *compaction("Coupons and tax are in."),
        user("Add shipping"),
        "Done.",
    )
    assert recap.goal == "Coupons and tax are in."
    assert [turn.asked for turn in recap.done] == ["Add shipping"]
    assert recap.instructions == ("Never touch the migrations.",)


def test_instructions_outlast_file_names_in_a_small_budget(recap_of):
    steps = [user("Build the shop"), "Ok.", user("From now on, use pnpm."), "Ok."]
    for n in range(40):
        steps += [user(f"Add page {n}"), stories.edit(f"src/page_{n}.ts"), "Added."]
    said = recap_text(fit_to_budget(recap_of(*steps), 300))
    assert "From now on, use pnpm." in said and "page_0.ts" not in said


@pytest.mark.parametrize(
    ("after_the_list", "is_open"),
    [
        ([stories.edit("a.py"), "Both steps are implemented."], False),
        ([stories.ABORTED, user("go on"), stories.edit("a.py"), "Done."], False),
        ([stories.edit("a.py"), "Step 1 is in. Shall I continue?"], True),
        ([stories.edit("a.py"), stories.ABORTED], True),
        ([stories.edit("a.py"), stories.sh("pytest", "1 failed in 1s", 1), "Done."], True),
        (["That is my plan."], True),
        ([stories.edit("a.py"), "Done. The preview server is still running."], False),
        ([stories.edit("a.py"), stories.sh("mypy", "", 1), "Done. Mypy fails elsewhere."], False),
        ([stories.edit("a.py"), "Done. The docs remain."], True),
    ],
)
def test_todos_that_a_finished_turn_forgot_to_update_are_not_open(
    recap_of, after_the_list, is_open
):
    recap = recap_of(stories.todos("in_progress", "pending"), *after_the_list)
    assert any(item.startswith("Todo") for item in recap.open) == is_open
