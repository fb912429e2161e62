"""A huge record is read in little memory, and its damage is still noticed."""

import json
import tracemalloc

from opencode_introspect.support.json_outline import outline
from support.clinic import findings

PATCH = "+a line é\n" * 400_000


def peak_of(function, *arguments):
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def prompt(patch, **fields):
    diffs = [{"patch": patch, "additions": n, "status": None} for n in range(2)]
    return {"role": "user", "summary": {"diffs": diffs}, **fields}


def test_an_outline_has_the_structure_and_the_start_of_each_text():
    body = json.dumps(prompt(PATCH), indent=1).encode()
    data, peak = peak_of(outline, body)
    assert data == prompt(PATCH[:200])
    assert peak < len(body) / 4


def test_an_outline_accepts_and_refuses_what_a_full_parse_does():
    body = json.dumps(prompt(PATCH, title="half: \ud83d")).encode()
    assert outline(body)["title"] == "half: \ud83d"
    body = json.dumps(prompt(PATCH)).encode()
    assert outline(body[:-1]) is None
    assert outline(body[:5_000_000] + bytes(4096) + body[5_004_096:]) is None
    assert outline(json.dumps([PATCH] * 2).encode()) is None


def test_doctor_still_checks_a_huge_prompt(home):
    def is_refused(summary):
        sql = "UPDATE message SET data = json_set(data, '$.summary', json(?)) WHERE rowid = 1"
        home.sql(sql, json.dumps(summary))
        return "unreadable-record" in findings(home)

    home.unpack("1.19.6")
    diff = {"patch": PATCH * 2, "additions": 1, "deletions": 0}
    assert not is_refused({"diffs": [diff]})
    assert is_refused({"diffs": [diff, {"additions": "many"}]})
