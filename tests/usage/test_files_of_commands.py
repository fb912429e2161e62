"""`files` puts a change down to the command that made it, and follows subagents and moves."""

import pytest

from support.writer import bash, tool

SHOP = "/home/dev/code/shop"


def snapshot(*names, folder=SHOP):
    return {"type": "patch", "hash": "0", "files": [f"{folder}/{name}" for name in names]}


def edit(path):
    return tool("edit", {"filePath": path, "oldString": "a", "newString": "b"}, "ok")


def done(events):
    return {event.path.removeprefix(f"{SHOP}/"): event.action for event in events}


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("git status --short", None),
        ("ls -la src && cat src/a.py | head", None),
        ("git diff; git add -A; git stash list", None),
        ("git restore --staged src/a.py", None),
        ("find . -name '*.py' -exec grep -l rm {} +", None),
        ("echo 'rm src/a.py' 2>&1 >/dev/null", None),
        ("mkdir -p build; rm -f other.py; ls", None),
        ("npx tsc --noEmit | head; pytest -q; ruff check .", None),
        ("rm src/a.py", "delete"),
        ("cd src; sudo rm -f -- a.py; git status", "delete"),
        ("rm -rf src", "delete"),
        ("rm src/*.py", "delete"),
        ("git rm -q src/a.py", "delete"),
        ("git clean -fd", "delete"),
        ("find src -name '*.py' -delete", "delete"),
        ("find src -name '*.py' -exec rm {} +", "delete"),
        ("ls src/*.py | xargs rm", "delete"),
        ('for f in src/*; do rm "$f"; done', "delete"),
        ("mv src/a.py b.py; ls", "delete"),
        ("mv b.py src/a.py; ls", "write"),
        ("cp ../a.py src/", "write"),
        ("cat > src/a.py <<'EOF'\nrm x\nEOF", "write"),
        ("rm src/a.py && echo new > src/a.py", "write"),
        ("echo more >> src/a.py", "edit"),
        ("sed -i 's/a/b/' src/a.py", "edit"),
        ("git checkout -- .", "edit"),
        ("npm run format", "edit"),
        ("ruff check --fix", "edit"),
        ("npx vitest run -u", "edit"),
    ],
)
def test_a_change_in_a_snapshot_gets_the_action_of_its_command(writer, history, command, action):
    writer.reply(writer.session(), bash(command), snapshot("src/a.py"))
    expected = [(action, command, True)] if action else []
    assert [(e.action, e.command, e.inferred) for e in history.files()] == expected


def test_each_file_goes_to_its_own_command(writer, history, home):
    remove = tool("bash", {"command": "rm old.py", "workdir": "src"}, "", exit=0)
    commands = (remove, bash("ruff format"), bash("git status"))
    session = writer.session()
    writer.prompt(session, "Tidy up.")
    writer.reply(session, *commands, snapshot("src/old.py", "new.py"))

    found = {event.command: done([event]) for event in history.files()}
    assert found == {"rm old.py": {"src/old.py": "delete"}, "ruff format": {"new.py": "edit"}}
    assert "$ rm old.py" in home.run("files").stdout
    [turn] = history.review(session).turns
    assert {c.path: c.action for c in turn.changed} == {"src/old.py": "delete", "new.py": "edit"}


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (bash("rm a.py && git status"), {"a.py": "delete"}),
        (bash("git mv a.py b.py"), {"a.py": "delete", "b.py": "write"}),
        (bash("rm a.py", "No such file", exit=1), {}),
        (bash("rm a.py; ls"), {}),
        (bash("test -f b.py || rm a.py"), {}),
        (bash("rm *.py $OLD"), {}),
        (bash("git rm --cached a.py"), {}),
    ],
)
def test_without_a_snapshot_only_what_is_certain_is_listed(writer, history, call, expected):
    writer.reply(writer.session(), call)
    assert done(history.files()) == expected


def test_powershell_deletes_too(writer, history):
    command = "Remove-Item -Path src\\a.py,b.py -Force -ErrorAction Stop"
    writer.reply(writer.session(directory="C:\\shop"), bash(command))
    assert done(history.files()) == {"C:/shop/src/a.py": "delete", "C:/shop/b.py": "delete"}


def test_a_session_includes_what_its_subagents_did(writer, history):
    parent = writer.session()
    child = writer.session(parent_id=parent)
    grandchild = writer.session(parent_id=child)
    task = tool("task", {"description": "Fix"}, "Fixed.", sessionId=child)
    writer.reply(parent, task, bash("make"), snapshot("a.py"))
    writer.reply(child, edit("a.py"))
    writer.reply(grandchild, edit("b.py"))
    writer.reply(writer.session(), edit("unrelated.py"))
    assert [event.session_id for event in history.files(session=parent)] == [grandchild, child]


def test_a_name_can_be_sought_in_every_project(writer, history, home, monkeypatch):
    monkeypatch.chdir(home.path)
    here = writer.session(directory=str(home.path))
    writer.prompt(here, "A long prompt. " * 20)
    writer.reply(here, edit("README.md"))
    writer.reply(writer.session(), edit("README.md"))
    [event] = history.files("README.md")
    assert event.prompt.endswith("…")
    for name in ("README.md", "readme"):
        assert len(history.files(name, anywhere=True)) == 2


@pytest.mark.parametrize("store", ["1.19.6", "2.2.5"])
def test_the_history_follows_a_move(home, store):
    home.unpack(store)
    new = home.path.resolve() / "store"
    (home.path / "code/shop").rename(new)
    before = [e for e in home.json("files", SHOP, "-n", "0") if e["directory"].startswith(SHOP)]
    home.run("move", SHOP, new, "--apply")

    after = home.json("files", ".", "-n", "0", cwd=new)
    assert {(e["handle"], e["path"].replace(SHOP, new.as_posix())) for e in before} <= {
        (e["handle"], e["path"]) for e in after
    }
    assert before
    assert home.json("files", "./src/pricing.py", cwd=new)


def test_the_messages_tell_of_a_move_that_the_archive_never_saw(writer, history):
    session = writer.session(directory=f"{SHOP}/api", path="api")
    writer.reply(session, edit("../lib/a.py"), edit("/home/dev/code/weather/b.py"))
    writer.db.execute("UPDATE session SET directory = '/work/shop/api'")
    assert [event.path for event in history.files("/work")] == ["/work/shop/lib/a.py"]
    assert [event.path for event in history.files(SHOP)] == [f"{SHOP}/lib/a.py"]


def test_going_into_a_subfolder_moves_no_file(writer, history):
    writer.reply(writer.session(), edit("a.py"))
    writer.db.execute("UPDATE session SET directory = ?, path = 'api'", (f"{SHOP}/api",))
    assert history.files(f"{SHOP}/api") == []


def test_the_history_follows_a_move_that_2x_made(home, history):
    session = home.unpack("2.2.5").scenario("moved")
    home.sql(
        """UPDATE session_message SET data = json_set(data, '$.content[#]', json(?))
        WHERE id = (SELECT min(id) FROM session_message
            WHERE session_id = ? AND type = 'assistant')""",
        '{"type":"tool","name":"read","state":{"status":"completed","input":{"path":"x.py"}}}',
        session,
    )
    assert done(history.files(f"{SHOP}/x.py")) == {"x.py": "read"}
    assert len(history.files("/home/dev/code/weather/x.py")) == 1
