"""DuckDB reads the Parquet exports of several machines."""

import re
import sys

import duckdb
import pytest

from opencode_introspect import InvalidInputError
from opencode_introspect.export import parquet
from opencode_introspect.sql.views import VIEWS
from support.home import ROOT, Home
from support.machines import Machine


def duck(sql):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        return db.execute(sql).fetchall()


def table(folder, view):
    return f"read_parquet('{folder}/{view}/*/*/*.parquet', hive_partitioning = true)"


def totals_by_the_documented_query(folder):
    setup, query = re.findall(
        r"```sql\n(.*?)```", (ROOT / "docs/mirror.md").read_text(encoding="utf-8"), re.S
    )
    rows = duck(setup.replace("warehouse", str(folder)) + query)
    return {
        machine: (calls, pytest.approx(cost), *tokens) for machine, calls, cost, *tokens in rows
    }


def totals_of_ocin(home):
    return {
        row["key"]: (row["calls"], row["cost"], row["tokens"]["input"], row["tokens"]["output"])
        for row in home.json("usage", "--by", "machine")["rows"]
    }


def test_duckdb_gets_the_totals_of_usage_from_several_machines(home, tmp_path):
    out, homes = tmp_path / "out", []
    for name, store in (
        ("laptop", "1.19.6"),
        ("desk top/2", "claude-2.1.358"),
        ("server", "2.2.5"),
    ):
        homes.append(machine := Home(tmp_path / store).unpack(store))
        machine.env |= {"OCIN_MACHINE": name, "KF_RULE_CACHE_DIR": home.env["KF_RULE_CACHE_DIR"]}
        machine.run("export", "--format", "parquet", "--output", out)
    expected = {name: row for machine in homes for name, row in totals_of_ocin(machine).items()}

    assert len(expected) == 3
    assert totals_by_the_documented_query(out) == expected

    # Once they share a mirror, two exports have the same sessions. Each call still counts once.
    for machine in (*homes, homes[0]):
        machine.run("mirror", tmp_path / "shared")
    assert "--force" in homes[0].run("export", "-f", "parquet", "-o", out, status=2).stderr
    homes[0].run("export", "-f", "parquet", "-o", out, "--force")
    assert totals_by_the_documented_query(out) == totals_of_ocin(homes[0]) == expected


@pytest.mark.parametrize("talk", [Machine.talk, Machine.talk_to_claude])
def test_the_query_counts_both_continuations_before_a_round(tmp_path, talk):
    laptop, desktop = (Machine(tmp_path / name, tmp_path / "shared") for name in ("a", "b"))
    session_id = talk(laptop, "heron")
    laptop.mirror(), desktop.mirror()
    desktop.run("restore", session_id, "--apply")
    desktop.now = laptop.now + 1000
    for machine in (laptop, desktop):
        talk(machine, f"More on {machine.name}", session_id)
        machine.run("export", "-f", "parquet", "-o", tmp_path / "out", "--no-redact")

    totals = totals_by_the_documented_query(tmp_path / "out")

    desktop.mirror(), laptop.mirror()
    assert totals == totals_of_ocin(laptop) and totals["a"][0] == 3


def test_the_calls_of_a_session_with_no_prompt_count(home, tmp_path):
    home.unpack("claude-2.0.77")

    home.run("export", "-f", "parquet", "-o", tmp_path / "out", "--no-redact")

    assert totals_by_the_documented_query(tmp_path / "out") == totals_of_ocin(home)
    [row] = home.json("sql", "SELECT sum(calls) AS calls FROM usage")
    assert row["calls"] == home.json("usage")["total"]["calls"]


def test_the_files_have_the_rows_of_the_views(home, history, tmp_path, monkeypatch):
    home.unpack("1.19.6").unpack("claude-2.1.358")
    monkeypatch.setattr(parquet, "_BUFFER_BYTES", 100_000)

    files = history.export((), format="parquet", to=tmp_path / "out", redact=False).files

    assert len(files) > 2 * len(VIEWS)
    for view, columns in VIEWS.items():
        names = ", ".join(f'"{column.name}"' for column in columns)
        found = duck(f"SELECT {names} FROM {table(tmp_path / 'out', view)}")
        assert sorted(found, key=repr) == sorted(
            history.sql(f"SELECT * FROM {view}").rows, key=repr
        )


def test_rows_go_to_their_own_month_with_secrets_masked(tmp_path, home):
    machine, out = Machine(tmp_path / "laptop", tmp_path / "shared"), tmp_path / "out"
    machine.env["KF_RULE_CACHE_DIR"] = home.env["KF_RULE_CACHE_DIR"]
    password = "v9Kq2xLm7Zr4"
    session_id = machine.talk(f"postgres://a:{password}@db/shop")
    sql = "UPDATE message SET data = json_replace(data, '$.modelID', ?)"
    machine.sql(sql, f"postgres://a:{password}@db/shop")
    machine.now += 31 * 86_400_000
    machine.talk("And a month later", session_id)

    assert machine.json("export", "-f", "parquet", "-o", out)["masked"] == 1

    months = duck(f"SELECT month, count(*) FROM {table(out, 'messages')} GROUP BY 1 ORDER BY 1")
    assert months == [("2026-09", 2), ("2026-10", 2)]
    for view in ("sessions", "messages", "parts", "usage"):
        rows = repr(duck(f"SELECT * FROM {table(out, view)}"))
        assert "postgres" in rows and password not in rows


def test_it_says_what_it_needs(home, history, tmp_path, monkeypatch):
    home.unpack("1.19.6")
    assert "--output FOLDER" in home.run("export", "-f", "parquet", status=2).stderr
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InvalidInputError, match="needs pyarrow"):
        history.export((), format="parquet", to=tmp_path / "out")
