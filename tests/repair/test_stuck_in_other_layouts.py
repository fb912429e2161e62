"""Stuck sessions in the JSON files of 1.1, and in the second API of 1.19."""

import json
import shlex
import sys

from support.clinic import NOTES, Clinic, findings, tables
from support.home import TOOLS, Home
from support.real import OpenCode, sealed
from support.stuck import DEFECTS, Session, with_defect

IN_JSON_FILES = (
    "foreign signature",
    "mislabelled image",
    "text after a call",
    "long id",
    "no reasoning",
    "blocked word",
)
# Without a login, the second API takes only this kind of provider.
IN_SECOND_API = ("many images", "only reasoning", "no reasoning", "heavy text", "blocked word")


class SecondApiSession(Session):
    """Writes the records of 2.x in the form that the second API gives them."""

    def __init__(self, home, name, provider):
        super().__init__(home, name, provider)
        self.is_v2 = True

    def _message(self, kind, data, parts=()):
        for file in data.get("files", ()):
            file["uri"] = f"data:{file['mime']};base64,{file.pop('data')}"
            del file["source"]
        for item in data.get("content", ()):
            item.setdefault("id", "item-0")
            if "state" in item:
                item["state"]["structured"] = {}
        return super()._message(kind, data, parts)


def stuck_ones(clinic, sessions, *options, times):
    """Prompt each session, and return the names of those that the provider refuses."""
    words = [sys.executable, TOOLS / "try_sessions.py", "--opencode", clinic.opencode.binary]
    words += [*options, "--folder", NOTES]
    words += [f"{s.id}={s.provider}" for s in sessions.values()] * times
    outcomes = json.loads(sealed(clinic.home, shlex.join(map(str, words))).stdout)
    last = dict(zip([*sessions] * times, outcomes, strict=True))
    return {name for name, outcome in last.items() if outcome != "answered"}


def check_revival(clinic, sessions, contents, *options):
    home = clinic.home
    stuck = {name: sessions[name] for name in stuck_ones(clinic, sessions, *options, times=2)}
    assert len(stuck) > len(sessions) / 2
    found = clinic.json("doctor", status=None)["findings"]
    named = {f["sessions"][0] for f in found if f["code"] == "session-stuck"}
    assert {name for name, session in sessions.items() if session.id in named} == stuck.keys()
    before, shown = contents(), home.json("show", min(named))["messages"]

    clinic.run("recover", *named, "--apply")
    assert "session-stuck" not in findings(home)
    assert home.json("show", min(named))["messages"] == shown
    clinic.run("undo", "--apply")
    assert contents() == before

    clinic.run("recover", *named, "--apply")
    assert stuck_ones(clinic, stuck, *options, times=1) == set()


def test_a_session_of_the_second_api_answers_after_its_fix(home):
    clinic, sessions = Clinic(home.unpack("1.19.6"), OpenCode("1.19.6")), {}
    for name in IN_SECOND_API:
        provider, add_defect = DEFECTS[name]
        sessions[name] = SecondApiSession(home, name, provider).prompt().reply("Hello.").prompt()
        add_defect(sessions[name])

    check_revival(clinic, sessions, lambda: tables(home, ["session_message"]), "--second-api")


def test_a_session_in_json_files_answers_after_its_fix(home, tmp_path):
    clinic = Clinic(home.unpack("1.1.65"), OpenCode("1.1.65"))
    storage = home.path / ".local/share/opencode/storage"
    drafts = Home(tmp_path / "drafts").unpack("1.19.6")
    sessions = {name: with_defect(drafts, name) for name in IN_JSON_FILES}

    def write(folder, fields):
        (storage / folder).mkdir(exist_ok=True)
        (storage / folder / f"{fields['id']}.json").write_text(json.dumps(fields))

    for name, session in sessions.items():
        info = {"id": session.id, "slug": name, "title": name, "version": "1.1.65"}
        info["time"] = {"created": session.time - 1000, "updated": session.time}
        write("session/global", info | {"projectID": "global", "directory": NOTES})
        owner = {"sessionID": session.id}
        for id_, data in drafts.sql(
            "SELECT id, data FROM message WHERE session_id = ?", session.id
        ):
            write(f"message/{session.id}", json.loads(data) | owner | {"id": id_})
        sql = "SELECT id, message_id, data FROM part WHERE session_id = ?"
        for id_, message, data in drafts.sql(sql, session.id):
            write(f"part/{message}", json.loads(data) | owner | {"id": id_, "messageID": message})

    check_revival(clinic, sessions, lambda: {p: p.read_bytes() for p in storage.rglob("*.json")})
