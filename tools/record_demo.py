#!/usr/bin/env python3
"""Record the store that `ocin --demo` reads.

    record_demo.py --opencode BINARY [--into FOLDER]

Real OpenCode 1.19.6 plays the conversations of demo_scenes.py under tools/sealed. The model is
scripted, and its token counts follow the size of each request. The tools really run. OpenCode's
clock is set back, so that the sessions spread over December 2026.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import apsw
from demo_scenes import PROJECTS, SCENES
from record_store import StudioV1
from recording import Json, Model, Reply, write_files

TOOLS = Path(__file__).resolve().parent
DEMO = TOOLS.parent / "src" / "opencode_introspect" / "demo"
# A plugin runs inside OpenCode. The offset is in a file, so that the script can move it.
CLOCK = """
import { readFileSync } from "node:fs"
const now = Date.now
Date.now = () => now() + Number(readFileSync(process.env.HOME + "/offset", "utf8"))
export const Clock = async () => ({})
"""
CHARACTERS_A_TOKEN = 3.6
TOKENS_A_SECOND = 45
SECONDS_TO_TYPE = 140
EMPTIED = ("event", "event_sequence", "account", "account_state", "control_account", "credential")


class Clock:
    def __init__(self, home: Path) -> None:
        self.home, self.offset = home, 0.0
        write_files(home, {".config/opencode/plugins/clock.js": CLOCK})
        self.advance(0)

    def advance(self, seconds: float) -> None:
        self.offset += seconds
        write_files(self.home, {"offset.new": str(round(self.offset * 1000))})
        (self.home / "offset.new").replace(self.home / "offset")

    def set(self, when: str) -> None:
        wanted = datetime.fromisoformat(when).replace(tzinfo=UTC).timestamp()
        self.advance(wanted - time.time() - self.offset)


class PacedModel(Model):
    """Takes time to answer, and bills as a provider with a prompt cache would."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(variant=0)
        self.clock = clock
        self.cached: dict[str, int] = {}

    def answer(self, request: Json) -> tuple[int, Reply, Json]:
        serial, reply, _ = super().answer(request)
        prompt, thought = tokens(request), tokens(reply.reasoning) if reply.reasoning else 0
        completion = tokens([reply.text, reply.calls]) + thought
        conversation = json.dumps([request["model"], request["messages"][:2]])
        cached = min(self.cached.get(conversation, 0), prompt)
        self.cached[conversation] = prompt
        self.clock.advance(2 + completion / TOKENS_A_SECOND)
        usage = {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens_details": {"reasoning_tokens": thought},
        }
        return serial, reply, usage


class DemoStudio(StudioV1):
    def environment(self, folder: Path) -> dict[str, str]:
        # Offline, OpenCode need not wait for the packages that plugins might import.
        return super().environment(folder) | {"PATH": "/usr/bin:/bin", "npm_config_offline": "true"}


def tokens(value: object) -> int:
    return round(len(json.dumps(value)) / CHARACTERS_A_TOKEN)


def play(binary: Path, home: Path) -> None:
    clock = Clock(home)
    clock.set(SCENES[0][0])
    with PacedModel(clock) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        studio = DemoStudio(binary, home, 0, model)
        studio.configure()
        for name, files in PROJECTS.items():
            with studio.serve(studio.make_folder(name, files, git=True)) as client:
                say = client.say

                def typed(*words: object, say=say, **options: object) -> None:
                    clock.advance(SECONDS_TO_TYPE)
                    say(*words, **options)

                client.say = typed
                for when, project, scene in SCENES:
                    if project == name:
                        print(f"{name}: {scene.__name__}", file=sys.stderr)
                        clock.set(when)
                        scene(client)
                        time.sleep(1.5)  # Titles are written in the background.
        model.shutdown()


def keep(database: Path, target: Path) -> None:
    """Copy the store as one small file, beside which reading creates no other."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    with closing(apsw.Connection(str(database))) as db:
        for table in filter(lambda name: db.table_exists(None, name), EMPTIED):
            db.execute(f"DELETE FROM {table}")
        db.execute("VACUUM INTO ?", (str(target),))
    with closing(apsw.Connection(str(target))) as db:
        db.pragma("journal_mode", "DELETE")


def main() -> None:
    parser = argparse.ArgumentParser(description="Record the demo store.")
    parser.add_argument("--opencode", type=Path, required=True, help="the OpenCode binary")
    parser.add_argument("--into", type=Path, default=DEMO, help="the folder for opencode.db")
    parser.add_argument("--sealed-home", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.sealed_home:
        play(args.opencode, args.sealed_home)
        return
    with tempfile.TemporaryDirectory() as home:
        again = [sys.executable, Path(__file__).resolve(), "--opencode", args.opencode.resolve()]
        subprocess.run([TOOLS / "sealed", home, *again, "--sealed-home", "/home/dev"], check=True)
        keep(Path(home, ".local/share/opencode/opencode.db"), args.into / "opencode.db")


if __name__ == "__main__":
    main()
