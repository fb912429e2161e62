"""Measure what a mirror costs: first rounds, a round with nothing new, a turn, and a year."""

import argparse
import os
import random
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

from timing import (
    SETTLING_SECONDS,
    Home,
    Writer,
    bash,
    print_table,
    run,
    run_with_memory,
    scratch_home,
)

from opencode_introspect import History


def files_in(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def measure_rounds(store: Path, shared: Path) -> None:
    rows = []

    def measure(task: str, home: Home, *arguments: object) -> None:
        before, times = files_in(shared), os.times()
        done = run_with_memory(home, *arguments)
        cpu = sum(os.times()[2:4]) - sum(times[2:4])
        written = sum(size for path, size in files_in(shared).items() if path not in before)
        rows.append([task, done.seconds, cpu, done.peak_mb, written / 1e6])

    def measure_idle(task: str, home: Home) -> None:
        time.sleep(SETTLING_SECONDS)
        run(home, "mirror", shared)
        before, times = files_in(shared), os.times()
        seconds = statistics.median(run(home, "mirror", shared).seconds for _ in range(9))
        assert files_in(shared) == before
        rows.append([task, seconds, (sum(os.times()[2:4]) - sum(times[2:4])) / 9, "", 0.0])

    with scratch_home(store) as home:
        measure("First `sync`", home, "sync")
    with scratch_home(store) as home, scratch_home() as other:
        measure("First round, with no archive yet", home, "mirror", shared)
        measure_idle("Nothing new", home)
        measure("First round of a new machine", other, "mirror", shared)
        measure_idle("Nothing new there", other)
        if home.database.exists():
            with home.connect() as db:
                sql = "SELECT session_id FROM part GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"
                add_turn(Writer(db, now=time.time_ns() // 1_000_000), db.execute(sql).get)
            measure("One turn in the longest session", home, "mirror", shared)
            measure("… read by the other machine", other, "mirror", shared)
    print_table(("Task", "Seconds", "CPU seconds", "Peak MB", "MB written"), rows)


def add_turn(writer: Writer, session_id: str) -> None:
    """Add a prompt, a command with about 10 KB of output, and a reply."""
    output = writer.rng.randbytes(int(writer.rng.expovariate(1 / 2500))).hex(" ", 2)
    writer.prompt(session_id, "Run the tests")
    writer.reply(session_id, bash("pytest", output + output[: len(output) // 2]))
    writer.reply(session_id, "They pass.")


def measure_year(shared: Path, turns_a_day: int) -> None:
    """Make a round after every turn. A session has about 10 turns, and old ones are continued."""
    rng, ids, written, most_files, worst_ratio = random.Random(1), [], [], 0, 0.0
    with scratch_home() as home, mock.patch.dict(os.environ, home.env, clear=True):
        with home.with_empty_database().connect() as db, History.open() as history:
            db.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF").fetchall()
            writer = Writer(db)
            for _ in range(365):
                for _ in range(turns_a_day):
                    if not ids or rng.random() < 0.1:
                        ids.append(writer.session())
                    add_turn(writer, rng.choice(ids if rng.random() < 0.1 else ids[-2:]))
                    written.append(history.mirror(shared).bytes_written)
                files = files_in(shared)
                ratio = sum(files.values()) / home.archive.stat().st_size
                most_files, worst_ratio = max(most_files, len(files)), max(worst_ratio, ratio)
        archive_mb = home.archive.stat().st_size / 1e6
    rows = [
        ["Rounds", len(written)],
        ["Archive, MB", archive_mb],
        ["Files, most on any day", most_files],
        ["Mirror / archive, at the end", ratio],
        ["Mirror / archive, most on any day", worst_ratio],
        ["MB written in a round, median", statistics.median(written) / 1e6],
        ["MB written in a round, most", max(written) / 1e6],
    ]
    print_table(("A year", ""), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--home", type=Path, metavar="DIR", help="a home that tools/make_store.py wrote"
    )
    parser.add_argument("--year", type=int, metavar="TURNS", help="simulate this many turns a day")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as shared:
        if args.year:
            measure_year(Path(shared), args.year)
        elif args.home:
            measure_rounds(args.home, Path(shared))
        else:
            parser.error("give --home or --year")


if __name__ == "__main__":
    main()
