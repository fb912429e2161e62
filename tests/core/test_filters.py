"""`--project` and `--model` choose what they name, and no more, in every command."""

import pytest

from opencode_introspect import History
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


@pytest.fixture
def history():
    with History.open() as opened:
        yield opened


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
    written = "".join(file.read_text() for file in (home.path / "out").iterdir())
    assert shop in written
    assert secret not in written

    writer.db.execute("DELETE FROM session")
    plan = home.run("restore", "--project", "/code/shop", "--json").stdout
    assert shop in plan
    assert secret not in plan
