"""`files`: who touched a file, when, after which prompt, and how."""

import os
import random

import pytest

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.times import datetime_or_epoch
from support.home import rounds
from support.systems import posix_only
from support.writer import bash, text, tool

SHOP = "/home/dev/code/shop"
PATCH = """*** Begin Patch
*** Add File: new.py
+one
*** Update File: src/old.py
*** Move to: src/moved.py
@@
-a
+b
*** Update File: ../weather/feed.py
@@
+c
*** Delete File: gone.py
*** End Patch"""


def read(path):
    return tool("read", {"filePath": path}, "content")


def edit(path, **options):
    return tool("edit", {"filePath": path, "oldString": "a", "newString": "b\nc"}, "ok", **options)


def done(events):
    """Oldest first."""
    return [(event.action, event.path.removeprefix(f"{SHOP}/")) for event in reversed(events)]


def test_the_index_tells_what_the_transcripts_do(recorded, history):
    expected = []
    for session in history.list(limit=0):
        for turn in history.show(session.id).turns():
            asked = next((" ".join(m.text.split()) for m in turn.messages if m.opens_turn), None)
            expected += [
                (f.path, f.action, session.id, m.id, m.created, asked, m.reverted, f.diff)
                for m in turn.messages
                for part in m.parts
                for f in part.files
                if part.type == "tool" and not m.copied
            ]
    found = [
        (e.path, e.action, e.session_id, e.message_id, e.time, e.prompt, e.reverted, e.diff or "")
        for e in history.files(limit=0, diff=True)
    ]
    assert sorted(found) == sorted(expected) != []
    assert history.warnings == ()


def test_the_fix_of_a_file_is_found_with_its_prompt_and_diff(recorded):
    session = recorded.scenario("fix_test")
    arguments = ("files", "src/pricing.py", "--session", session)
    *_, changed, first = recorded.json(*arguments)
    assert (first["action"], changed["action"]) == ("read", "edit")
    assert changed["path"] == f"{SHOP}/src/pricing.py"
    assert changed["diff"] is None
    printed = recorded.run(*arguments, "--diff").stdout
    assert "discount test is failing" in printed
    assert "+    return cents * (100 - percent) // 100" in printed
    assert "pricing.py" in recorded.run("show", changed["handle"]).stdout


def test_a_patch_adds_moves_edits_and_deletes(writer, history):
    writer.reply(writer.session(), tool("apply_patch", {"patchText": PATCH}))
    assert done(history.files()) == [
        ("write", "new.py"),
        ("delete", "src/old.py"),
        ("write", "src/moved.py"),
        ("edit", "/home/dev/code/weather/feed.py"),
        ("delete", "gone.py"),
    ]
    [moved] = history.files("moved.py", diff=True)
    assert (moved.diff, moved.added, moved.removed) == ("@@\n-a\n+b", 1, 1)


def test_a_call_that_failed_or_never_ended_changed_nothing(writer, history):
    running = edit("b.py")
    running["state"]["status"] = "running"
    failed = tool("apply_patch", {"patchText": PATCH}, error="No such file")
    writer.reply(writer.session(), edit("a.py", error="Not found"), running, failed)
    assert history.files() == []


def test_what_changed_while_a_command_ran_is_inferred(writer, history):
    def snapshot(*names):
        return {"type": "patch", "hash": "0", "files": [f"{SHOP}/{name}" for name in names]}

    session = writer.session()
    writer.reply(session, edit("a.py"), bash("sed -i s/a/b/ b.py"), snapshot("a.py", "b.py"))
    writer.reply(session, read("a.py"), snapshot("saved-by-the-user.py"))
    events = history.files(changed=True)
    assert done(events) == [("edit", "a.py"), ("edit", "b.py")]
    assert [(event.tool, event.inferred) for event in events] == [("bash", True), ("edit", False)]


def test_2x_names_what_a_command_changed_from_the_projects_root(home, history):
    session = home.unpack("2.2.5").scenario("subfolder")
    home.sql(
        """UPDATE session_message SET data = json_set(
            data, '$.snapshot.files', json('["src/x.py"]'),
            '$.content[#]', json(?)) WHERE id = (SELECT max(id) FROM session_message
            WHERE session_id = ? AND type = 'assistant')""",
        '{"type":"tool","name":"shell","state":{"status":"completed","input":{"command":"make"}}}',
        session,
    )
    assert done(history.files(session=session, changed=True)) == [("edit", "src/x.py")]


@posix_only
def test_a_path_is_a_file_or_a_folder_here_or_else_anywhere(home, writer, history, monkeypatch):
    here = home.path.resolve() / "app"
    (here / "src").mkdir(parents=True)
    (home.path / "link").symlink_to(here)
    writer.reply(writer.session(directory=str(here)), read("src/a.py"), read("src2/a.pyi"))
    writer.reply(writer.session(), read("src/a.py"), read("./lib/../only.py"))
    monkeypatch.chdir(here)

    def found(path, **filters):
        return sorted(event.path for event in history.files(path, **filters))

    local = [f"{here}/src/a.py"]
    for spelling in ("src/a.py", "src", "src/", "../app/./src", "~/link/src", here / "src"):
        assert found(spelling) == local
    assert found(".") == [*local, f"{here}/src2/a.pyi"]
    assert found("a.py") == sorted([*local, f"{SHOP}/src/a.py"])
    assert found("src/a.py", project="code/shop") == [f"{SHOP}/src/a.py"]
    assert found("shop/only.py") == [f"{SHOP}/only.py"]
    assert len(found("/")) == 4
    for other in ("./only.py", "/only.py", "nly.py", "SRC/a.py", "%", "\udcff"):
        assert found(other) == []
    with pytest.raises(InvalidInputError, match="is not a path"):
        found("")


def test_windows_paths_match_in_any_case_and_with_either_slash(writer, history):
    writer.reply(writer.session(directory="c:\\Code\\Shop"), edit("Src\\Größe.py"))
    for spelling in ("C:\\code\\shop", "c:/CODE/shop/src/größe.py", "src\\größe.py"):
        assert done(history.files(spelling)) == [("edit", "C:/Code/Shop/Src/Größe.py")]


def test_the_prompt_is_the_users_own_even_far_back(writer, history):
    session = writer.session()
    writer.reply(session, read("early.py"))
    writer.prompt(session, text("An attached file") | {"synthetic": True}, "Fix\n  the cart 🛒")
    for _ in range(8):
        writer.reply(session, bash("make", "output\n" * 20_000))
    writer.prompt(session, text("Continue") | {"synthetic": True})
    writer.reply(session, edit("cart.py"))
    writer.prompt(session, "Thanks")
    assert [event.prompt for event in history.files()] == ["Fix the cart 🛒", None]


def test_a_fork_did_not_touch_what_it_copied_unless_the_original_is_lost(writer, history, fork):
    original = writer.session()
    writer.reply(original, edit("a.py"))
    first, _ = fork(original), fork(original)
    assert [event.session_id for event in history.files()] == [original]
    history.forget(original)
    assert [event.session_id for event in history.files()] == [first]


def test_an_edit_is_marked_from_the_undo_on(home, writer, history):
    session = writer.session()
    writer.prompt(session, "Keep this")
    writer.reply(session, edit("kept.py"))
    prompt = writer.prompt(session, "Try this")
    for _ in range(4):
        writer.reply(session, bash("make", "output\n" * 20_000))
    writer.reply(session, edit("undone.py"))
    assert [event.reverted for event in history.files()] == [False, False]

    home.sql("UPDATE session SET revert = json_object('messageID', ?)", prompt)
    assert [event.reverted for event in history.files()] == [True, False]

    home.sql("DELETE FROM message WHERE id >= ?", prompt)
    home.sql("UPDATE session SET revert = NULL")
    writer.prompt(session, "Something else")
    assert [event.reverted for event in history.files()] == [True, False]
    assert "undone.py  +2 -1 (undone)" in home.run("files").stdout


def test_malformed_calls_are_skipped_and_counted(home, writer):
    bad = [tool("edit", None), tool("read", {"filePath": 7}), tool("apply_patch", {"patchText": 1})]
    writer.reply(writer.session(), *bad, edit("a\x1b]0;x\x07\n\ud800.py"))
    run = home.run("files", "--diff")
    assert "Skipped 3 tool calls whose path or patch is missing or malformed" in run.stderr
    assert "+2 -1" in run.stdout
    assert "\x1b" not in run.stdout


def test_one_session_is_listed_whole_and_others_to_a_limit(home, writer):
    session = writer.session()
    writer.reply(session, *(read(f"{n}.py") for n in range(60)))
    assert len(home.json("files", "--session", session)) == 60
    assert len(home.json("files")) == 50
    assert "--limit 0 lists all" in home.run("files", "--json").stderr
    assert home.json("files", "other.py") == []
    assert "No session read or changed other.py" in home.run("files", "other.py").stderr


@pytest.mark.parametrize("seed", rounds(2))
def test_any_question_gives_the_newest_of_a_plain_scan(writer, history, seed):
    rng, every = random.Random(seed), []
    sessions = [writer.session() for _ in range(6)]
    with writer.db:
        for _ in range(200):
            path, agent = "/".join(rng.choices("abc", k=3)), rng.choice(["build", "plan"])
            call, session = rng.choice([read, edit]), rng.choice(sessions)
            message = writer.reply(session, call(path), agent=agent)
            [(time,)] = writer.db.execute(
                "SELECT time_created FROM message WHERE id = ?", [message]
            )
            every.insert(0, (message, f"/{path}/", call, agent, session, time))
    for _ in range(40):
        path, since = "/".join(rng.choices("abc", k=rng.randint(1, 3))), rng.choice(every)[-1]
        agent, session = rng.choice([None, "plan"]), rng.choice([None, sessions[0]])
        changed, limit = rng.random() < 0.5, rng.choice([0, 1, 7])
        expected = [
            message
            for message, its_path, call, its_agent, its_session, time in every
            if f"/{path}/" in its_path and time >= since and not (changed and call is read)
            if agent in (None, its_agent) and session in (None, its_session)
        ]
        filters = {"since": datetime_or_epoch(since), "agent": agent, "session": session}
        found = history.files(path, changed=changed, limit=limit, **filters)
        assert [event.message_id for event in found] == expected[: limit or None]


def test_a_folder_that_nothing_touched_is_named(home):
    (folder := home.unpack("1.19.6").path / "quiet").mkdir()
    said = home.run("files", ".", cwd=folder).stderr
    assert f"No session read or changed a file in ~{os.sep}quiet." in said
