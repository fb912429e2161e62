"""A huge record is read in little memory, and its damage is still noticed."""

import json
import tracemalloc

from opencode_introspect.support.json_outline import outline

PATCH = "+a line\n" * 100_000


def peak_of(function, *arguments):
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def prompt(patch, files=20, **fields):
    diffs = [{"patch": patch, "additions": n, "status": None} for n in range(files)]
    return {"role": "user", "summary": {"diffs": diffs}, **fields}


def test_an_outline_has_the_structure_and_the_start_of_each_text():
    body = json.dumps(prompt(PATCH), indent=1).encode()
    data, peak = peak_of(outline, body)
    assert data == prompt(PATCH[:200])
    assert peak < len(body) / 4


def test_an_outline_accepts_and_refuses_what_a_full_parse_does():
    body = json.dumps(prompt(PATCH, title="half: \ud83d")).encode()
    assert outline(body)["title"] == "half: \ud83d"
    assert outline(body[:-1]) is None
    assert outline(body.replace(b"a line", b"a\0line", 1)) is None
    assert outline(json.dumps([PATCH] * 20).encode()) is None
