#!/usr/bin/env python3
"""Time exports, masking and SQL on a warm index, and check SQL's answers against truth.json.

    benchmarks/sharing.py --home DIR

DIR is a folder that tools/make_store.py wrote. The work is done on a copy of it.
"""

import json
import math
import sys
from collections.abc import Iterator

from timing import (
    Home,
    command_ms,
    history_of,
    median_ms,
    print_table,
    run,
    scratch_home,
    store_argument,
    truth_of,
)

#: The size of a long MCP answer.
ANSWER_CHARACTERS = 16_000
FORMATS = ("markdown", "html", "jsonl", "opencode")


def check(home: Home, truth: dict) -> None:
    counts = {name: f"SELECT count(*) FROM {name}s" for name in ("session", "message", "part")}
    for name, sql in (counts | {"cost": "SELECT sum(cost) FROM usage"}).items():
        [row] = json.loads(run(home, "sql", "--json", sql).output)
        if not math.isclose(*row.values(), truth[name]):
            sys.exit(f"{sql} gives {row}, and truth.json {truth[name]}")


def cases(home: Home, truth: dict) -> Iterator[tuple[str, float]]:
    median, largest = truth["median_session"], truth["largest_session"]
    first = run(home, "search", "--secrets")
    yield "`search --secrets`, compiling the rules", first.seconds * 1000
    yield "`search --secrets`", command_ms(home, "search", "--secrets")
    for name, session in (("MEDIAN", median), ("LARGEST", largest)):
        for options in [*(["--format", kind] for kind in FORMATS), ["--no-redact"]]:
            took = command_ms(home, "export", session, *options)
            yield f"`export {name} {' '.join(options)}`", took
    for sql in (
        "SELECT title FROM sessions ORDER BY cost DESC LIMIT 10",
        "SELECT model, sum(cost) FROM usage GROUP BY model",
        "SELECT * FROM parts LIMIT 10",
        "SELECT * FROM tool_calls WHERE session_id = 'MEDIAN'",
        "SELECT command FROM tool_calls JOIN sessions s ON s.id = session_id "
        "WHERE title LIKE '%cache%'",
        "SELECT tool, count(*) FROM tool_calls GROUP BY tool",
    ):
        took = command_ms(home, "sql", "--json", sql.replace("MEDIAN", median))
        yield f'`sql "{sql}"`', took

    with history_of(home) as history:
        answer = history.export(median, redact=False).text[:ANSWER_CHARACTERS]
        transcript = history.show(largest)
        took = median_ms(lambda: history.masker().mask(answer))
        yield f"Mask {ANSWER_CHARACTERS:,} characters, in a running process", took
        yield "Mask LARGEST, likewise", median_ms(lambda: history.masker().mask(transcript))


def main() -> None:
    store = store_argument(__doc__)
    with scratch_home(store) as home:
        check(home, truth_of(store))
        print_table(("Case", "Median, ms"), cases(home, truth_of(store)))


if __name__ == "__main__":
    main()
