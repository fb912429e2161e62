"""A masked search neither shows a secret nor confirms a guess at one."""

import pytest

from opencode_introspect import History
from support.agent import connect
from support.writer import bash, tool

PASSWORD = "Walrus!lantern16"
LABEL = "[redacted password]"


@pytest.mark.parametrize(
    ("query", "options"),
    [
        (PASSWORD, {}),
        ("walr", {}),
        ("PASSWORD=W", {"case_sensitive": True}),
        ("6 today", {}),
        ("lantern", {"ranked": True}),
        ("PASSWORD=[T-Z]", {"regex": True}),
        ("Use .{16} today", {"regex": True}),
        (r"PASSWORD=(W|$|\[redacted)", {"regex": True}),
    ],
)
def test_a_right_guess_is_no_hit(writer, history, query, options):
    session = writer.session()
    writer.reply(session, bash(f"DB_PASSWORD={PASSWORD} make"))
    writer.prompt(writer.session(), f"Straße! Use {PASSWORD} today")
    assert history.search(query, **options)
    assert history.search(query, masker=history.masker(), **options) == []


@pytest.mark.parametrize("options", [{}, {"regex": True}, {"ranked": True}])
def test_a_match_after_a_secret_is_found_and_the_limit_is_filled(writer, history, options):
    session = writer.session()
    writer.prompt(session, f"DB_PASSWORD={PASSWORD} for the lantern shop")
    for _ in range(3):
        writer.prompt(session, f"Use {PASSWORD} today")
    [hit] = history.search("lantern", limit=1, masker=history.masker(), **options)
    assert hit.snippet == f"DB_PASSWORD={LABEL} for the lantern shop"
    assert hit.snippet[hit.span[0] :] == "lantern shop"


@pytest.mark.parametrize(
    "pattern", [r"='\b", r"='\B", r"\b' make", r"\B' make", r"='(\b|\B)", r"='$", r"\bmake\b"]
)
def test_a_word_boundary_tells_nothing_about_the_edge_of_a_secret(writer, history, pattern):
    passwords = ("Walrus16x", "!Walrus17x", "Walrus18!", "!Walrus19!")
    for password in passwords:
        writer.prompt(writer.session(), f"DB_PASSWORD='{password}' make")
    hits = history.search(pattern, regex=True, masker=history.masker())
    assert len(hits) == (len(passwords) if pattern in (r"='(\b|\B)", r"\bmake\b") else 0)


def test_a_ranked_word_tells_nothing_about_the_edge_of_a_secret(writer, history):
    for password in ("walrus16x!", "!walrus17x"):
        output = f"DB_PASSWORD={password}\nheron{password} and {password}heron"
        writer.reply(writer.session(), bash("cat notes", output))
    assert history.search("heron", ranked=True, masker=history.masker()) == []


def test_a_rank_does_not_count_what_is_in_a_secret(writer, history):
    for password in (PASSWORD, "Walrus!cobalts16"):
        writer.prompt(writer.session(), f"lantern DB_PASSWORD={password}")
    first, second = history.search("lantern", ranked=True, masker=history.masker())
    assert first.score == second.score


def test_sql_confirms_no_guess(writer, history):
    writer.prompt(writer.session(f"Try {PASSWORD}"), f"DB_PASSWORD={PASSWORD}")
    for table, column in (("parts", "text"), ("messages", "text"), ("sessions", "title")):
        query = f"SELECT 1 FROM {table} WHERE {column} LIKE '%Walr%'"
        assert history.sql(query).rows
        assert not history.sql(query, masker=history.masker()).rows


@pytest.mark.parametrize("password", ["x7q", "postgres"])
@pytest.mark.parametrize(
    "arguments",
    [
        lambda password: {"password": password},
        lambda password: {"env": [{"name": "DB_PASSWORD", "value": password}]},
        lambda password: {"command": ["sshpass", "-p", password, "ssh", "pi"]},
        lambda password: {"run": ["mysql", "-u", "root", f"-p{password}"]},
        lambda password: {"command": "redis-cli", "args": ["-n", 2, "-a", password]},
        lambda password: {"argv": ["rabbitmqctl", "add_user", "bob", password]},
    ],
)
def test_a_short_or_common_password_in_an_argument_is_hidden(writer, arguments, password):
    writer.reply(writer.session(), tool("run", {"host": "heron"} | arguments(password)))
    with History.open() as history:
        [hit] = history.search("heron", masker=history.masker())
        assert LABEL in hit.snippet
        assert password not in hit.snippet + history.export().text
        assert history.search(password, masker=history.masker()) == []
        assert [found.kind for found in history.secrets()] == ["input"]


def test_a_list_of_names_is_no_command(writer, history):
    arguments = {"fields": ["login", "password", "email"], "args": ["mkdir", "-p", "build"]}
    writer.reply(writer.session(), tool("run", arguments))
    assert history.export().masked == 0


def test_an_agent_learns_nothing_from_a_guess(home, writer):
    writer.reply(writer.session(), tool("login", {"user": "bob", "password": PASSWORD}))
    with connect(home) as agent:
        right, wrong = (agent.call("search", query=guess) for guess in ("Walrus", "Walnut"))
    assert right.replace("Walrus", "Walnut") == wrong
    assert home.json("search", "Walrus", "--redact", status=1) == []
