"""`ocin sql`: right answers, the same views for every generation, and nothing but reading."""

import csv
import io
import random
import re
from collections import Counter

import apsw
import pytest

from opencode_introspect import History
from opencode_introspect.archive import batches
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.sql import archive_rows, indexing, query, views
from support.home import ROOT, rounds
from support.writer import bash

VIEWS = ("sessions", "messages", "parts", "tool_calls", "usage")


def test_the_views_agree_with_show_and_usage(recorded):
    with History.open() as history:
        shown = [history.show(session.id) for session in history.list(limit=0)]
        messages = [(t.session.id, m) for t in shown for m in t.messages]
        parts = [(m.id, p) for _, m in messages for p in m.parts]
        calls = [p for _, p in parts if p.type == "tool"]

        def rows(sql):
            return history.sql(sql).rows

        assert rows("SELECT id, title FROM sessions") == [t.session[:2] for t in shown]
        assert rows("SELECT session_id, id, role FROM messages") == [
            (session_id, m.id, m.role) for session_id, m in messages
        ]
        assert rows("SELECT message_id, id, type FROM parts") == [
            (message_id, p.id, p.type) for message_id, p in parts
        ]
        assert rows("SELECT tool, failed, output, input ->> 'command' FROM tool_calls") == [
            (p.tool, p.failed, p.spilled or p.output, p.input.get("command")) for p in calls
        ]
        total = history.usage().total
        sums = ", ".join(f"sum({name})" for name in ("cost", *total.tokens._fields))
        assert rows(f"SELECT {sums} FROM usage") == [pytest.approx((total.cost, *total.tokens))]


@pytest.mark.parametrize("store", ["upgraded", "v1-then-v2", "claude-2.0.77", "claude-2.1.358"])
def test_short_columns_of_tool_calls_come_from_the_index_and_are_the_same(home, store, monkeypatch):
    home.unpack(store)
    names = ", ".join(views.VIEWS["tool_calls"][number].name for number in indexing.COLUMNS)
    with History.open() as history:
        from_transcripts = history.sql(f"SELECT id, {names} FROM tool_calls").rows
        monkeypatch.delattr(archive_rows, "read_transcript")
        from_index = history.sql(f"SELECT {names} FROM tool_calls").rows
    assert from_index
    assert from_index == [row[1:] for row in from_transcripts]


def random_query(rng, columns, ids):
    """Joins and tests of the kinds that the views take short cuts for."""
    a, b = rng.choices(VIEWS, k=2)

    def text_of(view):
        names = ("id", "session_id", "message_id", "parent_id", "child_id", "tool", "model", "role")
        return rng.choice([name for name in names if name in columns[view]])

    def test_of(alias, view):
        session = f"{alias}.{'id' if view == 'sessions' else 'session_id'}"
        one, other = rng.sample(ids, 2)
        return rng.choice(
            [
                "1",
                f"{session} = '{one}'",
                f"{session} IN ('{one}', '{other}', 7, NULL)",
                f"{session} = '{one.upper()}' COLLATE NOCASE",
                f"({session} = '{one}' OR {session} = lower('ses_') || '{other[4:]}')",
                f"{session} IN (SELECT id FROM sessions WHERE title LIKE '%fix%')",
                f"{alias}.{text_of(view)} IS NULL",
            ]
        )

    key = rng.choice(sorted(set(columns[a]) & set(columns[b])) or ["rowid % 1"])
    on = rng.choice([f"a.{text_of(a)} = b.{text_of(b)}", f"a.{key} = b.{key}"])
    if "sessions" not in (a, b) and rng.random() < 0.5:
        on += " AND a.session_id = b.session_id"
    mine, theirs = test_of("a", a), test_of("b", b)
    return f"SELECT a.{text_of(a)}" + rng.choice(
        [
            f", b.{text_of(b)} FROM {a} a JOIN {b} b ON {on} WHERE {mine} AND {theirs}",
            f", b.{text_of(b)} FROM {a} a LEFT JOIN {b} b ON {on} AND {theirs} WHERE {mine}",
            f", (SELECT count(*) FROM {b} b WHERE {on}) FROM {a} a WHERE {mine}",
            f" FROM {a} a WHERE {mine} UNION ALL SELECT {text_of(b)} FROM {b} b WHERE {theirs}",
        ]
    )


@pytest.mark.parametrize("store", ["1.19.6", "v1-then-v2"])
def test_any_query_answers_as_it_would_on_ordinary_tables(home, store, monkeypatch):
    monkeypatch.setattr(archive_rows, "SESSIONS_BEFORE_WORKERS", 3)
    home.unpack(store)
    plain, columns = apsw.Connection(":memory:"), {}
    with History.open() as history:
        for view in VIEWS:
            declared = history.sql(f"SELECT name, type FROM pragma_table_info('{view}')").rows
            plain.execute(f"CREATE TABLE {view} ({', '.join(map(' '.join, declared))})")
            columns[view], rows = history.sql(f"SELECT * FROM {view}")
            plain.executemany(f"INSERT INTO {view} VALUES ({','.join('?' * len(declared))})", rows)
        ids = [session.id for session in history.list(limit=0)]
        queries = [random_query(random.Random(seed), columns, ids) for seed in rounds(120)]
        queries.append("SELECT count(*) FROM parts JOIN tool_calls USING (session_id, id)")
        for sql in queries:
            assert Counter(history.sql(sql).rows) == Counter(plain.execute(sql)), sql


def test_workers_give_the_same_rows(home, monkeypatch):
    home.unpack("upgraded")
    sql = "SELECT p.*, m.kind FROM parts p JOIN messages m ON m.id = p.message_id"
    with History.open() as history:
        alone = history.sql(sql)
        monkeypatch.setattr(archive_rows, "SESSIONS_BEFORE_WORKERS", 2)
        monkeypatch.setattr(batches, "_BYTES_WORTH_PROCESSES", 0)
        monkeypatch.setattr(batches, "_BATCH_BYTES", 50_000)
        assert history.sql(sql) == alone
        assert history.sql(f"{sql} LIMIT 100").rows == alone.rows[:100]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM sessions",
        "UPDATE parts SET text = ''",
        "WITH x AS (SELECT 1) INSERT INTO usage (cost) SELECT * FROM x",
        "DROP TABLE messages",
        "CREATE TEMP TABLE mine (a)",
        "ATTACH 'new.db' AS other",
        "VACUUM INTO 'new.db'",
        "PRAGMA query_only = OFF",
        "SELECT 1; ATTACH 'new.db' AS other",
        "SELECT load_extension('new')",
    ],
)
def test_a_query_can_write_nothing_and_attach_nothing(home, writer, sql):
    writer.prompt(writer.session(), "Hello")
    before = home.checksums()
    assert "can only read" in home.run("sql", sql, status=2).stderr
    assert not (home.path / "new.db").exists()
    assert home.checksums() == before


def test_only_the_documented_views_and_columns_exist(home, writer):
    page = (ROOT / "docs/sharing.md").read_text(encoding="utf-8")
    documented = set()
    for view, section in re.findall(r"(?ms)^### `(\w+)`$(.*?)(?=^#|\Z)", page):
        for cell in re.findall(r"(?m)^\| (`[^|]*)\|", section):
            documented |= {(view, name) for name in re.findall(r"\w+", cell)}
    assert {(row["view"], row["column"]) for row in home.json("sql")} == documented
    assert home.json("sql", "SELECT name FROM sqlite_schema") == [{"name": v} for v in VIEWS]
    assert "no such table" in home.run("sql", "SELECT * FROM packs", status=2).stderr


def test_table_json_and_csv_keep_session_text_as_text(home, writer):
    session = writer.session("=cmd|'/c calc'!A1")
    writer.reply(session, bash("ls", "a,b\n\x1b[2J\ud800", exit=2**70))
    sql = "SELECT s.id, t.id, title, output, x'ff' AS b FROM sessions s, tool_calls t"
    [row] = home.json("sql", sql)
    assert list(row) == ["id", "id_2", "title", "output", "b"]
    assert (row["output"], row["b"]) == ("a,b\n\x1b[2J?", "ff")
    [_, cells] = csv.reader(io.StringIO(home.run("sql", "--csv", sql).stdout))
    assert cells[2:4] == ["'=cmd|'/c calc'!A1", "a,b\n?"]
    assert "a,b ?" in home.run("sql", "-", input=f"\ufeff-- From a file\r\n{sql};\r\n").stdout
    assert (
        home.run("sql", "--csv", "SELECT exit_code FROM tool_calls WHERE 0").stdout == "exit_code\n"
    )
    assert home.json("sql", "SELECT failed, exit_code FROM tool_calls")[0]["failed"] == 1


def test_answers_are_fresh_and_filters_choose_the_sessions(home, writer):
    writer.prompt(writer.session("Shop"), "One")
    with History.open() as history:
        assert history.sql("SELECT text FROM messages").rows == [("One",)]
        writer.prompt(writer.session("Weather", "/code/weather"), "Two")
        assert history.sql("SELECT text FROM messages", project="weather").rows == [("Two",)]
        by_text = "SELECT date(created) FROM parts WHERE text = :said"
        assert history.sql(by_text, {"said": "One"}).rows == [("2026-09-21",)]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT nope FROM parts", "no such column: nope"),
        ("", "exactly one statement"),
        ("SELECT 1; SELECT 2", "exactly one statement"),
        ("SELECT json('{')", "malformed JSON"),
        ("SELECT CAST(x'ff' AS TEXT)", "The query failed"),
        ("SELECT '\ud800'", "The query failed"),
        ("S\0E\0", "UTF-8"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n", "LIMIT"),
    ],
)
def test_a_bad_query_is_explained(writer, monkeypatch, sql, cause):
    monkeypatch.setattr(query, "MAX_CELLS", 1000)
    with History.open() as history, pytest.raises(InvalidInputError, match=cause):
        history.sql(sql)


def test_the_hint_about_cut_values_comes_only_if_one_was_cut(home):
    assert "are cut" not in home.run("--demo", "sql", "SELECT 'wait…'").stderr
    assert "are cut" in home.run("--demo", "sql", "SELECT hex(zeroblob(9000))").stderr
