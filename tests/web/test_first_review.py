"""The first review of all sessions shows its results as they come."""

import threading

import pytest
import uvicorn
from playwright.sync_api import expect

from opencode_introspect.web.app import application
from opencode_introspect.web.server import listen
from opencode_introspect.web.views import sessions
from support.writer import bash


@pytest.fixture
def slow_viewer(history, monkeypatch):
    """The address of a viewer that reviews only one session for each request."""
    monkeypatch.setattr(sessions, "_FIRST_REVIEW_SECONDS", 0)
    monkeypatch.setattr(sessions, "_LATER_REVIEW_SECONDS", 0)
    with listen([0]) as listener:
        server = uvicorn.Server(uvicorn.Config(application(history), ws="none", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


def test_needs_a_look_grows_in_place(writer, slow_viewer, browser):
    for _ in range(3):
        session = writer.session()
        writer.prompt(session, "Fix the test.")
        writer.reply(session, bash("pytest", "1 failed", exit=1))
        writer.reply(session, "All tests pass.")
    with browser.new_context() as context:
        page = context.new_page()
        page.route("**/*continued*", lambda _: None)  # This holds the second request.
        with page.expect_request("**/*continued*"):
            page.goto(slow_viewer + "?look=1")
        rows = page.locator(".session")
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text("claimed success over failure")
        expect(page.get_by_text("Still reviewing 2 older sessions")).to_be_visible()
        page.get_by_label("Model").fill("half typ")

        page.unroute("**/*continued*")  # This lets it through.
        expect(rows).to_have_count(3)
        expect(page.locator("h1")).to_have_text("Sessions 3")
        expect(page.get_by_text("Still reviewing")).to_have_count(0)
        expect(page.get_by_label("Model")).to_have_value("half typ")
