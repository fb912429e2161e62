#!/usr/bin/env python3
"""Time ocin and its peers on a synthetic store, and check their answers.

    peers.py install [--only NAME,...]
    peers.py run --home DIR [--ocin PATH] [--only NAME,...] [--runs N] [--queries FILE] [--json]

DIR is from make_store.py or make_claude_store.py.
Each tool gets its own copy of the store and one call of `sealed`, so DIR never changes.
Use a Python that has this package. Linux only; `run` needs root. docs/performance.md explains
the tasks and the table.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median

from peer_questions import FOLDERS, Expected, Json, Questions, app_of, longest_word, open_questions

TOOLS_DIR = Path(__file__).resolve().parent
CACHE = TOOLS_DIR.parent / ".tools" / "peers"
CPU = "x64" if platform.machine() == "x86_64" else "arm64"
#: The npm packages that hold these tools' native programs, so that Node's start is not timed.
NPM = {"tokscale": f"@tokscale/cli-linux-{CPU}-gnu", "ccusage": f"@ccusage/ccusage-linux-{CPU}"}
NEEDLES = ("word", "substring", "cjk", "regex", "deep_output", "spilled")
TASKS = ("index", "list", "show", *NEEDLES, "common", "usage", "fresh")
# Under root, SQLite sets the owner of each WAL that it opens, and agrep takes that for a change.
AS_USER = ("unshare", "--map-user=1000", "--map-group=1000")
COMMON_WORD, TIMEOUT_S, QUIET_S = "function", 900, 2.0
# A task is not run again once it has taken this long in all: in three runs or more, and in fewer.
ENOUGH_S, PLENTY_S = 1.0, 1.5


@dataclass(frozen=True)
class Tool:
    commands: dict[str, str]  # task: arguments. "{}" is the id or query; ";" parts two commands.
    version: str = ""
    prepare: str = ""  # SQL for this tool's copy of the store
    env: dict[str, str] = field(default_factory=dict)
    apps: tuple[str, ...] = ("opencode",)
    on_claude: dict[str, str] = field(default_factory=dict)  # the commands that differ there

    def command(self, task: str, app: str) -> str | None:
        return (self.commands | self.on_claude if app == "claude-code" else self.commands).get(task)


def searches(
    literal: str, every: str, twenty: str, regex: str = "", refresh: str = ""
) -> dict[str, str]:
    """All search tasks from one command and its options for every hit, 20 hits and a regex."""
    commands = {kind: f"{literal} {every}" for kind in NEEDLES if kind != "regex"}
    commands |= {"common": f"{literal} {twenty}", "fresh": f"{refresh}{literal} {every}"}
    return commands | ({"regex": f"{literal} {every} {regex}"} if regex else {})


UNFILTERED = "--include-automated --include-children --include-one-shot --json"
BOTH = tuple(FOLDERS)
QUERIES = "queries.json"
#: For each tool and mode, the arguments that ask for 20 hits of an everyday query.
EVERYDAY = {
    "ocin": {
        "literal": "search --limit 20 --json -- {}",
        "ranked": "search --ranked --limit 20 --json -- {}",
    },
    "agrep": {"literal": "search --lexical --json -n 20 -- {}"},
    "agentsview": {
        "literal": f"session search {UNFILTERED} --limit 20 -- {{}}",
        "ranked": f"session search --fts {UNFILTERED} --limit 20 -- {{}}",
    },
}
HEAD = " | head"  # Ends a command whose first 20 lines are enough.
TOOLS = {
    "ocin": Tool({"index": "sync", "list": "list --limit 20 --json", "show": "show {} --json", "usage": "usage --by model --json"}
                 | searches("search {} --json", "--limit 0", "--limit 20", "--regex"), apps=BOTH),
    "agrep": Tool({"index": "index", "list": "chats -n 20 --side --json", "show": "around {} --whole --full --json"}
                  | searches("search {} --lexical --json", "-n 0", "-n 20", "-E"),
                  "0.4.6", apps=BOTH, prepare="DROP TABLE session_message"),  # with that table, even empty, it reads nothing
    "agentsview": Tool({"index": "sync", "list": f"session list --limit 20 {UNFILTERED}", "usage": "usage daily --all --breakdown --offline --json",
                        "show": "session messages opencode:{} --limit 1000 --json"}
                       | searches(f"session search {{}} {UNFILTERED}", "--limit 500", "--limit 20", "--regex", refresh="sync;")
                       | {"word": f"session search {{}} --fts --limit 500 {UNFILTERED}"}, "0.46.1",
                       apps=BOTH, on_claude={"show": "session messages {} --limit 1000 --json"}),
    "ocman": Tool({"list": "session list -A --limit 20 --json", "usage": "spend --json"} | searches("session search {} -A -b", "", "-n 1"), "1.3.0"),
    "opencode-db": Tool({"list": "list --limit 20 --json", "show": "view {} --no-pager --raw", "usage": "stats --json"}
                        | searches("search {} --json", "--limit 1000000", "--limit 20"), "0.14.0"),
    "tokscale": Tool({"usage": "models --client opencode --no-spinner --json"}, "4.17.0", env={"TOKSCALE_PRICING_CACHE_ONLY": "1"},
                     apps=BOTH, on_claude={"usage": "models --client claude --no-spinner --json"}),
    "ccusage": Tool({"usage": "claude monthly --breakdown --offline --json"}, "20.0.24", apps=("claude-code",)),
    "rg": Tool(searches("--only-matching {} .claude/projects", "--fixed-strings", f"--fixed-strings{HEAD}", "--no-fixed-strings"),
               "system", apps=("claude-code",)),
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
    elif name == "rg":
        if (found := shutil.which("rg")) is None:
            raise FileNotFoundError("it is not on PATH; install ripgrep")
        target = Path(found)
    elif name in NPM:
        subprocess.check_call(
            [
                "npm",
                "install",
                "--silent",
                "--ignore-scripts",
                "--prefix",
                folder,
                f"{NPM[name]}@{version}",
            ]
        )
        target = folder / "node_modules" / NPM[name] / "bin" / name
        target.chmod(0o755)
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


def timed(program: str, tool: Tool, task: str, commands: str, subject: str) -> tuple[Json, str]:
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
        for command in commands.split(";"):
            words = [word.replace("{}", subject) for word in command.removesuffix(HEAD).split()]
            output = subprocess.PIPE if command.endswith(HEAD) else out
            child = subprocess.Popen(
                [program, *words], stdin=subprocess.DEVNULL, stdout=output, stderr=err, env=env
            )
            (watchdog := threading.Timer(TIMEOUT_S, child.kill)).start()
            if child.stdout:
                with child.stdout:
                    out.write(b"".join(islice(child.stdout, 20)).decode(errors="replace"))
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


def question(questions: Questions, task: str, run: int) -> tuple[str, Expected]:
    """What to ask in this run, and what a right answer holds."""
    truth = questions.truth
    session = truth["median_session"]
    if task in NEEDLES:
        needle = truth["needles"][task]
        return needle["query"], set(map(questions.names_of, needle["hits"]))
    if task == "list":
        return "", questions.latest()
    if task == "show":
        return session, {(longest_word(text),) for text in questions.texts(session)}
    if task == "fresh":
        questions.add_prompt(session, word := f"zqfresh{run:03}")
        return word, {questions.names_of({"session": session})}
    return (COMMON_WORD, questions.any_session()) if task == "common" else ("", set())


def score(questions: Questions, task: str, output: str, expected: Expected) -> float:
    if task == "usage":
        return float(questions.is_right_usage(output))
    found = sum(any(text in output for text in texts) for texts in expected)
    return found / len(expected) if expected else 1.0


def unplanted(truth: Json) -> list[str]:
    """The kinds of needle that the store has none of."""
    return [kind for kind in NEEDLES if not truth["needles"].get(kind, {}).get("hits")]


def everyday(name: str, program: str) -> list[Json]:
    """Run each query of each group once. The answers are not checked: the tools differ in scope."""
    rows = []
    for group, mode, queries in json.loads(Path(QUERIES).read_text(encoding="utf-8")):
        if command := EVERYDAY.get(name, {}).get(mode):
            runs = [timed(program, TOOLS[name], group, command, query)[0] for query in queries]
            error = next((run["error"] for run in runs if run["error"]), None)
            seconds = [round(run["wall_s"], 4) for run in runs]
            rows.append({"group": group, "tool": name, "seconds": seconds, "error": error})
    return rows


def measure(name: str, program: str, runs: int) -> list[Json]:
    """The timing loop, inside `sealed`."""
    tool, truth, rows = TOOLS[name], json.loads(Path("truth.json").read_text(encoding="utf-8")), []
    with open_questions(truth, tool.prepare) as questions:
        for task in TASKS:
            if task == "fresh" and os.path.exists(QUERIES):  # Before the store changes.
                rows += everyday(name, program)
            commands = tool.command(task, app_of(truth))
            if commands is None or task in unplanted(truth):
                continue
            samples = []
            for run in range(1 if task == "index" else runs):
                subject, expected = question(questions, task, run)
                figures, output = timed(program, tool, task, commands, subject)
                samples.append(
                    figures
                    | {
                        "right": 0.0
                        if figures["error"]
                        else score(questions, task, output, expected)
                    }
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


def run_sealed(
    name: str, program: Path, home: Path, store: Path, runs: int, queries: Path | None
) -> list[Json]:
    print(f"timing {name}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="peers-", dir=home.parent) as copy:
        shutil.copytree(home / store, copy / store)
        shutil.copy(home / "truth.json", copy)
        if queries:
            shutil.copy(queries, Path(copy, QUERIES))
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
        f"{report['sessions']} {report['app']} sessions, median of up to {report['runs']}; `python -c pass` {report['floor_s']} s; skipped, no hits planted: {', '.join(report['skipped']) or 'none'}\n"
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
        "--home", type=Path, metavar="DIR", help="the folder that a store maker wrote"
    )
    parser.add_argument("--ocin", metavar="PATH", help="the ocin to time; without it, peers only")
    parser.add_argument(
        "--only",
        metavar="NAME,...",
        default=",".join(list(TOOLS)[1:]),
        help="default: those of %(default)s that read the store's app; --ocin adds ocin",
    )
    parser.add_argument(
        "--runs",
        type=int,
        metavar="N",
        default=5,
        help="runs of each task, or fewer of a slow one (default 5)",
    )
    parser.add_argument(
        "--queries",
        type=Path,
        metavar="FILE",
        help="everyday queries for --json, as a JSON list of [name, mode, queries]",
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
    if args.runs < 1 or not (args.home and (args.home / "truth.json").exists()):
        parser.error("--home must be a folder that a store maker wrote, and --runs at least 1")
    truth = json.loads((args.home / "truth.json").read_text(encoding="utf-8"))
    peers = [name for name in peers if app_of(truth) in TOOLS[name].apps]
    if missing := [name for name in missing if name in peers]:
        parser.error(
            f"not installed: {', '.join(missing)}; run `peers.py install`, or choose others with --only"
        )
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
        for row in run_sealed(
            name, program, args.home.resolve(), FOLDERS[app_of(truth)], args.runs, args.queries
        )
    ]
    groups = [row for row in rows if "group" in row]
    rows = [row for row in rows if "task" in row]
    rows.sort(key=lambda row: TASKS.index(row["task"]))
    report = {
        "app": app_of(truth),
        "sessions": truth["session"],
        "runs": args.runs,
        "floor_s": floor,
        "skipped": unplanted(truth),
        "results": rows,
        "ratios": ratios(rows),
        "everyday": groups,
    }
    return print(json.dumps(report, indent=1)) if args.json else print_table(report)


if __name__ == "__main__":
    main()
