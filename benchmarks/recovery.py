#!/usr/bin/env python3
"""Time `doctor`, and a rebuild of the whole database beside a plain SQL copy of the same rows.

    benchmarks/recovery.py --home DIR [--opencode PATH]

DIR is a folder that tools/make_store.py wrote; the work is done on a copy. With --opencode (1.x;
run this through tools/sealed) the database is deleted. Without, an empty one takes its place.
"""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path

import timing
from timing import ROOT, Home

TABLES = ("project", "session", "message", "part", "todo")


def sql_copy_seconds(home: Home, original: Path) -> float:
    """Time a copy of all rows into an empty database, in one transaction, with its checkpoint."""
    copy = home.path / "copy.db"
    shutil.copyfile(ROOT / "tools/empty/1.19.6.db", copy)
    started = time.perf_counter()
    with home.connect(copy) as db:
        db.execute("ATTACH ? AS original", (str(original),))
        with db:
            db.execute("DELETE FROM project")
            for table in TABLES:
                db.execute(f"INSERT INTO {table} SELECT * FROM original.{table}")
    took = time.perf_counter() - started
    copy.unlink()
    return took


def check(home: Home, original: Path) -> None:
    """Exit unless every session, message and part came back unchanged."""
    with home.connect() as db:
        db.execute("ATTACH ? AS original", (str(original),))
        for table in ("session", "message", "part"):
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            same = " AND ".join(f"new.{name} IS old.{name}" for name in columns)
            back = f"SELECT 1 FROM main.{table} new WHERE new.id = old.id AND {same}"
            sql = f"SELECT count(*) FROM original.{table} old WHERE NOT EXISTS ({back})"
            if lost := db.execute(sql).get:
                sys.exit(f"{lost} rows of {table} did not come back as they were.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--opencode", type=Path)
    args = parser.parse_args()
    with timing.scratch_home(args.home) as home:
        cache = home.index.with_name("doctor.json")
        first = timing.median_ms(
            lambda: timing.run(home, "doctor"), lambda: cache.unlink(missing_ok=True)
        )
        timing.run(home, "sync")
        again = timing.command_ms(home, "doctor")

        original = home.database.rename(home.path / "original.db")
        home.wipe_database()
        plain = sql_copy_seconds(home, original)
        options = ["--opencode", args.opencode.resolve()] if args.opencode else []
        if not options:
            home.with_empty_database()
        rebuild = timing.run_with_memory(home, "recover", "--apply", "--json", *options)
        assert json.loads(rebuild.output)["applied"]
        check(home, original)

    rows = [
        ("`doctor`, first run with no archive, ms", first),
        ("`doctor`, database unchanged, ms", again),
        ("Plain SQL copy, s", plain),
        ("`recover --apply`, s", rebuild.seconds),
        ("`recover --apply`, largest process, MB", rebuild.peak_mb),
    ]
    timing.print_table(("What", "Measured"), rows)


if __name__ == "__main__":
    main()
