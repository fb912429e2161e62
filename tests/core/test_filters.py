"""`--project` and `--model` choose what they name, and no more, in every command."""

from datetime import UTC, datetime

import pytest

from support.writer import tool

PLACES = ("/code/shop", "/code/shop/api", "/code/shop-secret", "/work/shop", "/code/workshop")
MODELS = ("openai/gpt-5", "openai/gpt-5-mini", "router/openai/gpt-5", "acme/sage")


def work(writer, title, directory="/code/shop", model="acme/sage"):
    """A session whose prompt and reply both name the model."""
    session = writer.session(title, directory)
    provider, name = model.split("/", 1)
    named = {"providerID": provider, "modelID": name}
    writer.message(session, {"role": "user", "agent": "build", "model": named}, ["walnut"])
    writer.reply(session, tool("read", {"filePath": "a.py"}, "text"), **named)
    return session


def titles(history, **filters):
    """The sessions that the filters choose, which every question must agree on."""
    listed = sorted(session.title for session in history.list(limit=0, **filters))
    assert sorted(row.title for row in history.usage("session", **filters).rows) == listed
    assert sorted(hit.title for hit in history.search("walnut", **filters)) == listed
    assert sorted(event.title for event in history.files(**filters)) == listed
    assert sorted(t for (t,) in history.sql("SELECT title FROM sessions", **filters).rows) == listed
    assert history.review_all(**filters).reviewed == len(listed)
    return listed


@pytest.mark.parametrize(
    ("project", "expected"),
    [
        ("/code/shop", ["/code/shop", "/code/shop/api"]),
        ("/code/shop/", ["/code/shop", "/code/shop/api"]),
        ("/code/shop/api/..", ["/code/shop", "/code/shop/api"]),
        ("/CODE/Shop", ["/code/shop", "/code/shop/api"]),
        ("/work", ["/work/shop"]),
        ("code/shop", ["/code/shop", "/code/shop/api"]),
        ("shop", ["/code/shop", "/code/shop/api", "/work/shop"]),
        ("Shop-Secret", ["/code/shop-secret"]),
        ("work", ["/work/shop"]),
        ("sho", sorted(PLACES)),
        ("/code/sh", ["/code/shop", "/code/shop-secret", "/code/shop/api"]),
        ("bakery", []),
    ],
)
def test_a_project_is_a_folder_a_name_or_else_a_substring(writer, history, project, expected):
    for place in PLACES:
        work(writer, place, place)
    assert titles(history, project=project) == expected


def test_folders_that_differ_in_case_are_one_only_where_the_system_says_so(writer, history):
    for place in ("/code/shop", "/code/Shop", "C:\\Code\\shop", "c:/code/shop", "C:\\Code\\shop2"):
        work(writer, place, place)
    assert titles(history, project="/code/shop") == ["/code/shop"]
    assert titles(history, project="C:\\code\\shop") == ["C:\\Code\\shop", "c:/code/shop"]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-5", ["openai/gpt-5", "router/openai/gpt-5"]),
        ("openai/gpt-5", ["openai/gpt-5"]),
        ("OpenAI/GPT-5", ["openai/gpt-5"]),
        ("gpt-5-mini", ["openai/gpt-5-mini"]),
        ("gpt", ["openai/gpt-5", "openai/gpt-5-mini", "router/openai/gpt-5"]),
        ("acme", ["acme/sage"]),
        ("none", []),
    ],
)
def test_a_model_is_a_whole_name_or_else_a_substring(writer, history, model, expected):
    for name in MODELS:
        work(writer, name, model=name)
    assert titles(history, model=model) == expected


def test_a_name_means_the_same_whatever_the_other_filters_leave(writer, history):
    work(writer, "large", "/code/shop", "openai/gpt-5")
    work(writer, "small", "/code/shop-secret", "openai/gpt-5-mini")
    assert titles(history, project="shop-secret", model="gpt-5") == []
    assert titles(history, project="shop", model="gpt-5-mini") == []


def test_each_row_of_usage_can_be_opened_exactly(writer, history):
    for place in (*PLACES, "", "C:\\code\\shop", "c:/code/shop"):
        for model in MODELS:
            work(writer, "A session", place, model)
    for by, option in (("project", "directory"), ("model", "model")):
        for row in history.usage(by).rows:
            assert history.usage("session", **{option: row.key}).total[1:] == row[1:]
    counts = history.projects()
    assert counts["c:/code/shop"] == 8
    for directory in filter(None, counts):
        assert len(history.list(limit=0, directory=directory)) == counts[directory]


def test_export_and_restore_leave_a_project_with_a_longer_name_alone(writer, home):
    shop, secret = work(writer, "Open"), work(writer, "Private", "/code/shop-secret")
    home.run("export", "--project", "/code/shop", "-o", home.path / "out")
    written = "".join(file.read_text(encoding="utf-8") for file in (home.path / "out").iterdir())
    assert shop in written
    assert secret not in written

    writer.db.execute("DELETE FROM session")
    plan = home.run("restore", "--project", "/code/shop", "--json").stdout
    assert shop in plan
    assert secret not in plan


def on(writer, day, hour=12):
    writer.now = round(datetime(2026, 12, day, hour, tzinfo=UTC).timestamp() * 1000)


def worked_on_several_days(writer):
    """Sessions by the days of December on which they have messages."""
    on(writer, 1)
    long, early = writer.session("Days 1, 3 and 5"), writer.session("Day 1, renamed on day 3")
    writer.prompt(early, "Go.")
    for day in (1, 3, 5):
        on(writer, day)
        writer.prompt(long, "Go.")
        writer.reply(long)
    on(writer, 3)
    writer.db.execute("UPDATE session SET time_updated = ? WHERE id = ?", (writer.now, early))
    on(writer, 2, 23)
    late = writer.session("Asked on day 2, answered on day 3")
    writer.prompt(late, "Go.")
    on(writer, 3, 1)
    writer.reply(late)
    on(writer, 4)
    empty = writer.session("Made on day 4, and never used")
    return {1: {long, early}, 2: {late}, 3: {long, late}, 4: {empty}, 5: {long}, 6: set()}


def only_on(day):
    return "--since", f"2026-12-0{day}", "--until", f"2026-12-0{day}"


@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_span_keeps_the_sessions_that_worked_in_it(writer, home, is_first_run):
    for day, expected in worked_on_several_days(writer).items():
        if is_first_run:
            home.index.unlink(missing_ok=True)
            home.archive.unlink(missing_ok=True)
        else:
            home.run("sync")
        assert home.sessions(*only_on(day)).keys() == expected, day


def test_a_first_listing_finds_a_reply_that_came_weeks_after_the_last_update(writer, home):
    on(writer, 1)
    session = writer.session()
    writer.prompt(session, "Go.")
    asked = writer.now
    on(writer, 20)
    writer.reply(session)
    writer.db.execute("UPDATE session SET time_updated = ?", (asked,))
    assert home.sessions("--since", "2026-12-19").keys() == {session}


@pytest.mark.parametrize("command", ["export", "restore", "sql"])
def test_every_command_reads_a_span_alike_with_no_index(writer, home, command):
    days = worked_on_several_days(writer)
    home.run("sync")
    writer.db.execute("DELETE FROM session")
    home.index.unlink()
    more = {"export": ["-o", "out"], "restore": [], "sql": ["SELECT id FROM sessions"]}
    printed = home.run(command, *more[command], *only_on(3), "--json").stdout
    assert {id_ for ids in days.values() for id_ in ids if id_ in printed} == days[3]


def test_a_span_counts_a_forks_copies_only_where_usage_does(writer, history):
    on(writer, 1)
    original = writer.session()
    writer.reply(original)
    on(writer, 3)
    fork = writer.session()
    [(created, data)] = writer.db.execute("SELECT time_created, data FROM message")
    writer.insert(
        "message", id=writer.new_id("msg"), session_id=fork, time_created=created, data=data
    )

    for expected in (original, fork):
        assert [session.id for session in history.list(until="2026-12-02")] == [expected]
        assert [row.key for row in history.usage("session", until="2026-12-02").rows] == [expected]
        history.forget(expected)
