#!/usr/bin/env python3
"""Time ocin and its peers on a store from make_store.py, and check their answers.

    peers.py install [--only NAME,...]
    peers.py run --home DIR [--ocin PATH] [--only NAME,...] [--runs N] [--json]

Each tool gets its own copy of the store and one call of `sealed`, so DIR never changes.
Linux only; `run` needs root. docs/performance.md explains the tasks and the table.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

Json = dict[str, Any]

TOOLS_DIR = Path(__file__).resolve().parent
CACHE = TOOLS_DIR.parent / ".tools" / "peers"
STORE = Path(".local/share/opencode/opencode.db")
TOKSCALE = f"@tokscale/cli-linux-{'x64' if platform.machine() == 'x86_64' else 'arm64'}-gnu"
NEEDLES = ("word", "substring", "cjk", "regex", "deep_output")
TASKS = ("index", "list", "show", *NEEDLES, "common", "usage", "fresh")
# Under root, SQLite sets the owner of each WAL that it opens, and agrep takes that for a change.
AS_USER = ("unshare", "--map-user=1000", "--map-group=1000")
COMMON_WORD, TIMEOUT_S, QUIET_S = "function", 900, 2.0
# A task is not run again once it has taken this long in all: in three runs or more, and in fewer.
ENOUGH_S, PLENTY_S = 4.0, 30.0


@dataclass(frozen=True)
class Tool:
    commands: dict[str, str]  # task: arguments. "{}" is the id or query; ";" parts two commands.
    version: str = ""
    prepare: str = ""  # SQL for this tool's copy of the store
    env: dict[str, str] = field(default_factory=dict)


def searches(
    literal: str, every: str, twenty: str, regex: str = "", refresh: str = ""
) -> dict[str, str]:
    """All search tasks from one command and its options for every hit, 20 hits and a regex."""
    commands = {kind: f"{literal} {every}" for kind in NEEDLES if kind != "regex"}
    commands |= {"common": f"{literal} {twenty}", "fresh": f"{refresh}{literal} {every}"}
    return commands | ({"regex": f"{literal} {every} {regex}"} if regex else {})


UNFILTERED = "--include-automated --include-children --include-one-shot --json"
TOOLS = {
    "ocin": Tool({"index": "sync", "list": "list --limit 20 --json", "show": "show {} --json", "usage": "usage --by model --json"}
                 | searches("search {} --json", "--limit 0", "--limit 20", "--regex")),
    "agrep": Tool({"index": "index", "list": "chats -n 20 --side --json", "show": "around {} --whole --full --json"}
                  | searches("search {} --lexical --json", "-n 0", "-n 20", "-E"),
                  "0.4.6", prepare="DROP TABLE session_message"),  # with that table, even empty, it reads nothing
    "agentsview": Tool({"index": "sync", "list": f"session list --limit 20 {UNFILTERED}", "usage": "usage daily --all --breakdown --offline --json",
                        "show": "session messages opencode:{} --limit 1000 --json"}
                       | searches(f"session search {{}} {UNFILTERED}", "--limit 500", "--limit 20", "--regex", refresh="sync;")
                       | {"word": f"session search {{}} --fts --limit 500 {UNFILTERED}"}, "0.46.1"),
    "ocman": Tool({"list": "session list -A --limit 20 --json", "usage": "spend --json"} | searches("session search {} -A -b", "", "-n 1"), "1.3.0"),
    "opencode-db": Tool({"list": "list --limit 20 --json", "show": "view {} --no-pager --raw", "usage": "stats --json"}
                        | searches("search {} --json", "--limit 1000000", "--limit 20"), "0.14.0"),
    "tokscale": Tool({"usage": "models --client opencode --no-spinner --json"}, "4.17.0", env={"TOKSCALE_PRICING_CACHE_ONLY": "1"}),
    "opencode": Tool({"list": "session list -n 20 --format json", "show": "export {}"}, "1.19.6",  # it lists one project's top sessions
                     prepare="UPDATE session SET project_id = 'global', directory = '/home/dev', parent_id = NULL"),
}  # fmt: skip


def binary(name: str) -> Path:
    return CACHE / f"{name}-{TOOLS[name].version}" / "run"


def python_312() -> str:
    """An interpreter new enough for opencode-db: this one, one on PATH, or one of pyenv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for path in (
        sys.executable,
        *(shutil.which(f"python3.{n}") for n in (12, 13, 14)),
        *sorted(pyenv.glob("versions/3.*/bin/python")),
    ):
        if (
            path
            and subprocess.run(
                [path, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"],
                capture_output=True,
                check=False,
            ).returncode
            == 0
        ):
            return str(path)
    raise FileNotFoundError("it needs Python 3.12 or newer")


def install(name: str) -> None:
    folder, version = binary(name).parent, TOOLS[name].version
    folder.mkdir(parents=True, exist_ok=True)
    if name == "opencode":
        target = Path(
            subprocess.check_output([TOOLS_DIR / "get-opencode", version], text=True).strip()
        )
    elif name == "tokscale":
        subprocess.check_call(
            [
                "npm",
                "install",
                "--silent",
                "--ignore-scripts",
                "--prefix",
                folder,
                f"{TOKSCALE}@{version}",
            ]
        )
        target = folder / "node_modules" / TOKSCALE / "bin/tokscale"
    else:
        subprocess.check_call(
            [python_312() if name == "opencode-db" else sys.executable, "-m", "venv", folder]
        )
        subprocess.check_call(
            [
                folder / "bin/pip",
                "install",
                "-qq",
                "--disable-pip-version-check",
                f"{name}=={version}",
            ]
        )
        target = folder / "bin" / name
    binary(name).unlink(missing_ok=True)
    binary(name).symlink_to(target)  # made last, so that it also marks a finished install


def background() -> tuple[float, float]:
    """CPU seconds so far and resident MB of the tool's daemons: all else that runs inside `sealed`."""
    ticks = pages = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if (pid := int(stat.parent.name)) != os.getpid():
                fields = stat.read_text().rpartition(")")[2].split()
                ticks += sum(
                    map(int, fields[11:15])
                )  # process 1 holds the time of those that ended
                pages += int(fields[21]) if pid != 1 else 0
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def settle() -> tuple[float, float]:
    """Wait until the daemons use under a tenth of a core. Return how long they were busy, and their peak MB."""
    start = busy = time.perf_counter()
    cpu, peak = background()
    while peak and time.perf_counter() - busy < QUIET_S and busy - start < TIMEOUT_S:
        time.sleep(0.25)
        before, (cpu, memory) = cpu, background()
        busy, peak = time.perf_counter() if cpu - before > 0.025 else busy, max(peak, memory)
    return busy - start, peak


def timed(program: str, tool: Tool, task: str, subject: str) -> tuple[Json, str]:
    """Run a task once. Return its figures and its output."""
    env = {
        key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"
    } | tool.env
    cpu, peak, error = -background()[0], 0.0, None
    with (
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        start = time.perf_counter()
        for command in tool.commands[task].split(";"):
            words = [word.replace("{}", subject) for word in command.split()]
            child = subprocess.Popen(
                [program, *words], stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=env
            )
            (watchdog := threading.Timer(TIMEOUT_S, child.kill)).start()
            _, status, used = os.wait4(child.pid, 0)
            watchdog.cancel()
            child.returncode = os.waitstatus_to_exitcode(status)
            cpu, peak = cpu + used.ru_utime + used.ru_stime, max(peak, used.ru_maxrss * 1024 / 1e6)
            if child.returncode and not (
                child.returncode == 1 and "search" in words
            ):  # there 1 means no match
                err.seek(0)
                error = f"exit {child.returncode}: {' '.join(err.read().split())[-200:]}"
        wall = time.perf_counter() - start
        busy, daemons = settle() if task == "index" else (0.0, background()[1])
        out.seek(0)
        return {
            "wall_s": wall + busy,
            "cpu_s": cpu + background()[0],
            "peak_mb": peak + daemons,
            "error": error,
        }, out.read()


def add_message(db: sqlite3.Connection, session: str, word: str) -> None:
    """Append a prompt that holds the word, as OpenCode would."""
    now = max(
        int(time.time() * 1000),
        db.execute("SELECT max(time_updated) + 1 FROM session").fetchone()[0],
    )
    tail = f"{(now * 4096 + 1) % 2**48:012x}{word:x<14}"
    info = {
        "role": "user",
        "time": {"created": now},
        "agent": "build",
        "model": {"providerID": "openai", "modelID": "gpt-5"},
    }
    part = {"type": "text", "text": f"Please look at {word} next."}
    with db:
        db.execute(
            "INSERT INTO message VALUES (?,?,?,?,?)",
            (f"msg_{tail}", session, now, now, json.dumps(info)),
        )
        db.execute(
            "INSERT INTO part VALUES (?,?,?,?,?,?)",
            (f"prt_{tail}", f"msg_{tail}", session, now, now, json.dumps(part)),
        )
        db.execute("UPDATE session SET time_updated = ? WHERE id = ?", (now, session))


def question(db: sqlite3.Connection, truth: Json, task: str, run: int) -> tuple[str, set[str]]:
    """What to ask in this run, and the strings that a right answer holds. opencode-db cuts a hit's id to 24."""
    session = truth["median_session"]
    if task in NEEDLES:
        return truth["needles"][task]["query"], {
            hit["session"][:24] for hit in truth["needles"][task]["hits"]
        }
    if task == "list":
        return "", {
            row[0]
            for row in db.execute("SELECT id FROM session ORDER BY time_updated DESC LIMIT 20")
        }
    if task == "show":
        texts = db.execute(
            "SELECT json_extract(data, '$.text') FROM part WHERE session_id = ? AND json_extract(data, '$.type') = 'text'",
            (session,),
        )
        return session, {max(re.findall("[A-Za-z]+", text), key=len) for (text,) in texts}
    if task == "fresh":
        add_message(db, session, word := f"zqfresh{run:03}")
        return word, {session[:24]}
    return (COMMON_WORD, {"ses_"}) if task == "common" else ("", set())


def score(task: str, output: str, expected: set[str], truth: Json) -> float:
    if task == "usage":
        return float(
            any(
                abs(float(number) - truth["cost"]) < 0.006
                for number in re.findall(r"\d+\.\d+", output)
            )
        )
    return sum(text in output for text in expected) / len(expected) if expected else 1.0


def measure(name: str, program: str, runs: int) -> list[Json]:
    """The timing loop, inside `sealed`. The database stays open throughout, as under a running OpenCode."""
    tool, truth, rows = TOOLS[name], json.loads(Path("truth.json").read_text(encoding="utf-8")), []
    with closing(sqlite3.connect(STORE, timeout=60)) as db:
        db.executescript(f"{tool.prepare}; PRAGMA wal_checkpoint(TRUNCATE)")
        for task in TASKS:
            if task not in tool.commands or (
                task in NEEDLES and not truth["needles"][task]["hits"]
            ):
                continue
            samples = []
            for run in range(1 if task == "index" else runs):
                subject, expected = question(db, truth, task, run)
                figures, output = timed(program, tool, task, subject)
                samples.append(
                    figures
                    | {"right": 0.0 if figures["error"] else score(task, output, expected, truth)}
                )
                if task == "fresh":
                    settle()
                spent = sum(sample["wall_s"] for sample in samples)
                if spent > (ENOUGH_S if len(samples) >= 3 else PLENTY_S):
                    break
            row = {
                key: round(median(sample[key] for sample in samples), 4)
                for key in ("wall_s", "cpu_s", "peak_mb")
            }
            worst = min(samples, key=lambda sample: (sample["right"], not sample["error"]))
            rows.append(
                {
                    "task": task,
                    "tool": name,
                    **row,
                    "right": round(worst["right"], 3),
                    "error": worst["error"],
                }
            )
    return rows


def run_sealed(name: str, program: Path, home: Path, runs: int) -> list[Json]:
    print(f"timing {name}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="peers-", dir=home.parent) as copy:
        shutil.copytree(home / STORE.parent, copy / STORE.parent)
        shutil.copy(home / "truth.json", copy)
        os.sync()
        loop = [
            sys.executable,
            str(TOOLS_DIR / "peers.py"),
            "--measure",
            name,
            str(program),
            str(runs),
        ]
        done = subprocess.run(
            [str(TOOLS_DIR / "sealed"), copy, *AS_USER, *loop], stdout=subprocess.PIPE, check=False
        )
    if done.returncode:
        sys.exit(
            f"peers.py: timing {name} failed. `sealed` needs root, and hides all that is under /home."
        )
    return list(json.loads(done.stdout))


def floor_s(runs: int) -> float:
    """What this interpreter takes to do nothing."""
    return round(
        median(
            timeit.repeat(
                lambda: subprocess.run([sys.executable, "-c", "pass"], check=True),
                number=1,
                repeat=runs,
            )
        ),
        4,
    )


def ratios(rows: list[Json]) -> Json:
    """For each task, ocin's wall time over that of the fastest right peer, or else the fastest that ran."""
    found = {}
    for own in (row for row in rows if row["tool"] == "ocin" and not row["error"]):
        if peers := [
            row
            for row in rows
            if row["task"] == own["task"] and row is not own and not row["error"]
        ]:
            best = min(peers, key=lambda row: (row["right"] < 1, row["wall_s"]))
            found[own["task"]] = {
                "ratio": round(own["wall_s"] / best["wall_s"], 2),
                "peer": best["tool"],
                "peer_right": best["right"] == 1,
            }
    return found


def print_table(report: Json) -> None:
    print(
        f"{report['sessions']} sessions, median of up to {report['runs']}; `python -c pass` {report['floor_s']} s; skipped, no hits planted: {', '.join(report['skipped']) or 'none'}\n"
    )
    print(
        f"{'task':12} {'tool':12} {'wall s':>8} {'CPU s':>8} {'peak MB':>8} {'right':>6}  ocin / fastest right peer"
    )
    for row in report["results"]:
        note = row["error"] or ""
        if row["tool"] == "ocin" and (ratio := report["ratios"].get(row["task"])):
            note = f"{ratio['ratio']:.2f} x {ratio['peer']}"
            if not ratio["peer_right"]:
                note += " (* no peer was right)"
        print(
            f"{row['task']:12} {row['tool']:12} {row['wall_s']:8.4f} {row['cpu_s']:8.3f} {row['peak_mb']:8.0f} {row['right']:6.0%}  {note}".rstrip()
        )


def main() -> None:
    if sys.argv[1:2] == ["--measure"] and os.getppid() == 1:  # only as run_sealed starts it
        return print(json.dumps(measure(sys.argv[2], sys.argv[3], int(sys.argv[4]))))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["install", "run"])
    parser.add_argument(
        "--home", type=Path, metavar="DIR", help="the folder that make_store.py wrote"
    )
    parser.add_argument("--ocin", metavar="PATH", help="the ocin to time; without it, peers only")
    parser.add_argument(
        "--only",
        metavar="NAME,...",
        default=",".join(list(TOOLS)[1:]),
        help="default: %(default)s; --ocin adds ocin",
    )
    parser.add_argument(
        "--runs",
        type=int,
        metavar="N",
        default=5,
        help="runs of each task, or fewer of a slow one (default 5)",
    )
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    peers = [name for name in dict.fromkeys(args.only.split(",")) if name != "ocin"]
    if unknown := [name for name in peers if name not in TOOLS]:
        parser.error(f"unknown tool {unknown[0]!r}; choose from {', '.join(TOOLS)}")
    missing = [name for name in peers if not binary(name).exists()]
    if args.action == "install":
        for name in missing:
            try:
                install(name)
            except (OSError, subprocess.CalledProcessError) as error:
                print(f"peers.py: cannot install {name}: {error}", file=sys.stderr)
        print(
            "\n".join(
                f"{name:12} {binary(name) if binary(name).exists() else 'missing'}"
                for name in peers
            )
        )
        sys.exit(not all(binary(name).exists() for name in peers))
    if missing:
        parser.error(
            f"not installed: {', '.join(missing)}; run `peers.py install`, or choose others with --only"
        )
    if args.runs < 1 or not (
        args.home and (args.home / STORE).exists() and (args.home / "truth.json").exists()
    ):
        parser.error("--home must be a folder that make_store.py wrote, and --runs at least 1")
    if (ocin := shutil.which(args.ocin or "")) is None and (
        args.ocin or "ocin" in args.only.split(",")
    ):
        parser.error("--ocin must name an executable")
    programs = ({"ocin": Path(ocin).absolute()} if ocin else {}) | {
        name: binary(name).resolve() for name in peers
    }
    floor = floor_s(args.runs)
    rows = [
        row
        for name, program in programs.items()
        for row in run_sealed(name, program, args.home.resolve(), args.runs)
    ]
    rows.sort(key=lambda row: TASKS.index(row["task"]))
    truth = json.loads((args.home / "truth.json").read_text(encoding="utf-8"))
    skipped = [kind for kind in NEEDLES if not truth["needles"][kind]["hits"]]
    report = {
        "sessions": truth["session"],
        "runs": args.runs,
        "floor_s": floor,
        "skipped": skipped,
        "results": rows,
        "ratios": ratios(rows),
    }
    return print(json.dumps(report, indent=1)) if args.json else print_table(report)


if __name__ == "__main__":
    main()
