#!/usr/bin/env python3
"""Time each feature through the command line, the library, MCP and the web, on several stores.

    benchmarks/features.py --home DIR [--home DIR ...]

Each DIR is a folder that tools/make_store.py or json_store.py wrote. Times are in milliseconds.
"""

import argparse
import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import timing
from timing import Home, Writer, command_ms, median_ms, run

from opencode_introspect import History
from support.agent import connect

LONE_WORD = "onlyoncehere"
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))
Figures = dict[str, dict[str, object]]


class Feature(NamedTuple):
    """How to ask for one thing through each interface."""

    name: str
    command: list[str]
    library: Callable[[History], object]
    mcp: tuple[str, dict] | None = None
    web: str | None = None


def searching(name: str, query: str, limit: int, mode: str = "") -> Feature:
    command = ["search", query, "--limit", str(limit)]
    options = {}
    if mode:
        command.append(f"--{mode}")
        options[mode] = True
    return Feature(
        name=f"search, {name}",
        command=command,
        library=lambda history: history.search(query, limit=limit, **options),
        mcp=("search", {"query": query, "mode": mode or "literal"}),
        web=f"search?{urlencode({'q': query, 'mode': mode})}",
    )


def features(truth: dict) -> list[Feature]:
    one, needles = truth["median_session"], truth["needles"]
    tools = f"SELECT tool, count(*) FROM tool_calls WHERE session_id = '{one}' GROUP BY 1"
    return [
        Feature("list", ["list"], History.list, ("list", {}), ""),
        Feature(
            "show",
            ["show", one],
            lambda h: h.show(one),
            ("read", {"session": one}),
            f"session/{one}",
        ),
        searching("a word with no hit", LONE_WORD + "x", 0),
        searching("a rare word, every hit", needles["word"]["query"], 0),
        searching("a common word, 20 hits", "function", 20),
        searching("a regex, every hit", needles["regex"]["query"], 0, "regex"),
        searching("a phrase of common words with few hits", "rate limit", 0),
        searching("ranked", "socket timeout", 20, "ranked"),
        Feature(
            "usage by model",
            ["usage", "--by", "model"],
            lambda h: h.usage("model"),
            ("usage", {"by": "model"}),
            "usage",
        ),
        Feature("usage by day", ["usage"], History.usage, ("usage", {"by": "day"})),
        Feature("files", ["files"], History.files, ("files", {}), "files"),
        Feature(
            "review, one",
            ["review", one],
            lambda h: h.review(one),
            ("review", {"session": one}),
            f"insights/{one}",
        ),
        Feature("review, all", ["review"], History.review_all, ("review", {})),
        Feature(
            "recap",
            ["show", one, "--recap"],
            lambda h: h.recap(one),
            ("read", {"session": one, "view": "recap"}),
        ),
        Feature(
            "export",
            ["export", one],
            lambda h: h.export(one),
            None,
            f"export/{one}?format=markdown",
        ),
        Feature("sql, one session", ["sql", tools], lambda h: h.sql(tools)),
        Feature("doctor", ["doctor"], History.doctor, ("doctor", {}), "health"),
    ]


@contextmanager
def viewer(home: Home) -> Iterator[Callable[[str], bytes]]:
    command = [timing.OCIN, "serve", "--no-open"]
    with subprocess.Popen(
        command, env=home.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            address = server.stdout.readline().decode().strip()
            yield lambda path: LOOPBACK.open(address + path).read()
        finally:
            server.terminate()


def first_runs(home: Home) -> dict[str, object]:
    figures: dict[str, object] = {"first `list` ever": run(home, "list").seconds * 1000}
    first = timing.run_with_memory(home, "sync")
    size = sum(file.stat().st_size for file in home.data.rglob("*") if file.is_file())
    share = timing.own_bytes(home) / size
    return figures | {
        "first `sync`": first.seconds * 1000,
        "its largest process, MB": first.peak_mb,
        "archive and index, of the store": f"{share:.1%} of {size / 1e6:,.0f} MB",
        "first `review` of all": run(home, "review").seconds * 1000,
        "`python -c pass`": command_ms(home, "-c", "pass", program=sys.executable),
    }


@contextmanager
def appending(home: Home, session: str) -> Iterator[Callable[[], object]]:
    """Yield a function that adds a prompt, as a running OpenCode would."""
    if home.database.exists():
        with home.connect() as db:
            yield partial(Writer(db, now=time.time_ns() // 10**6).prompt, session, LONE_WORD)
        return
    storage, serials = home.data / "storage", count()

    def add_files() -> None:
        message_id = f"msg_new{next(serials)}"
        message = {"id": message_id, "role": "user", "time": {"created": time.time_ns() // 10**6}}
        (storage / f"message/{session}/{message_id}.json").write_text(json.dumps(message))
        (storage / f"part/{message_id}").mkdir()
        (storage / f"part/{message_id}/prt_new.json").write_text(
            json.dumps({"type": "text", "text": LONE_WORD})
        )

    yield add_files


def measure(store: Path) -> Figures:
    truth = timing.truth_of(store)
    all_features = features(truth)
    with timing.scratch_home(store) as home:
        commands = first_runs(home)
        for feature in all_features:
            options = [] if feature.name == "export" else ["--json"]
            commands[feature.name] = command_ms(home, *feature.command, *options)
        figures = {"Command line": commands}
        with timing.history_of(home) as history:
            figures["Library"] = {
                f.name: median_ms(partial(f.library, history)) for f in all_features
            }
        with connect(home, "--wait", 3600) as agent:
            time.sleep(4)  # It loads the rules that find secrets in the background.
            calls = {
                f.name: partial(agent.call, f.mcp[0], **f.mcp[1]) for f in all_features if f.mcp
            }
            figures["MCP"] = {name: median_ms(call) for name, call in calls.items()}
        with viewer(home) as get:
            figures["Web"] = {
                f.name: median_ms(partial(get, f.web)) for f in all_features if f.web is not None
            }
        with appending(home, truth["median_session"]) as add:
            for command in (["search", LONE_WORD], ["list"]):
                name = f"{command[0]} after a new message"
                commands[name] = median_ms(partial(run, home, *command, "--json"), add)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--home", type=Path, action="append", required=True, metavar="DIR")
    stores = parser.parse_args().home
    results = [measure(store) for store in stores]
    names = [
        f"{timing.truth_of(store)['session']:,}"
        + ("" if Home(store).database.exists() else " as JSON")
        for store in stores
    ]
    for interface, rows in results[0].items():
        table = ([name, *(result[interface][name] for result in results)] for name in rows)
        timing.print_table([f"{interface}, by sessions", *names], table)


if __name__ == "__main__":
    main()
