import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browsers import launch
from support.home import OCIN

PATIENCE_MS = 30_000


@pytest.fixture
def serve(home):
    """Start `ocin serve` in the scratch home, and return the address that it prints."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [OCIN, "serve", "--no-open", "--port", "0", *map(str, arguments)]
            server = subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, text=True)
            stack.enter_context(server)
            stack.callback(server.terminate)
            return server.stdout.readline().strip()

        yield start


@pytest.fixture
def demo(serve):
    return serve("--demo")


# Not for the whole run: Playwright's event loop would keep other tests from starting their own.
@pytest.fixture(scope="module")
def browser(request):
    """Chromium, unless a test is marked `in_both_browsers`."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch(playwright, getattr(request, "param", "chromium"))


@pytest.fixture
def page(browser, serve):
    """A tab. A console error, a dialog or a request to a second place fails the test.

    It asks for `serve` so that it closes before the server does.
    """
    context = browser.new_context()
    context.set_default_timeout(PATIENCE_MS)
    tab, faults, places = context.new_page(), [], set()
    tab.on("console", lambda note: note.type == "error" and faults.append(note.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda request: places.add("/".join(request.url.split("/")[:4])))
    tab.faults = faults
    yield tab
    context.close()
    assert not faults
    assert len({place for place in places if not place.startswith("data:")}) <= 1, places
