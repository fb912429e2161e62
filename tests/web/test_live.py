"""Watching a session while OpenCode writes it, in real browsers."""

from playwright.sync_api import expect

from support.browsers import in_both_browsers
from support.writer import bash, dumps, text

pytestmark = in_both_browsers

LONG_OUTPUT = "".join(f"row {n};\n" for n in range(2000))


def running(command):
    call = bash(command)
    call["state"] = {"status": "running", "input": {"command": command}, "time": {"start": 1}}
    return call


def set_hidden(page, hidden):
    """A headless browser never hides a tab, so the page is told that it is hidden."""
    page.evaluate(
        "value => Object.defineProperty(document, 'hidden', {value, configurable: true})", hidden
    )


def test_a_hit_in_a_running_message_updates_as_do_the_title_and_the_state(page, serve, writer):
    session = writer.session("New session")
    writer.prompt(session, "Build it.")
    part = writer.part(session, writer.reply(session), running("make walnut"))
    page.goto(f"{serve()}search?q=walnut")
    page.locator(".hit").click()
    expect(page.locator(".focus")).to_contain_text("running")

    done = dumps(bash("make walnut", LONG_OUTPUT))
    with writer.db:
        sql = "UPDATE part SET data = ?, time_updated = ? WHERE id = ?"
        writer.db.execute(sql, (done, writer.tick(), part))
        writer.db.execute("UPDATE session SET title = 'Built', time_updated = ?", (writer.now,))
    expect(page.locator(".focus")).to_contain_text("row 1000;")
    expect(page.locator(".focus")).not_to_contain_text("running")
    expect(page.locator("h1")).to_have_text("Built")
    expect(page).to_have_title("Built · ocin")
    assert page.evaluate("[...CSS.highlights.get('match')].map(String)") == ["walnut"]

    writer.db.execute("DELETE FROM session")
    expect(page.locator("h1")).to_contain_text("gone")
    expect(page.locator(".heading")).to_contain_text("ocin restore")
    expect(page.get_by_text("Copy resume command")).to_have_count(0)


def test_a_short_session_is_followed_also_after_its_tab_was_hidden(page, serve, writer):
    session = writer.session()
    writer.prompt(session, "Start.")
    page.goto(f"{serve()}session/{session}")
    expect(page.locator("#review")).to_be_attached()
    writer.reply(session, "A line.\n\n" * 100, "The first answer ends.")
    expect(page.get_by_text("The first answer ends.")).to_be_in_viewport()

    set_hidden(page, True)
    with writer.db:
        for n in range(100):
            writer.reply(session, f"Answer {n}.")
    set_hidden(page, False)
    expect(page.get_by_text("Answer 99.")).to_be_in_viewport()
    writer.reply(session, "A line.\n\n" * 100, "The last answer ends.")
    expect(page.get_by_text("The last answer ends.")).to_be_in_viewport()


def test_a_reader_further_up_is_told_of_more_and_keeps_the_open_output(page, serve, writer):
    session = writer.session()
    writer.prompt(session, "Start.")
    reply = writer.reply(session, bash("cat log", LONG_OUTPUT))
    page.goto(f"{serve()}session/{session}")
    page.locator(".tool > summary").click()
    page.get_by_text("more characters").click()
    expect(page.locator(".output")).to_contain_text("row 1000;")
    page.evaluate("scrollTo(0, 9000)")

    writer.part(session, reply, text("More of the same message."))
    expect(page.get_by_text("New messages")).to_be_in_viewport()
    assert "row 1000;" in page.locator(".output").inner_text()
    assert abs(page.evaluate("scrollY") - 9000) < 2

    page.get_by_text("New messages").click()
    expect(page.get_by_text("More of the same message.")).to_be_in_viewport()
    expect(page.get_by_text("New messages")).to_be_hidden()
