"""Opening a hit or a finding brings the very place into view, in real browsers."""

import json
from urllib.parse import urlencode

from playwright.sync_api import expect

from support.browsers import in_both_browsers
from support.writer import bash, text, tool

#: The text of each mark, with the line or paragraph that it starts in.
MARKS = """[...CSS.highlights.get("match")].map(range => {
    const block = range.startContainer.parentElement.closest("pre, p, h1, li, summary");
    const before = new Range();
    before.setStart(block, 0);
    before.setEnd(range.startContainer, range.startOffset);
    const line = before.toString().split("\\n").length - 1;
    return [range.toString(), block.textContent.split("\\n")[line].trim()];
})"""
IS_FIRST_MARK_IN_VIEW = """() => {
    const top = [...CSS.highlights.get("match") ?? []][0]?.getBoundingClientRect().top;
    return top > document.querySelector(".top").offsetHeight && top < innerHeight;
}"""


def open_hit(page, address, **query):
    """Open the first hit, and return the marks once the first of them is in view."""
    page.goto(f"{address}search?{urlencode(query)}")
    page.locator(".hit").first.click()
    expect(page.locator("#review")).to_be_attached()
    assert page.evaluate(IS_FIRST_MARK_IN_VIEW), query
    return page.evaluate(MARKS)


@in_both_browsers
def test_the_very_match_is_marked_far_down_an_output(page, serve, writer):
    session = writer.session("A long log")
    writer.prompt(session, "Run it.")
    noise = "".join(f"line {n}: no fatal error, NONFATAL\n" for n in range(900))
    ending = "FATAL error here\n\x1b[1mTest Files\x1b[22m  \x1b[31m1 failed\x1b[39m\n"
    writer.reply(session, bash("grep FATAL log", noise + ending + noise))
    writer.reply(session, bash("echo echoed", "echoed"))
    address = serve()

    output = {"in": "output"}
    very_match = [["FATAL", "FATAL error here"]]
    assert open_hit(page, address, q="^fatal", mode="regex") == very_match
    assert open_hit(page, address, q=r"\bFATAL\b", mode="regex", case=1, **output) == very_match
    assert open_hit(page, address, q="FATAL e", case=1) == [["FATAL e", "FATAL error here"]]
    assert open_hit(page, address, q="Files  1 failed") == [
        ["Files  1 failed", "Test Files  1 failed"]
    ]
    assert open_hit(page, address, q="echoed", case=1, **output) == [["echoed", "echoed"]]
    assert open_hit(page, address, q="long log") == [["long log", "A long log"]]


@in_both_browsers
def test_a_match_is_found_across_markdown_and_all_ranked_words_are_marked(page, serve, writer):
    session = writer.session()
    writer.prompt(session, "Explain.")
    filler = "".join(f"Paragraph {n} says to call retry now.\n\n" for n in range(150))
    writer.reply(session, f"{filler}So **call** `retry()` now, with a walnut.\n\n{filler}")
    writer.reply(session, "See [the guide](https://example.invalid/hidden-page).")
    writer.reply(session, text(f"{filler}A _quiet_ thought.", "reasoning"))
    address = serve()

    assert open_hit(page, address, q="**call** `retry()`") == [
        ["call retry()", "So call retry() now, with a walnut."]
    ]
    assert open_hit(page, address, q="_quiet_ thought") == [["quiet thought", "A quiet thought."]]
    assert open_hit(page, address, q="hidden-page")[0][0] == "hidden-page"

    page.goto(f"{address}search?q=walnuts+retrying&mode=ranked&case=1")
    marked = page.locator(".hit").first.locator("mark")
    expect(marked.filter(has_text="walnut")).to_have_count(1)
    assert set(marked.all_inner_texts()) == {"retry", "walnut"}
    marks = open_hit(page, address, q="walnuts retrying", mode="ranked")
    assert {word for word, _ in marks} == {"retry", "walnut"}


def test_a_search_shows_a_few_hits_of_each_session_and_links_to_the_rest(page, serve, writer):
    writer.prompt(writer.session("Talked"), "Keep the heron.")
    writer.reply(writer.session("Noisy"), *[bash("ls", "heron.txt")] * 12)
    page.goto(f"{serve()}search?q=heron")
    expect(page.locator("h2.found")).to_contain_text(["Talked", "Noisy"])
    expect(page.locator(".hit")).to_have_count(4)
    page.get_by_label("Sessions only").check()
    expect(page.locator(".hit")).to_have_count(0)
    expect(page.locator("h2.found")).to_contain_text(["1 match", "12 matches"])
    page.get_by_label("Sessions only").uncheck()
    page.get_by_role("link", name="+9 more").click()
    expect(page.locator(".hit")).to_have_count(12)


@in_both_browsers
def test_a_finding_opens_with_its_reason_in_view_also_in_a_subagent(page, serve, writer):
    session = writer.session()
    child = writer.session("The subagent", parent_id=session)
    failure = "".join(f"tests/test_{n}.py ..\n" for n in range(800)) + "=== 1 failed in 0.1s ==="
    edit = {"filePath": "/home/dev/code/shop/a.py", "oldString": "1", "newString": "2"}
    writer.prompt(session, "Fix it.")
    for n in range(40):
        writer.reply(session, f"Step {n}.", bash(f"ls {n}"))
    writer.reply(session, tool("edit", edit), bash("pytest", failure, exit=1))
    writer.reply(session, "Done.")
    writer.prompt(session, "Now fix the rest.")
    writer.prompt(child, "Fix the rest.")
    # Only the parent's review minds that nothing was run after a subagent's edit.
    writer.reply(child, tool("edit", edit))
    writer.reply(child, "Changed it.")
    writer.reply(session, tool("task", {"description": "Fix"}, "Changed it.", sessionId=child))
    writer.reply(session, "Done.")
    address = f"{serve()}session/{session}"

    page.goto(address)
    links = page.locator(".findings a")
    expect(links.filter(has_text="in a subagent")).not_to_have_count(0)
    assert links.count() > 1
    for n in range(links.count()):
        page.goto(address)
        reason = links.nth(n).get_attribute("title").replace("`", "")
        href = links.nth(n).get_attribute("href")
        links.nth(n).click()
        expect(page.locator(".finding", has_text=reason).first).to_be_in_viewport(ratio=1)
        expect(page.locator("#review")).not_to_contain_text("no findings")
        page.evaluate("scrollBy(0, 3000)")
        page.locator(f".findings a[href='{href}']").click()
        expect(page.locator(".finding", has_text=reason).first).to_be_in_viewport(ratio=1)


def test_hits_outside_the_ordinary_parts_are_shown_and_marked(page, serve, writer):
    session = writer.session()
    attachment = {"type": "file", "mime": "text/plain", "filename": "pecan.txt", "url": "file:///a"}
    writer.message(session, {"role": "user", "system": "Speak of almonds."}, ["Go.", attachment])
    options = [{"label": "Push now", "description": "To the cashew branch"}]
    asked = {"questions": [{"question": "What next?", "options": options}]}
    writer.reply(session, tool("question", asked, "Answered.", answers=[["Only hazelnuts"]]))
    writer.reply(session, error={"name": "APIError", "data": {"message": "No walnuts left"}})
    address = serve()
    for word in ("pecan", "almonds", "cashew", "hazelnuts", "walnuts"):
        assert open_hit(page, address, q=word)[0][0] == word
    page.get_by_label("Hide tool calls").check()
    expect(page.locator(".answer")).to_have_text("You: Only hazelnuts")
    expect(page.locator(".answer")).to_be_visible()


def test_an_undone_hit_says_so(page, serve, writer):
    session = writer.session()
    writer.prompt(session, "Add a walnut.")
    writer.reply(session, "Added.")
    undone = writer.prompt(session, "Add another walnut.")
    writer.reply(session, "Added.")
    writer.db.execute("UPDATE session SET revert = ?", (json.dumps({"messageID": undone}),))
    page.goto(f"{serve()}search?q=walnut")
    expect(page.locator(".hit", has_text="another")).to_contain_text("reverted")
    expect(page.locator(".hit", has_text="Add a walnut")).not_to_contain_text("reverted")
