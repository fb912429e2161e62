"""What is lost of a session is marked wherever the session is shown."""

import re

from playwright.sync_api import expect

PARTS_LOST = "all that this message said is lost"
PROMPT_LOST = "the prompt that this answers is lost"


def test_gaps_are_marked_in_the_viewer_and_both_exports(page, serve, home, writer):
    session = writer.session()
    writer.prompt(session, "First.")
    writer.reply(session)
    lost = writer.prompt(session, "Second.")
    writer.reply(session, "An answer.")
    writer.db.execute("DELETE FROM message WHERE id = ?", (lost,))

    for command in (["show"], ["export"], ["export", "--format", "html"]):
        found = re.findall(r"(?i)gap: ([a-z ]+ is lost)", home.run(*command, session).stdout)
        assert found == [PARTS_LOST, PROMPT_LOST], command
    page.goto(f"{serve()}session/{session}")
    expect(page.locator(".message .notice")).to_contain_text([PARTS_LOST, PROMPT_LOST])


def test_every_stretch_of_a_long_session_has_its_gaps_and_no_others(page, serve, writer):
    session = writer.session()
    expected = []
    with writer.db:
        writer.prompt(session, "One long turn.")
        for n in range(600):
            if n % 97 == 96:
                expected.append(writer.reply(session))
            else:
                writer.reply(session, "A long answer. " * 300)
    address = serve()
    marked = []
    for start in range(0, 601, 30):
        page.goto(f"{address}messages/{session}?start={start}")
        with_gaps = page.locator(".message:has(.notice)")
        marked += with_gaps.evaluate_all("messages => messages.map(message => message.id)")
    assert marked == expected
