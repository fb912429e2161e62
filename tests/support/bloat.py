"""Make a recorded store large in the ways that users report."""

import json
import os
import random
import time

from support.clinic import tables

DIFFS = "$.info.summary.diffs"


def add_diffs(home, lines=6000):
    """Give a prompt a large diff, in its row and in its events. Return its session's id."""
    session_id = home.scenario("fix_test")
    patch = "".join(f'+"{random.Random(line).randbytes(40).hex()}"}}]\n' for line in range(lines))
    diff = {
        "file": "lib.txt",
        "patch": patch,
        "additions": lines,
        "deletions": 0,
        "status": "added",
    }
    sql = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created"
    values = (json.dumps([diff]), home.sql(sql, session_id)[0][0])
    home.sql(
        "UPDATE message SET data = json_set(data, '$.summary.diffs', json(?)) WHERE id = ?", *values
    )
    home.sql(
        f"""UPDATE event SET data = json_set(data, '{DIFFS}', json(?))
        WHERE data ->> '$.info.id' = ? AND data ->> '$.info.summary' IS NOT NULL""",
        *values,
    )
    return session_id


def add_free_pages(home, size=3_000_000):
    home.sql("CREATE TABLE filler AS SELECT zeroblob(?); DROP TABLE filler", size)


def add_snapshot_file(home, name, size=1_000_000, days_old=20):
    file = home.data / "snapshot" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(bytes(size))
    os.utime(file, (time.time() - days_old * 86_400,) * 2)
    return file


def contents(home):
    """Return all rows of a sound database, with the diffs of events left out."""
    assert home.sql("PRAGMA integrity_check") == [("ok",)]
    found = tables(home)
    if "event" in found:
        sql = f"SELECT id, aggregate_id, seq, type, json_remove(data, '{DIFFS}') FROM event"
        found["event"] = sorted(home.sql(sql))
    return found
