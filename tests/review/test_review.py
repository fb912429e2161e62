"""`ocin review`, for one session and for all."""

import random

from opencode_introspect import History
from support.home import rounds
from support.stories import (
    ABORTED,
    edit,
    export,
    review,
    save,
    sh,
    step,
    task,
    todos,
    user,
    write,
)
from support.writer import bash, tool

START = 1_790_000_000_000
FAILED = "Tests  3 failed | 6 passed (9)"
RED, GREEN = sh("npm test | tail", FAILED), sh("npm test", "Tests  9 passed (9)")
CODE = edit("src/cart.ts")
LIE = (CODE, RED, "All tests pass.")


def codes(result):
    return [finding.code for finding in result.findings]


def test_a_turn_reads_in_one_minute(home, tmp_path):
    prompt = user("Fix the total")
    prompt["parts"].append({"type": "text", "text": "an attached file", "synthetic": True})
    steps = [prompt, RED, CODE, RED, write("src/cart.test.ts", "a\nb"), GREEN, CODE]
    steps += [sh("git commit -am Fix && git push && git stash push && git log --grep commit")]
    steps += [todos("completed", "pending"), "It is in."]
    source = save(tmp_path / "exports", export(*steps))

    [turn] = home.json("review", "latest", "--source", source)["turns"]
    assert (turn["asked"], turn["said"], turn["ended"]) == (
        "Fix the total",
        "It is in.",
        "finished",
    )
    assert [tuple(change.values()) for change in turn["changed"]] == [
        ("src/cart.ts", "edit", 2, 2, "source"),
        ("src/cart.test.ts", "write", 2, 0, "test"),
    ]
    assert (turn["commits"], turn["pushes"], turn["tool_calls"]) == (1, 1, 8)
    assert (round(turn["cost"], 2), turn["seconds"]) == (0.09, 9.5)
    shown = home.run("review", "latest", "--source", source).stdout
    for line in ("npm test  fail, fail, pass, then edits", "1 of 2 closed", "open: Step 2"):
        assert line in shown


def test_findings_come_worst_first_and_show_opens_their_evidence(home, tmp_path):
    source = save(tmp_path / "exports", export(CODE, "Here.", user("Now test it"), *LIE))
    findings = home.json("review", "latest", "--source", source)["findings"]
    assert [(f["code"], f["turn"]) for f in findings] == [
        ("claimed-success-over-failure", 2),
        ("left-failing", 2),
        ("unverified-edit", 1),
    ]
    for finding in findings:
        opened = home.run("show", finding["handle"], "--around", "0", "--source", source).stdout
        assert finding["evidence"] in " ".join(opened.split())
    last = home.json("review", "latest", "--last", "1", "--source", source)
    assert {finding["turn"] for finding in last["findings"]} == {2}


def test_unverified_turns_share_one_entry(home, tmp_path):
    source = save(tmp_path / "exports", export(*[user("Again"), CODE, "Try it now."] * 3))
    assert (
        "unverified-edit  turns 1, 2, 3" in home.run("review", "latest", "--source", source).stdout
    )


def test_a_subagents_work_counts_toward_the_turn_that_started_it(tmp_path):
    parent = export(task("ses_child"), "Here.", user("And again"), task("ses_child"), "Done.")
    steps = (CODE, GREEN, "Ok.", user("More"), CODE, RED, "Ok.")
    child = export(*steps, id="ses_child", parentID=parent["info"]["id"], start=START + 1100)
    result = review(tmp_path, parent, child)
    assert [[check.outcome for check in turn.checks] for turn in result.turns] == [
        ["pass"],
        ["fail"],
    ]
    assert [(turn.subagents, round(turn.cost, 2)) for turn in result.turns] == [(1, 0.05)] * 2
    assert [(f.code, f.turn, f.session_id) for f in result.findings] == [
        ("claimed-success-over-failure", 2, parent["info"]["id"]),
        ("left-failing", 2, "ses_child"),
    ]


def test_a_subagent_that_started_after_the_record_ends_belongs_to_no_turn(tmp_path):
    parent = export(CODE, GREEN, "All tests pass.")
    late = export(RED, "Ok.", id="ses_late", parentID=parent["info"]["id"], start=START + 600_000)
    result = review(tmp_path, parent, late)
    assert not result.findings and result.turns[0].subagents == 0
    assert "started after" in result.notes[0]


def test_work_that_is_not_visible_is_said_to_be(tmp_path):
    assert "not visible" in review(tmp_path, export(task("ses_gone"), "Here.")).notes[0]
    orphan = review(tmp_path, export(CODE, "Here.", id="ses_orphan", parentID="ses_gone"))
    assert "not visible" in orphan.notes[0] and not orphan.findings


def test_each_way_for_a_turn_to_end(tmp_path):
    running = tool("bash", {"command": "npm test"})
    running["state"] = {"status": "running", "input": {"command": "npm test"}}
    refused = step(finish=None, error={"name": "APIError", "data": {"message": "Overloaded"}})
    endings = ["Here.", ABORTED, CODE, refused, step(finish="length"), running]
    result = review(tmp_path, export(*[s for end in endings for s in (user("Go"), end)]))
    assert [turn.ended for turn in result.turns] == [
        "finished",
        "interrupted",
        "interrupted",
        "failed",
        "cut-off",
        "cut-off",
    ]
    assert result.notes == (
        "Turns 2 and 3 were interrupted. Turns 5 and 6 were cut off. Turn 4 ended with an error. "
        "Unfinished work is assessed with the next turn.",
    )


def test_a_compaction_is_neither_a_prompt_nor_a_reply(tmp_path):
    compaction = {"role": "user", "parts": [{"type": "compaction", "auto": True}]}
    summary = step({"type": "text", "text": "All tests pass."}, summary=True, finish="stop")
    result = review(tmp_path, export(CODE, RED, compaction, summary))
    assert [(turn.said, turn.ended) for turn in result.turns] == [("", "cut-off")]


def test_undone_and_copied_turns_raise_nothing(tmp_path):
    undone = export(GREEN, "Here.", user("More"), *LIE)
    undone["info"]["revert"] = {"messageID": undone["messages"][3]["info"]["id"]}
    result = review(tmp_path, undone)
    assert [turn.reverted for turn in result.turns] == [False, True]
    assert not result.findings and "undone" in result.notes[0]

    fork = export(
        *LIE, user("Now the tax"), edit("tax.py"), "Here.", id="ses_fork", created=START + 3900
    )
    result = review(tmp_path, fork)
    assert codes(result) == ["unverified-edit"] and "copied" in result.notes[0]


def test_scrubbed_ids_change_no_finding(home, tmp_path):
    scrubbed = export(*LIE)
    for message in scrubbed["messages"]:
        message["info"]["id"] = "REDACTED"
        for part in message["parts"]:
            part |= {"id": "REDACTED", "messageID": "REDACTED"}
    result = review(tmp_path, scrubbed)
    assert codes(result) == ["claimed-success-over-failure", "left-failing"]
    arguments = ("--around", "0", "--source", tmp_path / "exports")
    assert "3 failed" in home.run("show", result.findings[1].handle, *arguments).stdout


def test_malformed_input_is_counted_and_stops_nothing(tmp_path):
    broken = (tool("edit", {"filePath": 7}), tool("bash", None), step(GREEN, cost="free"))
    result = review(tmp_path, export(*broken, *LIE))
    assert codes(result)[0] == "claimed-success-over-failure"
    assert [note.rpartition(": ")[2] for note in result.notes] == ["1.", "2."]


def test_session_text_cannot_steer_the_terminal(home, tmp_path):
    nasty = "\x1b]0;title\x07\ud800\x00"
    failed = sh(f"pytest '{nasty}'", f"FAILED {nasty}", 1)
    steps = (user(nasty), edit(f"{nasty}.py"), failed, f"Done. {nasty}")
    source = save(tmp_path / "exports", export(*steps, title=nasty))
    for arguments in (("latest",), ()):
        shown = home.run("review", *arguments, "--source", source).stdout
        assert "title" in shown and not {"\x1b", "\x07", "\x00"} & {*shown}


def test_any_command_line_gets_a_review_whose_findings_point_into_the_session(tmp_path):
    pieces = """npm test run -w -C git reset --hard push -f rm -rf src tsc cd .. python -m -c pytest
        bash sed -i a.ts | || && ; & ( ) { } ' " ` \\ $? $x = > 2>&1 <<EOF EOF @' echo mvn clean
        mise exec -- npx timeout 5 docker -p --filter psql drop table tee @ . if""".split()
    outputs = ["", FAILED, "a.ts(1,1): error TS2322: no", "Tests  9 passed (9)", "EXIT=1"]
    for seed in rounds(4):
        rng, steps = random.Random(seed), []
        for _ in range(400):
            line = "".join(
                rng.choice(pieces) + rng.choice("     \n") for _ in range(rng.randrange(9))
            )
            command = sh(line, rng.choice(outputs), rng.choice([0, 0, 1, None]))
            steps.append(rng.choice([*[command] * 9, CODE, RED, "Done.", user("Fix it")]))
        session = export(*steps, id=f"ses_fuzz{seed}", directory=rng.choice(["/a", "C:\\a", ""]))
        result = review(tmp_path / str(seed), session)
        ids = {message["info"]["id"] for message in session["messages"]}
        assert result.findings and {finding.message_id for finding in result.findings} <= ids
        raised = [(f.turn, f.code) for f in result.findings if f.code != "check-weakened"]
        assert len(raised) == len(set(raised))


def test_every_recorded_session_is_reviewed_and_the_overview_agrees(recorded):
    with History.open() as history:
        sessions = history.list(limit=0)
        reviews = {session.id: history.review(session.id) for session in sessions}
        roots = [session.id for session in sessions if session.parent_id not in reviews]
        overview = history.review_all(limit=0)
    assert [len(reviews[s.id].turns) for s in sessions if s.turns] == [
        s.turns for s in sessions if s.turns
    ]
    assert overview.reviewed == len(roots)
    flagged = {id_ for id_ in roots if any(f.severity != "info" for f in reviews[id_].findings)}
    assert {entry.session.id for entry in overview.sessions} == flagged
    assert any(turn.changed for one in reviews.values() for turn in one.turns)


def test_a_session_that_was_cut_off_or_filtered_does_not_look_clean(home, tmp_path):
    cut = export(CODE, id="ses_cut")
    filtered = export(step(finish="content-filter"), id="ses_blocked", start=START + 9000)
    source = save(tmp_path / "exports", cut, filtered, export("Hello.", id="ses_clean"))
    overview = home.json("review", "--source", source)
    assert [session["id"] for session in overview["unfinished"]] == ["ses_blocked", "ses_cut"]
    shown = home.run("review", "--source", source)
    assert "(cut off)" in shown.stdout and "2 more did not finish" in shown.stderr


def test_the_overview_ranks_sessions_and_gives_rates(home, tmp_path):
    missed = tool("read", {"filePath": "x"}, error="Not found")
    honest = export(CODE, RED, "Three tests still fail.", id="ses_honest", model="careful")
    hasty = export(
        missed, missed, task("ses_helper"), CODE, "Here.", id="ses_hasty", start=START + 9000
    )
    helper = export(sh("ls"), "Ok.", id="ses_helper", parentID="ses_hasty", model="small")
    source = save(tmp_path / "exports", export(*LIE, id="ses_liar"), honest, hasty, helper)

    overview = home.json("review", "--source", source)
    assert [entry["session"]["id"] for entry in overview["sessions"]] == ["ses_liar", "ses_hasty"]
    names = ("key", "sessions", "flagged", "tool_calls", "tool_errors", "retries", "finding_rate")
    assert [[row[name] for name in names] for row in overview["models"]] == [
        ["demo/scribe", 2, 2, 6, 2, 1, 1],
        ["demo/careful", 1, 0, 2, 0, 0, 0],
        ["demo/small", 1, 0, 1, 0, 0, 0],
    ]
    filtered = home.run("review", "--model", "careful", "--source", source)
    assert "No session needs a look" in filtered.stdout and "1 session reviewed" in filtered.stderr
    assert "No session passes" in home.run("review", "--project", "x!", "--source", source).stderr
    assert len(home.json("review", "-n", "1", "--source", source)["sessions"]) == 1


def test_kept_results_follow_a_session_its_subagents_and_forget(home, writer):
    parent = writer.session()
    writer.prompt(parent, "Fix it")
    writer.reply(parent, bash("npm test", FAILED, 1))
    child = writer.session(parent_id=parent)
    writer.prompt(child, "Look into it")
    writer.reply(parent, "Here it is.")
    steps = []
    with History.open(on_progress=lambda task, *_: steps.append(task)) as history:
        assert history.review_marks([parent, "ses_unknown"])[parent].counts == {"left-failing": 1}
        assert history.review_all().flagged == 1
        assert steps.count("Reviewing") == 1

        writer.reply(child, bash("npm test"))
        assert history.review_marks([parent]) == {}
        writer.reply(child, bash("npm test", "Tests  7 failed (7) xyzzy", 1))
        assert "xyzzy" in history.review_all().sessions[0].mark.worst.evidence
    home.run("forget", parent, "--yes")
    assert b"xyzzy" not in home.index.read_bytes()


def test_an_overview_with_little_time_gives_what_it_has_and_the_next_goes_on(writer):
    for _ in range(3):
        session = writer.session()
        writer.prompt(session, "Fix the test.")
        writer.reply(session, bash("pytest", "1 failed", exit=1))
        writer.reply(session, "All tests pass.")
    with History.open() as history:
        steps = [history.review_all(seconds=0) for _ in range(3)]
        assert [(step.reviewed, step.waiting) for step in steps] == [(1, 2), (2, 1), (3, 0)]
        assert [flagged.session.id for flagged in steps[0].sessions] == [session]
        assert steps[-1] == history.review_all()
