#!/usr/bin/env python3
"""Time each MCP tool from a real client, on a warm server.

    benchmarks/mcp_tools.py --home DIR

DIR is a folder that tools/make_store.py wrote. Each call uses a different session.
"""

import random
import time
from collections.abc import Iterator
from itertools import cycle

import timing

from support.agent import Agent, connect

_RULES_LOADED_SECONDS = 5


def rows(agent: Agent, truth: dict, ids: list[str]) -> Iterator[tuple[str, float]]:
    sessions = cycle(random.Random(0).sample(ids, len(ids)))

    def timed(tool: str, *, of_a_session: bool = False, **arguments: object) -> float:
        def call() -> None:
            agent.call(tool, **arguments | ({"session": next(sessions)} if of_a_session else {}))

        return timing.median_ms(call)

    largest = truth["largest_session"]
    yield "list", timed("list")
    yield "read, first page", timed("read", of_a_session=True)
    yield "search, rare word", timed("search", query=truth["needles"]["word"]["query"])
    yield "read, largest session", timed("read", session=largest)
    yield "read, its last turn", timed("read", session=largest, turn=-1)
    yield "read, recap", timed("read", of_a_session=True, view="recap")
    yield "review, one session", timed("review", of_a_session=True)
    yield "review, all", timed("review")
    yield "usage", timed("usage", by="model")
    yield "files", timed("files")
    yield "doctor", timed("doctor")


def main() -> None:
    store = timing.store_argument(__doc__)
    with timing.scratch_home(store) as home:
        home.run("sync")
        ids, started = list(home.sessions()), time.perf_counter()
        with connect(home, "--wait", 3600) as agent:
            start = ("start and connect, once", (time.perf_counter() - started) * 1000)
            time.sleep(_RULES_LOADED_SECONDS)
            measured = [start, *rows(agent, timing.truth_of(store), ids)]
    timing.print_table(("MCP call", "Median, ms"), measured)


if __name__ == "__main__":
    main()
