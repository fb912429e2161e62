#!/usr/bin/env python3
"""Send one prompt to a real OpenCode, and have the scripted model answer it.

    converse.py --opencode BINARY --folder DIR [--session ID] [--script JSON] PROMPT

Run it inside `sealed`. The script is a list of replies: a string is the model's text, and
{"tool": NAME, "input": {...}} is a tool call. It rewrites ~/.config/opencode/opencode.json.
"""

import argparse
import json
import os
import threading
from pathlib import Path

from record_store_v2 import ModelV2
from recording import Model, Reply, Studio


class InheritingStudio(Studio):
    """Passes OpenCode's own variables on to it."""

    def environment(self, folder: Path) -> dict[str, str]:
        own = {name: value for name, value in os.environ.items() if name.startswith("OPENCODE_")}
        return super().environment(folder) | own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--opencode", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--session")
    parser.add_argument("--command", help="run this slash command, with PROMPT as its arguments")
    parser.add_argument("--script", type=json.loads, default=["Done."])
    parser.add_argument("prompt")
    args = parser.parse_args()
    is_v2 = args.opencode.parents[2].name.startswith("2.")
    folder = args.folder.resolve()

    with (ModelV2 if is_v2 else Model)(0) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        studio = InheritingStudio(args.opencode, Path.home(), 0, model)
        studio.configure()
        for step in args.script:
            called = () if isinstance(step, str) else ((step["tool"], step["input"]),)
            model.queue.append(Reply(calls=called) if called else Reply(step))
        options = ["--standalone"] if is_v2 else []
        if args.session:
            options += ["--session", args.session]
        if args.command:
            options += ["--command", args.command]
        print(studio.command(folder, args.opencode, "run", *options, args.prompt))
        model.shutdown()
    raise SystemExit("OpenCode ended the turn early." if model.queue else 0)


if __name__ == "__main__":
    main()
