#!/usr/bin/env python3
"""Send one prompt to a real Claude Code, behind a scripted model as strict as the real API.

    converse_claude.py --claude BINARY --folder DIR [--session ID] [--script JSON] PROMPT

Run it inside `sealed`. The script is a list of replies: a string is the model's text,
{"tool": NAME, "input": {...}} is a tool call, and {"status": 400, "text": "..."} is an error.

It prints one JSON object: the `session`, whether the model `answered`, Claude Code's `result`,
the messages `sent` in the last request, the `refusals`, and what was `served`.
"""

import argparse
import json
import subprocess
import threading
from collections import deque
from pathlib import Path

from claude_api_rules import refusals
from record_claude import Model, Studio
from recording import Json, Reply, use


class StrictModel(Model):
    """Refuses what the real API refuses, and keeps the conversation that it was sent."""

    def __init__(self, token_limit: int) -> None:
        super().__init__(variant=0)
        self.token_limit = token_limit
        self.queue: deque[Reply] = deque()
        self.prompt = ""
        self.sent: list[Json] = []
        self.refusals: list[str] = []

    def pick(self, request: Json) -> tuple[str, Reply]:
        kind, reply = super().pick(request)
        quoted = json.dumps(self.prompt)[1:-1]
        in_turn = kind == "agent" and quoted in json.dumps(request["messages"])
        if in_turn:
            self.sent = request["messages"]
        if refusal := next(refusals(request, token_limit=self.token_limit), None):
            self.refusals.append(refusal)
            return kind, Reply(refusal, status=400)
        if in_turn and self.queue:
            # Old versions send a refused request once more, so a refusal stands.
            return kind, self.queue[0] if self.queue[0].status == 400 else self.queue.popleft()
        return kind, reply


def reply_of(step: str | Json) -> Reply:
    if isinstance(step, str):
        return Reply(step)
    return use(step["tool"], **step["input"]) if "tool" in step else Reply(**step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--claude", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--session", help="resume this session")
    parser.add_argument("--script", type=json.loads, default=["Done."])
    parser.add_argument("--flags", type=json.loads, default=[], help="more flags for Claude Code")
    parser.add_argument("--token-limit", type=int, default=200_000)
    parser.add_argument("prompt")
    args = parser.parse_args()

    with StrictModel(args.token_limit) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        model.prompt = args.prompt
        model.queue.extend(map(reply_of, args.script))
        studio = Studio(args.claude, Path.home(), model)
        (studio.home / "tmp").mkdir(exist_ok=True)
        resume = ["--resume", args.session] if args.session else []
        done = subprocess.run(
            [args.claude, "--print", "--output-format", "json", *resume, *args.flags],
            cwd=args.folder,
            env=studio.environment(),
            input=args.prompt,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        model.shutdown()
    result = json.loads(done.stdout) if done.stdout.startswith("{") else {}
    turn = {
        "session": result.get("session_id"),
        "answered": bool(result) and not result.get("is_error") and not model.queue,
        "result": result.get("result") or done.stdout + done.stderr,
        "sent": model.sent,
        "refusals": model.refusals,
        "served": model.served,
    }
    print(json.dumps(turn))


if __name__ == "__main__":
    main()
