"""Time `ocin shrink --apply` beside a plain VACUUM, on a store that repeated diffs have bloated.

The store is a copy of `--home`, with diffs added until it has the size `--gigabytes`.
The disk needs three times that size, because VACUUM writes it twice.
"""

import argparse
import json
import os
import random
import resource
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path

import apsw
from timing import Home, print_table, run, run_with_memory, scratch_home

# As reported: a turn that wrote 2 MB of files added 30 MB.
COPIES = 14
PROMPTS = """SELECT id, session_id, data FROM message WHERE data ->> 'role' = 'user'"""
NEXT_NUMBER = """INSERT INTO event_sequence (aggregate_id, seq) VALUES (?, 0)
    ON CONFLICT DO UPDATE SET seq = seq + 1 RETURNING seq"""


def bloat(home: Home, size: float, diff_bytes: int) -> None:
    """Give prompts a diff, and log each prompt several times, as OpenCode 1.19 does."""
    chance = random.Random(1)
    lines = [f"+{line}\n" for line in Path(random.__file__).read_text().splitlines()]
    with closing(apsw.Connection(str(home.database))) as db:
        db.pragma("journal_mode", "off")
        prompts = db.execute(PROMPTS).fetchall()
        chance.shuffle(prompts)
        for message_id, session_id, data in cycle(prompts):
            if home.database.stat().st_size >= size:
                break
            patch = "".join(chance.choices(lines, k=diff_bytes // 38))
            diff = {"file": "lib.py", "patch": patch, "additions": 1, "deletions": 0}
            prompt = json.loads(data) | {"summary": {"diffs": [diff]}}
            info = {"id": message_id, "sessionID": session_id, **prompt}
            event = json.dumps({"sessionID": session_id, "info": info}, separators=(",", ":"))
            with db:
                body = json.dumps(prompt, separators=(",", ":"))
                db.execute("UPDATE message SET data = ? WHERE id = ?", (body, message_id))
                for _ in range(COPIES):
                    [(seq,)] = db.execute(NEXT_NUMBER, (session_id,)).fetchall()
                    db.execute(
                        "INSERT INTO event VALUES (?, ?, ?, 'message.updated.1', ?)",
                        (f"evt_{chance.randbytes(13).hex()}", session_id, seq, event),
                    )
        db.pragma("journal_mode", "wal")
    os.sync()


def cpu_seconds() -> float:
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in both)


def megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6 if path.exists() else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True, help="a folder from make_store.py")
    parser.add_argument("--gigabytes", type=float, default=1)
    parser.add_argument("--diff-megabytes", type=float, default=2, help="the size of one diff")
    args = parser.parse_args()
    rows = []
    with scratch_home(args.home) as home:
        bloat(home, args.gigabytes * 1e9, int(args.diff_megabytes * 1e6))
        before = megabytes(home.database)

        # VACUUM frees nothing here, so the store is the same afterwards.
        started, cpu = time.perf_counter(), cpu_seconds()
        with closing(apsw.Connection(str(home.database))) as db:
            db.execute("VACUUM")
        rows.append(["VACUUM", time.perf_counter() - started, cpu_seconds() - cpu, None])
        rows[-1] += [before, megabytes(home.database), None]

        for arguments in (["shrink"], ["shrink", "--apply"]):
            cpu = cpu_seconds()
            done = run_with_memory(home, *arguments)
            rows.append([" ".join(arguments), done.seconds, cpu_seconds() - cpu, done.peak_mb])
            rows[-1] += [before, megabytes(home.database), megabytes(home.archive)]
        assert json.loads(run(home, "shrink", "--json").output)["actions"] == []
    headings = ("Seconds", "CPU seconds", "Peak MB", "MB before", "MB after", "Archive MB")
    print_table(("With no archive yet", *headings), rows)


if __name__ == "__main__":
    main()
