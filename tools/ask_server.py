#!/usr/bin/env python3
"""Start a real OpenCode server, and print its status and answer for each path as JSON.

    ask_server.py BINARY PATH...

Run it inside `sealed`. The server validates what it reads, as it does for OpenCode's own interface.
`PATH<FILE` posts the JSON in a file to that path.
"""

import base64
import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

PASSWORD = "scratch"


def ask(target: str) -> tuple[int, object]:
    url, _, file = target.partition("<")
    login = base64.b64encode(f"opencode:{PASSWORD}".encode()).decode()
    headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
    request = urllib.request.Request(url, Path(file).read_bytes() if file else None, headers)
    try:
        with urllib.request.urlopen(request, timeout=120) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode(errors="replace")


def main() -> None:
    binary, *paths = sys.argv[1:]
    is_v2 = Path(binary).parents[2].name.startswith("2.")
    command = [binary, "serve", "--hostname", "127.0.0.1", "--port", "0"]
    if is_v2:
        command.append("--stdio")
    with subprocess.Popen(
        command,
        env=os.environ | {"OPENCODE_SERVER_PASSWORD": PASSWORD},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            announced = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
            address = next(filter(None, announced))[0]
            print(json.dumps([ask(address + path) for path in paths]))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
