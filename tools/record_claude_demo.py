#!/usr/bin/env python3
"""Record the Claude Code sessions that `ocin --demo` reads.

    record_claude_demo.py --claude BINARY [--into FOLDER]

Real Claude Code 2.1.358 plays the scenes below under tools/sealed. The model is scripted, and its
token counts follow the size of each request. The tools really run.

The transcripts are then edited in two ways. Their times move to December 2026. The copies of
requests and the text of attachments are left out, which keeps the demo small.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import deque
from datetime import UTC, datetime
from pathlib import Path

from record_claude import Model, Studio, bash
from record_demo import DEMO, TOOLS, tokens
from recording import Json, Reply, use, write_files

FOLDER = Path("/home/dev/code/ledger")
FILES = {
    "split.py": '''def split(cents, people):
    """Share a bill among people, in whole cents."""
    return [cents // people] * people
''',
    "report.py": """from split import split


def owed(cents, names):
    return dict(zip(names, split(cents, len(names))))
""",
    "test_split.py": """import unittest

from split import split


class SplitTest(unittest.TestCase):
    def test_an_even_bill(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_no_cent_is_lost(self):
        self.assertEqual(sum(split(1000, 3)), 1000)
""",
}
TASK = "Splitting a bill three ways loses a cent. Please fix it."
BUG = "    return [cents // people] * people"
FLAGS = ("--tools", "Bash,Read,Edit,Agent", "--disable-slash-commands")
#: The scripted model answers at once, so the time between two records is stretched.
SLOWER = 12
TIME = re.compile(r'(?<="timestamp":")[^"]+')


class BillingModel(Model):
    """Bills as a provider with a prompt cache would."""

    def __init__(self) -> None:
        super().__init__(variant=0)
        self.cached: dict[str, int] = {}

    def answer(self, request: Json) -> tuple[Reply, Json]:
        reply, entry = super().answer(request)
        conversation = json.dumps([entry["session"], request.get("system")])
        prompt = tokens(request)
        cached = min(self.cached.get(conversation, 0), prompt)
        self.cached[conversation] = prompt
        entry["tokens"] = {
            "input": 4,
            "output": tokens([reply.reasoning, reply.text, reply.calls]),
            "cache_read": cached,
            "cache_write_5m": 0,
            "cache_write_1h": prompt - cached,
        }
        return reply, entry


def read(**words: str) -> Reply:
    return use("Read", file_path=str(FOLDER / "split.py"), **words)


def edit(new: str, **words: str) -> Reply:
    return use("Edit", file_path=str(FOLDER / "split.py"), old_string=BUG, new_string=new, **words)


def run_tests(**words: str) -> Reply:
    return bash("python3 -m unittest", "Run the tests", **words)


def quick_try(studio: Studio) -> None:
    studio.once(
        FOLDER,
        TASK,
        read(),
        edit("    return [round(cents / people)] * people", say="The division rounds down."),
        run_tests(),
        Reply("Rounding was not enough: one test still fails, because the shares add up to 999."),
        flags=(*FLAGS, "--model", "haiku", "--name", "Fix the lost cent, with a small model"),
    )


def careful_try(studio: Studio) -> None:
    fix = "    share, rest = divmod(cents, people)\n"
    fix += "    return [share + 1] * rest + [share] * (people - rest)"
    flags = (*FLAGS, "--effort", "high", "--name", "Fix the lost cent")
    with studio.headless(FOLDER, *flags) as run:
        run.say(
            TASK,
            run_tests(think="The failing test will show which total is wrong."),
            read(),
            edit(fix, say="The remainder is dropped. The first people can each pay a cent of it."),
            run_tests(),
            Reply("Fixed. A bill of 1000 now splits into 334, 333 and 333. Both tests pass."),
        )
        run.say(
            "Good. Commit that.",
            bash("git commit -am 'Share out the remainder'", "Commit the fix"),
            Reply("I was not allowed to run git commit. The fix is in split.py, not committed."),
        )


def find_callers(studio: Studio) -> None:
    task = "List every caller of split in this project."
    studio.model.scripts[task] = deque(
        [
            bash("grep -n 'split(' report.py", "Find the callers"),
            Reply("Apart from the tests, only owed in report.py calls it."),
        ]
    )
    studio.once(
        FOLDER,
        "Who depends on the order of the shares?",
        use(
            "Agent",
            description="Find callers of split",
            prompt=task,
            subagent_type="general-purpose",
            run_in_background=False,
        ),
        Reply("Only owed in report.py. It gives the extra cents to the first names in the list."),
        flags=(*FLAGS, "--name", "Who pays the extra cent"),
    )


#: When each conversation starts, in UTC.
SCENES = (
    ("2026-12-22 10:05", quick_try),
    ("2026-12-22 10:20", careful_try),
    ("2026-12-23 15:40", find_callers),
)


def play(binary: Path, home: Path) -> None:
    with BillingModel() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        studio = Studio(binary, home, model)
        studio.prepare()
        for _, scene in SCENES:
            if scene is not find_callers:
                write_files(FOLDER, FILES)
            studio.play(scene)
        model.shutdown()
    if studio.skipped:
        sys.exit(f"Some scenes failed: {studio.skipped}")
    (home / "sessions.json").write_text(json.dumps(studio.sessions))


def edited(text: str, recorded_start: datetime, start: datetime) -> str:
    def moved(match: re.Match[str]) -> str:
        time = start + (datetime.fromisoformat(match[0]) - recorded_start) * SLOWER
        return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    lines = []
    for record in map(json.loads, text.splitlines()):
        if record["type"].startswith("api-request"):
            continue
        if attachment := record.get("attachment"):  # It links the tree, so only its text goes.
            record["attachment"] = {"type": attachment["type"]}
            record.pop("rendered", None)
        lines.append(json.dumps(record, ensure_ascii=False, separators=(",", ":")))
    return TIME.sub(moved, "\n".join(lines)) + "\n"


def keep(home: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    sessions = json.loads((home / "sessions.json").read_text())
    [project] = (home / ".claude/projects").glob("*-ledger")
    for when, scene in SCENES:
        transcript = project / f"{sessions[scene.__name__]}.jsonl"
        recorded_start = datetime.fromisoformat(min(TIME.findall(transcript.read_text("utf-8"))))
        start = datetime.fromisoformat(when).replace(tzinfo=UTC)
        for file in (transcript, *transcript.with_suffix("").glob("subagents/agent-*")):
            text = file.read_text("utf-8")
            if file.suffix == ".jsonl":
                text = edited(text, recorded_start, start)
            write_files(target, {str(file.relative_to(home / ".claude")): text})


def main() -> None:
    parser = argparse.ArgumentParser(description="Record the demo's Claude Code sessions.")
    parser.add_argument("--claude", type=Path, required=True, help="the Claude Code binary")
    parser.add_argument("--into", type=Path, default=DEMO, help="the folder for claude-code/")
    parser.add_argument("--sealed-home", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.sealed_home:
        play(args.claude, args.sealed_home)
        return
    with tempfile.TemporaryDirectory() as home:
        again = [sys.executable, Path(__file__).resolve(), "--claude", args.claude.resolve()]
        subprocess.run([TOOLS / "sealed", home, *again, "--sealed-home", "/home/dev"], check=True)
        keep(Path(home), args.into / "claude-code")


if __name__ == "__main__":
    main()
