"""What the recorders share: scripted replies, and the model and the home for OpenCode 1 and 2."""

from __future__ import annotations

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PROVIDER = "demo"
MODELS = ("scribe-large", "scribe-small")
# Dollars per million tokens.
PRICES = {
    "scribe-large": {"input": 3.0, "output": 15.0, "cache_read": 0.3, "cache_write": 3.75},
    "scribe-small": {"input": 0.8, "output": 4.0, "cache_read": 0.08, "cache_write": 1.0},
}
WORDS = ("walnut", "juniper", "saffron", "quartz", "heron", "lantern", "tundra", "marble")
PIXEL_PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class ScenarioError(Exception):
    """The app did not do what a scenario asked of it."""


# The scripted model


@dataclass(frozen=True)
class Reply:
    """One model response: streamed content, an HTTP error, or a stream that never ends."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[tuple[str, Json], ...] = ()
    status: int = 200
    stall: bool = False


def use(tool: str, *, say: str = "", think: str = "", **arguments: Any) -> Reply:
    return Reply(text=say, reasoning=think, calls=((tool, arguments),))


def fit_arguments(arguments: Json, schema: Json) -> Json:
    """Keep the arguments this version's tool accepts; newer tools say `path` for `filePath`."""
    known = schema.get("properties")
    if not known:
        return arguments
    if "filePath" in arguments and "filePath" not in known:
        arguments = {"path": arguments["filePath"], **arguments}
    return {name: value for name, value in arguments.items() if name in known}


class Model(ThreadingHTTPServer):
    """Answers agent requests from a queue, and title and summary requests by itself."""

    def __init__(self, variant: int) -> None:
        super().__init__(("127.0.0.1", 0), ModelHandler)
        self.variant = variant
        self.queue: deque[Reply] = deque()
        self.title = "Untitled"
        self.summary = "The work so far is done and the tests pass."
        self.served: list[Json] = []
        self.stalled = threading.Event()
        self.release = threading.Event()
        self.lock = threading.Lock()

    def answer(self, request: Json) -> tuple[int, Reply, Json]:
        """Pick the reply to a request; return its serial number, the reply and its usage."""
        with self.lock:
            if request.get("tools"):
                kind, reply = "agent", self.queue.popleft() if self.queue else Reply("Done.")
            elif "thread title" in json.dumps(request["messages"][0]):
                kind, reply = "title", Reply(self.title)
            else:
                kind, reply = "summary", Reply(self.summary)
            serial = len(self.served) + 1
            prompt = 1000 + 100 * len(request["messages"]) + 7 * self.variant + serial
            reasoning = 30 + self.variant if reply.reasoning else 0
            completion = 50 + serial + reasoning
            usage = {
                "prompt_tokens": prompt,
                "completion_tokens": completion,
                "total_tokens": prompt + completion,
                "prompt_tokens_details": {"cached_tokens": 512 if serial % 2 else 0},
                "completion_tokens_details": {"reasoning_tokens": reasoning},
            }
            finished = reply.status == 200 and not reply.stall
            self.served.append(
                {"kind": kind, "model": request["model"], "usage": usage if finished else None}
            )
            return serial, reply, usage


class ModelHandler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        serial, reply, usage = self.server.answer(request)
        envelope = {"id": f"chatcmpl-{serial}", "created": int(time.time())}
        envelope["model"] = request["model"]
        with suppress(ConnectionError):
            if reply.status != 200:
                error = {"message": reply.text, "type": "invalid_request_error"}
                self.send_json(reply.status, {"error": error})
            elif request.get("stream"):
                self.stream(request, reply, envelope, usage, serial)
            else:
                message = {"role": "assistant", "content": reply.text}
                choice = {"index": 0, "message": message, "finish_reason": "stop"}
                self.send_json(200, {**envelope, "choices": [choice], "usage": usage})

    def send_json(self, status: int, body: Json) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def stream(self, request: Json, reply: Reply, envelope: Json, usage: Json, serial: int) -> None:
        def emit(delta: Json, finish: str | None = None, **extra: Any) -> None:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            chunk = {**envelope, "object": "chat.completion.chunk", "choices": [choice], **extra}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        emit({"role": "assistant"})
        for key, text in (("reasoning_content", reply.reasoning), ("content", reply.text)):
            for start in range(0, len(text), 48):
                emit({key: text[start : start + 48]})
        if reply.stall:
            self.server.stalled.set()
            self.server.release.wait(60)
            return
        offered = {t["function"]["name"]: t["function"] for t in request.get("tools") or ()}
        for index, (tool, arguments) in enumerate(reply.calls):
            fitted = fit_arguments(arguments, offered.get(tool, {}).get("parameters", {}))
            function = {"name": tool, "arguments": json.dumps(fitted)}
            call_id = f"call_{self.server.variant}_{serial}_{index}"
            emit({"tool_calls": [
                {"index": index, "id": call_id, "type": "function", "function": function}
            ]})  # fmt: skip
        emit({}, "tool_calls" if reply.calls else "stop", usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")


# Driving OpenCode


@dataclass
class Studio:
    """A binary, the home it runs in, and the model it talks to."""

    binary: Path
    home: Path
    variant: int
    model: Model
    sessions: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def word(self) -> str:
        return WORDS[self.variant % len(WORDS)]

    def environment(self, folder: Path) -> dict[str, str]:
        switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
        return {
            "HOME": str(self.home),
            "PWD": str(folder),
            "PATH": os.environ.get("PATH", os.defpath),
            "USER": "dev",
            "LANG": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
            **{f"OPENCODE_DISABLE_{name}": "1" for name in switches},
        }

    def command(self, folder: Path, *argv: str | Path) -> str:
        # OpenCode can exit before a pipe has drained, so its output goes through a file.
        with tempfile.TemporaryFile() as output:
            done = subprocess.run(
                argv,
                cwd=folder,
                env=self.environment(folder),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                timeout=180,
                check=False,
            )
            if done.returncode:
                raise ScenarioError(f"{argv[1:]}: {done.stderr.decode(errors='replace')[-300:]}")
            output.seek(0)
            return output.read().decode()

    def configure(self) -> None:
        models = {
            name: {
                "name": name,
                "attachment": True,
                "reasoning": True,
                "tool_call": True,
                "cost": PRICES[name],
                "limit": {"context": 200_000, "output": 8_000},
            }
            for name in MODELS
        }
        options = {"baseURL": f"http://127.0.0.1:{self.model.server_port}/v1", "apiKey": "unused"}
        config = {
            "model": f"{PROVIDER}/{MODELS[0]}",
            "small_model": f"{PROVIDER}/{MODELS[1]}",
            "share": "disabled",
            "permission": {"edit": "allow", "bash": "allow", "webfetch": "deny"},
            "provider": {
                PROVIDER: {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}
            },
        }
        write_files(self.home, {".config/opencode/opencode.json": json.dumps(config, indent=2)})

    def make_folder(self, name: str, files: dict[str, str], *, git: bool) -> Path:
        """Create a project, or put an existing one back to its starting files."""
        folder = self.home / "code" / name
        write_files(folder, files)
        if git and not (folder / ".git").exists():
            identity = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com")
            self.command(folder, "git", "init", "-q", "-b", "main")
            self.command(folder, "git", "add", ".")
            self.command(folder, "git", *identity, "commit", "-q", "-m", f"Start {name}")
        return folder

    @contextmanager
    def server(self, folder: Path) -> Iterator[str]:
        """Run `opencode serve` and give its address, which may not answer yet."""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        server = subprocess.Popen(
            [self.binary, "serve", "--hostname", "127.0.0.1", "--port", str(port)],
            cwd=folder,
            env=self.environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            try:
                server.wait(10)
            except subprocess.TimeoutExpired:
                server.kill()
                server.wait()

    def attempt(self, folder: Path, scenario: Callable[[Any], None], client: Any) -> None:
        """Play one scenario. If it fails, the manifest says why."""
        print(f"{folder.name}: {scenario.__name__}", file=sys.stderr)
        try:
            scenario(client)
        except (ScenarioError, OSError, subprocess.TimeoutExpired) as error:
            self.skipped[scenario.__name__] = str(error)
        self.model.queue.clear()


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def wait_for(condition: Callable[[], bool], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise ScenarioError(f"gave up waiting for {what}")
        time.sleep(0.2)


def make_projects(
    studio: Studio,
    *,
    in_weather: dict[str, str] | None = None,
    in_notes: dict[str, str] | None = None,
) -> tuple[Path, Path, Path]:
    """The folders shop, weather and notes, with any further files that a recorder needs."""
    percent = 10 + studio.variant % 80
    shop = {
        "src/pricing.py": (
            "def discounted(cents, percent):\n    return cents * (100 + percent) // 100\n"
        ),
        "check.py": (
            "from src.pricing import discounted\n\n"
            f"got = discounted(100, {percent})\n"
            f"assert got == {100 - percent}, f'FAILED: got {{got}}'\n"
            "print('1 passed')\n"
        ),
    }
    weather = {
        "README.md": f"# Weather\n\nForecasts for the {studio.word} valley.\n",
        "forecast.py": "def forecast(city):\n    return {'city': city, 'celsius': 21}\n",
    }
    notes = {"menú.txt": "crème brûlée 7€\n拉面 🍜 9€\n"}
    return (
        studio.make_folder("shop", shop, git=True),
        studio.make_folder("weather", weather | (in_weather or {}), git=True),
        studio.make_folder("notes", notes | (in_notes or {}), git=False),
    )


# A recorder's command line


def argument_parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=f"Record a genuine {program} store.")
    parser.add_argument("--opencode", type=Path, required=True, help=f"the {program} binary")
    parser.add_argument("--home", type=Path, required=True, help="scratch folder to use as HOME")
    parser.add_argument("--variant", type=int, default=0, help="changes the words and numbers")
    parser.add_argument("--answers", type=Path, help="save OpenCode's exports and lists here")
    return parser


def claim_home(parser: argparse.ArgumentParser, folder: Path) -> Path:
    """Mark a folder as a recording's home, unless it holds somebody's own OpenCode files."""
    home, marker = folder.resolve(), ".opencode-recording"
    in_use = any((home / path).exists() for path in (".config/opencode", ".local/share/opencode"))
    if in_use and not (home / marker).exists():
        parser.error(f"{home} holds OpenCode files that this script did not record")
    write_files(home, {marker: ""})
    return home


def print_manifest(studio: Studio, prices: Json) -> None:
    manifest = {
        "version": studio.command(studio.home, studio.binary, "--version").strip(),
        "variant": studio.variant,
        "sessions": studio.sessions,
        "skipped": studio.skipped,
        "prices": prices,
        "served": studio.model.served,
    }
    print(json.dumps(manifest, indent=2))
