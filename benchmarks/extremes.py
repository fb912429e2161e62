#!/usr/bin/env python3
"""Measure the extremes: a huge row, a very long session, a huge event table, a month of syncs, and
a regular expression that no index can help.

    benchmarks/extremes.py --home DIR

DIR is a folder that tools/make_store.py wrote.
"""

import json
import math
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import timing
from timing import Home, Writer, bash, command_ms, median_ms, own_bytes, run, scratch_home

from opencode_introspect.search import searchable_text

CAP = 2_000_000_000
# The last has a literal of one byte, which helps `rg` and no signature.
NO_LITERAL = (r"[a-z]{25}[0-9]", r"[0-9]{6}\s[a-z]{3}\s[0-9]", r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b")
Row = tuple[str, str]


def log(rng: random.Random, size: int) -> str:
    lines = "".join(f'{rng.getrandbits(40):x} worker {n} said "ok"\n' for n in range(size // 40))
    return lines[:size]


def under_the_cap(home: Home, label: str) -> Iterator[Row]:
    for arguments in (["search", "deep needle"], ["show", "latest"], ["show", "latest", "--json"]):
        done = timing.run_with_memory(home, *arguments, cap=CAP)
        assert arguments[0] != "search" or b"deep needle" in done.output
        yield f"{label}: `{' '.join(arguments)}`", f"{done.seconds:.1f} s, {done.peak_mb:,.0f} MB"


def huge_row() -> Iterator[Row]:
    with scratch_home() as home:
        with home.with_empty_database().connect() as db:
            writer, piece = Writer(db), log(random.Random(1), 10_000_000)
            output = piece * math.ceil(500_000_000 / len(json.dumps(piece)))
            writer.reply(writer.session(), bash("cat log", f"{output} deep needle"))
            del output
        yield from under_the_cap(home, "One row of 500 MB, capped at 2 GB")


def long_session() -> Iterator[Row]:
    with scratch_home() as home, home.with_empty_database().connect() as db:
        db.execute("PRAGMA journal_mode = WAL").fetchall()
        writer, rng = Writer(db), random.Random(1)
        session = writer.session()
        with db:
            for turn in range(2000):
                writer.prompt(session, f"Turn {turn}")
                for _ in range(9):
                    writer.reply(session, "Running it.", bash("make", log(rng, 4000)))
            writer.reply(session, "deep needle")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        time.sleep(timing.SETTLING_SECONDS)
        yield from under_the_cap(home, "20,000 messages, capped at 2 GB")
        took = median_ms(
            lambda: run(home, "search", "one more"), lambda: writer.prompt(session, "One more")
        )
        yield "The same, `search` after one more message", f"{took:.0f} ms"


def event_table(store: Path) -> Iterator[Row]:
    for share in (0, 90):
        with scratch_home(store) as home:
            with home.connect() as db:
                db.execute("PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF")
                goal, copy = home.database.stat().st_size * 100 / (100 - share), 0
                while home.database.stat().st_size < goal:
                    copy += 1
                    db.execute(
                        """INSERT INTO event SELECT id || ?1, session_id, ?1 * 1e7 + rowid,
                        'message.part.updated.1', data FROM part;
                        PRAGMA wal_checkpoint(TRUNCATE)""",
                        (copy,),
                    ).fetchall()
            time.sleep(timing.SETTLING_SECONDS)
            size, first = home.database.stat().st_size, timing.run_with_memory(home, "sync")
            took = command_ms(home, "search", "function")
            figures = (
                f"first index {first.seconds:.1f} s, {first.peak_mb:.0f} MB; `search` {took:.0f} ms"
            )
            yield f"{size / 1e6:,.0f} MB store, {share}% `event`", figures


def month_of_syncs() -> Iterator[Row]:
    """Thirty days of five sessions, with a sync in the middle of each turn and one at its end."""
    with scratch_home() as home, home.with_empty_database().connect() as db:
        db.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF").fetchall()
        writer, rng = Writer(db), random.Random(1)
        with timing.history_of(home) as history:
            for _ in range(30):
                writer.now += 86_400_000
                for session in [writer.session() for _ in range(5)] * 6:
                    writer.prompt(session, log(rng, 300))
                    for step in range(8):
                        writer.reply(session, log(rng, 300), bash("make", log(rng, 5000)))
                        if step % 4 == 3:
                            history.sync()
        grown = own_bytes(home)
        for file in (home.archive, home.index):
            file.unlink()
        run(home, "sync")
        yield "Archive and index after 1,800 syncs", f"{grown / own_bytes(home):.0%} of fresh ones"


def regex_beside_ripgrep(store: Path) -> Iterator[Row]:
    ripgrep = shutil.which("rg")
    with scratch_home(store) as home, timing.history_of(home) as history:
        history.sync()
        (texts := home.path / "texts").mkdir()
        for session in history.list(limit=0):
            found = (
                text
                for message in history.show(session.id).messages
                for part in message.parts
                for _, text in searchable_text.of_part(session, message, part)
                if text
            )
            (texts / session.id).write_text("\n".join(found), encoding="utf-8")
        for pattern in NO_LITERAL if ripgrep else ():
            ours = command_ms(home, "search", "--regex", pattern, "--limit", "0", "--json")
            theirs = command_ms(home, "-i", "--json", pattern, texts, program=str(ripgrep))
            yield (
                f"`--regex '{pattern}'`",
                f"{ours:.0f} ms; `rg -i` {theirs:.0f} ms; {ours / theirs:.1f} times",
            )


def main() -> None:
    store = timing.store_argument(__doc__)
    with scratch_home() as home:
        smaller = timing.make_store(home.path, timing.truth_of(store)["session"] // 10, 1)
        cases = (huge_row(), long_session(), event_table(smaller), month_of_syncs())
        rows = (row for case in (*cases, regex_beside_ripgrep(store)) for row in case)
        timing.print_table(("Case", "Result"), rows)


if __name__ == "__main__":
    main()
