"""`doctor` names the sessions that no longer answer, and only those. `recover` revives them."""

import json
import random
import shlex

import pytest

from support.clinic import HISTORY, empty, findings, tables
from support.home import rounds
from support.real import VERSIONS
from support.stuck import HOUR, PNG, Session, png

DAY = 24 * HOUR
SIGNATURE = "messages.1.content.0: Invalid `signature` in `thinking` block"
TOO_LARGE = "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum"


@pytest.fixture(params=VERSIONS)
def store(request, home):
    return home.unpack(request.param)


def signed(home, name="signed", **options):
    session = Session(home, name, **options).prompt()
    return session.reply(session.reasoning(signature="b2xk"), "Yes.")


def stuck(home, *arguments):
    return findings(home, *arguments).get("session-stuck")


def fix(home, finding):
    return home.json(*shlex.split(finding["fix"])[1:], "--apply")


def stored(home, session):
    """Return all that OpenCode has of a session's content, as one text."""
    table = "session_message" if session.is_v2 else "part"
    rows = home.sql(f"SELECT data FROM {table} WHERE session_id = ?", session.id)
    return "".join(data for (data,) in rows)


def test_no_recorded_session_is_stuck_or_left_behind(recorded):
    assert findings(recorded).keys().isdisjoint({"session-stuck", "subagent-left-behind"})


def test_errors_that_are_not_about_the_history_are_no_finding(store):
    signed(store, "quota").refusal("You exceeded your quota", 429).refusal("Out of quota", 429)
    signed(store, "key").refusal("invalid x-api-key", 401).refusal("invalid x-api-key", 401)
    signed(store, "setting").refusal("Unknown parameter: top_k").refusal("Unknown parameter: top_k")
    signed(store, "answered since").refusal(SIGNATURE).prompt().reply("It works now.")
    signed(store, "will compact").prompt("x " * 500_000).refusal("prompt is too long")
    signed(store, "once without a reason").refusal("Bad Request")
    unfinished = Session(store, "healed by OpenCode").prompt()
    call = unfinished.call(call_id="toolu_1")
    call["state"]["status"] = "running"
    unfinished.calls(call).refusal("`tool_use` ids were found without `tool_result`: toolu_1")
    assert stuck(store) is None


def test_a_later_quota_error_does_not_hide_the_refusal(store):
    session = signed(store).refusal(SIGNATURE).refusal("You exceeded your quota", 429)
    finding = stuck(store, session.id)
    assert (finding["severity"], finding["sessions"]) == ("error", [session.id])
    assert "signed or encrypted" in finding["message"]


def test_an_abandoned_session_is_revived_only_on_request(store):
    session = signed(store, age=40 * DAY).refusal(SIGNATURE)
    finding = stuck(store)
    assert finding["severity"] == "info"
    assert "revive" not in [step["kind"] for step in store.json("recover")["actions"]]
    assert [step["kind"] for step in fix(store, finding)["actions"]] == ["revive"]
    assert "b2xk" not in stored(store, session)
    assert stuck(store) is None


def test_only_the_refused_image_goes_and_show_still_has_it(store):
    small, huge = png(3, 3), png(padding=4_000_000)
    session = Session(store, "images").prompt("Two.", (PNG, small), (PNG, huge)).refusal(TOO_LARGE)
    size = len(stored(store, session))
    fix(store, stuck(store))
    assert len(small) < len(stored(store, session)) < size - len(huge)
    assert stored(store, session).replace(" ", "").count(f'"mime":"{PNG}"') == 1
    shown = json.dumps(store.json("show", session.id))
    assert shown.count(f'"mime": "{PNG}"') == 2
    assert "Removed" not in shown


def test_a_revived_session_comes_back_revived_after_a_wipe(store):
    session = Session(store, "log").prompt("line\n" * 300_000 + "walrus" + "line\n" * 9000)
    session.refusal("prompt is too long").refusal("prompt is too long")
    fix(store, stuck(store))
    revived = stored(store, session)
    assert "walrus" not in revived
    empty(store)
    store.run("recover", "--apply")
    assert stored(store, session) == revived
    assert store.hits("walrus")
    for generation in (1, 2):
        store.run("export", session.id, "--format", f"opencode-{generation}")


def test_a_second_refusal_gets_the_next_remedy(store):
    session = signed(store).refusal(SIGNATURE)
    shown = store.json("show", session.id)["messages"]
    fix(store, stuck(store))
    assert '"type":"reasoning"' in stored(store, session)
    session.refusal(SIGNATURE)
    [step] = fix(store, stuck(store))["actions"]
    assert "plain text" in step["message"]
    assert store.json("show", session.id)["messages"][: len(shown)] == shown
    session.refusal(SIGNATURE)
    assert stuck(store) is None  # Nothing that is stored explains it any more.


def test_an_output_format_is_found_beside_a_damaged_message(home):
    session = Session(home.unpack("1.19.6"), "format").prompt().reply("{}")
    session.ask_for_format(type="text")
    home.sql("UPDATE message SET data = 'not JSON' WHERE rowid = 1")
    assert stuck(home)["sessions"] == [session.id]


def test_a_huge_image_that_never_got_an_answer_or_an_error_is_named(home):
    session = Session(home.unpack("1.19.6"), "retrying")
    session.prompt("See.", (PNG, png(padding=4_000_000))).reply(finish=None)
    assert "5 MB" in stuck(home)["message"]
    session.reply("A model that takes it has answered.").prompt().reply(finish=None)
    assert stuck(home) is None


def test_an_image_in_the_blob_table_and_a_reply_in_part_rows_are_found(home):
    session = Session(home.unpack("2.2.5"), "blob").prompt("See.", (PNG, b""))
    huge = png(padding=4_000_000)
    home.sql(
        "INSERT INTO blob (hash, mime, bytes, data, time_created) VALUES ('ab', ?, ?, ?, 1)",
        *(PNG, len(huge), huge),
    )
    home.sql(
        """UPDATE session_message SET data = json_set(
            json_remove(data, '$.files[0].data'), '$.files[0].uri', 'media:ab') WHERE id = ?""",
        session.last_prompt,
    )
    session.prompt("And.", (PNG, png())).refusal(TOO_LARGE)
    parted = Session(home, "parts").prompt().reply("Yes.")
    home.sql(
        """INSERT INTO session_part (message_id, session_id, ordinal, type, time_created,
            time_updated, data)
        SELECT id, session_id, 0, 'reasoning', 1, 1, ? FROM session_message
        WHERE session_id = ? AND type = 'assistant'""",
        *(json.dumps(parted.reasoning(signature="b2xk")), parted.id),
    )
    parted.refusal(SIGNATURE)
    home.run("recover", "--apply")
    assert "media:ab" not in stored(home, session)
    assert PNG in stored(home, session)
    assert home.sql("SELECT data ->> 'native' FROM session_part") == [(None,)]


@pytest.mark.parametrize("seed", rounds(4))
def test_messages_from_a_fast_clock_move_into_the_past_in_order(home, seed):
    chance = random.Random(seed)
    session = Session(home.unpack("1.19.6"), "clock", age=chance.choice([HOUR, 1000, -HOUR]))
    for _ in range(chance.randrange(3)):
        session.prompt().reply("Before.")
    true_time = min(session.time, Session(home, "now", age=500).time)
    for _ in range(chance.randrange(1, 4)):
        session.time += chance.randrange(2 * HOUR, 9 * HOUR)
        session.prompt().reply("Too fast.")
    session.time = true_time + 100
    for _ in range(chance.randrange(3)):
        session.prompt("Hello?")
    before = tables(home, HISTORY)

    fix(home, stuck(home))
    sql = "SELECT id, data ->> '$.time.created' FROM message WHERE session_id = ? ORDER BY"
    ordered = home.sql(f"{sql} time_created", session.id)
    assert ordered == home.sql(f"{sql} rowid", session.id) == home.sql(f"{sql} 2", session.id)
    [(started,)] = home.sql("SELECT time_created FROM session WHERE id = ?", session.id)
    assert started <= ordered[0][1]
    assert stuck(home) is None
    home.run("undo", "--apply")
    assert tables(home, HISTORY) == before


def test_a_clock_that_is_slow_now_does_not_make_recover_redate_every_session(home):
    home.unpack("1.19.6")
    for table in ("session", "message"):
        home.sql(f"UPDATE {table} SET time_created = time_created + ?", 20_000 * DAY)
    assert stuck(home)["severity"] == "warning"
    assert "check the clock" in stuck(home)["message"]
    assert home.json("recover")["actions"] == []


def test_a_subtask_that_started_or_was_tried_once_is_no_finding(home):
    def attempt(session, **state):
        call = session.call(name="task", arguments={"subagent_type": "review"})
        call["state"] |= {"status": "running", **state}
        session.prompt().reply(call, finish=None)

    killed, failing = Session(home.unpack("1.19.6"), "killed"), Session(home, "failing")
    for session in (killed, failing):
        session.prompt().reply("Yes.").subtask("review")
        attempt(session)
    attempt(killed, metadata={"sessionId": "ses_child"})
    assert stuck(home) is None

    attempt(failing)
    assert stuck(home)["sessions"] == [failing.id]


def test_show_keeps_an_empty_text_that_a_repair_filled(store):
    session = Session(store, "empty").prompt()
    session.calls(session.call(output="")).refusal("text content blocks must be non-empty")
    fix(store, stuck(store))
    assert "(empty)" in stored(store, session)
    assert "(empty)" not in store.run("show", session.id, "--json").stdout
