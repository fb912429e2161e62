"""Real OpenCode, behind a provider that refuses what real ones refuse, judges each repair."""

import json
import shlex
import sys

from support.clinic import HISTORY, NOTES, tables
from support.home import TOOLS
from support.real import sealed
from support.stuck import DEFECTS, HOUR, Session, with_defect

ANSWERED = "answered"
# These repairs remove no content.
SHOWN_AS_REPAIRED = ("fast clock", "lost undo", "schema format", "text format")
HEALED_BY_OPENCODE = {
    "1.19.6": {"invented tool", "text after a call", "lost undo", "heavy images"},
    "2.2.5": {"invented tool", "blank text", "half a character", "pasted log", "empty key"}
    | {"fast clock", "schema format", "text format", "removed agent"},
}


def prompt_each(clinic, sessions, times=1):
    """Prompt each session, and return the last outcome of each, by name."""
    words = [sys.executable, TOOLS / "try_sessions.py", "--opencode", clinic.opencode.binary]
    words += ["--folder", NOTES, *(f"{s.id}={s.provider}" for s in [*sessions.values()] * times)]
    outcomes = json.loads(sealed(clinic.home, shlex.join(map(str, words))).stdout)
    return dict(zip([*sessions] * times, outcomes, strict=True))


def stuck_findings(clinic):
    found = clinic.json("doctor", status=None)["findings"]
    return {f["sessions"][0]: f for f in found if f["code"] == "session-stuck"}


def test_every_refused_session_is_named_and_answers_after_its_fix(clinic, history):
    home = clinic.home
    sessions = {name: with_defect(home, name) for name in DEFECTS}
    sessions["fast clock"] = Session(home, "fast clock", age=-7 * HOUR).prompt().reply("Hello.")
    outcomes = prompt_each(clinic, sessions, times=2)
    stuck = {name: sessions[name] for name, outcome in outcomes.items() if outcome != ANSWERED}
    assert sessions.keys() - stuck.keys() == HEALED_BY_OPENCODE[clinic.opencode.version]

    found = stuck_findings(clinic)
    assert {name for name, session in sessions.items() if session.id in found} == stuck.keys()
    names = [name for finding in found.values() for name in shlex.split(finding["fix"])[2:]]
    refused = {name: s for name, s in stuck.items() if name not in SHOWN_AS_REPAIRED}
    shown = {name: history.show(s.id).messages for name, s in refused.items()}
    before = tables(home, HISTORY)

    clinic.run("recover", *names, "--apply")
    assert stuck_findings(clinic) == {}
    assert {name: history.show(s.id).messages for name, s in refused.items()} == shown
    clinic.run("undo", "--apply")
    assert tables(home, HISTORY) == before
    assert stuck_findings(clinic).keys() == found.keys()

    clinic.run("recover", *names, "--apply")
    assert prompt_each(clinic, stuck) == dict.fromkeys(stuck, ANSWERED)
    assert stuck_findings(clinic) == {}
