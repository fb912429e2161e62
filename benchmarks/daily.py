#!/usr/bin/env python3
"""Time the daily questions on a warm index, and check the number of prompts against SQL.

    benchmarks/daily.py --home DIR

DIR is a folder that tools/make_store.py wrote. The work is done on a scratch copy.
"""

import json
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta

from timing import Home, command_ms, print_table, run, scratch_home, store_argument

_TYPED = """SELECT count(*) AS n FROM messages m JOIN sessions s ON s.id = m.session_id
    WHERE kind = 'prompt' AND text != '' AND NOT copied AND parent_id IS NULL"""


def answer(home: Home, *arguments: str) -> list[dict]:
    return json.loads(run(home, *arguments, "--json").output)


def measure(home: Home) -> Iterator[tuple[str, float]]:
    [typed] = answer(home, "sql", _TYPED)
    newest = answer(home, "prompts", "--limit", str(typed["n"] + 1))
    if len(newest) != typed["n"]:
        sys.exit(f"`prompts` lists {len(newest)} prompts, and SQL counts {typed['n']}.")
    week_ago = (datetime.fromisoformat(newest[0]["time"]) - timedelta(weeks=1)).isoformat()
    for command in (
        "list",
        "list --since WEEK --detail",
        "list --detail",
        "list --unfinished",
        "list --sort cost",
        "prompts",
        "prompts --corrections",
    ):
        yield f"`{command}`", command_ms(home, *command.replace("WEEK", week_ago).split())


def main() -> None:
    with scratch_home(store_argument(__doc__)) as home:
        print_table(("Command", "Median, ms"), measure(home))


if __name__ == "__main__":
    main()
