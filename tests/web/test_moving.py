"""Moving through a long session, leaving it and coming back, in real browsers."""

import re

import pytest
from playwright.sync_api import expect

from support.browsers import in_both_browsers
from support.writer import bash, tool

pytestmark = in_both_browsers

#: How many replies each turn has. Some turns are longer than all that a page holds at once.
TURN_LENGTHS = (2, 1, 70, 1, 1, 200, 3, 40, 1, 1, 1)
LONG_OUTPUT = "".join(f"row {n};\n" for n in range(2000))


def call_subagent(child):
    return tool("task", {"description": "Look around", "prompt": "Look."}, "Seen.", sessionId=child)


@pytest.fixture
def long_session(writer):
    """Its first turn has a long output, and a subagent of 80 replies."""
    with writer.db:
        session = writer.session()
        child = writer.session("The subagent", parent_id=session)
        writer.prompt(child, "Look.")
        for n in range(80):
            writer.reply(child, f"Observation {n}.")
        for turn, length in enumerate(TURN_LENGTHS, 1):
            writer.prompt(session, f"Question {turn}.")
            if turn == 1:
                writer.reply(session, bash("cat log", LONG_OUTPUT), call_subagent(child))
            for n in range(length):
                writer.reply(session, f"Step {turn}.{n}.", bash("ls", "files"))
    return session


@pytest.fixture
def reader(page, serve, long_session):
    page.goto(f"{serve()}session/{long_session}")
    expect(page.locator("#review")).to_be_attached()
    return page


def expect_turn(page, number):
    expect(page.locator(".turn:focus > :first-child")).to_have_text(f"Turn {number}")
    expect(page.locator(".flow").get_by_text(f"Question {number}.")).to_be_in_viewport()


def test_n_and_p_reach_every_turn_and_home_and_end_reach_the_ends(reader):
    last = len(TURN_LENGTHS)
    for number in range(1, last + 1):
        reader.keyboard.press("n")
        expect_turn(reader, number)
    for number in range(last - 1, 0, -1):
        reader.keyboard.press("p")
        expect_turn(reader, number)

    reader.keyboard.press("End")
    expect(reader.get_by_text(f"Step {last}.0.")).to_be_in_viewport()
    reader.keyboard.press("Home")
    expect(reader.locator("h1")).to_be_in_viewport()
    expect(reader.locator(".flow").get_by_text("Question 1.")).to_be_in_viewport()

    for _ in range(8):  # Faster than the messages come.
        reader.keyboard.press("n")
    expect_turn(reader, 8)


def test_on_a_phone_the_controls_are_in_reach_far_down_the_page(reader):
    reader.set_viewport_size({"width": 375, "height": 700})
    reader.get_by_label("Go to the end").click()
    expect(reader.get_by_text("Step 11.0.")).to_be_in_viewport()
    reader.evaluate("scrollBy(0, -1500)")
    for control in ("Hide tool calls", "Search it", "Export"):
        expect(reader.get_by_text(control, exact=True)).to_be_in_viewport()
    reader.get_by_label("Previous turn").click()
    expect_turn(reader, 8)
    assert reader.evaluate(
        """document.activeElement.getBoundingClientRect().top
        >= document.querySelector(".actions").getBoundingClientRect().bottom"""
    )
    reader.get_by_label("Next turn").click()
    expect_turn(reader, 9)


def test_what_is_unfolded_lasts_through_a_jump_and_through_back(reader):
    reader.locator(".tool > summary").first.click()
    reader.get_by_text("more characters").click()
    expect(reader.locator(".output").first).to_contain_text("row 1000;")
    reader.locator(".subagent > summary").click()
    expect(reader.get_by_text("Observation 0.")).to_be_visible()

    reader.locator(".outline a").nth(7).click()
    expect_turn(reader, 8)
    expect(reader.locator(".subagent")).to_have_count(0)
    reader.locator(".outline a").first.click()
    expect_turn(reader, 1)
    expect(reader.locator(".output").first).to_contain_text("row 1000;")

    # Read on in the subagent, past its first messages.
    for n in (0, 28, 50):
        reader.get_by_text(f"Observation {n}.").evaluate("text => text.scrollIntoView()")
    reader.get_by_role("link", name="Usage").click()
    expect(reader.locator("h1")).to_have_text("Usage")
    reader.evaluate("history.back()")
    expect(reader.get_by_text("Observation 50.")).to_be_in_viewport()
    expect(reader.locator(".output").first).to_contain_text("row 1000;")


def test_hiding_tool_calls_keeps_the_place_and_lasts(reader):
    reader.locator(".outline a").nth(7).click()
    expect_turn(reader, 8)
    reader.get_by_label("Hide tool calls").check()
    expect(reader.locator(".tool:visible")).to_have_count(0)
    expect(reader.locator(".flow").get_by_text("Question 8.")).to_be_in_viewport()

    reader.get_by_role("link", name="Usage").click()
    expect(reader.locator("h1")).to_have_text("Usage")
    reader.evaluate("history.back()")
    expect(reader.locator(".flow").get_by_text("Question 8.")).to_be_in_viewport()
    expect(reader.get_by_label("Hide tool calls")).to_be_checked()
    expect(reader.locator(".tool:visible")).to_have_count(0)

    reader.get_by_role("searchbox").fill("row 1500;")
    reader.locator(".hit").click()
    expect(reader.locator(".tool:visible")).to_have_text([re.compile("row 1500;")])


def test_back_returns_to_the_hit_that_was_opened(reader):
    reader.get_by_role("searchbox").fill("Step 6.")
    reader.get_by_role("link", name=re.compile(r"\+\d+ more")).click()
    reader.get_by_text("Show more").click()
    hit = reader.locator(".hit", has_text="Step 6.150.")
    hit.click()
    expect(reader.locator(".focus")).to_have_text("Step 6.150.")
    reader.evaluate("history.back()")
    expect(hit).to_be_in_viewport()
    expect(hit).to_be_focused()
    reader.keyboard.press("j")
    expect(reader.locator(".hit:focus")).to_contain_text("Step 6.149.")


def test_a_subagent_that_the_history_lacks_has_a_lasting_note(page, serve, writer):
    session = writer.session()
    writer.prompt(session, "Look around.")
    writer.reply(session, call_subagent("ses_000000000000neverArchived00"))
    page.goto(f"{serve()}session/{session}")
    page.locator(".subagent > summary").click()
    expect(page.locator(".subagent")).to_contain_text("not in the history")
    expect(page.locator(".subagent a")).to_have_count(0)
    expect(page.get_by_role("status")).to_be_empty()
    page.reload()
    expect(page.get_by_text("not in the history")).to_be_visible()
