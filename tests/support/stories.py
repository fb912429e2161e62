"""Build a session from a list of steps, in the format that `opencode export` writes."""

import difflib
import json
from itertools import count

import pytest

from opencode_introspect import History
from support.writer import text, tool

UNIX, WINDOWS = "/home/dev/shop", "C:\\Users\\dev\\shop"


def user(words):
    return {"role": "user", "parts": [text(words)]}


def step(*parts, **fields):
    """An assistant message with fields of its own, such as an `error`."""
    return {"role": "assistant", "parts": list(parts), **fields}


ABORTED = step(finish=None, error={"name": "MessageAbortedError", "data": {"message": "Aborted"}})


def sh(command, output="", exit=0, **more):
    return tool("bash", {"command": command, **more}, output, exit=exit)


def read(path, content="x = 1"):
    numbered = "\n".join(f"{n}: {line}" for n, line in enumerate(content.split("\n"), 1))
    return tool("read", {"filePath": path}, f"<content>\n{numbered}\n</content>")


def write(path, content="value = compute()"):
    return tool("write", {"filePath": path, "content": content})


def edit(path, old="rate = 1", new="rate = 2"):
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), path, path, lineterm="")
    return tool(
        "edit", {"filePath": path, "oldString": old, "newString": new}, diff="\n".join(lines)
    )


def todos(*statuses):
    listed = [{"content": f"Step {n}", "status": status} for n, status in enumerate(statuses, 1)]
    return tool("todowrite", {"todos": listed})


def task(child, agent="general"):
    return tool("task", {"description": "Help", "subagent_type": agent}, "Done.", sessionId=child)


def export(*steps, id="ses_story000000001", directory=UNIX, start=1_790_000_000_000, **info):
    """Build an export. A step is a message, a tool call or a final reply's text, and takes 1 s."""
    if not (isinstance(steps[0], dict) and steps[0].get("role") == "user"):
        steps = (user("Please fix the cart total."), *steps)
    numbers, messages = count(1), []
    model = {"providerID": "demo", "modelID": info.pop("model", "scribe")}
    for n, given in enumerate(steps):
        if isinstance(given, str):
            given = step(text(given), finish="stop")
        fields = dict(given if "role" in given else step(given))
        ids = {"sessionID": id, "messageID": f"msg_{id[-4:]}{next(numbers):08}"}
        parts = [p | ids | {"id": f"prt_{id[-4:]}{next(numbers):08}"} for p in fields.pop("parts")]
        now = start + 1000 * n
        usual = {"id": ids["messageID"], "sessionID": id, "agent": "build"}
        if fields["role"] == "user":
            usual |= {"time": {"created": now}, "model": model}
        else:
            tokens = {"input": 9, "output": 1, "reasoning": 0, "cache": {"read": 0, "write": 0}}
            usual |= {"time": {"created": now, "completed": now + 500}, "finish": "tool-calls"}
            usual |= model | {"cost": 0.01, "tokens": tokens, "path": {"cwd": directory}}
        messages.append({"info": usual | fields, "parts": parts})
    about = {"id": id, "title": "A story", "directory": directory, "version": "1.18.0"}
    about |= {"time": {"created": info.pop("created", start), "updated": now}}
    return {"info": about | info, "messages": messages}


def save(folder, *exports):
    folder.mkdir(parents=True, exist_ok=True)
    for one in exports:
        (folder / f"{one['info']['id']}.json").write_text(json.dumps(one))
    return folder


def review(folder, *exports):
    """The review of the first of the sessions."""
    with History.open(save(folder / "exports", *exports)) as history:
        return history.review(exports[0]["info"]["id"])


def cases(names, stories):
    """Run a test on each story, with its key as the name of the case."""
    return pytest.mark.parametrize(names, stories.values(), ids=list(stories))
