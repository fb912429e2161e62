"""The real OpenCode lists, opens, exports, continues, forks and replays a shrunk store."""

import json

from support.bloat import add_diffs, add_free_pages
from support.clinic import Clinic, session_ids
from support.home import Home
from support.real import OpenCode


def fork(clinic, session_id):
    (clinic.home.path / "nothing.json").write_text("{}")
    prefix = "/api" if clinic.opencode.is_v2 else ""
    [(status, answer)] = clinic.ask(f"{prefix}/session/{session_id}/fork<nothing.json")
    assert status == 200, answer
    assert answer.get("data", answer)["id"] in session_ids(clinic.home) - {session_id}


def test_opencode_works_as_before_and_after_old_sessions_come_back(home, opencode):
    clinic = Clinic(home.unpack(opencode.version), opencode)
    session_id = home.scenario("fix_test")
    add_free_pages(home)
    if not opencode.is_v2:
        add_diffs(home)
    ids = sorted(session_ids(home))

    def seen():
        return clinic.listed(), clinic.transcripts(ids), opencode.export(home, session_id)

    before = seen()
    assert clinic.json("shrink", "--apply")["applied"]
    assert seen() == before

    clinic.run("shrink", "--older-than", "1h", "--apply")
    assert session_id not in session_ids(home)
    clinic.run("undo", "--apply")
    assert clinic.transcripts(ids) == before[1]

    clinic.continues(session_id)
    fork(clinic, session_id)


def test_a_trimmed_session_continues_forks_and_replays_on_another_machine(bloated):
    opencode, session_id = OpenCode("1.19.6"), bloated.scenario("fix_test")
    clinic = Clinic(bloated, opencode)
    remote = Clinic(Home(bloated.path.parent / "remote").unpack("1.19.6"), opencode)
    remote.home.sql("DELETE FROM session; DELETE FROM event_sequence")
    clinic.run("shrink", "--apply")

    clinic.prompt(session_id)
    fork(clinic, session_id)
    sql = "SELECT id, seq, type, data FROM event WHERE aggregate_id = ? ORDER BY seq"
    events = [
        {"id": key, "aggregateID": session_id, "seq": seq, "type": kind, "data": json.loads(data)}
        for key, seq, kind, data in bloated.sql(sql, session_id)
    ]
    body = {"directory": "/home/dev/code/shop", "events": events}
    (remote.home.path / "events.json").write_text(json.dumps(body))

    assert remote.ask("/sync/replay<events.json") == [[200, {"sessionID": session_id}]]
    sql = "SELECT id, data FROM part WHERE session_id = ?"
    there, here = (
        {key: json.loads(data) for key, data in each.sql(sql, session_id)}
        for each in (remote.home, bloated)
    )
    assert there == here
