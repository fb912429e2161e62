"""Time each feature through the command line, the library, MCP and the viewer."""

import json
import subprocess
import sys
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import timing
from everyday import draw_queries
from feature_list import LONE_WORD, Feature, features
from peer_questions import open_questions
from timing import Home, command_ms, median_ms, run

from support.agent import connect

LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))
FIRST = "The first time, in seconds"
COMMANDS = "Command line, ms"
EVERYDAY = "Search: median / 95th percentile, ms"
INTERFACES = "In a running process, ms"


class Tables:
    """Collects figures by table, row and column."""

    def __init__(self) -> None:
        self._rows: dict[str, defaultdict[str, dict[str, object]]] = {
            table: defaultdict(dict) for table in (FIRST, COMMANDS, EVERYDAY, INTERFACES)
        }

    def add(self, table: str, column: str, figures: dict[str, object]) -> None:
        for row, figure in figures.items():
            self._rows[table][row][column] = figure

    def print(self) -> None:
        for table, rows in self._rows.items():
            if columns := list(dict.fromkeys(column for row in rows.values() for column in row)):
                lines = ([name, *map(row.get, columns)] for name, row in rows.items())
                timing.print_table([table, *columns], lines)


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


def first_index(home: Home) -> dict[str, object]:
    listing = run(home, "list")
    sync = timing.run_with_memory(home, "sync")
    files = timing.data_folder(home).rglob("*")
    size = sum(file.stat().st_size for file in files if file.is_file())
    return {
        "Size of the store, MB": size / 1e6,
        "`list`": listing.seconds,
        "`sync`": sync.seconds,
        "… its largest process, MB": sync.peak_mb,
        "… archive and index, as a share of the store": f"{timing.own_bytes(home) / size:.1%}",
    }


def long_tasks(home: Home, all_features: list[Feature]) -> dict[str, object]:
    """Run each task that reads all sessions once. Most keep their results for the next time."""
    commands = {f.name: f.command for f in all_features if f.reads_all_at_first}
    commands["`backup`"] = ["backup", str(home.path / "backups")]
    commands["`doctor --deep`"] = ["doctor", "--deep"]
    return {name: run(home, *command).seconds for name, command in commands.items()}


def everyday_searches(home: Home, seed: int) -> dict[str, object]:
    with timing.history_of(home) as history:
        groups = draw_queries(history, seed)
    figures: dict[str, object] = {}
    for name, mode, queries in groups:
        options = ["--ranked"] if mode == "ranked" else []
        runs = (run(home, "search", *options, "--", query) for query in queries)
        figures[name] = timing.median_and_95th([done.seconds * 1000 for done in runs])
    return figures


def add_interfaces(tables: Tables, home: Home, all_features: list[Feature]) -> None:
    def add(column: str, calls: dict[str, Callable[[], object]]) -> None:
        tables.add(INTERFACES, column, {name: median_ms(call) for name, call in calls.items()})

    with timing.history_of(home) as history:
        add("Library", {f.name: partial(f.library, history) for f in all_features if f.library})
    with connect(home, "--wait", 3600) as agent:
        add(
            "MCP",
            {f.name: partial(agent.call, f.mcp[0], **f.mcp[1]) for f in all_features if f.mcp},
        )
    with viewer(home) as get:
        add("Viewer", {f.name: partial(get, f.web) for f in all_features if f.web is not None})


@contextmanager
def appending(home: Home, truth: dict) -> Iterator[Callable[[], object]]:
    """Yield a function that adds a prompt, as the running app would."""
    session, serials = truth["median_session"], count()
    if home.database.exists() or home.claude.exists():
        with chdir(home.path), open_questions(truth, "SELECT 1") as store:
            time.sleep(timing.SETTLING_SECONDS)
            yield lambda: store.add_prompt(session, f"{LONE_WORD}{next(serials)}")
        return
    storage = home.data / "storage"

    def add_files() -> None:
        message_id = f"msg_new{next(serials)}"
        message = {"id": message_id, "role": "user", "time": {"created": time.time_ns() // 10**6}}
        (storage / f"message/{session}/{message_id}.json").write_text(json.dumps(message))
        (storage / f"part/{message_id}").mkdir()
        (storage / f"part/{message_id}/prt_new.json").write_text(
            json.dumps({"type": "text", "text": LONE_WORD})
        )

    yield add_files


def after_a_new_message(home: Home, truth: dict) -> dict[str, object]:
    with appending(home, truth) as add:
        return {
            f"`{command[0]}` after a new message": median_ms(partial(run, home, *command), add)
            for command in (["list"], ["search", LONE_WORD], ["doctor"])
        }


def measure_quick_ones(tables: Tables, column: str, store: Path, seed: int | None) -> None:
    """Add the features that need only the index. With `seed`, add everyday searches too."""
    with timing.scratch_home(store, linked=True) as home:
        tables.add(FIRST, column, first_index(home))
        quick = [f for f in features(timing.truth_of(store), home) if f.needs_only_index]
        tables.add(COMMANDS, column, {f.name: command_ms(home, *f.command) for f in quick})
        if seed is not None:
            tables.add(EVERYDAY, column, everyday_searches(home, seed))


def measure_all(tables: Tables, column: str, store: Path, seed: int, *, interfaces: bool) -> None:
    truth = timing.truth_of(store)
    with timing.scratch_home(store) as home:
        all_features = features(truth, home)
        tables.add(FIRST, column, first_index(home) | long_tasks(home, all_features))
        figures: dict[str, object] = {
            "`python -c pass`": command_ms(home, "-c", "pass", program=sys.executable)
        }
        figures |= {f.name: command_ms(home, *f.command) for f in all_features}
        tables.add(EVERYDAY, column, everyday_searches(home, seed))
        if interfaces:
            add_interfaces(tables, home, all_features)
        tables.add(COMMANDS, column, figures | after_a_new_message(home, truth))


def measure_real(tables: Tables, paths: list[Path], seed: int) -> None:
    """Add everyday searches in some exports and transcripts."""
    with timing.scratch_home() as home:
        run(home, "sync", *paths)
        column = f"{len(home.sessions()):,} real"
        tables.add(EVERYDAY, column, everyday_searches(home, seed))
