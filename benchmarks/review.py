#!/usr/bin/env python3
"""Time `review` of one session against `show --json`, and `review` of all sessions.

    benchmarks/review.py --home DIR

DIR is a folder that tools/make_store.py wrote. The work is done on a scratch copy.
"""

import json
import sys

from timing import command_ms, print_table, run, scratch_home, store_argument, truth_of


def main() -> None:
    store = store_argument(__doc__)
    truth = truth_of(store)

    rows: list[tuple[str, float]] = []
    with scratch_home(store) as home:
        run(home, "usage")  # It builds the archive and the index.
        first = run(home, "review", "--json")
        sessions = json.loads(run(home, "list", "--limit", "0", "--json").output)
        if json.loads(first.output)["reviewed"] != sum(not s["parent_id"] for s in sessions):
            sys.exit("The overview did not cover every session.")
        rows.append(("`review`, the first time", first.seconds * 1000))
        rows.append(("`review`", command_ms(home, "review")))
        for size in ("median", "largest"):
            session = truth[f"{size}_session"]
            shown = command_ms(home, "show", session, "--json")
            rows.append((f"`show {size.upper()} --json`", shown))
            rows.append((f"`review {size.upper()}`", command_ms(home, "review", session)))
    print_table(("Command", "Time, ms"), rows)


if __name__ == "__main__":
    main()
