"""Sessions that are long, running or full of markup, read in a real browser."""

import pytest
from playwright.sync_api import expect

from support.writer import bash, text, tool

# Every address is the viewer's own host, on a path that it refuses.
MARKUP = (
    "<script>alert(1)</script><img src=/leak onerror=alert(2)></pre></title>\"'><b id=injected>"
    " [link](javascript:alert(3)) [data](data:text/html,x) [near](/leak) ![image](/leak)"
    " <javascript:alert(4)> {{ 7 * 7 }} \x00 \ud800 \x1b[31m"
)
SVG = "data:image/svg+xml;base64,PHN2ZyBvbmxvYWQ9ImFsZXJ0KDUpIi8+"


@pytest.fixture
def hostile(writer):
    plain = MARKUP.partition("\x00")[0]
    session = writer.session(plain, f"/code/{plain}")
    pictures = [
        {"type": "file", "mime": "image/png", "filename": MARKUP, "url": url}
        for url in ("/leak", SVG)
    ]
    writer.prompt(session, MARKUP, f"```{MARKUP}\n{MARKUP}\n```", *pictures)
    edit = {"filePath": f"/code/{plain}.html", "oldString": MARKUP, "newString": MARKUP + "!"}
    writer.reply(
        session,
        *(MARKUP, text(MARKUP, "reasoning"), text(MARKUP, MARKUP), bash(MARKUP, MARKUP, exit=1)),
        *(tool("edit", edit), tool(MARKUP, {MARKUP: MARKUP}, error=MARKUP)),
        tool("todowrite", {"todos": [{"content": MARKUP, "status": MARKUP}]}),
        modelID=plain,
    )
    return session


def assert_only_text(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert "<script>alert(1)</script>" in page.locator("main").inner_text()
    assert page.locator("#injected, main :is(script, img, [onerror], .prose a)").count() == 0


def test_markup_in_a_session_stays_text_in_every_view(page, serve, hostile):
    address = serve()
    for path in ("", "search?q=script", "usage", "usage/sessions", "files?path=/code"):
        page.goto(address + path)
        assert_only_text(page)
    page.goto(f"{address}session/{hostile}")
    expect(page.locator("#review")).to_be_visible()
    assert_only_text(page)
    assert "[link](javascript:alert(3))" in page.locator(".other .prose").first.inner_text()


def test_markup_stays_text_in_an_exported_page(page, home, hostile):
    exported = home.path / "session.html"
    exported.write_text(home.run("export", hostile, "--format", "html").stdout, encoding="utf-8")
    page.goto(exported.as_uri())
    assert_only_text(page)


def test_a_long_output_comes_when_it_is_unfolded_and_whole_when_asked(page, serve, writer):
    session = writer.session()
    writer.prompt(session, "Print the log.")
    writer.reply(session, bash("cat log", "".join(f"row {n};\n" for n in range(20_000))))
    address = serve()
    page.goto(f"{address}session/{session}")
    assert "row 0;" not in page.content()
    page.locator(".tool > summary").click()
    expect(page.locator(".output")).to_contain_text("row 19999;")
    assert "row 9000;" not in page.content()
    page.get_by_text("more characters").click()
    expect(page.locator(".output")).to_contain_text("row 9000;")

    page.goto(f"{address}search?q=row+9000;")
    page.locator(".hit").click()
    page.wait_for_url("**/session/**")
    top = page.evaluate("[...CSS.highlights.get('match')][0].getBoundingClientRect().top")
    assert 0 < top < page.viewport_size["height"]


def test_a_running_session_grows_and_keeps_what_is_unfolded(page, serve, writer):
    session = writer.session()
    page.goto(f"{serve()}session/{session}")
    expect(page.get_by_text("no messages")).to_be_visible()
    writer.prompt(session, "Start.")
    reply = writer.reply(session, bash("ls", "first output"))
    page.locator(".tool > summary").click()

    writer.part(session, reply, text("More of the same message."))
    writer.prompt(session, "Go on.")
    expect(page.get_by_text("More of the same message.")).to_be_visible()
    expect(page.locator(".outline a")).to_have_text(["1 Start.", "2 Go on."])
    expect(page.locator(".facts")).to_contain_text("2 turns")
    expect(page.get_by_text("first output")).to_be_visible()


def test_a_session_of_5000_messages_scrolls_without_loading_whole(page, serve, writer):
    session = writer.session()
    with writer.db:
        for turn in range(1, 2501):
            writer.prompt(session, f"Question {turn}.")
            writer.reply(session, f"Answer {turn}.")
    address = f"{serve()}session/{session}"

    def places():
        found = page.evaluate(
            "[...document.querySelectorAll('.message')].map(m => +m.dataset.place)"
        )
        assert found == list(range(found[0], found[-1] + 1)) and len(found) < 300
        return found

    def scroll_to(end, place):
        page.evaluate(f"scrollTo(0, {end} * document.body.scrollHeight)")
        expect(page.locator(f".message[data-place='{place}']")).to_be_attached()

    page.goto(address)
    while (last := places()[-1]) < 400:
        scroll_to(1, last + 1)
    assert places()[0] > 0
    page.wait_for_url("**?start=*")
    read = page.locator(f"#{page.evaluate('history.state.reading.id')}")
    page.get_by_role("link", name="Usage").click()
    page.go_back()
    expect(read).to_be_in_viewport()

    page.locator(".outline a[data-place='3998']").click()
    expect(page.get_by_text("Answer 2000.")).to_be_in_viewport()
    expect(page.get_by_text("Answer 1990.")).to_be_attached()
    expect(page.get_by_text("Answer 2000.")).to_be_in_viewport()
    scroll_to(0, places()[0] - 1)
    page.get_by_label("Go to the end").click()
    expect(page.get_by_text("Answer 2500.")).to_be_in_viewport()
    assert places()[-1] == 4999
