"""The first review of all sessions shows its results as they come."""

import threading

import pytest
import uvicorn
from playwright.sync_api import expect
from recording import LOOPBACK

from opencode_introspect.review import cache
from opencode_introspect.web.app import application
from opencode_introspect.web.history_lock import HistoryLock
from opencode_introspect.web.server import listen
from opencode_introspect.web.views import sessions
from support.writer import bash


@pytest.fixture
def slow_viewer(history, monkeypatch):
    """The address of a viewer that sends its page again after each session that it reviews."""
    monkeypatch.setattr(sessions, "_REVIEW_SECONDS", 0)
    monkeypatch.setattr(cache, "_SECONDS_BETWEEN_SAVES", 0)
    with listen([0]) as listener:
        server = uvicorn.Server(uvicorn.Config(application(history), ws="none", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


@pytest.fixture(autouse=True)
def three_flagged_sessions(writer):
    for _ in range(3):
        session = writer.session()
        writer.prompt(session, "Fix the test.")
        writer.reply(session, bash("pytest", "1 failed", exit=1))
        writer.reply(session, "All tests pass.")


@pytest.mark.parametrize(("is_wanted", "rows"), [(False, [1, 2, 3]), (True, [1])])
def test_the_review_sends_each_step_and_gives_way_to_other_requests(
    slow_viewer, monkeypatch, is_wanted, rows
):
    monkeypatch.setattr(HistoryLock, "is_wanted", is_wanted)
    with LOOPBACK.open(slow_viewer + "?look=1&follow=1") as events:
        pages = [line for line in events if line.startswith(b"data:")]
    assert [page.count(b"claimed success over failure") for page in pages] == rows


def test_needs_a_look_grows_in_place(slow_viewer, browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.route("**/*follow*", lambda _: None)  # This holds the second request.
        with page.expect_request("**/*follow*"):
            page.goto(slow_viewer + "?look=1")
        rows = page.locator(".session")
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text("claimed success over failure")
        expect(page.get_by_text("Still reviewing 2 older sessions")).to_be_visible()
        page.get_by_label("Model").fill("half typ")

        page.unroute("**/*follow*")  # This lets it through.
        expect(rows).to_have_count(3)
        expect(page.locator("h1")).to_have_text("Sessions 3")
        expect(page.get_by_text("Still reviewing")).to_have_count(0)
        expect(page.get_by_label("Model")).to_have_value("half typ")
