#!/usr/bin/env python3
"""Send a prompt to some sessions of a real OpenCode, behind the strict provider.

    try_sessions.py --opencode BINARY --folder DIR SESSION=PROVIDER...

Run it inside `sealed`. It prints a JSON array that says for each prompt whether the model answered,
or else the last error. It rewrites ~/.config/opencode/opencode.json.
Each request goes to a line of ~/requests.jsonl.
"""

import argparse
import json
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

from record_store import Client
from record_store_v2 import Api, StudioV2
from recording import Json, Model, ScenarioError, Studio, wait_for, write_files
from strict_provider import PROVIDERS, StrictHandler, opencode_config

PROMPT = "Carry on."


class LoggingHandler(StrictHandler):
    def received(self, body: str) -> None:
        with (Path.home() / "requests.jsonl").open("a", encoding="utf-8") as log:
            log.write(json.dumps(json.loads(body)) + "\n")


def prompt_v1(client: Client, session: str, provider: str) -> str:
    model = {"providerID": provider, "modelID": PROVIDERS[provider][1]}
    path = f"/session/{session}/message"
    body = {"model": model, "parts": [{"type": "text", "text": PROMPT}]}
    try:
        known = {message["info"]["id"] for message in client.call("GET", path)}
        reply = client.call("POST", path, body)
    except ScenarioError as error:
        return str(error)
    return "not called" if reply["info"]["id"] in known else _outcome(reply["info"])


def prompt_second_api(client: Client, session: str, provider: str) -> str:
    def newest() -> Json:
        return client.call("GET", f"/api/session/{session}/message?order=desc&limit=1")["data"][0]

    def has_ended() -> bool:
        is_active = session in client.call("GET", "/api/session/active")["data"]
        return not is_active and newest()["id"] != last_id

    def has_provider() -> bool:
        return any(
            m["id"] == PROVIDERS[provider][1] for m in client.call("GET", "/api/model")["data"]
        )

    wait_for(has_provider, "the model list", seconds=60)
    last_id = newest()["id"]
    client.call("POST", f"/api/session/{session}/prompt", {"prompt": {"text": PROMPT}})
    wait_for(has_ended, "the turn to end", seconds=60)
    return _outcome(newest()) if newest()["type"] == "assistant" else "not called"


def prompt_v2(api: Api, session: str) -> str:
    try:
        api.call("POST", f"/session/{session}/prompt", {"text": PROMPT})
    except ScenarioError as error:
        return str(error)
    api.settle(session)
    [idle] = api.call("GET", f"/session/{session}/message?order=desc&limit=1")
    return _outcome(idle)


def _outcome(message: Json) -> str:
    error = message.get("error")
    return str(error.get("data", error)["message"]) if error else "answered"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--opencode", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--second-api", action="store_true", help="use the second API of 1.19")
    parser.add_argument("prompts", nargs="+", type=lambda pair: pair.split("="))
    args = parser.parse_args()
    home = Path.home()
    with ThreadingHTTPServer(("127.0.0.1", 0), LoggingHandler) as provider, Model(0) as unused:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        config = json.dumps(opencode_config(provider.server_port))
        write_files(home, {".config/opencode/opencode.json": config})
        if args.opencode.parents[2].name.startswith("2."):
            with StudioV2(args.opencode, home, 0, unused).connect() as api:
                outcomes = [prompt_v2(api, session) for session, _ in args.prompts]
        else:
            studio = Studio(args.opencode, home, 0, unused)
            with studio.server(args.folder) as url:
                client = Client(studio, args.folder, url)
                wait_for(client.is_up, "the server to start")
                send = prompt_second_api if args.second_api else prompt_v1
                outcomes = [send(client, *prompt) for prompt in args.prompts]
        provider.shutdown()
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main()
